"""A slot that several objects share causes no report, whatever became of the source."""

import pytest
from harness import Harness, needs_program
from machine import toolkit
from sources import PROGRAMS

TEXT = (PROGRAMS / "shared_slots.cpp").read_text()
MARK = "// An edit may land here."


@pytest.mark.parametrize("protector", ["-fno-stack-protector", "-fstack-protector-strong"])
@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2", "-Os"])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_silent(harness: Harness, compiler: str, level: str, protector: str) -> None:
    needs_program(compiler)
    source = harness.new_path("shared_slots.cpp")
    source.write_text(TEXT)
    flags = ("-std=c++17", "-g", "-w", level, protector, f"-I{toolkit()}/include")
    program = harness.link("shared_slots", *flags, source, driver=compiler)
    harness.execute(program).assert_silent()

    assert MARK in TEXT
    source.write_text(TEXT.replace(MARK, "store(named, sizeof named);"))
    harness.execute(program).assert_silent()

    source.unlink()
    harness.execute(program).assert_silent()
