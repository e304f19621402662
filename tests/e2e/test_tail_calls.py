"""A helper that ends in a jump to CUDA is put back into the stack, unless that takes a guess."""

import pytest
from harness import Harness, needs_program
from machine import toolkit
from sources import PROGRAMS


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_helper_is_restored(harness: Harness, compiler: str, version: str) -> None:
    needs_program(compiler)
    flags = ("-O2", version, f"-I{toolkit()}/include")
    program = harness.link("tail_calls", *flags, PROGRAMS / "tail_calls.c", driver=compiler)
    report = harness.execute(program).stderr
    assert "tail_calls.c:8 in fetch\n" in report
    assert "tail_calls.c:24 in main\n" in report

    report = harness.execute(program, "ambiguous").stderr
    assert "tail_calls.c:25 in main\n" in report
    assert "in fetch" not in report
