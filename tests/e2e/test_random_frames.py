"""Random locals across compilers: no exact copy is stopped, and each longer one is stopped or
suspected wherever debug information tells enough.

CUGUARD_TEST_FUNCTIONS and CUGUARD_TEST_SEED vary the programs; `pytest -s` shows the table.
"""

import os
from collections import Counter
from contextlib import redirect_stdout
from dataclasses import dataclass
from io import StringIO
from itertools import product
from pathlib import Path

import pytest
from debug_places import names_with_fixed_place
from harness import Harness, needs_program
from outcome import FINDING_STATUS
from random_frames import Copy, generate

FUNCTIONS = int(os.environ.get("CUGUARD_TEST_FUNCTIONS", "40"))
SEED = int(os.environ.get("CUGUARD_TEST_SEED", "1"))
BUILDS = list(product(("g++", "clang++"), ("-O0", "-O1", "-O2", "-O3"), ("-gdwarf-4", "-gdwarf-5")))
KNOWN = "known bounds"
TEMPORARY = "unnamed temporary"


@dataclass
class Tally:
    """Counts the longer copies by class."""

    copies: Counter[str]
    suspected: Counter[str]
    misses: Counter[str]
    wrongly_suspected: int
    wrongly_stopped: list[str]


def class_of(copy: Copy, placed: set[str], compiler: str, level: str) -> str:
    """Decided from the program and its debug information, never from the result."""
    if copy.shape == "temporary":
        return TEMPORARY
    if copy.shape == "vla":
        return "variable length"
    if copy.variable not in placed:
        return "no fixed place recorded"
    # clang marks the calls that it merged, so only branches suffer. gcc does not.
    if compiler == "clang++":
        may_be_merged = level != "-O0" and copy.in_branch
    else:
        may_be_merged = level not in ("-O0", "-O1") and copy.in_inner_scope
    return "scope may be merged" if may_be_merged else KNOWN


def results(
    harness: Harness, program: Path, count: int, option: str
) -> tuple[set[int], set[tuple[int, str]]]:
    """The exact copies that were stopped, and the longer ones that were not."""
    with redirect_stdout(StringIO()):
        run = harness.execute(program, options=("halt_on_error=0", option))
    assert run.status == FINDING_STATUS, f"{program}\n{run.stderr[-2000:]}"
    rows = [[int(word) for word in line.split()[1:]] for line in run.stdout.splitlines()]
    assert {number for number, *_ in rows} == set(range(count))
    return {number for number, exact, *_ in rows if exact}, {
        (number, direction)
        for number, _, *errors in rows
        for direction, error in zip(("up", "down"), errors, strict=True)
        if not error
    }


def measure(harness: Harness, seed: int, compiler: str, level: str, version: str) -> Tally:
    needs_program(compiler)
    text, copies = generate(seed, FUNCTIONS)
    source = harness.new_path("frames.cpp")
    source.write_text(text)
    flags = ("-w", "-U_FORTIFY_SOURCE", level, version)
    program = harness.link("frames", *flags, source, driver=compiler)
    refused, passed = results(harness, program, len(copies), "strict=0")
    doubted, missed = results(harness, program, len(copies), "strict=1")
    placed = names_with_fixed_place(program)
    classes = [class_of(copy, placed, compiler, level) for copy in copies]
    return Tally(
        Counter(2 * classes),
        Counter(classes[number] for number, _ in passed - missed),
        Counter(classes[number] for number, _ in missed),
        len(doubted),
        [f"{source}: copy {number}, {copies[number]}" for number in sorted(refused)],
    )


@pytest.fixture(scope="module")
def tallies(harness: Harness) -> dict[tuple[str, ...], Tally]:
    return {
        build: measure(harness, SEED * len(BUILDS) + index, *build)
        for index, build in enumerate(BUILDS)
    }


def test_every_exact_copy_passes(tallies: dict[tuple[str, ...], Tally]) -> None:
    assert {b: each.wrongly_stopped for b, each in tallies.items() if each.wrongly_stopped} == {}


def show_share(title: str, tallies: list[Tally], classes: set[str]) -> None:
    copies = sum(tally.copies[name] for tally in tallies for name in classes)
    missed = sum(tally.misses[name] for tally in tallies for name in classes)
    suspected = sum(tally.suspected[name] for tally in tallies for name in classes)
    stopped = copies - suspected - missed
    print(f"{title:26} {copies:4}: {stopped} stopped, {suspected} suspected, {missed} missed")


def test_longer_copies_are_stopped(tallies: dict[tuple[str, ...], Tally]) -> None:
    everything = list(tallies.values())
    classes = {name for tally in everything for name in tally.copies}
    print()
    for build, tally in tallies.items():
        show_share(" ".join(build), [tally], classes - {TEMPORARY})
    for name in sorted(classes):
        show_share(name, everything, {name})
    show_share("all named locals", everything, classes - {TEMPORARY})
    show_share("all", everything, classes)
    print(f"exact copies suspected: {sum(tally.wrongly_suspected for tally in everything)}")
    assert not any(t.suspected[KNOWN] for b, t in tallies.items() if b[:2] == ("clang++", "-O0"))
    assert all(tally.copies[KNOWN] for tally in everything)
    assert {b: each.misses[KNOWN] for b, each in tallies.items() if each.misses[KNOWN]} == {}
