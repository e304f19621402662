#!/usr/bin/env python3
"""Times cuguard beside the plain run, AddressSanitizer and compute-sanitizer, and prints tables.

The modes take turns, and each ratio is taken within a turn. A figure is a median, with the lower
and upper quartiles in brackets. Without a GPU it runs on the simulator, and gives the nanoseconds
added to each call.
"""

import argparse
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from chart import COLOURS, write_chart

HERE = Path(__file__).resolve().parent
SAMPLES = HERE.parent.parent / "samples"

WORKLOADS = {
    "blocking_copy": "64-byte blocking copy",
    "copy_to_local": "the same, into a local",
    "async_copy": "64-byte async copy",
    "launch": "empty kernel launch",
    "fill_and_upload": "fill 32 MiB, upload, wait",
    "solver_step": "solver step",
    "map_churn": "std::map of strings",
    "device_allocation": "cudaMalloc and cudaFree",
    "pinned_allocation": "cudaMallocHost and cudaFreeHost",
}
SCALING = {
    "among_blocks=1000": "blocking copy, 1,000 live blocks",
    "among_blocks=1000000": "blocking copy, 1,000,000 live blocks",
    "among_streams=1": "copy and wait, 1 stream",
    "among_streams=1000": "copy and wait, 1,000 streams",
    "queued_copy=64": "queueing a copy of 64 bytes",
    "queued_copy=1073741824": "queueing a copy of 1 GiB",
    "among_threads=1": "async copy, 1 thread",
    "among_threads=16": "async copy, 16 threads",
}
# Of all sizes, 264 is the one that cuguard pads most beside glibc.
BLOCK_SIZES = (24, 64, 264, 4096, 1 << 20)
MAPS = {f"map_churn={keys}": f"std::map of {keys:,} keys" for keys in (1000, 20000, 200000)}
LATE_BUGS = {
    "staging": "a store past a block that is copied",
    "bystander": "a store past one of 10,000 blocks that are not",
    "race": "a source changed in flight",
    "kernel": "a kernel's store past a device block",
}
Samples = dict[tuple[str, str], list[float]]  # by row and mode


@dataclass
class Mode:
    name: str
    launcher: list[str] = field(default_factory=list)
    asan: bool = False


@contextmanager
def serving(words: list[str], environment: dict[str, str]) -> Iterator[Callable[[str], float]]:
    """Gives a function that has the process time one workload."""
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(
            words, env=environment, stdin=pipe, stdout=pipe, stderr=errors, text=True
        ) as process,
    ):

        def ask(name: str) -> float:
            assert process.stdout
            print(name, file=process.stdin, flush=True)
            if answer := process.stdout.readline().split():
                return float(answer[1])
            errors.seek(0)
            sys.exit(f"{shlex.join(words)} ended with {process.wait()}:\n{errors.read()}")

        yield ask
        process.communicate()


@dataclass
class Bench:
    settings: argparse.Namespace
    folder: Path
    has_gpu: bool

    def build(self, source: Path, asan: bool = False) -> Path:
        output = self.folder / (source.stem + "-asan" * asan)
        flags = ["-arch=native"] if self.has_gpu else ["-cudart", "shared"]
        flags += ["-Xcompiler", "-fsanitize=address"] * asan
        if "<cuguard.h>" in source.read_text():
            prefix = self.settings.prefix
            flags += [f"-I{prefix}/include", f"-L{prefix}/lib", "-lcuguard"]
        if not output.exists():
            subprocess.run(["nvcc", "-g", "-O2", *flags, source, "-o", output], check=True)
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

    def workloads(self, modes: list[Mode], names: list[str], rounds: int) -> Samples:
        samples: Samples = defaultdict(list)
        for mode in self.turns(modes, rounds):
            program = self.build(HERE / "workloads.cu", mode.asan)
            output, _ = self.run(mode, [str(program), str(self.settings.seconds), *names])
            for name, value in re.findall(r"^(\w\S*) ([\d.]+)$", output, re.MULTILINE):
                samples[name, mode.name].append(float(value))
        return samples

    def side_by_side(self, pair: list[Mode], names: list[str], turns: int) -> Samples:
        """Two live processes take short turns, so that a machine's moods touch both alike. Each
        round has new ones, since a process's addresses also affect its speed."""
        samples: Samples = defaultdict(list)
        command = [str(self.build(HERE / "workloads.cu")), str(self.settings.turn_seconds)]
        for _ in range(self.settings.rounds):
            with ExitStack() as stack:
                ask = {
                    mode.name: stack.enter_context(
                        serving([*mode.launcher, *command], self.environment())
                    )
                    for mode in pair
                }
                for name, mode in product(names, self.turns(pair, turns)):
                    samples[name, mode.name].append(ask[mode.name](name))
        return samples

    def programs(self, modes: list[Mode], commands: dict[str, list[str]], rounds: int) -> Samples:
        """Uses the time that a program prints as `seconds: N`, and else the whole process's."""
        samples: Samples = defaultdict(list)
        for name, command in commands.items():
            for mode in self.turns(modes, rounds):
                output, elapsed = self.run(mode, command)
                own = re.findall(r"seconds: *([\d.]+)", output)
                samples[name, mode.name].append(1e9 * (float(own[-1]) if own else elapsed))
        return samples


