"""CUGUARD_LOCAL, in C, C++ and nvcc's host code."""

import pytest
from harness import ASAN_MODES, GCC_ASAN, LINK, Harness, Mode
from outcome import Expected
from sources import scenarios

CLANG = Mode("clang_O2", "clang", "clang++", flags=("-O2", "-g"))
NO_DEBUG = Mode("gcc_O0_no_debug", flags=("-O0",))
BUILDS = [(file, mode) for file in ("guarded.c", "guarded.cpp") for mode in (LINK, CLANG, NO_DEBUG)]
BUILDS += [("guarded.cu", LINK), ("guarded.cpp", GCC_ASAN)]
# The function that declares the damaged array.
OWNERS = {
    "at_end": "overrun",
    "before_start": "run_before_start",
    "at_return": "run_at_return",
    "at_break": "run_at_break",
    "at_unrelated_copy": "run_at_unrelated_copy",
    "after_longjmp": "run_after_longjmp",
    "under_recursion": "overrun",
    "in_thread": "overrun",
    "at_throw": "overrun_and_throw",
    "after_exception": "overrun",
}


def names_in(file: str) -> list[str]:
    return [*scenarios("guarded.c"), *(scenarios("guarded.cpp") if file != "guarded.c" else [])]


@pytest.mark.parametrize(
    ("file", "mode", "name"),
    [(file, mode, name) for file, mode in BUILDS for name in names_in(file) if name in OWNERS],
    ids=str,
)
def test_damage_is_found(harness: Harness, file: str, mode: Mode, name: str) -> None:
    run = harness.run(file, name, mode=mode)
    finding = run.only_finding()
    run.assert_facts(finding, Expected("stack-smash", size=40))
    buffer = finding["buffer"]
    assert (buffer["name"], buffer["type"], buffer["function"]) == (
        "buffer",
        "int[10]",
        OWNERS[name],
    )
    assert run.says(OWNERS[name])
    assert not run.finished(name)
    assert "requirement failed" not in run.stdout


@pytest.mark.parametrize(("file", "mode"), BUILDS, ids=str)
def test_copy_is_stopped_at_the_array(harness: Harness, file: str, mode: Mode) -> None:
    run = harness.run(file, "copy_too_long", mode=mode)
    finding = run.only_finding()
    run.assert_facts(finding, Expected("transfer-overrun", "cudaMemcpy", size=40, excess=4))
    assert finding["buffer"]["name"] == "buffer"


@pytest.mark.parametrize(("file", "mode"), BUILDS, ids=str)
def test_twins_are_silent(harness: Harness, file: str, mode: Mode) -> None:
    harness.run(file, *names_in(file), mode=mode, variant="fixed").assert_silent()


@pytest.mark.parametrize("mode", ASAN_MODES, ids=str)
@pytest.mark.parametrize("name", ["at_unrelated_copy", "copy_too_long"])
def test_local_that_asan_keeps_off_the_stack(harness: Harness, mode: Mode, name: str) -> None:
    command = harness.build("guarded.cpp", mode)
    environment = {"ASAN_OPTIONS": "detect_stack_use_after_return=1"}
    harness.execute(command, "bug", name, environment=environment).only_finding()
    harness.execute(command, "fixed", name, environment=environment).assert_silent()
