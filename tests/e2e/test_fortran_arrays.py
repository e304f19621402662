"""Reports on Fortran's arrays give their declared bounds, and elements in place of offsets."""

from pathlib import Path

import pytest
from harness import LINK, Harness, needs_program
from machine import call
from outcome import Outcome
from sources import PROGRAMS

LEVELS = ["-O0", "-O2"]
TWO_PAST = "2 elements past its end."
HALO = "the 3264-byte heap array 'halo', real(kind=8)(0:101,1:4), of cases::run_allocatable"
FIELD = "the 96-byte heap array 'field', real(kind=8)(0:2,1:2,1:2)."
WIDE = "the 80-byte heap array 'wide', real(kind=8)(0:9)"
# Damage starts "at" an element, or "in" it if the guard happened to hold the first byte stored.
PAST_FIELD = f"element field(3,2,2) or field(0,1,3), just past the end of {FIELD}"

SENTENCES = {
    "local": "the 40-byte local array 'flux', real(kind=4)(-1:3,1:2), of cases::run_local, "
    "from flux(2,2), 128 elements past its end.",
    "saved": "'counts', integer(kind=2)(-200:-100), of cases::run_saved, "
    f"from counts(-101), {TWO_PAST}",
    "in_module": f"'pressure', real(kind=8)(0:4,1:3), from pressure(3,3), {TWO_PAST}",
    "common_last": "the array 'tail', real(kind=4)(1:3), of cases::run_common, "
    f"in the 32-byte global 'shared_', from tail(2), {TWO_PAST}",
    "common_first": "from head(4), 8 bytes past the end of 'shared_'.",
    "automatic": "'column', real(kind=4)(-3:100), of cases::run_automatic, "
    f"from column(100), {TWO_PAST}",
    "forgetful": "'sheet', real(kind=4)(1:2,0:100), of cases::run_forgetful, from sheet(2,100)",
    "allocatable": f"would write 32 bytes into {HALO}, from halo(100,4), {TWO_PAST}",
    "odd_bytes": f"{HALO}, from 3 bytes into halo(100,4), 2 bytes past its end.",
    "passed_on": f"'strip', real(kind=8)(0:9), of cases::run_passed_on, from strip(9), {TWO_PAST}",
    "dummy": f"'rows', real(kind=8)(-2:100), of cases::run_dummy, from rows(-2), {TWO_PAST}",
    "behind_view": f"'owner', real(kind=8)(0:9), of arrays, from owner(9), {TWO_PAST}",
    "module_allocatable": f"'field', real(kind=8)(-1:1,0:1,5:6), from field(0,1,6), {TWO_PAST}",
    "moved": f"'owner', real(kind=8)(0:9), of arrays, from owner(0), {TWO_PAST}",
    "before_start": f"{WIDE}, from 2 elements before its start.",
    "component": f"'grid%u', real(kind=8)(0:1,1:3), from grid%u(0,1), {TWO_PAST}",
    "fixed_component": "'grid%edge', real(kind=4)(0:3), in the 112-byte global 'grid'",
    "polymorphic": "'self%u', real(kind=8)(2:3,1:100), of cases::run_polymorphic, "
    f"from self%u(3,100), {TWO_PAST}",
    "characters": f"'words', character(*)(1:3), of arrays, from words(3), {TWO_PAST}",
    "pinned": "the 80-byte pinned array 'staging', real(kind=8)(1:10)",
    "race": "16 bytes at element inbox(5) of the 80-byte pinned array 'inbox'",
    "libc": f"memset would write 32 bytes into {WIDE}, from wide(8), {TWO_PAST}",
    "guard": PAST_FIELD,
    "guard_at_exit": PAST_FIELD,
    "guard_in_front": f"element field(-1,1,1) or field(2,2,0), before the start of {FIELD}",
    "trap": "wrote 8 bytes at element wide(131073), past the end of the 1048576-byte heap array",
    # No array is the whole block.
    "part_of_block": "80-byte pinned block at offset 8, 16 bytes past its end.",
    "with_gaps": "80-byte pinned block at offset 8, 16 bytes past its end.",
}
# The optimiser keeps no record of these bounds.
OPTIMISED = {
    "allocatable": "a 3264-byte heap block at offset 3248, 16 bytes past its end.",
    "odd_bytes": "a 3264-byte heap block at offset 3251, 2 bytes past its end.",
}


def build(harness: Harness, *flags: object) -> Path:
    needs_program("gfortran")
    calls = harness.compile("arrays.c", LINK)
    sources = (f"-J{harness.folder}", PROGRAMS / "arrays.f90", calls)
    return harness.link("arrays", "-fno-inline", *flags, *sources, driver="gfortran")


def assert_tells(run: Outcome, words: str) -> None:
    assert words in run.only_finding()["message"]
    assert words in run.stderr


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("name", SENTENCES)
def test_sentence(harness: Harness, name: str, level: str) -> None:
    program = build(harness, "-g", level)
    options = ("traps=off",) * name.startswith("guard") + ("strict=1",) * (name == "race")
    harness.execute(program, "fixed", name, options=options).assert_silent()
    run = harness.execute(program, "bug", name, options=options)
    assert_tells(run, (SENTENCES | OPTIMISED if level == "-O2" else SENTENCES)[name])


def test_automatic_array_on_the_stack(harness: Harness) -> None:
    program = build(harness, "-g", "-O0", "-fstack-arrays")
    harness.execute(program, "fixed", "automatic").assert_silent()
    run = harness.execute(program, "bug", "automatic")
    assert_tells(run, f"local array {SENTENCES['automatic']}")


def test_log_and_merged_report(harness: Harness, tmp_path: Path) -> None:
    program, log = build(harness, "-g", "-O0"), tmp_path / "log.jsonl"
    finding = harness.execute(program, "bug", "allocatable").only_finding()
    buffer = finding["buffer"]
    assert (buffer["space"], buffer["name"], finding["access"]["offset"]) == ("heap", None, 3248)
    assert buffer["array"] == {
        "name": "halo",
        "function": "cases::run_allocatable",
        "address": buffer["address"],
        "element_type": "real(kind=8)",
        "element_bytes": 8,
        "bounds": [[0, 101], [1, 4]],
    }
    harness.execute(program, "bug", "allocatable", options=(f"log_json={log}",))
    assert SENTENCES["allocatable"] in harness.execute(harness.command, "report", log).stdout


def test_bounds_are_no_part_of_identity(harness: Harness) -> None:
    named, unnamed = (
        harness.execute(build(harness, "-g", level), "bug", "allocatable").only_finding()
        for level in LEVELS
    )
    assert "array" in named["buffer"]
    assert "array" not in unnamed["buffer"]
    assert (named["id"], named["suppression"]) == (unnamed["id"], unnamed["suppression"])


def test_found_behind_many_others(harness: Harness, tmp_path: Path) -> None:
    """They are more than one reply of the helper can list."""
    needs_program("gfortran")
    objects = [tmp_path / f"many{unit}.o" for unit in range(4)]
    for path in objects:
        arrays = "".join(f"real, allocatable :: {path.stem}_{i}(:, :)\n" for i in range(800))
        source = path.with_suffix(".f90")
        source.write_text(f"module {path.stem}\n{arrays}end module\n")
        call("gfortran", "-g", f"-J{tmp_path}", "-c", source, "-o", path)
    run = harness.execute(build(harness, "-g", *objects), "bug", "module_allocatable")
    assert_tells(run, SENTENCES["module_allocatable"])
