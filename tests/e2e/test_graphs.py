"""The host ranges of a graph are checked at each launch."""

import pytest
from harness import MODES, Harness, Mode
from outcome import Expected, places
from sources import scenarios

FILE = "graphs.c"
BYTES = 4000  # as in common.h

pytestmark = pytest.mark.parametrize("mode", MODES, ids=str)


@pytest.mark.parametrize("name", [name for name in scenarios(FILE) if "_free" in name])
def test_replay_of_freed_buffer(harness: Harness, name: str, mode: Mode) -> None:
    run = harness.run(FILE, name, mode=mode)
    finding = run.only_finding()
    space = "heap" if "pageable" in name else "pinned"
    run.assert_facts(finding, Expected("use-after-free", "cudaGraphLaunch", space, BYTES))
    scenario = scenarios(FILE)[name]
    run.assert_lines(finding, scenario)
    if scenario.line("recorded"):
        assert scenario.place("recorded") in list(places(finding["related"]))


@pytest.mark.parametrize("name", [name for name in scenarios(FILE) if "too_short" in name])
def test_short_buffer(harness: Harness, name: str, mode: Mode) -> None:
    run = harness.run(FILE, name, mode=mode)
    expected = Expected("transfer-overrun", None, "pinned", BYTES - 24, 24)
    run.assert_facts(run.only_finding(), expected)


@pytest.mark.parametrize("exact", ["exact=0", "exact=1"])
def test_twins_are_silent(harness: Harness, mode: Mode, exact: str) -> None:
    run = harness.run(FILE, *scenarios(FILE), mode=mode, variant="fixed", options=(exact,))
    run.assert_silent()
    assert run.of_type("note") == []
