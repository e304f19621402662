"""Loads and stores that a trap stops at their line, with no rebuild."""

import platform

import pytest
from harness import LINK, PLAIN_MODES, PRELOAD, Harness, Mode, needs_program, needs_watchpoints
from outcome import Expected, Outcome
from sources import scenarios

FILE = "traps.c"
PAGES = ("traps=pages",)
BY_PAGES = {
    "store_at_fence": Expected("overrun", space="heap", size=4000),
    "load_at_fence": Expected("overrun", space="heap", size=1000000),
    "store_across_fence": Expected("overrun", space="heap", size=4000),
    "store_in_masked_thread": Expected("overrun", space="heap", size=4000),
    "store_in_later_staging_block": Expected("overrun", space="heap", size=4000),
    "load_from_freed": Expected("use-after-free", space="heap", size=24),
    "store_in_freed_large": Expected("use-after-free", space="heap", size=1000000),
    "load_from_freed_pinned": Expected("use-after-free", space="pinned", size=1000),
    "store_in_freed_managed": Expected("use-after-free", space="managed", size=1000000),
}
BY_WATCHPOINTS = {
    "store_short_of_fence": Expected("overrun", space="heap", size=1000),
    "store_before_start": Expected("overrun", space="heap", size=4000),
    "store_past_registered": Expected("overrun", space="heap", size=1000),
    "store_past_pinned": Expected("overrun", space="pinned", size=4000),
    "store_past_first_of_three": Expected("overrun", space="heap", size=1000),
    "store_before_managed": Expected("overrun", space="managed", size=4000),
    "store_past_copied_one_of_many": Expected("overrun", space="heap", size=40),
    "store_before_copied_one_of_many": Expected("overrun", space="heap", size=400),
    "store_after_fork": Expected("overrun", space="heap", size=1000),
    "load_past_pinned": Expected("overrun", space="pinned", size=4000),
}
CORRECT = [
    "tuned_reads",
    "tuned_reads_beside_own_handlers",
    "tuned_reads_with_small_signal_stack",
    "vector_spans_small_block",
    "masked_store_at_fence",
    "takes_over_descriptors",
    "grows_fenced_blocks",
]
pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs the decoder")


def assert_stopped(run: Outcome, name: str, expected: Expected) -> None:
    finding = run.findings[-1]
    run.assert_facts(finding, expected)
    run.assert_lines(finding, scenarios(FILE)[name])
    assert "damage" not in finding
    assert run.says("Host code read" if name.startswith("load") else "Host code wrote")
    assert run.status == 86


@pytest.mark.parametrize("name", BY_PAGES)
@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_pages_stop_the_access(harness: Harness, mode: Mode, name: str) -> None:
    run = harness.run(FILE, name, mode=mode, options=PAGES)
    assert_stopped(run, name, BY_PAGES[name])
    assert run.summary["traps"] == ["pages"]
    assert run.says("traps by pages")


@pytest.mark.parametrize("name", BY_WATCHPOINTS)
def test_watchpoints_stop_the_access(harness: Harness, name: str) -> None:
    run = harness.run(FILE, name)
    needs_watchpoints(run)
    assert_stopped(run, name, BY_WATCHPOINTS[name])
    assert run.says("traps by pages and watchpoints")


def test_block_from_before_the_first_cuda_call_is_watched(harness: Harness) -> None:
    name = "store_short_of_fence"
    run = harness.run(FILE, name, variant="early")
    needs_watchpoints(run)
    assert_stopped(run, name, BY_WATCHPOINTS[name])


@pytest.mark.parametrize("name", BY_WATCHPOINTS)
def test_pinpoint_needs_no_watchpoints(harness: Harness, name: str) -> None:
    run = harness.run(FILE, name, mode=PRELOAD, options=(*PAGES, "pinpoint"))
    assert_stopped(run, name, BY_WATCHPOINTS[name])
    assert run.says("the second run stopped at the access") == name.startswith("store")


@pytest.mark.parametrize("name", [*BY_PAGES, *BY_WATCHPOINTS])
def test_one_access_is_one_finding_if_the_run_goes_on(harness: Harness, name: str) -> None:
    run = harness.run(FILE, name, options=("halt_on_error=0",))
    needs_watchpoints(run)
    run.only_finding()
    assert run.finished(name)


def test_vector_load_beside_a_block_is_only_suspected(harness: Harness) -> None:
    name = "vector_load_past_pinned"
    run = harness.run(FILE, name)
    needs_watchpoints(run)
    run.assert_silent(but_for_notes=("overrun",))
    run.assert_lines(run.suspicions[0], scenarios(FILE)[name])


def test_load_with_no_source_line_is_only_suspected(harness: Harness) -> None:
    run = harness.run(FILE, "load_at_fence", mode=Mode("bare", flags=("-g0",)))
    run.assert_silent(but_for_notes=("overrun",))
    assert len(run.suspicions) == 1


def test_traps_can_be_turned_off(harness: Harness) -> None:
    run = harness.run(FILE, "store_at_fence", options=("traps=off",))
    assert "damage" in run.only_finding()
    assert run.summary["traps"] == []
    assert run.says("no traps")


@pytest.mark.parametrize("name", CORRECT)
@pytest.mark.parametrize("traps", ["all", "pages"])
def test_correct_code_survives_traps(harness: Harness, traps: str, name: str) -> None:
    run = harness.run(FILE, name, options=(f"traps={traps}", "strict=1"))
    run.assert_silent()
    assert run.summary["blocks_fenced"] > 0


@pytest.mark.parametrize("options", [(), (*PAGES, "pinpoint")], ids=str)
def test_twins_are_silent(harness: Harness, options: tuple[str, ...]) -> None:
    names = [*BY_PAGES, *BY_WATCHPOINTS, "vector_load_past_pinned"]
    harness.run(FILE, *names, mode=PRELOAD, variant="fixed", options=options).assert_silent()


def test_debugger_sees_no_harmless_signal(harness: Harness) -> None:
    needs_program("gdb")
    program = harness.build(FILE, LINK)
    run = harness.execute(
        "gdb", "-nx", "-batch", "-ex", "run", "--args", program, "bug", CORRECT[0]
    )
    assert "exited normally" in run.stdout
    assert run.summary["why_no_watchpoints"] == "a debugger or tracer is attached"


def test_pinpointed_size_may_differ(harness: Harness) -> None:
    name = "store_short_of_fence"
    site = harness.run(FILE, name, options=PAGES).only_finding()["pinpoint_site"]
    run = harness.run(FILE, name, options=(*PAGES, f"pinpoint_site={site}4"))
    assert_stopped(run, name, BY_WATCHPOINTS[name])
