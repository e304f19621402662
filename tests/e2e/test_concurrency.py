"""Threads, forks, signals and exits meet inside cuguard. A deadlock ends in the time-out."""

import signal

import pytest
from harness import PLAIN_MODES, Harness, Mode
from machine import has_gpu
from outcome import FINDING_STATUS

PROGRAM = "concurrency.c"
CORRECT = [
    "everything_at_once",
    "first_calls_at_once",
    "findings_at_once",
    "exit_beside_calls",
    "free_in_host_functions",
    "handler_calls_fortified",
]
each_mode = pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)


@pytest.mark.parametrize("name", CORRECT)
@pytest.mark.parametrize("options", [(), ("exact=1",)], ids=["default", "exact"])
@each_mode
def test_correct_program(harness: Harness, mode: Mode, options: tuple[str, ...], name: str) -> None:
    if name == "exit_beside_calls" and has_gpu():
        pytest.skip("NVIDIA's runtime sometimes crashes in such an exit, also without cuguard")
    run = harness.run(PROGRAM, name, mode=mode, variant="fixed", options=options)
    run.assert_silent()
    assert len(run.stderr.splitlines()) == 1


@pytest.mark.skipif(has_gpu(), reason="a real driver takes too long to start so many times")
def test_context_never_ends_under_a_check(harness: Harness) -> None:
    """The race is narrow: if exit were to end the context, one run in twenty would crash."""
    for _ in range(100):
        run = harness.run(PROGRAM, "exit_beside_calls", variant="fixed", options=("exact=1",))
        run.assert_silent()


@each_mode
def test_first_of_simultaneous_findings_ends_the_run(harness: Harness, mode: Mode) -> None:
    run = harness.run(PROGRAM, "findings_at_once", mode=mode)
    assert run.only_finding()["kind"] in ("overrun", "transfer-overrun")
    assert run.stderr.count(" bug: ") == 1


@each_mode
def test_simultaneous_findings_are_all_told(harness: Harness, mode: Mode) -> None:
    run = harness.run(PROGRAM, "findings_at_once", mode=mode, options=("halt_on_error=0",))
    assert {finding["kind"] for finding in run.findings} == {"overrun", "transfer-overrun"}
    assert run.status == FINDING_STATUS
    assert run.finished("findings_at_once")


@each_mode
def test_simultaneous_crashes_keep_their_signal(harness: Harness, mode: Mode) -> None:
    run = harness.run(PROGRAM, "crashes_at_once", mode=mode)
    assert (run.status, run.findings) == (-signal.SIGSEGV, [])
    assert run.of_type("note")


@pytest.mark.parametrize("name", ["exit_beside_calls", "free_in_host_functions"])
@each_mode
def test_overrun_is_still_found(harness: Harness, mode: Mode, name: str) -> None:
    assert harness.run(PROGRAM, name, mode=mode).only_finding()["kind"] == "overrun"


@pytest.mark.parametrize("name", ["handler_exits", "handler_exits_at_once", "handler_crashes"])
@pytest.mark.parametrize("variant", ["heap", "cuda"])
def test_handler_ends_an_interrupted_process(harness: Harness, name: str, variant: str) -> None:
    if variant == "cuda" and has_gpu():
        pytest.skip("a real driver takes too long to start in so many processes")
    run = harness.run(PROGRAM, name, variant=variant)
    assert (run.status, run.findings) == (0, [])
    assert run.finished(name)
