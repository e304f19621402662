"""Copies of bytes that nothing has written, and the bounds of thread_local arrays."""

import pytest
from harness import GCC_ASAN, LINK, Harness, Mode
from outcome import Expected
from sources import scenarios

FILE = "unwritten.cpp"
STRICT = ("strict=1",)
pytestmark = pytest.mark.parametrize("mode", [LINK, GCC_ASAN], ids=str)


@pytest.mark.parametrize("name", ["never_filled", "spare_capacity", "fresh_device_block"])
def test_unwritten_bytes(harness: Harness, mode: Mode, name: str) -> None:
    run = harness.run(FILE, name, mode=mode, options=STRICT)
    run.assert_facts(run.only_finding(), Expected("uninitialized-copy", "cudaMemcpy"))
    run.assert_lines(run.only_finding(), scenarios(FILE)[name])


@pytest.mark.parametrize("name", ["own_array", "own_array_of_worker"])
def test_thread_local_array(harness: Harness, mode: Mode, name: str) -> None:
    run = harness.run(FILE, name, mode=mode)
    run.assert_facts(run.only_finding(), Expected("transfer-overrun", size=100, excess=1))
    run.assert_lines(run.only_finding(), scenarios(FILE)[name])
    assert run.says("staging")


def test_twins(harness: Harness, mode: Mode) -> None:
    harness.run(FILE, *scenarios(FILE), mode=mode, variant="fixed", options=STRICT).assert_silent()
