"""Every family of copy and memset is stopped when either of its buffers is too small."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import pytest
from harness import CLANG_ASAN, GCC_ASAN, LINK, PRELOAD, Harness, Mode
from outcome import FINDING_STATUS, Expected, Outcome, leading_place
from sources import Scenario, scenarios

SHORTFALL = 16  # as in operands.h
FILES = ["runtime_copies.c", "driver_copies.c"]
PER_THREAD = ("-g", "-DCUDA_API_PER_THREAD_DEFAULT_STREAM")
MODES = [LINK, replace(PRELOAD, name="preload_per_thread", flags=PER_THREAD), GCC_ASAN, CLANG_ASAN]
OPERAND = r"\b(destination|source)\((\w+), "
COPIES = [
    pytest.param(scenario, side, space.lower(), id=f"{scenario.name}-{side}")
    for file in FILES
    for scenario in scenarios(file).values()
    for side, space in re.findall(OPERAND, scenario.body)
]
KEEP_GOING = ("halt_on_error=0",)
RunAll = Callable[[str, str, Mode], Outcome]


@pytest.fixture(scope="module")
def run_all(harness: Harness) -> RunAll:
    """One process tries all of a program's copies, since starting CUDA is slow."""

    @cache
    def run(file: str, side: str, mode: Mode) -> Outcome:
        names = [name for name, each in scenarios(file).items() if f"{side}(" in each.body]
        return harness.run(file, *names, mode=mode, variant=side, options=KEEP_GOING)

    return run


@pytest.mark.parametrize(("scenario", "side", "space"), COPIES)
@pytest.mark.parametrize("mode", MODES, ids=str)
def test_short_buffer(
    harness: Harness, run_all: RunAll, mode: Mode, scenario: Scenario, side: str, space: str
) -> None:
    run = run_all(scenario.file, side, mode)
    if run.status != FINDING_STATUS or not run.finished(scenario.name):  # maybe another's fault
        run = harness.run(scenario.file, scenario.name, mode=mode, variant=side, options=KEEP_GOING)
    assert run.finished(scenario.name), "the call must fail and leave the destination untouched"
    assert run.status == FINDING_STATUS
    findings = [f for f in run.findings if leading_place(f["at"]) == scenario.place("here")]
    assert len(findings) == 1
    call = scenario.name.partition("_")[0]
    run.assert_facts(findings[0], Expected("transfer-overrun", call, space, excess=SHORTFALL))
    run.assert_lines(findings[0], scenario)


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize("mode", MODES, ids=str)
def test_exact_fit_is_copied_in_silence(harness: Harness, mode: Mode, file: str) -> None:
    run = harness.run(file, *scenarios(file), mode=mode, variant="fixed")
    run.assert_silent()
    assert run.summary["calls_checked"] >= len(scenarios(file))