def spread(values: list[float], form: str) -> str:
    low, middle, high = statistics.quantiles(values * 2, n=4, method="inclusive")
    return f"{middle:{form}} ({low:{form}} to {high:{form}})"


def pairs(samples: Samples, row: str, mode: str) -> list[tuple[float, float]]:
    return list(zip(samples[row, mode], samples[row, "plain"], strict=True))


def ratios(samples: Samples, row: str, mode: str) -> list[float]:
    return [own / plain for own, plain in pairs(samples, row, mode)]


def duration(nanoseconds: float) -> str:
    for unit, size in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if nanoseconds >= size:
            return f"{nanoseconds / size:.3g} {unit}"
    return f"{nanoseconds:.0f} ns"


def print_table(title: str, samples: Samples, rows: dict[str, str], as_added: bool = False) -> None:
    modes = list(dict.fromkeys(mode for _, mode in samples if mode != "plain"))
    print(f"\n| {title} | plain | {' | '.join(modes)} |\n{'| --- ' * (len(modes) + 2)}|")
    for row, label in rows.items():
        plain = samples[row, "plain"]
        cells = [
            spread([own - base for own, base in pairs(samples, row, mode)], "+.0f")
            if as_added
            else spread(ratios(samples, row, mode), ".2f")
            for mode in modes
        ]
        print("|", " | ".join([label, duration(statistics.median(plain)), *cells]), "|", flush=True)


def print_memory(bench: Bench, pair: list[Mode]) -> None:
    print("\n| Peak memory, MiB | plain | cuguard |\n| --- | --- | --- |")
    runs = {f"held_blocks={size}": f"256 MiB in {size:,}-byte blocks" for size in BLOCK_SIZES}
    runs |= {f"fixed_calls={calls}": f"{calls:,} calls" for calls in bench.settings.calls}
    for name, label in runs.items():
        samples = bench.workloads(pair, [name], 1)
        peaks = [f"{samples['peak_kib', mode.name][0] / 1024:.0f}" for mode in pair]
        print(f"| {label} | {' | '.join(peaks)} |", flush=True)


def print_delays(bench: Bench, cuguard: Mode) -> None:
    print("\n| A bug that starts at step 100,000 | steps until found | ms |\n| --- | --- | --- |")
    program = bench.build(HERE / "late_bug.cu")
    going_on = Mode("", [cuguard.launcher[0], "--halt_on_error=0", "--exitcode=0", "--"])
    for name, label in LATE_BUGS.items():
        if name == "kernel" and not bench.has_gpu:
            continue
        words = [bench.run(going_on, [str(program), name])[0].split() for _ in range(3)]
        steps, times = ([float(each[column]) for each in words] for column in (1, 3))
        print(f"| {label} | {spread(steps, '.0f')} | {spread(times, '.1f')} |", flush=True)


def calls_on(bench: Bench) -> dict[str, str]:
    """The simulator moves no bytes at a GPU's speed, and the allocator has a table of its own."""
    left_out = () if bench.has_gpu else ("map_churn", "fill_and_upload")
    return {name: label for name, label in WORKLOADS.items() if name not in left_out}


def print_calls(bench: Bench, samples: Samples) -> None:
    title = "Time, as a ratio" if bench.has_gpu else "Nanoseconds added"
    print_table(title, samples, calls_on(bench), as_added=not bench.has_gpu)


