"""Other projects' ways to cuguard: pkg-config, CMake, a Meson subproject and the .deb."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import PRELOAD, Harness, needs_program
from machine import ROOT, call, has_gpu, nvcc, toolkit
from outcome import Expected, Outcome, leading_place
from sources import PROGRAMS, place_of

CONSUMER = PROGRAMS / "consumer"
SAMPLE = ROOT / "samples/vector_add.cu"
RUNTIME = "static" if has_gpu() else "shared"


def output_of(*command: object, **variables: object) -> str:
    settings = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.check_output([str(word) for word in command], env=settings, text=True)


def path_with_nvcc(folder: Path, script: str) -> str:
    (folder / "nvcc").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "nvcc").chmod(0o755)
    return f"{folder}:{os.environ['PATH']}"


def assert_catches_overrun(harness: Harness, program: Path, suffix: str = ".c") -> None:
    buffer = harness.execute(program).only_finding()["buffer"]
    assert (buffer["space"], buffer["size"]) == ("heap", 100)
    place = place_of(CONSUMER / "overrun.c", "malloc(").replace(".c", suffix)
    assert leading_place(buffer["allocated"]) == place
    twin = harness.execute(program, "--fixed")
    assert (twin.status, twin.findings) == (0, [])


def assert_caught_sample(run: Outcome, twin: Outcome) -> None:
    finding = run.only_finding()
    run.assert_facts(finding, Expected("transfer-overrun", "cudaMemcpy", "heap", 4000, 96))
    assert leading_place(finding["at"]) == place_of(SAMPLE, "cudaMemcpyDeviceToHost")
    twin.assert_silent()


def assert_pkg_config_serves(harness: Harness, libdir: Path) -> None:
    asked = ("pkg-config", "--cflags", "--libs", "cuguard")
    flags = shlex.split(output_of(*asked, PKG_CONFIG_PATH=libdir / "pkgconfig"))
    linking = ("-Wl,--as-needed", f"-Wl,-rpath,{libdir}")
    program = harness.make("overrun", "gcc", "-g", *linking, CONSUMER / "overrun.c", *flags)
    assert_catches_overrun(harness, program)


def test_pkg_config(harness: Harness) -> None:
    assert_pkg_config_serves(harness, harness.prefix / "lib")


def test_cmake(harness: Harness, tmp_path: Path) -> None:
    needs_program("cmake")
    call(
        *("cmake", "-S", CONSUMER, "-B", tmp_path, "-GNinja", "-DCMAKE_BUILD_TYPE=Debug"),
        f"-DCMAKE_PREFIX_PATH={harness.prefix}",
        f"-DCMAKE_CUDA_COMPILER={nvcc()}",
        f"-DCMAKE_CUDA_RUNTIME_LIBRARY={RUNTIME}",
        f"-DCMAKE_CUDA_ARCHITECTURES={'native' if has_gpu() else '90'}",
        "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--as-needed",
    )
    call("cmake", "--build", tmp_path)
    assert_catches_overrun(harness, tmp_path / "in_c")
    assert_catches_overrun(harness, tmp_path / "in_cxx", ".cpp")
    sample = tmp_path / "in_cuda"
    assert_caught_sample(harness.execute(sample), harness.execute(sample, "--fixed"))


@pytest.mark.parametrize(
    ("wanted", "found"), [("", True), ("0.1", True), ("0.99", False), ("0.0...<0.1", False)]
)
def test_cmake_version(harness: Harness, tmp_path: Path, wanted: str, found: bool) -> None:
    needs_program("cmake")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.19)\nproject(asks NONE)\n"
        f'find_package(cuguard {wanted} QUIET)\nmessage(STATUS "found=${{cuguard_FOUND}}")\n'
    )
    prefix = f"-DCMAKE_PREFIX_PATH={harness.prefix}"
    said = output_of("cmake", "-S", tmp_path, "-B", tmp_path / "build", "-GNinja", prefix)
    assert f"found={found:d}" in said


def test_meson_subproject(tmp_path: Path) -> None:
    project = shutil.copytree(CONSUMER, tmp_path / "project")
    (project / "subprojects").mkdir()
    (project / "subprojects/cuguard").symlink_to(ROOT)
    build = tmp_path / "build"
    call("meson", "setup", build, project, "--force-fallback-for=cuguard")
    call("ninja", "-C", build, "in_c")
    assert_catches_overrun(Harness(tmp_path, tmp_path), build / "in_c")

    commands = json.loads((build / "compile_commands.json").read_text())
    (own,) = (each["command"] for each in commands if each["file"].endswith("overrun.c"))
    assert not re.search(r"-D_GNU_SOURCE|CG_VERSION|-std=|-Wshadow|-fno-|-O2", own)
    assert json.loads(output_of("meson", "introspect", "--tests", build)) == []


@pytest.mark.parametrize("names_its_top", [True, False])
def test_build_takes_the_toolkit_of_nvcc(tmp_path: Path, names_its_top: bool) -> None:
    """An nvcc that names its toolkit may lie anywhere; one that does not lies in it."""
    other = tmp_path / "other toolkit"
    (other / "bin").mkdir(parents=True)
    (other / "include").symlink_to(toolkit() / "include")
    folder = tmp_path if names_its_top else other / "bin"
    answer = f"echo '#$ TOP={other}/bin/..' >&2" if names_its_top else ""
    build = tmp_path / "build"
    path = path_with_nvcc(folder, answer)
    output_of("meson", "setup", build, ROOT, "-Dtests=disabled", PATH=path)
    assert f"{other}/include" in (build / "compile_commands.json").read_text()


def test_toolkit_is_found_through_a_wrapper(tmp_path: Path) -> None:
    path = path_with_nvcc(tmp_path, f'exec "{nvcc()}" "$@"')
    found = output_of(ROOT / "src/hooks/cuda/find_toolkit.sh", PATH=path)
    assert (Path(found.strip()) / "include/cuda.h").is_file()


def test_man_page_has_every_option(harness: Harness) -> None:
    page = (harness.prefix / "share/man/man1/cuguard.1").read_text().replace("\\-", "-")
    flags = re.findall(r"^  (--[\w-]+)", output_of(harness.command, "--help"), re.MULTILINE)
    assert "--halt-on-error" in flags
    assert [flag for flag in flags if flag not in page] == []
    assert not re.search(r"@\w+@", page)


def test_deb(harness: Harness, tmp_path: Path) -> None:
    needs_program("dpkg-shlibdeps")
    # Optimising would double the time, and the other tests run optimised code.
    package = output_of(ROOT / "packaging/build-deb", tmp_path, "-Doptimization=0").strip()
    tree = tmp_path / "unpacked"
    call("dpkg-deb", "--raw-extract", package, tree)

    depends = output_of("dpkg-deb", "--field", package, "Depends")
    assert all(name in depends for name in ("libc6", "libdw1", "libelf1"))
    assert not re.search("cuda|nvidia", depends + (tree / "DEBIAN/shlibs").read_text())
    libdir = tree / "usr/lib" / output_of("dpkg-architecture", "-qDEB_HOST_MULTIARCH").strip()
    assert {file.parent for file in tree.rglob("libcuda*")} == {libdir / "cuguard/sim"}
    assert sorted(file.name for file in tree.iterdir()) == ["DEBIAN", "usr"]

    unpacked = Harness(tree / "usr", tmp_path)
    sample = harness.make("vector_add", nvcc(), "-g", SAMPLE, "-cudart", RUNTIME)
    run = unpacked.execute(sample, mode=PRELOAD)
    assert_caught_sample(run, unpacked.execute(sample, "--fixed", mode=PRELOAD))
    assert_pkg_config_serves(unpacked, libdir)
    assert "at its line" in output_of(unpacked.command, "doctor")
