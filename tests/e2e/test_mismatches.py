"""A block must be released by the family that allocated it, unless operators were replaced."""

import pytest
from harness import LINK, PLAIN_MODES, Harness, Mode
from outcome import Expected, Outcome
from sources import PROGRAMS, scenarios

FILE = "mismatches.cpp"
# The function that was called, and the right one.
MISTAKES = {
    "new_array_with_free": ("free", "delete[]"),
    "new_array_with_delete": ("delete", "delete[]"),
    "new_with_free": ("free", "delete"),
    "new_with_delete_array": ("delete[]", "delete"),
    "malloc_with_delete": ("delete", "free"),
    "strdup_with_delete_array": ("delete[]", "free"),
    "new_array_with_realloc": ("realloc", "delete[]"),
    "array_in_single_owner": ("delete", "delete[]"),
    "last_of_many": ("free", "delete[]"),
}
BUILDS = [
    *PLAIN_MODES,
    Mode("unoptimised", flags=("-g", "-O0")),
    Mode("no_plt", flags=("-g", "-fno-plt")),
    Mode("clang", "clang", "clang++"),
]
HIDDEN = "-Wl,-Bsymbolic"
# Flags for the program, and for its library.
MIXTURES = {
    "classes and pointers": ((), ()),
    "program replaces new": (("-DREPLACES_NEW",), ()),
    "program replaces all": (("-DREPLACES_ALL",), ()),
    "program inlines all": (("-DINLINES_ALL",), ()),
    "program has a static runtime": (("-static-libstdc++",), ()),
    "library replaces new": ((), ("-DREPLACES_NEW", HIDDEN)),
    "library replaces all": ((), ("-DREPLACES_ALL", HIDDEN)),
    "library inlines all": ((), ("-DINLINES_ALL",)),
    "library inlines all, unseen": ((), ("-DINLINES_ALL", "-s")),
    "library has a static runtime": ((), ("-static-libstdc++", "-Wl,--exclude-libs,ALL")),
}


@pytest.mark.parametrize("name", MISTAKES)
@pytest.mark.parametrize("mode", BUILDS, ids=str)
def test_mismatch(harness: Harness, mode: Mode, name: str) -> None:
    called, right = MISTAKES[name]
    run = harness.run(FILE, name, mode=mode)
    finding = run.only_finding()
    run.assert_facts(finding, Expected("bad-free", called, "heap"))
    run.assert_lines(finding, scenarios(FILE)[name])
    assert run.says(f"which only {right} can release")


@pytest.mark.parametrize("mode", BUILDS, ids=str)
def test_twins(harness: Harness, mode: Mode) -> None:
    harness.run(FILE, *MISTAKES, mode=mode, variant="fixed").assert_silent()


def test_block_is_still_released(harness: Harness) -> None:
    run = harness.run(FILE, "is_still_released", options=("halt_on_error=0",))
    assert [finding["kind"] for finding in run.findings] == ["bad-free", "use-after-free"]


def run_mixture(
    harness: Harness,
    mode: Mode,
    flags: tuple[tuple[str, ...], tuple[str, ...]],
    *arguments: str,
    environment: dict[str, str] | None = None,
) -> Outcome:
    source = ("-g", "-O2", "-w", PROGRAMS / "mixed_families.cpp")
    library = harness.make("mixed.so", "g++", "-shared", "-fPIC", "-DLIBRARY", *source, *flags[1])
    program = harness.link("mixed", *source, *flags[0], mode=mode, driver="g++")
    return harness.execute(program, library, *arguments, mode=mode, environment=environment)


@pytest.mark.parametrize("mixture", MIXTURES)
@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_replacements_are_not_accused(harness: Harness, mode: Mode, mixture: str) -> None:
    for environment in ({}, {"DEEPBIND": "1"}):
        run = run_mixture(harness, mode, MIXTURES[mixture], environment=environment)
        assert (run.status, run.findings, run.suspicions) == (0, [], [])


def test_only_the_users_library_is_accused(harness: Harness) -> None:
    assert run_mixture(harness, LINK, ((), ()), "mismatch").only_finding()["kind"] == "bad-free"
    for flag in ("-s", f"-fdebug-prefix-map={PROGRAMS}=/built/elsewhere"):
        run = run_mixture(harness, LINK, ((), (flag,)), "mismatch")
        assert (run.status, run.findings, run.suspicions) == (0, [], [])
