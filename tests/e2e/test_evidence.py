"""The three strengths of evidence: proven, suspected and unchecked."""

import pytest
from harness import PLAIN_MODES, Harness, Mode
from machine import has_gpu
from outcome import Expected, leading_place
from sources import scenarios

FILE = "refusals.cu"
refusals = pytest.mark.parametrize("name", ["autotuner", "negative_size", "too_much_memory"])


@refusals
def test_refused_call_is_a_suspicion(harness: Harness, name: str) -> None:
    run = harness.run(FILE, name)
    run.assert_silent(but_for_notes=("call-failed",))
    assert [leading_place(each["at"]) for each in run.suspicions] == [
        scenarios(FILE)[name].place("here")
    ]
    assert run.says("note: call-failed")
    assert run.finished(name)


@refusals
@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_strict_makes_it_a_finding(harness: Harness, mode: Mode, name: str) -> None:
    run = harness.run(FILE, name, mode=mode, options=("strict=1",))
    finding = run.only_finding()
    run.assert_facts(finding, Expected("call-failed"))
    run.assert_lines(finding, scenarios(FILE)[name])
    assert finding["evidence"] == "suspected"
    assert run.says("This is a suspicion")
    harness.run(FILE, name, mode=mode, variant="fixed", options=("strict=1",)).assert_silent()


def test_use_of_the_result_is_proof(harness: Harness) -> None:
    run = harness.run(FILE, "negative_size_used")
    assert run.only_finding()["evidence"] == "proven"
    run.assert_lines(run.only_finding(), scenarios(FILE)["negative_size_used"])


def test_strict_leaves_a_remark_alone(harness: Harness) -> None:
    command = (harness.build("long_runs.c"), "fixed", "looks_for_device")
    run = harness.execute(*command, options=("strict=1",), environment={"CUDA_VISIBLE_DEVICES": ""})
    assert (run.status, run.findings) == (0, [])
    assert [note["evidence"] for note in run.of_type("note")] == ["none"]


@pytest.mark.skipif(has_gpu(), reason="only the simulator can be made to give these errors")
@pytest.mark.parametrize(
    ("name", "record"), [("external_device_error", "finding"), ("unknown_error", "note")]
)
def test_only_a_sticky_error_ends_the_run(harness: Harness, name: str, record: str) -> None:
    run = harness.run(FILE, name)
    told = {(each["type"], each["origin"]) for each in run.records if "origin" in each}
    assert told == {(record, "environment")}


@pytest.mark.parametrize("name", ["guards_unread", "freed_blocks_not_held", "copies_behind_gates"])
def test_skipped_check_is_counted(harness: Harness, name: str) -> None:
    run = harness.run(FILE, name)
    run.assert_silent()
    assert run.summary[name] > 0
    assert run.says("Not checked")
    twin = harness.run(FILE, name, variant="fixed")
    assert twin.summary[name] == 0
    assert not twin.says("Not checked")
