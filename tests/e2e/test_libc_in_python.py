"""What is checked and fenced in a process that is mostly the interpreter's."""

import sys

import pytest
from harness import PRELOAD, Harness

START = """import ctypes, sys
libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
ctypes.CDLL("libcuda.so.1").cuInit(0)
block, excess = libc.malloc(1000), int(sys.argv[1])
"""
CALLS = {
    "short_by_ctypes": "ctypes.memmove(block + 992, bytes(64), 8 + excess)",
    "long_by_interpreter": "ctypes.string_at(block, 1000 + excess)",
}


@pytest.mark.parametrize("name", CALLS)
def test_calls_for_the_script_are_checked(harness: Harness, name: str) -> None:
    command = (sys.executable, "-c", START + CALLS[name])
    assert harness.execute(*command, 4, mode=PRELOAD).only_finding()["kind"] == "overrun"
    twin = harness.execute(*command, 0, mode=PRELOAD)
    assert (twin.status, twin.findings) == (0, [])
