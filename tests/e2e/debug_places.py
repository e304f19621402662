"""Reads from a program's debug information, by way of readelf, where its variables lie."""

import re
import subprocess
from pathlib import Path

ENTRY = re.compile(r"^ <\d+><(\w+)>: Abbrev.*\n((?:    <.*\n)*)", re.MULTILINE)
NAME = re.compile(r"DW_AT_name\b.*?(\w+)$", re.MULTILINE)
ORIGIN = re.compile(r"DW_AT_abstract_origin.*<0x(\w+)>")
FIXED_PLACE = re.compile(r"DW_AT_location.*\(DW_OP_(fbreg|breg)[^;\n]*$", re.MULTILINE)


def names_with_fixed_place(program: Path) -> set[str]:
    """Those that have one place in the frame throughout, in every copy of their function."""
    dump = subprocess.run(["readelf", "-wi", program], capture_output=True, text=True, check=True)
    entries = dict(ENTRY.findall(dump.stdout))
    origins = {key: found[1] for key, text in entries.items() if (found := ORIGIN.search(text))}
    abstract = set(origins.values())
    placed: set[str] = set()
    unplaced: set[str] = set()
    for key, text in entries.items():
        name = NAME.search(entries[origins.get(key, key)])
        if name and key not in abstract:
            (placed if FIXED_PLACE.search(text) else unplaced).add(name[1])
    return placed - unplaced