def compare_tools(bench: Bench, pair: list[Mode]) -> None:
    launcher, rounds = pair[1].launcher, bench.settings.rounds
    exact = Mode("exact=1", [launcher[0], "--exact", "--"])
    asan = Mode("ASan", asan=True)
    modes = [*pair, exact, asan, Mode("ASan and cuguard", launcher, asan=True)]
    if bench.has_gpu and shutil.which("compute-sanitizer"):
        modes.append(Mode("compute-sanitizer", ["compute-sanitizer"]))
    samples = bench.workloads(modes, list(calls_on(bench)), rounds)
    print_calls(bench, samples)
    if not bench.has_gpu:
        valgrind = [Mode("Valgrind", ["valgrind", "-q"])] if shutil.which("valgrind") else []
        maps = bench.workloads([*pair, asan, *valgrind], list(MAPS), rounds)
        print_table("Allocator, as a ratio to glibc", maps, MAPS)
    elif bench.settings.chart:
        drawn = [mode.name for mode in modes if mode.name in COLOURS]
        medians = {
            label: {mode: statistics.median(ratios(samples, row, mode)) for mode in drawn}
            for row, label in WORKLOADS.items()
        }
        write_chart(bench.settings.chart, medians)


def read_settings() -> argparse.Namespace:
    parts = ["calls", "allocator", "tools", "programs", "scaling", "memory", "start", "delays"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=lambda path: Path(path).resolve(), help="an installation")
    parser.add_argument("--rounds", type=int, default=5, help="of new processes")
    parser.add_argument("--seconds", type=float, default=0.1, help="a workload takes, in `tools`")
    parser.add_argument("--turns", type=int, default=10, help="in a round, side by side")
    parser.add_argument("--turn-seconds", type=float, default=0.02)
    parser.add_argument("--calls", type=int, nargs="+", default=[10**6, 10**7], help="for memory")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--program", action="append", default=[], metavar="NAME=COMMAND")
    parser.add_argument("--chart", type=Path, help="write the GPU's ratios there, as SVG")
    settings = parser.parse_args()
    if not (settings.prefix / "bin/cuguard").exists():
        parser.error(f"{settings.prefix} has no bin/cuguard")
    if min(settings.rounds, settings.turns) < 1 or any(
        "=" not in each for each in settings.program
    ):
        parser.error("--rounds and --turns are at least 1, and --program takes NAME=COMMAND")
    return settings


def measure(bench: Bench) -> None:
    settings = bench.settings
    pair = [Mode("plain"), Mode("cuguard", [str(settings.prefix / "bin/cuguard"), "--"])]
    with ThreadPoolExecutor() as pool:
        workloads = HERE / "workloads.cu"
        sources = [workloads, workloads, SAMPLES / "poisson.cu"]
        *_, solver = pool.map(bench.build, sources, [False, True, False])

    if "calls" in settings.parts:
        print_calls(bench, bench.side_by_side(pair, list(calls_on(bench)), settings.turns))
    if "allocator" in settings.parts:
        samples = bench.side_by_side(pair, list(MAPS), settings.turns)
        print_table("Allocator, as a ratio to glibc", samples, MAPS)
    if "tools" in settings.parts:
        compare_tools(bench, pair)
    if "programs" in settings.parts and bench.has_gpu:
        commands = {"the solver sample": [str(solver), "--size=512", "--steps=10"]}
        for name, _, command in (each.partition("=") for each in settings.program):
            commands[name] = shlex.split(command)
        samples = bench.programs(pair, commands, settings.rounds)
        print_table("Whole programs, as a ratio", samples, {name: name for name in commands})
    if "scaling" in settings.parts:
        samples = bench.side_by_side(pair, list(SCALING), (settings.turns + 4) // 5)
        print_table("Nanoseconds added, by scale", samples, SCALING, as_added=True)
    if "memory" in settings.parts:
        print_memory(bench, pair)
    if "delays" in settings.parts:
        print_delays(bench, pair[1])
    if "start" in settings.parts:
        samples = bench.programs(pair, {"true": ["true"]}, 50)
        print_table("Nanoseconds added to start-up", samples, {"true": "`true`"}, as_added=True)


def main() -> None:
    settings = read_settings()
    has_gpu = subprocess.run([sys.executable, SAMPLES / "has_gpu.py"], check=False).returncode == 0
    print("On the GPU." if has_gpu else "No GPU was found: these figures are the simulator's.")
    with tempfile.TemporaryDirectory() as folder:
        measure(Bench(settings, Path(folder), has_gpu))


if __name__ == "__main__":
    main()
