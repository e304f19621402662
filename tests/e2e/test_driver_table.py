"""The table of wrapped calls, against the toolkit's headers and against a newer driver.

CUGUARD_TEST_HEADERS names another toolkit's include folder to compare with.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
from harness import Harness
from machine import ROOT, toolkit
from outcome import Outcome
from sources import PROGRAMS

HEADERS = Path(os.environ.get("CUGUARD_TEST_HEADERS") or toolkit() / "include")
FIRST_PER_THREAD_VERSION = 7000
# Only the driver's own build sees the types of replaced ABIs.
COMPILER = ["g++", "-xc++", "-w", "-D__CUDA_API_VERSION_INTERNAL", f"-I{HEADERS}"]
EXPAND_ROWS = """
#define CALL(name, version, parameters, ...) @ name; version; ; parameters
#define CALL_DS(name, version, parameters, ...) @ name; version; _ptds; parameters
#define CALL_SZ(name, version, parameters, ...) @ name; version; _ptsz; parameters
#include "hooks/cuda/calls.def"
"""
SAME_ABI = """
#include <cstdint>
#include <type_traits>
#include <cudaTypedefs.h>
struct cg_batch_box;
template <class... Ours, class... Theirs>
constexpr bool same_abi(CUresult (*)(Ours...), CUresult (*)(Theirs...)) {
    if constexpr (sizeof...(Ours) != sizeof...(Theirs))
        return false;
    else
        return ((sizeof(Ours) == sizeof(Theirs) &&
                 std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>) && ...);
}
"""


class Abi(NamedTuple):
    name: str
    version: int
    suffix: str

    @property
    def typedef(self) -> str:
        return f"PFN_{self.name}_v{self.version}{self.suffix}"


def compile_text(text: str, *flags: str) -> subprocess.CompletedProcess[str]:
    command = [*COMPILER, f"-I{ROOT}/src", *flags, "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def rows() -> dict[Abi, str]:
    """The parameters of each wrapped ABI."""
    table = {}
    for row in compile_text(EXPAND_ROWS, "-E", "-P").stdout.split("@")[1:]:
        export, version, suffix, parameters = (field.strip() for field in row.split(";"))
        name = re.sub(r"_v\d$", "", export)
        table[Abi(name, int(version), "")] = parameters
        if suffix:
            table[Abi(name, max(int(version), FIRST_PER_THREAD_VERSION), suffix)] = parameters
    assert Abi("cuMemsetD2D16", 7000, "_ptds") in table
    return table


@pytest.fixture(scope="module")
def declared() -> set[Abi]:
    text = compile_text("#include <cudaTypedefs.h>", "-E", "-P").stdout
    found = re.findall(r"\*\s*PFN_(\w+)_v(\d+)(_pt..)?\)", text)
    return {Abi(name, int(version), suffix) for name, version, suffix in found}


def compare(rows: dict[Abi, str]) -> subprocess.CompletedProcess[str]:
    checks = [
        f"static_assert(same_abi((CUresult(*){parameters})0, ({abi.typedef})0));"
        for abi, parameters in rows.items()
    ]
    return compile_text(SAME_ABI + "\n".join(checks), "-std=c++17", "-fsyntax-only")


def test_each_row_has_a_declared_version(rows: dict[Abi, str], declared: set[Abi]) -> None:
    newest = max(abi.version for abi in declared)
    assert [abi for abi in rows if abi.version <= newest and abi not in declared] == []


def test_each_row_has_the_declared_parameters(rows: dict[Abi, str], declared: set[Abi]) -> None:
    done = compare({abi: rows[abi] for abi in rows.keys() & declared})
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("parameters", ["(void **, unsigned)", "(void **, size_t, size_t)"])
def test_wrong_parameters_would_be_noticed(parameters: str) -> None:
    assert "static assertion failed" in compare({Abi("cuMemAlloc", 3020, ""): parameters}).stderr


def test_no_later_abi_of_a_wrapped_name_is_missing(
    rows: dict[Abi, str], declared: set[Abi]
) -> None:
    oldest = {abi.name: abi.version for abi in sorted(rows, reverse=True)}
    later = [abi for abi in declared if abi.name in oldest and abi.version >= oldest[abi.name]]
    assert [abi for abi in later if abi not in rows] == []


def test_every_copy_memset_and_allocation_is_wrapped(
    rows: dict[Abi, str], declared: set[Abi]
) -> None:
    names = {abi.name for abi in declared if re.match("cuMem(cpy|set|Alloc|HostAlloc)", abi.name)}
    assert "cuMemcpyHtoD" in names
    assert names <= {abi.name for abi in rows}


def on_newer_driver(harness: Harness, folder: Path, name: str, *words: object) -> Outcome:
    flags = ("-shared", "-fPIC", "-Wl,-soname,libcuda.so.1")
    driver = harness.make("newer_driver.so", "gcc", *flags, PROGRAMS / "newer_driver.c")
    shutil.copy(driver, folder / "libcuda.so.1")
    source = PROGRAMS / f"{name}.c"
    program = harness.make(name, "gcc", "-D_GNU_SOURCE", source, *harness.cuguard_flags)
    return harness.execute(program, *words, environment={"LD_LIBRARY_PATH": str(folder)})


def test_copy_with_attributes_is_checked(harness: Harness, tmp_path: Path) -> None:
    assert on_newer_driver(harness, tmp_path, "newer_copy", 64).status == 0
    finding = on_newer_driver(harness, tmp_path, "newer_copy", 65).only_finding()
    assert (finding["kind"], finding["buffer"]["size"]) == ("transfer-overrun", 64)


@pytest.mark.parametrize(
    ("name", "version", "output", "unknown"),
    [
        ("cuMemFreeHost", 12000, "wrapped", 0),
        ("cuMemAlloc", 99000, "wrapped", 0),
        ("cuMemFreeHost", 99000, "answered 42", 1),
        ("cuMemcpy4D", 99000, "answered 41", 1),
        ("cuMemsetD64", 99000, "answered 41", 1),
        ("cuMemAllocNear", 99000, "answered 41", 1),
        ("cuLaunchSwarm", 99000, "answered 41", 1),
        ("cuDeviceGetColour", 99000, "answered 41", 0),
        ("cuLaunchGrid", 2000, "answered 41", 0),
        ("cuMemAlloc", 2000, "answered 41", 0),
    ],
)
def test_newer_entry_is_passed_through_and_counted(
    harness: Harness, tmp_path: Path, name: str, version: int, output: str, unknown: int
) -> None:
    run = on_newer_driver(harness, tmp_path, "newer_client", name, version)
    (summary,) = (record for record in run.records if record["type"] == "summary")
    assert (run.status, run.stdout.strip()) == (0, output)
    assert summary["driver_entries_unknown"] == unknown
