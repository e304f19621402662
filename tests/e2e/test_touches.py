"""Host code against queued work, at the line of the access."""

import pytest
from harness import Harness, needs_watchpoints
from outcome import Expected, Outcome
from sources import scenarios

FILE = "touches.cu"
BY_WATCHPOINTS = [
    "residual_read",
    "bytes_summed",
    "last_element_read",
    "read_behind_a_large_copy",
    "destination_cleared",
    "source_refilled",
    "read_by_thread",
    "read_by_host_function",
]
BY_LIBC = ["libc_saves_middle", "libc_copies_registered"]
SUSPECTED = ["read_after_a_nap", "kernel_output_read", "kernel_input_written"]
BUGS = [*BY_WATCHPOINTS, *BY_LIBC, "middle_read", *SUSPECTED]
CORRECT = [name for name in scenarios(FILE) if name not in BUGS]


def assert_found(run: Outcome, name: str) -> None:
    finding = run.only_finding()
    run.assert_facts(finding, Expected("in-flight-race"))
    run.assert_lines(finding, scenarios(FILE)[name])


@pytest.mark.parametrize("name", BY_WATCHPOINTS)
def test_watchpoint_gives_the_line(harness: Harness, name: str) -> None:
    run = harness.run(FILE, name)
    needs_watchpoints(run)
    assert_found(run, name)


@pytest.mark.parametrize("name", BY_LIBC)
def test_libc_gives_the_line(harness: Harness, name: str) -> None:
    assert_found(harness.run(FILE, name, options=("traps=off",)), name)


@pytest.mark.parametrize("name", BUGS)
def test_exact_needs_no_watchpoints(harness: Harness, name: str) -> None:
    assert_found(harness.run(FILE, name, options=("exact=1", "strict=1", "traps=pages")), name)


@pytest.mark.parametrize("name", SUSPECTED)
def test_short_evidence_is_a_suspicion(harness: Harness, name: str) -> None:
    run = harness.run(FILE, name)
    needs_watchpoints(run)
    run.assert_silent(but_for_notes=("in-flight-race",))
    (note,) = run.suspicions
    run.assert_lines(note, scenarios(FILE)[name])
    assert run.says("twice" if name.startswith("kernel") else "The copy has finished since")


@pytest.mark.parametrize("exact", ["exact=0", "exact=1"])
def test_twins_are_silent(harness: Harness, exact: str) -> None:
    harness.run(FILE, *BUGS, variant="fixed", options=(exact, "strict=1")).assert_silent()


@pytest.mark.parametrize("name", CORRECT)
@pytest.mark.parametrize("exact", ["exact=0", "exact=1"])
def test_correct_idiom_is_silent(harness: Harness, exact: str, name: str) -> None:
    run = harness.run(FILE, name, options=(exact, "strict=1"))
    run.assert_silent()
    assert run.summary["copies_watched_in_flight"] > 0
