"""Hangs, what follows a finding, and fill=nan."""

import signal

import pytest
from harness import PLAIN_MODES, Harness, Mode
from outcome import FINDING_STATUS, leading_place, places
from sources import scenarios

FILE = "long_runs.c"

pytestmark = pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)


def test_blocked_call_gets_a_note(harness: Harness, mode: Mode) -> None:
    scenario = scenarios(FILE)["blocked_wait"]
    run = harness.run(FILE, scenario.name, mode=mode, options=("hang_seconds=1",))
    run.assert_silent(but_for_notes=("hang",))
    # On a busy GPU, making the context may also take over a second.
    (note,) = (each for each in run.of_type("note") if each["call"] != "cudaMalloc")
    assert (note["kind"], note["call"]) == ("hang", "cudaStreamSynchronize")
    assert leading_place(note["at"]) == scenario.place("here")
    assert scenario.place("pending") in list(places(note["related"]))


def test_short_wait_gets_none(harness: Harness, mode: Mode) -> None:
    run = harness.run(
        FILE, "blocked_wait", mode=mode, variant="fixed", options=("hang_seconds=20",)
    )
    run.assert_silent()
    assert run.of_type("note") == []


def test_first_finding_halts(harness: Harness, mode: Mode) -> None:
    run = harness.run(FILE, "two_sites", mode=mode)
    run.only_finding()
    assert not run.finished("two_sites")


@pytest.mark.parametrize(("option", "status"), [("exact=0", FINDING_STATUS), ("exitcode=7", 7)])
def test_one_report_per_site(harness: Harness, mode: Mode, option: str, status: int) -> None:
    scenario = scenarios(FILE)["two_sites"]
    run = harness.run(FILE, scenario.name, mode=mode, options=("halt_on_error=0", option))
    assert run.finished(scenario.name)
    assert run.status == status
    sites = [leading_place(finding["at"]) for finding in run.findings]
    assert sites == [scenario.place("repeated"), scenario.place("single")]
    repeats = [(leading_place(each["at"]), each["count"]) for each in run.of_type("repeats")]
    assert repeats == [(scenario.place("repeated"), 5)]


@pytest.mark.parametrize("halts", [True, False])
def test_abort_on_error(harness: Harness, mode: Mode, halts: bool) -> None:
    options = ("abort_on_error=1", f"halt_on_error={int(halts)}")
    run = harness.run(FILE, "two_sites", mode=mode, options=options)
    assert run.status == -signal.SIGABRT
    assert [each["kind"] for each in run.findings] == ["transfer-overrun"] * (1 if halts else 2)
    assert run.of_type("note") == []
    harness.run(FILE, "two_sites", mode=mode, variant="fixed", options=options).assert_silent()


def contents(harness: Harness, mode: Mode, name: str, fill: str, *more: str) -> dict[str, str]:
    run = harness.run(FILE, name, mode=mode, options=(f"fill={fill}", *more))
    run.assert_silent()
    return dict(line.split(": ") for line in run.stdout.splitlines() if ": " in line)


def test_fresh_buffers_hold_nan(harness: Harness, mode: Mode) -> None:
    filled = dict.fromkeys(["heap", "pinned", "managed", "device"], "nan")
    assert contents(harness, mode, "fresh_buffers", "nan") == filled | {"calloc": "numbers"}
    assert contents(harness, mode, "fresh_buffers", "none")["heap"] == "numbers"


def test_freed_buffers_hold_nan(harness: Harness, mode: Mode) -> None:
    assert contents(harness, mode, "freed_buffers", "nan") == {"heap": "nan", "pinned": "nan"}
    assert contents(harness, mode, "freed_buffers", "none", "traps=off")["heap"] == "numbers"
