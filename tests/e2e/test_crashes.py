"""A report for every fatal signal; the program's handlers, and its own status, come first."""

from signal import SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV

import pytest
from harness import PLAIN_MODES, Harness, Mode
from outcome import Expected
from sources import PROGRAMS, scenarios

FILE = "crashes.c"
SIGNALS = {"segv": SIGSEGV, "bus": SIGBUS, "fpe": SIGFPE, "ill": SIGILL, "abrt": SIGABRT}
RECOVERING = {"handler_repairs": 1, "handler_jumps": 3, "handler_survives_exhaustion": 1}
DYING = ["handler_raises_again", "handler_runs_once"]
DAMAGED_BLOCK = Expected("overrun", space="heap", size=4000)

pytestmark = pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)


@pytest.mark.parametrize("name", SIGNALS)
def test_crash_without_evidence_keeps_its_signal(harness: Harness, mode: Mode, name: str) -> None:
    run = harness.run(FILE, name, mode=mode)
    assert (run.status, run.findings) == (-SIGNALS[name], [])
    assert run.says(f"CRASHED with {SIGNALS[name].name}")
    assert run.says(scenarios(FILE)[name].place("here"))
    assert run.says("cudaMemcpy")
    assert run.says("-fsanitize=address")


@pytest.mark.parametrize("name", [*SIGNALS, *DYING])
def test_crash_sweeps_the_guards(harness: Harness, mode: Mode, name: str) -> None:
    run = harness.run(FILE, name, mode=mode, variant="corrupt", options=("traps=off",))
    run.assert_facts(run.only_finding(), DAMAGED_BLOCK)
    assert run.says(SIGNALS.get(name, SIGSEGV).name)


@pytest.mark.parametrize(
    ("name", "function", "limit_mib"),
    [
        ("recursion_in_main", "recurse", 2),
        ("recursion_in_thread", "recurse", 1),
        ("huge_frame", "hold_huge_array", 2),
    ],
)
def test_stack_exhaustion(
    harness: Harness, mode: Mode, name: str, function: str, limit_mib: int
) -> None:
    run = harness.run(FILE, name, mode=mode)
    finding = run.only_finding()
    run.assert_facts(finding, Expected("stack-smash"))
    assert finding["at"][0]["name"] == function
    spellings = (str(limit_mib << 20), f"{limit_mib << 10} KiB", f"{limit_mib} MiB")
    assert any(run.says(limit) for limit in spellings)


@pytest.mark.parametrize("name", ["off_the_top_in_main", "off_the_top_in_thread"])
def test_loop_runs_off_the_stack(harness: Harness, mode: Mode, name: str) -> None:
    # Linux delivers no signal to a thread whose area for restartable sequences is garbage.
    settings = {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"} if "thread" in name else {}
    run = harness.execute(harness.build(FILE, mode), "bug", name, mode=mode, environment=settings)
    finding = run.only_finding()
    run.assert_facts(finding, Expected("stack-smash"))
    lines = (PROGRAMS / FILE).read_text().splitlines()
    assert lines[finding["at"][0]["line"] - 1].strip() == "out[i] = 1000;"


@pytest.mark.parametrize("name", RECOVERING)
def test_own_handler_recovers(harness: Harness, mode: Mode, name: str) -> None:
    run = harness.run(FILE, name, mode=mode)
    run.assert_silent()
    assert run.stdout.count("handled") == RECOVERING[name]
    assert run.finished(name)
    assert not run.says("SIGSEGV")


@pytest.mark.parametrize("name", DYING)
def test_report_follows_a_handler_that_gives_up(harness: Harness, mode: Mode, name: str) -> None:
    run = harness.run(FILE, name, mode=mode)
    assert (run.status, run.findings) == (-SIGSEGV, [])
    assert run.stdout.count("handled") == 1
    assert run.says("SIGSEGV")


def test_twins_are_silent(harness: Harness, mode: Mode) -> None:
    names = [name for name in scenarios(FILE) if name not in RECOVERING and name != "huge_frame"]
    harness.run(FILE, "huge_frame", *names, mode=mode, variant="fixed").assert_silent()
