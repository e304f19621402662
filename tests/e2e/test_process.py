"""A process starts, takes signals and ends as it would without cuguard."""

import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from harness import ASAN_MODES, MODES, PLAIN_MODES, Harness, Mode, needs_program
from machine import has_gpu, toolkit
from sources import PROGRAMS

PRELOADED_ASAN = [replace(mode, name=f"{mode}_preload", preloads=True) for mode in ASAN_MODES]
with_asan = pytest.mark.parametrize("mode", ASAN_MODES + PRELOADED_ASAN, ids=str)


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


def sanitized(harness: Harness, mode: Mode, *flags: str) -> Path:
    """A program with a library of its own, and one that is named like a part of the driver."""
    needs_program(mode.c)
    source = PROGRAMS / "sanitized_library.c"
    part = harness.make("part.so", "gcc", "-shared", "-fPIC", "-DDRIVER_PART", source)
    named = part.with_name("libnvidia-part.so")
    named.write_bytes(part.read_bytes())
    own = [] if mode.preloads else harness.cuguard_flags
    needed = [*own, "-Wl,--no-as-needed", library(harness, "sanitized_library"), named]
    headers = ["-isystem", f"{toolkit()}/include"]
    return harness.link(
        "sanitized", "-g", *headers, *flags, PROGRAMS / "sanitized.c", *needed, mode=mode
    )


@with_asan
def test_nothing_starts_twice_under_asan(harness: Harness, mode: Mode) -> None:
    outcome = harness.execute(sanitized(harness, mode), mode=mode)
    outcome.assert_silent()
    assert outcome.stdout.split() == ["preinit", "constructor", "main"]


@with_asan
@pytest.mark.parametrize("flags", [(), ("-DSUPPRESSES",)], ids=["in_library", "in_program"])
def test_own_suppressions_hold_and_driver_is_excused(
    harness: Harness, mode: Mode, flags: tuple[str, ...]
) -> None:
    program = sanitized(harness, mode, *flags)
    harness.execute(program, "known_leaks", mode=mode).assert_silent()
    assert harness.execute(program, "new_leak", mode=mode).says("detected memory leaks")


@with_asan
@pytest.mark.parametrize("when", ["constructor", "main", "report_last", "death_last"])
def test_own_asan_callbacks_run_beside_the_finding(harness: Harness, mode: Mode, when: str) -> None:
    settings = {"CALLBACKS": when}
    outcome = harness.execute(sanitized(harness, mode), "overrun", mode=mode, environment=settings)
    assert outcome.only_finding()["kind"] == "overrun"
    assert outcome.stdout.split()[-3:] == ["main", "reported", "dying"]


@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
@pytest.mark.parametrize(
    "part",
    ["handlers", "leaving", "pending", "children", "raw_unblocking"]
    + [f"{kind}_fault" for kind in ("blocked", "ignored", "nested")],
)
def test_trap_signals_only_seem_blocked(harness: Harness, mode: Mode, part: str) -> None:
    code = harness.compile("signal_masks.c", mode)
    alone = harness.make("alone", mode.c, code, "-pthread")
    expected = subprocess.run([alone, part], capture_output=True, text=True, check=False)
    assert expected.returncode == (-signal.SIGSEGV if part.endswith("fault") else 0)
    program = harness.link("signal_masks", code, mode=mode)
    outcome = harness.execute(program, part, mode=mode, environment={"TRAPS_MUST_ARRIVE": "1"})
    assert (outcome.status, outcome.stdout) == (expected.returncode, expected.stdout)
