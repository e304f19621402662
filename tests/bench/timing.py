"""Builds the benchmark's programs, and times them in turns under several modes."""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import product, repeat
from pathlib import Path
from typing import IO

HERE = Path(__file__).resolve().parent
Samples = dict[tuple[str, str], list[float]]  # by row and mode


@dataclass
class Mode:
    name: str
    launcher: list[str] = field(default_factory=list)
    asan: bool = False


@dataclass
class Server:
    """A live process that times one workload for each name that it reads."""

    words: list[str]
    process: "subprocess.Popen[str]"
    errors: IO[str]

    def ask(self, name: str) -> float:
        assert self.process.stdout
        print(name, file=self.process.stdin, flush=True)
        for line in self.process.stdout:  # a tool may print lines of its own
            if line.startswith(f"{name} "):
                return float(line.split()[1])
        status = self.process.wait()
        self.errors.seek(0)
        sys.exit(f"{shlex.join(self.words)} ended with {status}:\n{self.errors.read()}")

    def end(self) -> None:
        self.process.communicate()

    def keep_on(self, core: int) -> None:
        """Only the main threads: the driver's own may run anywhere, as they do in a real job."""
        family = [self.process.pid]
        for member in family:
            os.sched_setaffinity(member, {core})
            for children in Path(f"/proc/{member}/task").glob("*/children"):
                family += map(int, children.read_text().split())


@contextmanager
def serving(words: list[str], environment: dict[str, str]) -> Iterator[Server]:
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(
            words, env=environment, stdin=pipe, stdout=pipe, stderr=errors, text=True
        ) as process,
    ):
        yield Server(words, process, errors)


@dataclass
class Bench:
    settings: argparse.Namespace
    folder: Path
    has_gpu: bool

    def build(self, source: Path, asan: bool = False, level: str = "-O2") -> Path:
        output = self.folder / (source.stem + "-asan" * asan)
        flags = ["-arch=native"] if self.has_gpu else ["-cudart", "shared"]
        flags += ["-Xcompiler", "-fsanitize=address"] * asan
        if "<cuguard.h>" in source.read_text():
            prefix = self.settings.prefix
            flags += [f"-I{prefix}/include", f"-L{prefix}/lib", "-lcuguard"]
        if "<mpi.h>" in source.read_text():
            shown = shlex.split(subprocess.check_output(["mpicc", "-show"], text=True))
            flags += ["-DOMPI_SKIP_MPICXX", *(w for w in shown if w[:2] in ("-I", "-L", "-l"))]
        if not output.exists():
            subprocess.run(["nvcc", "-g", level, *flags, source, "-o", output], check=True)
        return output

    def environment(self) -> dict[str, str]:
        environment = os.environ | {"ASAN_OPTIONS": "protect_shadow_gap=0:detect_leaks=0"}
        if not self.has_gpu:
            environment["LD_LIBRARY_PATH"] = f"{self.settings.prefix}/lib/cuguard/sim"
        return environment

    def run(self, mode: Mode, command: list[str]) -> tuple[str, float]:
        environment = self.environment()
        words = [*mode.launcher, *command]
        start = time.perf_counter()
        done = subprocess.run(words, env=environment, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(f"{shlex.join(words)} ended with {done.returncode}:\n{done.stderr}")
        return done.stdout, time.perf_counter() - start

    def turns(self, modes: list[Mode], rounds: int) -> list[Mode]:
        """Every other round runs backwards, so that a drifting machine favours no mode."""
        return [mode for number in range(rounds) for mode in modes[:: -1 if number % 2 else 1]]

    def workloads(self, mode: Mode) -> list[str]:
        return [str(self.build(HERE / "workloads.cu", mode.asan)), str(self.settings.turn_seconds)]

    def side_by_side(
        self,
        modes: list[Mode],
        names: list[str],
        turns: int,
        command: list[str] | None = None,
        on_one_core: bool = True,
    ) -> Samples:
        """Live processes take short turns on one core, so that a machine's moods touch all alike.
        Each round has new ones, since a process's addresses also affect its speed."""
        samples: Samples = defaultdict(list)
        cores = sorted(os.sched_getaffinity(0), reverse=True)
        for number in range(self.settings.rounds):
            with ExitStack() as stack:
                servers = {}
                for mode in modes:
                    words = [*mode.launcher, *(command or self.workloads(mode))]
                    servers[mode.name] = stack.enter_context(serving(words, self.environment()))
                with ThreadPoolExecutor(len(modes)) as pool:
                    for name in names:  # each sets itself up, untimed
                        list(pool.map(Server.ask, servers.values(), repeat(name)))
                for server in servers.values() if on_one_core else ():
                    server.keep_on(cores[number % len(cores)])
                for name, mode in product(names, self.turns(modes, turns)):
                    samples[name, mode.name].append(servers[mode.name].ask(name))
                with ThreadPoolExecutor(len(modes)) as pool:
                    list(pool.map(Server.end, servers.values()))
        return samples

    def programs(self, modes: list[Mode], commands: dict[str, list[str]], rounds: int) -> Samples:
        """One after another: side by side, the first would pay for waking the GPU."""
        samples: Samples = defaultdict(list)
        for name, command in commands.items():
            for mode in self.turns(modes, rounds):
                samples[name, mode.name].append(1e9 * self.run(mode, command)[1])
        return samples
