"""C++'s new and delete behave as the runtime's own do, whatever the program replaces."""

import subprocess

import pytest
from harness import PLAIN_MODES, Harness, Mode
from sources import PROGRAMS

# What each replacement must see of the program's 4000 blocks.
SEEN = {"REPLACES_NOTHING": 0, "REPLACES_OPERATORS": 4000, "REPLACES_MALLOC": 4000}


@pytest.mark.parametrize("replacement", SEEN)
@pytest.mark.parametrize("runtime", [(), ("-static-libstdc++",)], ids=["shared", "static"])
@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_same_as_alone(
    harness: Harness, mode: Mode, runtime: tuple[str, ...], replacement: str
) -> None:
    source = PROGRAMS / "operators.cpp"
    code = harness.make("operators.o", "g++", "-std=c++17", f"-D{replacement}", "-c", source)
    plain = harness.make("operators", "g++", code, *runtime)
    alone = subprocess.run([plain], capture_output=True, text=True, check=True).stdout
    assert f"saw {SEEN[replacement]} allocations" in alone
    assert "aligned new: bad_alloc after 3 handler calls" in alone

    program = harness.link("operators", code, *runtime, mode=mode, driver="g++")
    run = harness.execute(program, mode=mode)
    assert (run.status, run.stdout, run.findings) == (0, alone, [])
