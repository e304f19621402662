"""The simulator advances by itself."""

import pytest
from harness import GCC_ASAN, LINK, Harness, Mode
from machine import has_gpu
from sources import scenarios

FILE = "unattended.cu"


@pytest.mark.skipif(has_gpu(), reason="it sets the simulator's latency")
@pytest.mark.parametrize("mode", [LINK, GCC_ASAN], ids=str)
@pytest.mark.parametrize("name", scenarios(FILE))
def test_unattended_work_runs(harness: Harness, name: str, mode: Mode) -> None:
    run = harness.run(FILE, name, mode=mode, variant="fixed")
    assert (run.status, run.findings) == (0, [])
