"""A process starts, takes signals and ends as it would without cuguard."""

from pathlib import Path

import pytest
from harness import MODES, PLAIN_MODES, Harness, Mode
from machine import has_gpu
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


@pytest.mark.parametrize("mode", MODES, ids=str)
def test_process_ends_after_main_calls_pthread_exit(harness: Harness, mode: Mode) -> None:
    if has_gpu():
        pytest.skip("the real driver's own threads keep such a process alive")
    outcome = harness.execute(build(harness, mode), "pthread_exit", mode=mode)
    outcome.assert_silent()
    assert outcome.stdout == "worked\ngoodbye\n"


@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
@pytest.mark.parametrize("part", ["deep_signals", "signal_stack"])
def test_signal_stack_is_not_noticed(harness: Harness, mode: Mode, part: str) -> None:
    harness.execute(build(harness, mode), part, mode=mode).assert_silent()


@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
@pytest.mark.parametrize("how", ["itself", "inherited", "attribute", "handler"])
def test_thread_that_blocks_all_signals_survives_a_protected_page(
    harness: Harness, mode: Mode, how: str
) -> None:
    command = [build(harness, mode), "blocked_store", how]
    options = ("exact=1", "strict=1")
    harness.execute(*command, mode=mode, options=options).assert_silent()
    early = harness.execute(*command, mode=mode, options=options, environment={"EARLY": "1"})
    assert early.only_finding()["kind"] == "in-flight-race"
