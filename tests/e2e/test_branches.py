"""Races between the branches of one graph."""

import pytest
from harness import Harness
from outcome import Record, places
from sources import Scenario, scenarios

FILE = "branches.cu"


def named(prefix: str) -> list[str]:
    return [name for name in scenarios(FILE) if name.startswith(prefix)]


def assert_names_both_nodes(finding: Record, scenario: Scenario) -> None:
    if scenario.line("one"):
        assert {scenario.place("one"), scenario.place("other")} <= set(places(finding["related"]))


@pytest.mark.parametrize("name", named("proven"))
def test_race_is_proven(harness: Harness, name: str) -> None:
    finding = harness.run(FILE, name).only_finding()
    assert (finding["kind"], finding["call"]) == ("stream-race", "cudaGraphLaunch")
    scenario = scenarios(FILE)[name]
    if scenario.line("here"):
        assert scenario.place("here") in places(finding["at"])
    assert_names_both_nodes(finding, scenario)


@pytest.mark.parametrize("name", named("suspected"))
def test_race_is_suspected(harness: Harness, name: str) -> None:
    run = harness.run(FILE, name)
    assert (run.status, [each["kind"] for each in run.suspicions]) == (0, ["stream-race"])
    finding = harness.run(FILE, name, options=("strict=1",)).only_finding()
    assert finding["kind"] == "stream-race"
    assert_names_both_nodes(finding, scenarios(FILE)[name])


@pytest.mark.parametrize("name", named("unchecked"))
def test_doubt_is_counted(harness: Harness, name: str) -> None:
    run = harness.run(FILE, name, options=("strict=1",))
    run.assert_silent()
    assert run.summary["graph_branches_unchecked"] == 1


def test_twins_are_silent_and_checked(harness: Harness) -> None:
    run = harness.run(FILE, *scenarios(FILE), variant="fixed", options=("strict=1",))
    run.assert_silent()
    assert run.summary["graph_branches_unchecked"] == 0
