"""A job that is killed, or hangs, still reports the guard that it broke."""

import os
import signal

import pytest
from harness import GCC_ASAN, LINK, PRELOAD, Harness, Mode

FILE = "killed.c"
BLOCKS = ["heap", "pinned_block"]


@pytest.mark.parametrize("ending", ["terminate", "terminate_through_handler"])
@pytest.mark.parametrize("block", BLOCKS)
def test_sigterm_verifies_guards(harness: Harness, block: str, ending: str) -> None:
    run = harness.run(FILE, block, ending)
    assert run.status == -signal.SIGTERM
    assert [finding["buffer"]["size"] for finding in run.findings] == [4004]
    assert run.summary["findings"] == 1


@pytest.mark.parametrize("mode", [LINK, PRELOAD, GCC_ASAN], ids=str)
def test_sigterm_leaves_a_summary(harness: Harness, mode: Mode) -> None:
    run = harness.run(FILE, *BLOCKS, "busy_thread", "terminate", variant="fixed", mode=mode)
    assert (run.status, run.findings) == (-signal.SIGTERM, [])
    assert run.summary["ended_by_signal"] == signal.SIGTERM
    assert run.says("ended by SIGTERM")


def test_awaited_and_ignored_signals_end_nothing(harness: Harness) -> None:
    harness.run(FILE, "heap", "survive", variant="fixed").assert_silent()


def test_sigterm_ends_a_process_that_cannot_write(harness: Harness) -> None:
    unread, errors = os.pipe()
    scenarios = ["heap", "fill_standard_error", "terminate"]
    run = harness.execute(harness.build(FILE), "fixed", *scenarios, stderr=errors)
    os.close(unread)
    os.close(errors)
    assert run.status == -signal.SIGTERM


@pytest.mark.parametrize("block", BLOCKS)
def test_hung_process_is_checked(harness: Harness, block: str) -> None:
    run = harness.run(FILE, block, "hang")
    assert run.only_finding()["buffer"]["size"] == 4004
    assert run.says("a check in the background")


def test_correct_hung_process_is_silent(harness: Harness) -> None:
    run = harness.run(FILE, *BLOCKS, "busy_thread", "hang", variant="fixed")
    assert (run.status, run.findings) == (-signal.SIGKILL, [])
