"""Blame and races where kernels, tables, gates and contexts could explain what was seen."""

import re

import pytest
from harness import Harness
from outcome import Expected
from sources import scenarios

REACH = "reach.cu"
SPINNERS = "spinners.cu"
LATE = "late_bugs.cu"
CONTEXTS = "contexts.c"
LATE_BUGS = {
    "race": Expected("in-flight-race"),
    "kernel_past_device_block": Expected("kernel-overrun", origin="device"),
    "kernel_past_scratch_block": Expected("kernel-overrun", origin="device"),
    "store_to_freed_scratch_block": Expected("use-after-free", space="pinned"),
    "kernel_past_pinned_block": Expected("kernel-overrun", origin="device"),
    "store_past_pinned_block": Expected("overrun", space="pinned"),
    "store_past_heap_block": Expected("overrun", space="heap"),
}

either_precision = pytest.mark.parametrize("exact", ["exact=0", "exact=1"])


@pytest.mark.parametrize("name", scenarios(REACH))
def test_kernels_overrun_is_never_the_hosts(harness: Harness, name: str) -> None:
    unfenced = ("traps=off",) if name == "registered_heap_block" else ()
    finding = harness.run(REACH, name, options=unfenced).only_finding()
    assert (finding["origin"], finding["kind"]) in [
        ("device", "kernel-overrun"),
        ("unknown", "overrun"),
    ]


def test_kernel_faults_at_a_registered_blocks_fence(harness: Harness) -> None:
    run = harness.run(REACH, "registered_heap_block")
    assert (run.only_finding()["origin"], run.only_finding()["kind"]) == ("device", "kernel-fault")
    assert run.says("through_tables")


@pytest.mark.parametrize("name", scenarios(REACH))
def test_hosts_overrun_beside_a_kernel(harness: Harness, name: str) -> None:
    """The blame stays open if a table is gone, or if `free`, which cannot read one, finds it."""
    finding = harness.run(REACH, name, variant="host", options=("traps=off",)).only_finding()
    origin = "unknown" if name.startswith(("lost_table", "registered")) else "host"
    assert (finding["origin"], finding["kind"]) == (origin, "overrun")


@either_precision
@pytest.mark.parametrize("name", scenarios(REACH))
def test_kernel_may_fill_a_source(harness: Harness, name: str, exact: str) -> None:
    harness.run(REACH, name, variant="fixed", options=(exact,)).assert_silent()


@pytest.mark.parametrize("name", scenarios(SPINNERS))
def test_spinning_kernel_gives_only_a_suspicion(harness: Harness, name: str) -> None:
    run = harness.run(SPINNERS, name, variant="fixed")
    run.assert_silent(but_for_notes=("in-flight-race",))
    assert len(run.suspicions) == len(run.of_type("note")) == 1


@pytest.mark.parametrize("name", scenarios(SPINNERS))
def test_race_beside_unrelated_work_is_a_finding(harness: Harness, name: str) -> None:
    run = harness.run(SPINNERS, name)
    run.assert_facts(run.only_finding(), Expected("in-flight-race"))


@pytest.mark.parametrize("name", scenarios(CONTEXTS))
def test_second_context_keeps_the_quarantine(harness: Harness, name: str) -> None:
    run = harness.run(CONTEXTS, name)
    run.assert_facts(run.only_finding(), Expected("use-after-free", space="pinned"))
    twin = harness.run(CONTEXTS, name, variant="fixed")
    twin.assert_silent()
    assert twin.summary["freed_blocks_not_held"] == 0


@pytest.mark.parametrize("name", scenarios(LATE))
def test_late_bug_is_found_soon_and_at_the_same_step(harness: Harness, name: str) -> None:
    runs = [harness.run(LATE, name) for _ in range(3)]
    for run in runs:
        run.assert_facts(run.only_finding(), LATE_BUGS[name])
    (steps,) = {run.stdout.count("faulty step") for run in runs}
    assert 1 <= steps <= 48  # the longest gap between two reads of a guard on the GPU


def test_summary_gives_tried_and_total(harness: Harness) -> None:
    run = harness.run(LATE, *scenarios(LATE), variant="fixed")
    run.assert_silent()
    text = " ".join(run.stderr.split())
    for tried, total in [
        ("copies_in_flight_tried", "copies_in_flight"),
        ("gpu_guards_tried", "gpu_guards_due"),
        ("device_guards_tried", "device_guards_due"),
        ("quarantines_tried", "quarantines_due"),
    ]:
        assert 16 <= run.summary[tried] < run.summary[total] / 5
        assert re.search(rf"\b{run.summary[tried]} of {run.summary[total]}\b", text)
