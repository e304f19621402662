#!/usr/bin/env python3
"""Fails if an include points up the layers, or from one check to another, or from a hook to one."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Lowest first. The folders of one layer may include one another.
LAYERS = [
    {"os", "base", "include"},
    {"unwind"},
    {"memory", "symbols", "trap"},
    {"report"},
    {"heap", "asan"},
    {"canary"},
    {"model"},
    {"check"},
    {"events"},
    {"hooks"},
]
# These are programs of their own, and nothing includes them. Each names the highest layer it uses.
PROGRAMS = {"cli": "report", "sim": "base"}
HEIGHT = {folder: height for height, layer in enumerate(LAYERS) for folder in layer}


def fault(source: tuple[str, ...], target: tuple[str, ...]) -> str | None:
    """Each argument is a path from src, in parts."""
    if source[0] == target[0]:
        return (
            "one check includes another"
            if source[0] == "check" and source[1] != target[1]
            else None
        )
    if source[0] == "hooks" and target[0] == "check":
        return "a hook knows a check"
    if target[0] not in HEIGHT or HEIGHT[target[0]] > HEIGHT[PROGRAMS.get(source[0], source[0])]:
        return "the include points up"
    return None


def main() -> int:
    faults = 0
    for path in sorted([*ROOT.glob("src/**/*.[ch]"), *ROOT.glob("canary/*.[ch]")]):
        name = path.relative_to(ROOT)
        source = name.parts[1:] if name.parts[0] == "src" else name.parts
        for included in re.findall(r'^#include "(.+/.+)"', path.read_text(), re.MULTILINE):
            if reason := fault(source, Path(included).parts):
                print(f"{name}: {included}: {reason}")
                faults += 1
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
