"""Makes 224 host mistakes under each tool, and counts those that it reports at their line."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import product, repeat
from pathlib import Path
from typing import NamedTuple

from timing import HERE, Bench, Mode

SOURCE = HERE / "lines.cu"
# The touches, each with its line.
LINES = {
    mark[1]: number
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
    if (mark := re.search(r"// <- (\w+)$", line))
}
BLOCKS = ("malloc", "new", "pinned", "managed")
VARIABLES = ("local", "global")
# Each tool's options for cuguard, or None without it; and whether the program is built with ASan.
TOOLS: dict[str, tuple[list[str] | None, bool]] = {
    "cuguard": ([], False),
    "traps=pages": (["--traps=pages"], False),
    "ASan": (None, True),
    "ASan+cuguard": ([], True),
}
AT_LINE, LATER, MISSED = VERDICTS = ("at its line", "reported later", "missed")


class Mistake(NamedTuple):
    memory: str
    size: int
    touch: str
    place: str

    def __str__(self) -> str:
        return ":".join(map(str, self))


MISTAKES = [
    *map(Mistake._make, product(BLOCKS, (1000, 10**6), LINES, ("past", "before", "freed"))),
    *map(Mistake._make, product(VARIABLES, (1000,), LINES, ("past", "before"))),
]


def build(bench: Bench, asan: bool) -> Path:
    return bench.build(SOURCE, asan, level="-O1")


def reported_line(log: str, errors: str) -> int | None:
    """The first line of lines.cu in the first report's own stack: 0 if none, None if no report."""
    if report := re.search(r"ERROR: AddressSanitizer.*?\n\n", errors, re.DOTALL):
        line = re.search(rf"{SOURCE.name}:(\d+)", report[0])
        return int(line[1]) if line else 0
    for record in map(json.loads, log.splitlines()):
        if record["type"] == "finding":
            own = [f for f in record.get("at") or [] if (f.get("file") or "").endswith(SOURCE.name)]
            return int(own[0]["line"]) if own else 0
    return None


def run(bench: Bench, mode: Mode, arguments: list[str]) -> tuple[int | None, int]:
    """Returns the line that was reported, and the exit status."""
    # Starting a GPU takes most of the time, and changes nothing that ASan alone sees.
    spare = [] if mode.launcher else ["--spare-cuda"]
    words = [*mode.launcher, str(build(bench, mode.asan)), *spare, *arguments]
    with tempfile.NamedTemporaryFile("r", dir=bench.folder) as log:
        environment = bench.environment() | {"CUGUARD_OPTIONS": f"log_json={log.name}"}
        done = subprocess.run(
            words, env=environment, capture_output=True, text=True, errors="replace", check=False
        )
        if "ready" not in done.stdout:
            sys.exit(f"{shlex.join(words)} did not reach its mistake:\n{done.stderr}")
        return reported_line(log.read(), done.stderr), done.returncode


def verdict_on(bench: Bench, mode: Mode, mistake: Mistake) -> str:
    line, _ = run(bench, mode, [str(mistake)])
    return MISSED if line is None else AT_LINE if line == LINES[mistake.touch] else LATER


def reported_twins(bench: Bench, mode: Mode, twins: list[Mistake]) -> list[Mistake]:
    """Twins share a process. If it fails, each gets its own; if all those pass, all count."""
    if run(bench, mode, ["--twins", *map(str, twins)]) == (None, 0):
        return []
    singles = [[twin] for twin in twins if len(twins) > 1]
    return [twin for single in singles for twin in reported_twins(bench, mode, single)] or twins


def print_counts(verdicts: dict[str, dict[Mistake, str]], twins: dict[str, list[Mistake]]) -> None:
    def print_row(label: str, cells: list[str]) -> None:
        print("|", " | ".join([label, *cells]), "|")

    def print_heading(title: str) -> None:
        print()
        print_row(title, list(verdicts))
        print_row("---", ["---"] * len(verdicts))

    print_heading(f"{len(MISTAKES)} mistakes")
    for verdict in VERDICTS:
        print_row(verdict, [str(Counter(each.values())[verdict]) for each in verdicts.values()])
    print_row("correct twins reported", [str(len(each)) for each in twins.values()])
    for field in ("touch", "memory", "size", "place"):
        print_heading(f"By {field}: at its line / later / missed / twins")
        for value in dict.fromkeys(getattr(mistake, field) for mistake in MISTAKES):
            group = {mistake for mistake in MISTAKES if getattr(mistake, field) == value}
            cells = []
            for tool, each in verdicts.items():
                counts = Counter(each[mistake] for mistake in group)
                figures = [*(counts[verdict] for verdict in VERDICTS), len(group & {*twins[tool]})]
                cells.append(" / ".join(map(str, figures)))
            print_row(str(value), cells)


def print_lines(bench: Bench) -> None:
    modes = []
    for tool in bench.settings.line_tools:
        options, asan = TOOLS[tool]
        command = str(bench.settings.prefix / "bin/cuguard")
        modes.append(Mode(tool, [] if options is None else [command, *options, "--"], asan))
    groups = [[each for each in MISTAKES if each.memory == kind] for kind in BLOCKS + VARIABLES]
    verdicts, twins = {}, {}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(build, repeat(bench), {mode.asan for mode in modes}))
        for mode in modes:
            reported = pool.map(reported_twins, repeat(bench), repeat(mode), groups)
            judged = pool.map(verdict_on, repeat(bench), repeat(mode), MISTAKES)
            twins[mode.name] = [twin for group in reported for twin in group]
            verdicts[mode.name] = dict(zip(MISTAKES, judged, strict=True))
    print_counts(verdicts, twins)
    for tool in verdicts if bench.settings.list_misses else ():
        print(f"\n{tool}:")
        for mistake, verdict in verdicts[tool].items():
            if verdict != AT_LINE:
                print(f"- {mistake}: {verdict}")
        for twin in twins[tool]:
            print(f"- {twin}: its twin was reported")
