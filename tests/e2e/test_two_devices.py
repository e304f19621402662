"""Correct programs with two GPUs stay silent, even where suspicions count."""

import pytest
from harness import PLAIN_MODES, Harness, Mode
from machine import has_gpu
from sources import scenarios

pytestmark = pytest.mark.skipif(has_gpu(), reason="needs the simulator's two devices")


@pytest.mark.parametrize("name", scenarios("two_devices.c"))
@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
@pytest.mark.parametrize("exact", [0, 1])
def test_silent(harness: Harness, mode: Mode, name: str, exact: int) -> None:
    run = harness.run("two_devices.c", name, mode=mode, options=("strict=1", f"exact={exact}"))
    run.assert_silent()
    assert run.finished(name)
