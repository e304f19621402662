"""Host buffers that are used while a copy of them is queued."""

import pytest
from harness import LINK, MODES, PLAIN_MODES, Harness, Mode
from machine import has_gpu
from outcome import Expected, Outcome, leading_place, places
from sources import scenarios

FILE = "flights.cu"
RANDOM_FILE = "random_flights.c"
RACE = Expected("in-flight-race")
BATCHES = [name for name in scenarios(FILE) if name.startswith("batch_")]
SEEN_WITHOUT_EXACT = [n for n in scenarios(FILE) if n not in ("destination_read", *BATCHES)]
INJECTED_SEEDS = 30

either_precision = pytest.mark.parametrize("exact", ["exact=0", "exact=1"])


def run_flight(harness: Harness, name: str, exact: str, mode: Mode = LINK) -> Outcome:
    run = harness.run(FILE, name, mode=mode, options=(exact,))
    if "no scenario is named" in run.stdout:
        pytest.skip("this toolkit is too old for the scenario")
    return run


@either_precision
@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
@pytest.mark.parametrize("name", SEEN_WITHOUT_EXACT)
def test_race_names_copy_and_wait(harness: Harness, name: str, mode: Mode, exact: str) -> None:
    run = run_flight(harness, name, exact, mode)
    finding = run.only_finding()
    run.assert_facts(finding, RACE)
    scenario = scenarios(FILE)[name]
    for mark in filter(scenario.line, ("copy", "wait", "release")):
        assert scenario.place(mark) in list(places(finding))
        assert run.says(scenario.place(mark))


@pytest.mark.parametrize("name", scenarios("short_window.cu"))
def test_race_with_a_short_window(harness: Harness, name: str) -> None:
    run = harness.run("short_window.cu", name)
    run.assert_facts(run.only_finding(), RACE)
    twin = harness.run("short_window.cu", name, variant="fixed")
    twin.assert_silent()
    assert (twin.summary["leak_scans"] > 0) == (name == "beside_leak_scans")


@pytest.mark.parametrize("name", BATCHES)
def test_batch_that_the_driver_waited_for_is_a_note(harness: Harness, name: str) -> None:
    run = run_flight(harness, name, "exact=0")
    run.assert_silent(but_for_notes=("in-flight-race",))
    (note,) = run.of_type("note")
    assert note["kind"] == RACE.kind
    assert scenarios(FILE)[name].place("copy") in list(places(note))


@pytest.mark.parametrize(
    ("name", "access"), [("destination_read", "read"), ("one_byte_changed", "write")]
)
def test_exact_gives_the_line_of_the_access(harness: Harness, name: str, access: str) -> None:
    run = run_flight(harness, name, "exact=1")
    finding = run.only_finding()
    run.assert_facts(finding, RACE)
    scenario = scenarios(FILE)[name]
    assert leading_place(finding["at"]) == scenario.place("access")
    assert finding["access"]["kind"] == access
    assert run.says(scenario.place("copy"))


@either_precision
@pytest.mark.parametrize("mode", MODES, ids=str)
def test_twins_are_silent(harness: Harness, mode: Mode, exact: str) -> None:
    program = harness.build(FILE, mode).read_bytes()
    names = [name for name in scenarios(FILE) if name.encode() in program]
    run = harness.run(FILE, *names, mode=mode, variant="fixed", options=(exact,))
    run.assert_silent()
    assert run.of_type("note") == []


@either_precision
@pytest.mark.parametrize("name", scenarios("gates.cu"))
def test_unseen_ordering_is_no_finding(harness: Harness, name: str, exact: str) -> None:
    run = harness.run("gates.cu", name, variant="fixed", options=(exact,))
    if "no scenario is named" in run.stdout:
        pytest.skip("this toolkit is too old for the scenario")
    # Without stepping, a page trap sees only the first read of a poll.
    sees_polls = harness.can_step or exact == "exact=0"
    run.assert_silent(but_for_notes=() if sees_polls else ("in-flight-race",))


def run_seeds(harness: Harness, variant: str, first: int, last: int, exact: str) -> Outcome:
    return harness.execute(
        harness.build(RANDOM_FILE),
        variant,
        "random_programs",
        options=(exact,),
        environment={"FIRST_SEED": str(first), "LAST_SEED": str(last)},
    )


@either_precision
@pytest.mark.parametrize("first", range(1, 200, 20))
def test_correct_random_programs_are_silent(harness: Harness, first: int, exact: str) -> None:
    run = run_seeds(harness, "fixed", first, first + 19, exact)
    run.assert_silent()
    assert run.of_type("note") == []


@either_precision
def test_injected_races_are_found(harness: Harness, exact: str) -> None:
    if has_gpu():
        pytest.skip("on a GPU these short copies are over before the write")
    runs = [run_seeds(harness, "bug", seed, seed, exact) for seed in range(INJECTED_SEEDS)]
    assert all("injected" in run.stdout for run in runs)
    kinds = [finding["kind"] for run in runs for finding in run.findings]
    print(f"{len(kinds)} of {len(runs)} injected races were found")
    assert set(kinds) == {RACE.kind}
    assert len(kinds) >= len(runs) - (0 if exact == "exact=1" else 2)
    assert all("passed over by sampling" in run.stderr for run in runs if not run.findings)
