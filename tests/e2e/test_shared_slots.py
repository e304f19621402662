"""A slot that several objects share causes no finding, and stops no copy."""

import pytest
from harness import Harness, needs_program
from machine import toolkit
from sources import PROGRAMS


@pytest.mark.parametrize("protector", ["-fno-stack-protector", "-fstack-protector-strong"])
@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2", "-Os"])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_no_finding(harness: Harness, compiler: str, level: str, protector: str) -> None:
    needs_program(compiler)
    flags = ("-std=c++17", "-g", "-w", level, protector, f"-I{toolkit()}/include")
    program = harness.link("shared_slots", *flags, PROGRAMS / "shared_slots.cpp", driver=compiler)
    run = harness.execute(program)
    run.assert_silent(but_for_notes=("transfer-overrun",))
    assert not any(note.get("stopped") for note in run.suspicions)
