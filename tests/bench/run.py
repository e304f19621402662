#!/usr/bin/env python3
"""Times cuguard beside the plain run, AddressSanitizer and compute-sanitizer, and prints tables.

The modes take turns, and each ratio is taken within a turn. A figure is a median, with the lower
and upper quartiles in brackets. Without a GPU it runs on the simulator, and gives the nanoseconds
added to each call.
"""

import argparse
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from ctypes.util import find_library
from importlib.util import find_spec
from pathlib import Path

from lines import TOOLS, print_lines
from tables import print_table, spread
from timing import HERE, Bench, Mode, Samples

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
    "small_memcpy": "32-byte memcpy in the heap",
    "small_memcpy=1": "the same, in a local",
    "small_memset": "32-byte memset",
    "small_strlen": "32-byte strlen",
}
SCALING = {
    "among_blocks=1000": "blocking copy, 1,000 live blocks",
    "among_blocks=1000000": "blocking copy, 1,000,000 live blocks",
    "among_device_blocks=1000": "blocking copy, 1,000 device blocks",
    "among_device_blocks=10000": "blocking copy, 10,000 device blocks",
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
ALLOCATOR = MAPS | {
    "buffers_in_turn=262144": "buffers of 256 KiB in turn",
    "buffers_in_turn=16777216": "buffers of 16 MiB in turn",
    "growth=64000": "realloc to 64 kB in 100 steps",
    "growth=1000000": "realloc to 1 MB in 100 steps",
}
THREADED = {f"passed_blocks={n}": f"{n} threads free one another's blocks" for n in (2, 8)}
LATE_BUGS = {
    "staging": "a store past a block that is copied",
    "bystander": "a store past one of 10,000 blocks that are not",
    "race": "a source changed in flight",
    "kernel": "a kernel's store past a device block",
    "kernel_scratch": "the same, in a block that each step allocates",
}
TRAINING = {
    "small": "PyTorch step, small transformer",
    "large": "PyTorch step, large transformer",
    "loader": "the small one, fed by a DataLoader",
    "inference": "inference with the small one",
}
MESSAGES = {
    "blocking": "MPI_Sendrecv, pinned",
    "requests": "MPI_Irecv, MPI_Isend and MPI_Waitall, pinned",
    "heap_requests": "the same in the heap",
    "reduction": "MPI_Allreduce of a local",
}
# What it reads is the noise in every other column.
CONTROL = Mode("plain again")


def print_memory(bench: Bench, pair: list[Mode]) -> None:
    print("\n| Peak memory, MiB | plain | cuguard |\n| --- | --- | --- |")
    runs = {f"held_blocks={size}": f"256 MiB in {size:,}-byte blocks" for size in BLOCK_SIZES}
    runs |= {f"fixed_calls={calls}": f"{calls:,} calls" for calls in bench.settings.calls}
    for kind, count in (("device_blocks", 1000), ("streams", 100), ("threads", 16)):
        for each in (count, 10 * count):
            runs[f"among_{kind}={each}"] = f"{each:,} {kind.replace('_', ' ')}"
    for name, label in runs.items():
        outputs = [bench.run(mode, [*bench.workloads(mode), name])[0] for mode in pair]
        peaks = [f"{int(output.split()[-1]) / 1024:.0f}" for output in outputs]
        print(f"| {label} | {' | '.join(peaks)} |", flush=True)


def print_allocators(bench: Bench, trio: list[Mode]) -> None:
    mimalloc = find_library("mimalloc")
    modes = [Mode("mimalloc", ["env", f"LD_PRELOAD={mimalloc}"])] if mimalloc else []
    # Preloaded into a plain build, ASan brings its heap and its checks of libc, but none of loads.
    asan = find_library("asan")
    modes += [Mode("ASan's heap", ["env", f"LD_PRELOAD={asan}"])] if asan else []
    modes, turns = [*trio, *modes], bench.settings.turns
    samples = bench.side_by_side(modes, list(ALLOCATOR), turns)
    samples |= bench.side_by_side(modes, list(THREADED), turns, on_one_core=False)
    print_table("Allocator, as a ratio to glibc", samples, ALLOCATOR | THREADED)
    for name, library in (("mimalloc", mimalloc), ("libasan", asan)):
        if not library:
            print(f"\n{name} is not installed, so its column is missing.")


def print_delays(bench: Bench, cuguard: Mode) -> None:
    print("\n| A bug that starts at step 100,000 | steps until found | ms |\n| --- | --- | --- |")
    program = bench.build(HERE / "late_bug.cu")
    going_on = Mode("", [cuguard.launcher[0], "--halt_on_error=0", "--exitcode=0", "--"])
    for name, label in LATE_BUGS.items():
        if name.startswith("kernel") and not bench.has_gpu:
            continue
        words = [bench.run(going_on, [str(program), name])[0].split() for _ in range(3)]
        steps, times = ([float(each[column]) for each in words] for column in (1, 3))
        print(f"| {label} | {spread(steps, '.0f')} | {spread(times, '.1f')} |", flush=True)


def print_training(bench: Bench, modes: list[Mode]) -> None:
    if not find_spec("torch"):
        print("\nPyTorch is not installed, so no training step was timed.")
        return
    command = [sys.executable, str(HERE / "training.py"), str(3 * bench.settings.turn_seconds)]
    samples = bench.side_by_side(modes, list(TRAINING), bench.settings.turns, command)
    print_table("Training, as a ratio", samples, TRAINING)


def print_messages(bench: Bench, modes: list[Mode]) -> None:
    if not shutil.which("mpicc"):
        print("\nMPI is not installed, so no message was timed.")
        return
    command = [str(bench.build(HERE / "messages.cu")), str(bench.settings.turn_seconds)]
    samples = bench.side_by_side(modes, list(MESSAGES), bench.settings.turns, command)
    print_table("Nanoseconds added to a message", samples, MESSAGES, as_added=True)


def calls_on(bench: Bench) -> dict[str, str]:
    """The simulator moves no bytes at a GPU's speed, and the allocator has a table of its own."""
    left_out = () if bench.has_gpu else ("map_churn", "fill_and_upload")
    return {name: label for name, label in WORKLOADS.items() if name not in left_out}


def print_calls(bench: Bench, samples: Samples) -> None:
    title = "Time, as a ratio" if bench.has_gpu else "Nanoseconds added"
    print_table(title, samples, calls_on(bench), as_added=not bench.has_gpu)


def print_hooks(bench: Bench, cuguard: Mode) -> None:
    command = [str(bench.build(HERE / "in_process.cu")), str(10 * bench.settings.turns)]
    samples: Samples = defaultdict(list)
    for _ in range(bench.settings.rounds):
        for name, mode, time in map(str.split, bench.run(cuguard, command)[0].splitlines()):
            samples[name, mode].append(float(time))
    rows = {name: WORKLOADS[name] for name, _ in samples}
    print_table("Within one process, nanoseconds added", samples, rows, as_added=True)
    if bench.has_gpu:
        print_table("Within one process, as a ratio", samples, rows)


def has_working_sanitizer(bench: Bench) -> bool:
    trial = ["compute-sanitizer", "--error-exitcode=1", *bench.workloads(CONTROL), "launch"]
    if shutil.which(trial[0]):
        done = subprocess.run(trial, capture_output=True, text=True, check=False)
        if not done.returncode:
            return True
        print("\n" + done.stdout.partition("\n")[2].partition("\n")[0])
    print("\ncompute-sanitizer does not work here, so its column is missing.")
    return False


def compare_tools(bench: Bench, pair: list[Mode]) -> None:
    launcher, turns = pair[1].launcher, (bench.settings.turns + 1) // 2
    exact = Mode("exact=1", [launcher[0], "--exact", "--"])
    asan = Mode("ASan", asan=True)
    modes = [*pair, CONTROL, exact, asan, Mode("ASan and cuguard", launcher, asan=True)]
    if bench.has_gpu and has_working_sanitizer(bench):
        modes.append(Mode("compute-sanitizer", ["compute-sanitizer"]))
    samples = bench.side_by_side(modes, list(calls_on(bench)), turns)
    print_calls(bench, samples)
    if not bench.has_gpu:
        valgrind = [Mode("Valgrind", ["valgrind", "-q"])] if shutil.which("valgrind") else []
        maps = bench.side_by_side([*pair, asan, *valgrind], list(MAPS), turns)
        print_table("Allocator, as a ratio to glibc", maps, MAPS)


def read_settings() -> argparse.Namespace:
    parts = ["calls", "hooks", "allocator", "tools", "programs", "training", "scaling"]
    parts += ["messages", "memory", "start", "delays", "lines"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=lambda path: Path(path).resolve(), help="an installation")
    parser.add_argument("--rounds", type=int, default=5, help="of new processes")
    parser.add_argument("--turns", type=int, default=10, help="in a round, side by side")
    parser.add_argument("--turn-seconds", "--seconds", type=float, default=0.02)
    parser.add_argument("--calls", type=int, nargs="+", default=[10**6, 10**7], help="for memory")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--program", action="append", default=[], metavar="NAME=COMMAND")
    parser.add_argument("--line-tools", nargs="+", choices=list(TOOLS), default=list(TOOLS)[:3])
    parser.add_argument("--list-misses", action="store_true", help="what is not at its line")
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
    trio = [*pair, CONTROL]
    with ThreadPoolExecutor() as pool:
        workloads = HERE / "workloads.cu"
        sources = [workloads, workloads, SAMPLES / "poisson.cu"]
        *_, solver = pool.map(bench.build, sources, [False, True, False])

    if "calls" in settings.parts:
        print_calls(bench, bench.side_by_side(trio, list(calls_on(bench)), settings.turns))
    if "hooks" in settings.parts:
        print_hooks(bench, pair[1])
    if "allocator" in settings.parts:
        print_allocators(bench, trio)
    if "tools" in settings.parts:
        compare_tools(bench, pair)
    if "programs" in settings.parts and bench.has_gpu:
        commands = {
            f"the solver sample, {label}": [str(solver), "--size=512", f"--steps={steps}"]
            for steps, label in ((1, "1 step"), (30, "30 steps"), (150, "150 steps"))
        }
        for name, _, command in (each.partition("=") for each in settings.program):
            commands[name] = shlex.split(command)
        samples = bench.programs(trio, commands, settings.rounds)
        print_table("Whole programs, as a ratio", samples, {name: name for name in commands})
    if "training" in settings.parts and bench.has_gpu:
        print_training(bench, trio)
    if "scaling" in settings.parts:
        turns = (settings.turns + 4) // 5
        samples = bench.side_by_side(pair, list(SCALING), turns, on_one_core=False)
        print_table("Nanoseconds added, by scale", samples, SCALING, as_added=True)
    if "messages" in settings.parts:
        print_messages(bench, trio)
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
        bench = Bench(settings, Path(folder), has_gpu)
        if set(settings.parts) != {"lines"}:
            measure(bench)
        if "lines" in settings.parts:
            print_lines(bench)


if __name__ == "__main__":
    main()
