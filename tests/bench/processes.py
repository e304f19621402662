"""Lets whole programs run in turns, with all but one stopped."""

import os
import select
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from signal import SIGCONT, SIGKILL, SIGSTOP
from typing import IO

# Long beside a switch of the GPU's context, and short beside a shared host's moods.
TURN_SECONDS = 0.1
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


def signal_all(pid: int, signal: int) -> None:
    for member in family_of(pid):
        with suppress(*GONE):
            os.kill(member, signal)


def is_running(pid: int) -> bool:
    with suppress(*GONE):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "TZX"
    return False


@dataclass
class Runner:
    words: list[str]
    environment: dict[str, str]
    errors: IO[str]
    process: "subprocess.Popen[bytes] | None" = None
    seconds: float = 0

    def wake(self, core: int) -> "subprocess.Popen[bytes]":
        """It wakes on that core, where it tends to stay, and is free to use the others."""
        if not self.process:
            self.process = subprocess.Popen(
                self.words, env=self.environment, stdout=subprocess.DEVNULL, stderr=self.errors
            )
        else:
            place(self.process.pid, {core})
            signal_all(self.process.pid, SIGCONT)
            place(self.process.pid, os.sched_getaffinity(0))
        return self.process

    def take_turn(self, core: int) -> bool:
        """Returns whether it needs another."""
        start = time.perf_counter()
        process = self.wake(core)
        ending = os.pidfd_open(process.pid)
        select.select([ending], [], [], TURN_SECONDS)
        os.close(ending)
        # A call into the driver goes on to its end, and that time counts.
        while process.poll() is None and any(map(is_running, family_of(process.pid))):
            signal_all(process.pid, SIGSTOP)
        self.seconds += time.perf_counter() - start
        if process.returncode:
            self.errors.seek(0)
            sys.exit(
                f"{shlex.join(self.words)} ended with {process.returncode}:\n{self.errors.read()}"
            )
        return process.returncode is None

    def end(self) -> None:
        if self.process and self.process.poll() is None:
            signal_all(self.process.pid, SIGKILL)


def race(commands: list[list[str]], environment: dict[str, str], core: int) -> list[float]:
    """The seconds that each command ran for."""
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
