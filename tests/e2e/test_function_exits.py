"""The checks that -finstrument-functions, -fstack-protector and _FORTIFY_SOURCE bring."""

import pytest
from harness import Harness, Mode
from outcome import Expected
from sources import scenarios

FILE = "exits.cpp"
SMASHES = [name for name in scenarios(FILE) if name not in ("staging", "fortified")]


def builds(name: str, *flags: str, levels: tuple[str, ...] = ("-O2",)) -> list[Mode]:
    return [
        Mode(f"{name}_{c}{level}", c, cxx, flags=("-g", level, *flags))
        for c, cxx in [("gcc", "g++"), ("clang", "clang++")]
        for level in levels
    ]


def preloaded(mode: Mode) -> Mode:
    return Mode(f"{mode}_preload", preloads=True, flags=mode.flags)


INSTRUMENTED = builds(
    "instrumented", "-finstrument-functions", "-fno-stack-protector", levels=("-O0", "-O2")
)
PROTECTED = builds("protected", "-fstack-protector-strong")
FORTIFIED = builds("fortified", "-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=2", "-fbuiltin")
for modes in (INSTRUMENTED, PROTECTED, FORTIFIED):
    modes.append(preloaded(modes[0]))


@pytest.mark.parametrize("name", SMASHES)
@pytest.mark.parametrize("mode", INSTRUMENTED + PROTECTED, ids=str)
def test_smashed_frame_is_named(harness: Harness, mode: Mode, name: str) -> None:
    run = harness.run(FILE, name, mode=mode)
    finding = run.only_finding()
    run.assert_facts(finding, Expected("stack-smash"))
    assert finding["at"][0]["name"] == "smash"
    assert not run.finished(name)


@pytest.mark.parametrize("mode", INSTRUMENTED, ids=str)
def test_staging_buffer_is_verified_before_return(harness: Harness, mode: Mode) -> None:
    run = harness.run(FILE, "staging", mode=mode)
    finding = run.only_finding()
    run.assert_facts(finding, Expected("overrun", space="pinned", size=4000))
    assert finding["at"][0]["name"] == "use_staging"
    assert not run.finished("staging")


@pytest.mark.parametrize("mode", FORTIFIED, ids=str)
def test_fortified_abort_becomes_a_finding(harness: Harness, mode: Mode) -> None:
    run = harness.run(FILE, "fortified", mode=mode)
    finding = run.only_finding()
    assert finding["origin"] == "host"
    assert finding["kind"] in ("overrun", "stack-smash")
    assert finding["at"][0]["name"] == "copy_name"
    assert run.says("_FORTIFY_SOURCE")


@pytest.mark.parametrize("mode", INSTRUMENTED + PROTECTED + FORTIFIED, ids=str)
def test_twins_are_silent(harness: Harness, mode: Mode) -> None:
    harness.run(FILE, *scenarios(FILE), mode=mode, variant="fixed").assert_silent()
