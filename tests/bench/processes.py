"""Lets whole programs run in turns, with all but one stopped."""

import os
import select
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

# Long beside a switch of the GPU's context, and short beside a shared host's moods.
TURN_SECONDS = 0.1
AT_REST, ASLEEP = "TZX", "S"  # states of a process
GONE = (FileNotFoundError, ProcessLookupError)


def family_of(pid: int) -> list[int]:
    family = [pid]
    for member in family:
        with suppress(*GONE):
            for children in Path(f"/proc/{member}/task").glob("*/children"):
                family += map(int, children.read_text().split())
    return family


def place(pid: int, cores: set[int]) -> None:
    """Only the main threads: the driver's own may run anywhere, as they do in a real job."""
    for member in family_of(pid):
        with suppress(*GONE):
            os.sched_setaffinity(member, cores)


def send(pid: int, number: int) -> None:
    with suppress(*GONE):
        os.kill(pid, number)


def state_of(pid: int) -> str:
    with suppress(*GONE):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    return "X"


def pause(pid: int) -> float:
    """Returns when its work stopped: a call into the driver goes on to its end. Parents stop first,
    since one may be waiting in vfork."""
    worked_until = time.perf_counter()
    while running := [each for each in family_of(pid) if state_of(each) not in AT_REST]:
        for member in running:
            was_working = state_of(member) != ASLEEP
            while state_of(member) not in AT_REST:
                send(member, signal.SIGSTOP)
            if was_working:
                worked_until = time.perf_counter()
    return worked_until


def resume(pid: int, core: int) -> float:
    """Returns when. It wakes on that core, where it tends to stay, and may use the others."""
    family = family_of(pid)
    place(pid, {core})
    start = time.perf_counter()
    for member in family:
        send(member, signal.SIGCONT)
    place(pid, os.sched_getaffinity(0))
    return start


@dataclass
class Runner:
    words: list[str]
    environment: dict[str, str]
    errors: IO[str]
    process: "subprocess.Popen[bytes] | None" = None
    seconds: float = 0

    def take_turn(self, core: int) -> bool:
        """Returns whether it needs another."""
        start = resume(self.process.pid, core) if self.process else time.perf_counter()
        self.process = self.process or subprocess.Popen(
            self.words, env=self.environment, stdout=subprocess.DEVNULL, stderr=self.errors
        )
        ending = os.pidfd_open(self.process.pid)
        select.select([ending], [], [], TURN_SECONDS)
        self.seconds += pause(self.process.pid) - start
        os.close(ending)
        status = self.process.poll()
        if status:
            self.errors.seek(0)
            sys.exit(f"{shlex.join(self.words)} ended with {status}:\n{self.errors.read()}")
        return status is None

    def end(self) -> None:
        if self.process and self.process.poll() is None:
            for member in family_of(self.process.pid):
                send(member, signal.SIGKILL)


def race(commands: list[list[str]], environment: dict[str, str], core: int) -> list[float]:
    """The seconds that each command ran for."""
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that none is left stopped
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    with ExitStack() as stack:
        runners = [
            Runner(words, environment, stack.enter_context(tempfile.TemporaryFile("w+")))
            for words in commands
        ]
        for runner in runners:
            stack.callback(runner.end)
        waiting = runners
        while waiting:
            waiting = [runner for runner in waiting if runner.take_turn(core)]
    return [runner.seconds for runner in runners]
