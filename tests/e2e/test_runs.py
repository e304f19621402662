"""How a run starts, spreads and ends: nothing that went unchecked looks clean."""

import pytest
from harness import PLAIN_MODES, Harness, Mode
from outcome import FINDING_STATUS, Outcome

REQUIRED = ("require_checked=1",)


def run(harness: Harness, mode: Mode, *words: object, options: tuple[str, ...] = ()) -> Outcome:
    return harness.execute(harness.build("runs.c", mode), *words, mode=mode, options=options)


@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_require_checked_counts_only_calls_that_worked(harness: Harness, mode: Mode) -> None:
    failed = run(harness, mode, "bug", "start_driver", options=REQUIRED)
    assert failed.finished("start_driver")
    assert failed.status == FINDING_STATUS
    assert failed.says("no CUDA call was checked")
    run(harness, mode, "fixed", "start_driver", options=REQUIRED).assert_silent()
