#!/usr/bin/env python3
"""Times cuguard beside the plain run, AddressSanitizer and compute-sanitizer, and prints tables.

The modes take turns within each round. A figure is the median over the rounds, with the lower and
upper quartiles in brackets; each ratio is taken within a round. Without a GPU it runs on the
simulator, and gives the nanoseconds added to each call.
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
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from chart import write_chart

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
    is_slow: bool = False  # takes part in the first rounds only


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

    def run(self, mode: Mode, command: list[str]) -> tuple[str, float]:
        environment = os.environ | {"ASAN_OPTIONS": "protect_shadow_gap=0:detect_leaks=0"}
        if not self.has_gpu:
            environment["LD_LIBRARY_PATH"] = f"{self.settings.prefix}/lib/cuguard/sim"
        words = [*mode.launcher, *command]
        start = time.perf_counter()
        done = subprocess.run(words, env=environment, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(f"{shlex.join(words)} ended with {done.returncode}:\n{done.stderr}")
        return done.stdout, time.perf_counter() - start

    def turns(self, modes: list[Mode], rounds: int) -> list[Mode]:
        """Every other round runs backwards, so that a drifting machine favours no mode."""
        order: list[Mode] = []
        for number in range(rounds):
            taking_part = [mode for mode in modes if number < 3 or not mode.is_slow]
            order += taking_part[:: -1 if number % 2 else 1]
        return order

    def workloads(self, modes: list[Mode], names: list[str], rounds: int) -> Samples:
        samples: Samples = defaultdict(list)
        for mode in self.turns(modes, rounds):
            program = self.build(HERE / "workloads.cu", mode.asan)
            output, _ = self.run(mode, [str(program), str(self.settings.seconds), *names])
            for name, value in re.findall(r"^(\w\S*) ([\d.]+)$", output, re.MULTILINE):
                samples[name, mode.name].append(float(value))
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
    """A slow mode has fewer rounds than the plain run."""
    return list(zip(samples[row, mode], samples[row, "plain"], strict=False))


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
    runs = {"among_blocks=3000000": "three million 64-byte blocks"}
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


def time_calls(bench: Bench, pair: list[Mode]) -> Samples:
    plain, cuguard = pair
    exact = Mode("exact=1", [cuguard.launcher[0], "--exact", "--"], is_slow=True)
    asan = Mode("ASan", asan=True, is_slow=True)
    modes = [*pair, exact, asan, Mode("ASan and cuguard", cuguard.launcher, True, True)]
    rounds = bench.settings.rounds
    if bench.has_gpu:
        if shutil.which("compute-sanitizer"):
            modes.append(Mode("compute-sanitizer", ["compute-sanitizer"], is_slow=True))
        samples = bench.workloads(modes, list(WORKLOADS), rounds)
        print_table("Time, as a ratio", samples, WORKLOADS)
        return samples

    calls = {k: v for k, v in WORKLOADS.items() if k not in ("map_churn", "fill_and_upload")}
    print_table("Nanoseconds added", bench.workloads(modes, list(calls), rounds), calls, True)
    allocators = [plain, cuguard, asan]
    if shutil.which("valgrind"):
        allocators.append(Mode("Valgrind", ["valgrind", "-q"], is_slow=True))
    maps = {f"map_churn={keys}": f"std::map of {keys:,} keys" for keys in (1000, 20000, 200000)}
    samples = bench.workloads(allocators, list(maps), rounds)
    print_table("Allocator, as a ratio to glibc", samples, maps)
    return {}


def read_settings() -> argparse.Namespace:
    parts = ["calls", "programs", "scaling", "memory", "start", "delays"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=lambda path: Path(path).resolve(), help="an installation")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--seconds", type=float, default=0.15, help="for each workload in a round")
    parser.add_argument("--calls", type=int, nargs="+", default=[10**6, 10**7], help="for memory")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--program", action="append", default=[], metavar="NAME=COMMAND")
    parser.add_argument("--chart", type=Path, help="write the GPU's ratios there, as SVG")
    settings = parser.parse_args()
    if not (settings.prefix / "bin/cuguard").exists():
        parser.error(f"{settings.prefix} has no bin/cuguard")
    if settings.rounds < 1 or any("=" not in each for each in settings.program):
        parser.error("--rounds is at least 1, and --program takes NAME=COMMAND")
    return settings


def measure(bench: Bench) -> None:
    settings = bench.settings
    pair = [Mode("plain"), Mode("cuguard", [str(settings.prefix / "bin/cuguard"), "--"])]
    few_rounds = (settings.rounds + 1) // 2
    with ThreadPoolExecutor() as pool:
        workloads = HERE / "workloads.cu"
        sources = [workloads, workloads, SAMPLES / "poisson.cu"]
        *_, solver = pool.map(bench.build, sources, [False, True, False])

    if "calls" in settings.parts and (samples := time_calls(bench, pair)) and settings.chart:
        modes = ("cuguard", "ASan", "compute-sanitizer")
        medians = {
            label: {m: statistics.median(r) for m in modes if (r := ratios(samples, row, m))}
            for row, label in WORKLOADS.items()
        }
        write_chart(settings.chart, medians)
    if "programs" in settings.parts and bench.has_gpu:
        commands = {"the solver sample": [str(solver), "--size=512", "--steps=60"]}
        for name, _, command in (each.partition("=") for each in settings.program):
            commands[name] = shlex.split(command)
        samples = bench.programs(pair, commands, few_rounds)
        print_table("Whole programs, as a ratio", samples, {name: name for name in commands})
    if "scaling" in settings.parts:
        samples = bench.workloads(pair, list(SCALING), few_rounds)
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
