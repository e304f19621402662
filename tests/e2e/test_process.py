"""A process starts, takes signals and ends as it would without cuguard."""

from pathlib import Path

import pytest
from harness import PLAIN_MODES, Harness, Mode
from sources import PROGRAMS


def build(harness: Harness, mode: Mode, *libraries: Path) -> Path:
    """The libraries follow cuguard, so their constructors run before its own."""
    own = [] if mode.preloads else harness.cuguard_flags
    needed = [*own, "-Wl,--no-as-needed", *libraries, "-Wl,--as-needed"]
    return harness.link("process", harness.compile("process.c", mode), *needed, mode=mode)


def library(harness: Harness, name: str, *flags: str) -> Path:
    return harness.make(f"{name}.so", "gcc", "-shared", "-fPIC", *flags, PROGRAMS / f"{name}.c")


def first_calls(harness: Harness) -> Path:
    return library(harness, "first_calls", "-O2", "-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=2")


@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
@pytest.mark.parametrize("is_early", [False, True], ids=["opened", "before_cuguard"])
def test_first_calls_keep_the_text_of_dlerror(harness: Harness, mode: Mode, is_early: bool) -> None:
    calls = first_calls(harness)
    command = [build(harness, mode, calls)] if is_early else [build(harness, mode), "open", calls]
    outcome = harness.execute(*command, mode=mode)
    assert outcome.status == 0
    assert outcome.stdout.startswith("libabsent.so: cannot open shared object file")


@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_first_calls_do_not_wait_for_dlopen(harness: Harness, mode: Mode) -> None:
    command = [build(harness, mode), "open", first_calls(harness)]
    outcome = harness.execute(*command, mode=mode, environment={"IN_WORKER": "1"})
    assert (outcome.status, outcome.stdout) == (0, "the worker ran\n")
