"""Whose fault it was: a kernel's, the host's or the machine's."""

import re

import pytest
from harness import MODES, Harness, Mode
from machine import has_gpu
from outcome import Expected, Outcome, leading_place, places
from sources import scenarios

FILE = "verdicts.cu"
BYTES = 4000  # as in common.h

either_precision = pytest.mark.parametrize("exact", ["exact=0", "exact=1"])


def assert_advises_sanitizer(run: Outcome) -> None:
    """The command is filtered to the guilty kernel."""
    assert re.search(r"compute-sanitizer .*--kernel-name\S* \S*paint", " ".join(run.stderr.split()))
    assert re.search(r"(?m)^  compute-sanitizer .*kne=\S+ \S+ ARGUMENTS$", run.stderr)


@either_precision
@pytest.mark.parametrize("space", ["device", "mapped", "managed"])
def test_kernel_overrun(harness: Harness, space: str, exact: str) -> None:
    scenario = scenarios(FILE)[f"past_{space}_block"]
    run = harness.run(FILE, scenario.name, options=(exact,))
    finding = run.only_finding()
    logged_space = "pinned" if space == "mapped" else space
    run.assert_facts(finding, Expected("kernel-overrun", None, logged_space, BYTES, None, "device"))
    run.assert_lines(finding, scenario)
    assert (finding["damage"]["offset"], finding["damage"]["bytes"]) == (BYTES, 8)
    assert scenario.place("launch") in list(places(finding))
    assert_advises_sanitizer(run)


def test_kernel_overrun_of_a_block_never_freed(harness: Harness) -> None:
    """Only the check at exit can see it, which must come before the driver shuts down."""
    run = harness.run(FILE, "past_kept_block")
    expected = Expected("kernel-overrun", None, "device", BYTES, None, "device")
    run.assert_facts(run.only_finding(), expected)
    run.assert_lines(run.only_finding(), scenarios(FILE)["past_kept_block"])


def test_host_overrun_of_mapped_block(harness: Harness) -> None:
    run = harness.run(FILE, "host_past_mapped_block")
    run.assert_facts(run.only_finding(), Expected("overrun", None, "pinned", BYTES))


@either_precision
@pytest.mark.parametrize(
    ("name", "kind", "space"),
    [("given_pageable", "bad-pointer", "heap"), ("given_freed", "use-after-free", "device")],
)
def test_bad_argument_is_the_hosts_fault(
    harness: Harness, name: str, kind: str, space: str, exact: str
) -> None:
    run = harness.run(FILE, name, options=(exact,))
    if "pageable memory is legal" in run.stdout:
        run.assert_silent()
        return
    finding = run.only_finding()
    run.assert_facts(finding, Expected(kind, None, space))
    run.assert_lines(finding, scenarios(FILE)[name], at="launch")


def test_suspects_are_listed_by_site(harness: Harness) -> None:
    scenario = scenarios(FILE)["among_many_launches"]
    run = harness.run(FILE, scenario.name)
    finding = run.only_finding()
    run.assert_facts(finding, Expected("kernel-fault", origin="device"))
    suspects = [leading_place(e["at"]) for e in finding["related"] if e["role"] == "suspect"]
    assert sorted(suspects) == sorted([scenario.place("bystander"), scenario.place("launch")])
    assert run.says("compute-sanitizer")


def test_exact_names_the_one_launch(harness: Harness) -> None:
    scenario = scenarios(FILE)["among_many_launches"]
    run = harness.run(FILE, scenario.name, options=("exact=1",))
    finding = run.only_finding()
    run.assert_facts(finding, Expected("kernel-fault", origin="device"))
    run.assert_lines(finding, scenario, at="launch")
    assert scenario.place("bystander") not in list(places(finding))
    assert_advises_sanitizer(run)


def test_ecc_error_is_the_environments(harness: Harness) -> None:
    if has_gpu():
        pytest.skip("only the simulator can be made to give an ECC error")
    finding = harness.run(FILE, "ecc_error").only_finding()
    assert (finding["origin"], finding["error"]) == ("environment", 214)


def test_no_device_is_a_note(harness: Harness) -> None:
    command = (harness.build("long_runs.c"), "fixed", "looks_for_device")
    assert harness.execute(*command).of_type("note") == []
    run = harness.execute(*command, environment={"CUDA_VISIBLE_DEVICES": ""})
    assert "no device" in run.stdout
    assert (run.status, run.findings) == (0, [])
    assert [note["origin"] for note in run.of_type("note")] == ["environment"]


@either_precision
@pytest.mark.parametrize("mode", MODES, ids=str)
def test_twins_are_silent(harness: Harness, mode: Mode, exact: str) -> None:
    run = harness.run(FILE, *scenarios(FILE), mode=mode, variant="fixed", options=(exact,))
    run.assert_silent()
    assert run.of_type("note") == []
