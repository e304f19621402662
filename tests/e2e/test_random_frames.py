"""Random locals across compilers: no exact copy is stopped, and nearly every longer one is.

CUGUARD_TEST_FUNCTIONS and CUGUARD_TEST_SEED vary the programs; `pytest -s` shows the table.
"""

import os
from collections import Counter
from contextlib import redirect_stdout
from dataclasses import dataclass
from io import StringIO
from itertools import product

import pytest
from harness import Harness, needs_program
from outcome import FINDING_STATUS
from random_frames import Copy, generate

FUNCTIONS = int(os.environ.get("CUGUARD_TEST_FUNCTIONS", "40"))
SEED = int(os.environ.get("CUGUARD_TEST_SEED", "1"))
BUILDS = list(product(("g++", "clang++"), ("-O0", "-O1", "-O2", "-O3"), ("-gdwarf-4", "-gdwarf-5")))
REQUIRED_SHARE = 0.95


@dataclass
class Tally:
    copies: int
    wrongly_stopped: list[str]
    misses: Counter[str]


def reason_for_miss(copy: Copy) -> str:
    """By the variable's shape, since a copy that is let through leaves no record."""
    if copy.shape == "temporary":
        return "unnamed temporary"
    if copy.shape == "vla":
        return "variable length"
    if copy.shape == "by_value":
        return "parameter"
    return "inner scope" if copy.in_inner_scope else "outermost scope"


def measure(harness: Harness, seed: int, compiler: str, *flags: str) -> Tally:
    needs_program(compiler)
    text, copies = generate(seed, FUNCTIONS)
    source = harness.new_path("frames.cpp")
    source.write_text(text)
    program = harness.link("frames", "-w", "-U_FORTIFY_SOURCE", *flags, source, driver=compiler)
    with redirect_stdout(StringIO()):
        run = harness.execute(program, options=("halt_on_error=0",))
    assert run.status == FINDING_STATUS, f"{program}\n{run.stderr[-2000:]}"
    rows = [[int(word) for word in line.split()[1:]] for line in run.stdout.splitlines()]
    assert {number for number, *_ in rows} == set(range(len(copies)))
    refused = {number for number, exact, *_ in rows if exact}
    missed = {
        (number, direction)
        for number, _, *results in rows
        for direction, result in zip(("up", "down"), results, strict=True)
        if not result
    }
    return Tally(
        2 * len(copies),
        [f"{source}: copy {number}, {copies[number]}" for number in sorted(refused)],
        Counter(reason_for_miss(copies[number]) for number, _ in sorted(missed)),
    )


@pytest.fixture(scope="module")
def tallies(harness: Harness) -> dict[tuple[str, ...], Tally]:
    return {
        build: measure(harness, SEED * len(BUILDS) + index, *build)
        for index, build in enumerate(BUILDS)
    }


def test_every_exact_copy_passes(tallies: dict[tuple[str, ...], Tally]) -> None:
    assert {b: each.wrongly_stopped for b, each in tallies.items() if each.wrongly_stopped} == {}


def show_share(title: str, copies: int, misses: Counter[str]) -> float:
    share = 1 - misses.total() / copies
    reasons = ", ".join(f"{count} {reason}" for reason, count in misses.most_common())
    print(f"{title:22} {share:6.1%} of {copies:4} stopped; missed: {reasons or 'none'}")
    return share


def test_longer_copies_are_stopped(tallies: dict[tuple[str, ...], Tally]) -> None:
    print()
    for build, tally in tallies.items():
        show_share(" ".join(build), tally.copies, tally.misses)
    copies = sum(tally.copies for tally in tallies.values())
    misses = sum((tally.misses for tally in tallies.values()), Counter[str]())
    assert show_share("all", copies, misses) >= REQUIRED_SHARE
