"""The command as a parent: signals, the terminal, and the program's descriptors."""

import os
import pty
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import TIMEOUT_SECONDS, Harness

# Says its id, then each signal that it gets; SIGUSR2 ends it.
LISTENER = """
import os, signal
heard = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2}
heard.add(signal.SIGRTMIN)
signal.pthread_sigmask(signal.SIG_BLOCK, heard)
print(os.getpid(), flush=True)
while (info := signal.sigwaitinfo(heard)).si_signo != signal.SIGUSR2:
    print(info.si_signo, flush=True)
"""
# Runs its arguments as a shell runs a job: in a group of its own, within this session.
AS_JOB = "import os, sys; os.setpgid(0, 0); os.execv(sys.argv[1], sys.argv[1:])"
AT_TERMINAL = "import os, sys; os.setsid(); os.open(os.ttyname(0), os.O_RDWR); " + (
    "os.execv(sys.argv[1], sys.argv[1:])"
)


@contextmanager
def listener(
    harness: Harness, setup: str = AS_JOB, stdin: int | None = None
) -> Iterator[tuple["subprocess.Popen[str]", int]]:
    words = [sys.executable, "-c", setup, harness.command, sys.executable, "-c", LISTENER]
    with subprocess.Popen(words, stdin=stdin, stdout=subprocess.PIPE, text=True) as command:
        try:
            yield command, next_number(command)
        finally:
            command.kill()


def next_number(command: "subprocess.Popen[str]") -> int:
    assert command.stdout
    return int(command.stdout.readline())


def finish(command: "subprocess.Popen[str]") -> tuple[str, int]:
    command.send_signal(signal.SIGUSR2)
    return command.communicate(timeout=TIMEOUT_SECONDS)[0], command.returncode


def reaches_state(pid: int, letters: str) -> bool:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        try:
            state = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
        except (FileNotFoundError, ProcessLookupError):
            state = "X"
        if state in letters:
            return True
        time.sleep(0.01)
    return False


def test_signals_are_passed_on(harness: Harness) -> None:
    with listener(harness) as (command, _):
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1):
            command.send_signal(number)
            assert next_number(command) == number
        assert finish(command) == ("", 0)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1])
def test_signal_to_the_group_arrives_once(harness: Harness, number: int) -> None:
    with listener(harness) as (command, _):
        command.send_signal(signal.SIGSTOP)  # so that a second signal cannot merge with the first
        assert reaches_state(command.pid, "T")
        os.killpg(command.pid, number)
        assert next_number(command) == number
        command.send_signal(signal.SIGCONT)
        command.send_signal(signal.SIGRTMIN)  # is passed on after any lower signal
        assert next_number(command) == signal.SIGRTMIN
        assert finish(command) == ("", 0)


def test_stopped_group_is_woken_through_the_command(harness: Harness) -> None:
    with listener(harness) as (command, program):
        os.killpg(command.pid, signal.SIGSTOP)
        assert reaches_state(program, "T")
        command.send_signal(signal.SIGCONT)
        assert finish(command) == ("", 0)


def test_interrupt_from_the_terminal_arrives_once(harness: Harness) -> None:
    keyboard, terminal = pty.openpty()
    with listener(harness, AT_TERMINAL, terminal) as (command, _):
        # Held back, the command cannot send a second signal so soon that it merges with the first.
        command.send_signal(signal.SIGSTOP)
        assert reaches_state(command.pid, "T")
        os.write(keyboard, b"\x03")
        assert next_number(command) == signal.SIGINT
        command.send_signal(signal.SIGCONT)
        assert finish(command) == ("", 0)
    os.close(keyboard)
    os.close(terminal)


def test_job_stops_and_continues(harness: Harness) -> None:
    with listener(harness) as (command, program):
        command.send_signal(signal.SIGTSTP)
        assert reaches_state(command.pid, "T")
        assert reaches_state(program, "T")
        command.send_signal(signal.SIGCONT)
        assert finish(command) == ("", 0)


def test_program_stopped_alone_does_not_strand_the_command(harness: Harness) -> None:
    with listener(harness) as (command, program):
        os.kill(program, signal.SIGSTOP)
        assert reaches_state(program, "T")
        os.kill(program, signal.SIGCONT)
        assert finish(command) == ("", 0)


def test_program_dies_with_the_command(harness: Harness) -> None:
    with listener(harness) as (command, program):
        command.kill()
        assert reaches_state(program, "ZX")


def shell(harness: Harness, text: str, given: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [harness.command, "sh", "-c", text],
        input=given,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGSEGV, signal.SIGPIPE])
def test_death_by_signal_is_repeated(harness: Harness, number: int) -> None:
    assert shell(harness, f"kill -{int(number)} $$").returncode == -number


def test_input_and_own_id_reach_the_program(harness: Harness) -> None:
    done = shell(harness, '[ "$CUGUARD_LAUNCHED" = $$ ] && cat', "typed\n")
    assert (done.returncode, done.stdout) == (0, "typed\n")


def test_ignored_signals_stay_ignored(harness: Harness) -> None:
    def seen(*command: object) -> str:
        words = [
            "env",
            "--ignore-signal=CHLD,HUP",
            *command,
            "grep",
            "^Sig[BI]",
            "/proc/self/status",
        ]
        return subprocess.check_output(list(map(str, words)), text=True, timeout=TIMEOUT_SECONDS)

    assert seen(harness.command) == seen()


def test_closed_output_is_seen_at_once(harness: Harness) -> None:
    words = [str(harness.command), "sh", "-c", "exec >&-; read -r status; exit $status"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as command:
        assert command.stdout
        assert command.stdout.read() == b""
        command.communicate(b"4\n", timeout=TIMEOUT_SECONDS)
    assert command.returncode == 4
