"""Streams, events and graphs that are destroyed, lost, or of another device."""

import pytest
from harness import Harness
from outcome import places
from sources import scenarios

FILE = "handles.cu"


@pytest.mark.parametrize("name", [name for name in scenarios(FILE) if name.startswith("destroyed")])
def test_destroyed_handle_is_named(harness: Harness, name: str) -> None:
    finding, scenario = harness.run(FILE, name).only_finding(), scenarios(FILE)[name]
    assert finding["kind"] == "bad-handle"
    assert scenario.place("here") in places(finding["at"])
    related = set(places(finding["related"]))
    assert {scenario.place("created"), scenario.place("destroyed")} <= related


def test_lost_handles_are_a_leak(harness: Harness) -> None:
    finding = harness.run(FILE, "lost_events").only_finding()
    assert (finding["kind"], finding["call"]) == ("leak", "cudaEventCreate")


def test_twins_are_silent(harness: Harness) -> None:
    harness.run(FILE, *scenarios(FILE), variant="fixed", options=("strict=1",)).assert_silent()


@pytest.mark.parametrize("name", ["foreign_event", "foreign_launch"])
def test_handle_of_other_device(harness: Harness, name: str) -> None:
    finding = harness.run(FILE, name).only_finding()
    assert finding["kind"] == "bad-handle"
    assert "of device 1" in finding["message"]
