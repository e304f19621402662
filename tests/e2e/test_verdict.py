"""A copy that only delivers a kernel's fault is cleared, and the launch is named."""

import json

import pytest
from harness import MODES, Harness, Mode
from outcome import Expected, places
from sources import scenarios


@pytest.mark.parametrize("mode", MODES, ids=str)
def test_kernel_is_blamed_and_copy_cleared(harness: Harness, mode: Mode) -> None:
    scenario = scenarios("kernels.cu")["fault_seen_at_copy"]
    run = harness.run(scenario.file, scenario.name, mode=mode)
    finding = run.only_finding()
    run.assert_facts(finding, Expected("kernel-fault", "cudaMemcpy", origin="device"))
    assert scenario.place("launch") in list(places(finding))
    assert scenario.place("completed") not in list(places(finding))
    assert "physics::scatter<int>" in json.dumps(finding)
    for phrase in (scenario.place("launch"), "physics::scatter<int>", "innocent", "intact"):
        assert run.says(phrase)
