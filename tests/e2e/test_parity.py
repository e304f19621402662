"""The driver at hand, real or simulated, answers as the recorded real one did."""

import subprocess

import pytest
from harness import TIMEOUT_SECONDS, Harness
from machine import ROOT, has_gpu, nvcc, toolkit

FOLDER = ROOT / "tests/parity"


def test_driver_gives_the_recorded_answers(harness: Harness) -> None:
    if b"release 13." not in subprocess.check_output([nvcc(), "--version"]):
        pytest.skip("the answers were recorded with CUDA 13")
    runtime = ["-arch=native"] if has_gpu() else ["-cudart", "shared"]
    driver = [f"-L{toolkit()}/lib64/stubs", "-lcuda"]
    program = harness.make("parity", nvcc(), *runtime, FOLDER / "parity.cu", *driver)
    answers = subprocess.check_output(
        [program], env=harness.environment(), text=True, timeout=TIMEOUT_SECONDS
    )
    recorded = (FOLDER / "expected.txt").read_text().splitlines()
    assert answers.splitlines() == [line for line in recorded if not line.startswith("#")]
