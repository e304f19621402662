"""The guards of stream-ordered blocks."""

import pytest
from harness import Harness
from outcome import Expected
from sources import scenarios

FILE = "pools.cu"
OVERRUNS = [name for name in scenarios(FILE) if not name.startswith("correct_")]

either_precision = pytest.mark.parametrize("exact", ["exact=0", "exact=1"])


@either_precision
@pytest.mark.parametrize("name", OVERRUNS)
def test_overrun_is_reported_at_the_launch(harness: Harness, name: str, exact: str) -> None:
    run = harness.run(FILE, name, options=(exact,))
    finding = run.only_finding()
    run.assert_facts(finding, Expected("kernel-overrun", origin="device", size=4000))
    run.assert_lines(finding, scenarios(FILE)[name])


@either_precision
@pytest.mark.parametrize("name", scenarios(FILE))
def test_twin_is_silent(harness: Harness, name: str, exact: str) -> None:
    run = harness.run(FILE, name, variant="fixed", options=("strict=1", exact))
    if "no scenario is named" in run.stdout:
        pytest.skip("this toolkit is too old for the scenario")
    run.assert_silent()
    passed_over = run.summary["gpu_guards_due"] - run.summary["gpu_guards_tried"]
    assert (passed_over > 0) == ("reuse" in name and exact == "exact=0")
