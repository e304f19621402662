"""The Poisson sample: its clean run, and each mistake that it can plant."""

import re

import pytest
from harness import LINK, PLAIN_MODES, Harness, Mode
from machine import ROOT, has_gpu, nvcc
from outcome import Expected, Outcome, places
from sources import place_of

SOURCE = ROOT / "samples/poisson.cu"
SIZE = 64
BLOCKS = SIZE * SIZE // 256


def solve(harness: Harness, *arguments: str, mode: Mode = LINK, flags: str = "-O2") -> Outcome:
    target = ["-arch=native"] * has_gpu()
    code = harness.make("poisson.o", nvcc(), "-g", "-Xcompiler", flags, *target, "-c", SOURCE)
    program = harness.link("poisson", code, mode=mode, driver=mode.cxx)
    return harness.execute(program, f"--size={SIZE}", *arguments, mode=mode)


@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_clean_run(harness: Harness, mode: Mode) -> None:
    run = solve(harness, "--steps=3", mode=mode)
    run.assert_silent()
    iterations = [int(each) for each in re.findall(r"(\d+) iterations", run.stdout)]
    assert len(iterations) == 3
    assert run.summary["launches"] == sum(1 + 3 * each for each in iterations)
    assert ("Converged." if has_gpu() else "The simulator runs no kernels") in run.stdout


@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_staging_overrun(harness: Harness, mode: Mode) -> None:
    run = solve(harness, "--bug=staging-overrun", mode=mode)
    finding = run.only_finding()
    half = BLOCKS * 4
    run.assert_facts(finding, Expected("transfer-overrun", "cudaMemcpy", "pinned", half, half))
    assert "fetch_sum" in finding["at"][0]["name"]


@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_wrong_free(harness: Harness, mode: Mode) -> None:
    run = solve(harness, "--bug=wrong-free", mode=mode)
    run.assert_facts(run.only_finding(), Expected("bad-free", "cudaFree", "pinned", BLOCKS * 8))


@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_leak(harness: Harness, mode: Mode) -> None:
    solve(harness, "--steps=300", mode=mode).assert_silent()
    run = solve(harness, "--steps=300", "--bug=leak", mode=mode)
    assert {finding["kind"] for finding in run.findings} == {"leak"}
    named = set(places(run.findings))
    assert {place_of(SOURCE, "cudaMalloc(&terms"), place_of(SOURCE, "new double[")} <= named


@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_early_reuse(harness: Harness, mode: Mode) -> None:
    run = solve(harness, "--bug=early-reuse", mode=mode)
    finding = run.only_finding()
    run.assert_facts(finding, Expected("in-flight-race", None, "pinned", SIZE * 8))
    assert run.says(place_of(SOURCE, "cudaMemcpyAsync("))


@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_stream_race(harness: Harness, mode: Mode) -> None:
    run = solve(harness, "--bug=stream-race", mode=mode)
    finding = run.only_finding()
    run.assert_facts(finding, Expected("stream-race", "cudaMemcpyAsync", "device", 2 * SIZE * 8))
    assert {place_of(SOURCE, "cudaMemcpyAsync("), place_of(SOURCE, "cudaMemsetAsync(")} <= set(
        places(finding)
    )


@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_kernel_fault_surfaces_at_a_copy(harness: Harness, mode: Mode) -> None:
    run = solve(harness, "--bug=kernel-fault", mode=mode)
    run.assert_facts(run.only_finding(), Expected("kernel-fault", origin="device"))
    assert run.says(place_of(SOURCE, "apply_stencil<<<"))
    assert run.says("compute-sanitizer")


def test_stack_overrun_without_a_rebuild(harness: Harness) -> None:
    run = solve(harness, "--bug=stack-overrun")
    run.assert_facts(run.only_finding(), Expected("stack-smash"))


@pytest.mark.parametrize("flags", ["-O2,-fstack-protector-strong", "-O0,-finstrument-functions"])
def test_stack_overrun_names_the_function(harness: Harness, flags: str) -> None:
    solve(harness, flags=flags).assert_silent()
    run = solve(harness, "--bug=stack-overrun", flags=flags)
    finding = run.only_finding()
    run.assert_facts(finding, Expected("stack-smash"))
    assert "count_rows" in finding["at"][0]["name"]


@pytest.mark.parametrize("argument", ["--bug=other", "--size=0", "--steps=2x", "--other"])
def test_bad_argument_lists_the_bugs(harness: Harness, argument: str) -> None:
    run = solve(harness, argument)
    assert run.status == 1
    assert all(run.says(bug) for bug in ("stack-overrun", "staging-overrun", "wrong-free"))
