"""Runs a choice of the end-to-end tests under qemu-user, and prints the results as TAP.

Arguments replace that choice, and go to pytest.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

pytest.register_assert_rewrite("outcome")

import harness
from harness import LINK, Harness, Mode
from machine import nvcc
from outcome import Outcome
from sources import PROGRAMS
from tap import TapReporter

HERE = Path(__file__).resolve().parent
CROSS = "aarch64-linux-gnu-"
# As a native compiler of a distribution for Grace builds, and names the system's headers.
FLAGS = ("-mbranch-protection=standard", "-fdebug-prefix-map=/usr/aarch64-linux-gnu=/usr")
CHOSEN = [
    "test_copies.py",
    "test_correct_programs.py",
    "test_crashes.py",
    "test_flights.py",
    "test_function_exits.py",
    "test_guarded_locals.py",
    "test_mistakes.py",
    "test_stores.py",
    "test_variables.py",
]
NO_QUEUED_FAULTS = "qemu-user aborts when a program sends itself a fault's signal"
NO_STACK_LIMIT = "qemu-user ignores RLIMIT_STACK"
NO_SYNDROME = "qemu-user does not tell a read from a write"
NATIVE_TOOLS = "it builds with a tool for this machine"
# By a part of the test's name.
UNSUPPORTED = {
    "keeps_its_signal[segv": NO_QUEUED_FAULTS,
    "keeps_its_signal[bus": NO_QUEUED_FAULTS,
    "gives_up[handler_runs_once": NO_QUEUED_FAULTS,
    "exhaustion[recursion_in_main": NO_STACK_LIMIT,
    "exhaustion[huge_frame": NO_STACK_LIMIT,
    "unreadable_split_unit": NATIVE_TOOLS,
    "separate_debug_file": NATIVE_TOOLS,
    "library_replaced": NATIVE_TOOLS,
    "fortran": NATIVE_TOOLS,
    "runs_off_the_stack": NO_SYNDROME,
    "exact_gives_the_line": NO_SYNDROME,
    "sweeps_the_guards[bus": "with large pages, qemu-user raises SIGSEGV past a file's end",
    "beside_leak_scans": "qemu-user has no process_vm_readv",
    "smashed_frame_is_named[instrumented": "with gcc, the array lies above the return address",
}


class EmulatedHarness(Harness):
    """Builds with the cross compiler, and always runs on the simulator."""

    can_step = False

    @property
    def simulator(self) -> Path:
        return self.prefix / "lib/cuguard/sim"

    def compile(self, file: str, mode: Mode) -> Path:
        if not file.endswith(".cu"):
            flags = (*FLAGS, *mode.flags)
            return super().compile(
                file, replace(mode, c=f"{CROSS}gcc", cxx=f"{CROSS}g++", flags=flags)
            )
        # The toolkit may have no headers for aarch64, and those for x86-64 serve.
        command = [nvcc(), "-ccbin", f"{CROSS}g++", "-target-dir", "x86_64-linux"]
        command += ["-Xcompiler", ",".join(FLAGS)]
        command += ["-g", "-O1", f"-I{self.prefix}/include", "-c", PROGRAMS / file]
        return self.make(f"{file}.o", *command)

    def link(self, name: str, *inputs: object, mode: Mode = LINK, driver: str = "") -> Path:
        libraries = [*self.cuguard_flags, *sorted(self.simulator.glob("*.so"))]
        return self.make(name, CROSS + (driver or mode.c), "-Wl,--as-needed", *inputs, *libraries)

    def environment(self, mode: Mode = LINK) -> dict[str, str]:
        return super().environment(mode) | {"LD_LIBRARY_PATH": str(self.simulator)}

    def execute(self, *command: object, **settings: Any) -> Outcome:
        return super().execute(HERE / "emulate", *command, **settings)


def mode_of(item: pytest.Function) -> Mode:
    mode = item.callspec.params.get("mode", LINK) if hasattr(item, "callspec") else LINK
    assert isinstance(mode, Mode)
    return mode


class Choice:
    def pytest_collection_modifyitems(self, items: list[pytest.Function]) -> None:
        """Only gcc is set up to cross-compile, and without ASan."""
        items[:] = [item for item in items if mode_of(item).c == "gcc" and not mode_of(item).asan]
        for item in items:
            reasons = [reason for name, reason in UNSUPPORTED.items() if name in item.nodeid]
            reasons += ["qemu-user cannot follow the command's exec"] * mode_of(item).preloads
            if reasons:
                item.add_marker(pytest.mark.skip(reason=reasons[0]))


if __name__ == "__main__":
    vars(harness)["Harness"] = EmulatedHarness  # for conftest.py, which pytest has yet to import
    os.chdir(HERE.parent / "e2e")
    arguments = ["-p", "no:terminal", "-p", "no:cacheprovider", *(sys.argv[1:] or CHOSEN)]
    sys.exit(pytest.main(arguments, plugins=[Choice(), TapReporter()]))
