"""cuguard keeps track of contexts, captures and memory as the driver's header describes them."""

import pytest
from harness import Harness
from machine import has_gpu
from outcome import Expected
from sources import scenarios

FILE = "fine_print.c"
MISTAKES = {
    "capture_ended_by_reset": Expected("use-after-free", space="pinned"),
    "capture_ended_with_its_stream": Expected("use-after-free", space="pinned"),
    "references_outlive_reset": Expected("use-after-free", space="pinned"),
    "pool_block_outlives_reset": Expected("transfer-overrun", space="device", excess=1),
    "detach_that_is_not_the_last": Expected("transfer-overrun", space="device", excess=1),
    "registered_range_unmapped": Expected("bad-free", "munmap"),
    "host_pool": Expected("transfer-overrun", space="pinned", excess=1),
    "host_mapping": Expected("transfer-overrun", space="pinned", excess=1),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_mistake(harness: Harness, name: str) -> None:
    run = harness.run(FILE, name)
    run.assert_facts(run.only_finding(), MISTAKES[name])
    run.assert_lines(run.only_finding(), scenarios(FILE)[name])


@pytest.mark.parametrize("name", [n for n in scenarios(FILE) if n != "io_memory_is_never_read"])
def test_correct_program(harness: Harness, name: str) -> None:
    harness.run(FILE, name, variant="fixed").assert_silent()


@pytest.mark.skipif(has_gpu(), reason="the real driver wants a device's memory")
@pytest.mark.parametrize(("variant", "watched"), [("fixed", 0), ("ordinary", 1)])
def test_io_memory_is_never_read(harness: Harness, variant: str, watched: int) -> None:
    run = harness.run(FILE, "io_memory_is_never_read", variant=variant)
    run.assert_silent()
    assert run.summary["copies_watched_in_flight"] == watched


@pytest.mark.skipif(has_gpu(), reason="a real copy is over before the next thread starts")
def test_later_thread_has_its_own_stream(harness: Harness) -> None:
    run = harness.run(FILE, "later_thread_has_its_own_stream")
    run.assert_facts(run.only_finding(), Expected("in-flight-race", space="pinned"))
