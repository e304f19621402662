"""A correct program runs as it would alone, and gets one summary line and nothing else."""

import signal

import pytest
from harness import MODES, PLAIN_MODES, Harness, Mode
from sources import scenarios

NOTED = {"handled_out_of_memory": "cudaMalloc", "unregistering_as_a_question": "cudaHostUnregister"}


@pytest.mark.parametrize("name", [n for n in scenarios("correct.c") if n not in NOTED])
@pytest.mark.parametrize("mode", MODES, ids=str)
def test_only_the_summary_is_printed(harness: Harness, mode: Mode, name: str) -> None:
    run = harness.run("correct.c", name, mode=mode)
    run.assert_silent()
    assert run.finished(name)
    assert len(run.stderr.splitlines()) == 1


@pytest.mark.parametrize("name", NOTED)
@pytest.mark.parametrize("mode", MODES, ids=str)
def test_handled_failure_is_a_note(harness: Harness, mode: Mode, name: str) -> None:
    run = harness.run("correct.c", name, mode=mode)
    run.assert_silent(but_for_notes=("call-failed",))
    assert NOTED[name] in [note.get("call") for note in run.of_type("note")]


@pytest.mark.parametrize(
    ("name", "status"), [("exit_with_7", 7), ("abort_itself", -signal.SIGABRT)]
)
@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_own_status_stands(harness: Harness, mode: Mode, name: str, status: int) -> None:
    run = harness.run("endings.c", name, mode=mode)
    assert (run.status, run.findings) == (status, [])
