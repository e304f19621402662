"""The checks at exit change neither whether a process ends, nor its status."""

import pytest
from harness import PLAIN_MODES, Harness, Mode

FILE = "busy_exits.cu"


@pytest.mark.parametrize("way", ["exit", "_exit", "abort", "crash", "handled_crash"])
@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_worker_cannot_end_a_prolonged_exit(harness: Harness, mode: Mode, way: str) -> None:
    run = harness.run(FILE, "worker_ends_after_destructors", mode=mode, variant=way)
    assert "the worker gives up" in run.stdout
    run.assert_silent()
    assert run.of_type("note") == []


@pytest.mark.parametrize("name", ["worker_is_in_a_call", "handler_exits_from_the_driver"])
@pytest.mark.parametrize("variant", ["bug", "fixed"])
def test_busy_driver_is_left_alone(harness: Harness, name: str, variant: str) -> None:
    run = harness.run(FILE, name, variant=variant)
    run.assert_silent()
    is_busy = variant == "bug"
    assert run.summary["exit_checks_skipped"] == is_busy
    assert run.says("Not checked: device guards") == is_busy
