"""Reads the scenarios, and the lines marked in them, from the programs' sources."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parent / "programs"


@dataclass(frozen=True)
class Scenario:
    file: str
    name: str
    first_line: int
    body: str

    def line(self, mark: str) -> int | None:
        """The number of the line that ends with `// @mark`, or `# @mark`."""
        for number, text in enumerate(self.body.splitlines(), self.first_line):
            if text.endswith((f"// @{mark}", f"# @{mark}")):
                return number
        return None

    def place(self, mark: str) -> str:
        """The marked line as a report spells it."""
        assert self.line(mark), f"{self.name} has no @{mark}"
        return f"{self.file}:{self.line(mark)}"


@cache
def scenarios(file: str) -> dict[str, Scenario]:
    text = (PROGRAMS / file).read_text()
    in_python = r"^def (\w+)\(\):$.*?\n\n\n"
    pattern = in_python if file.endswith(".py") else r"^SCENARIO\((\w+)\) \{$.*?^\}$"
    return {
        found[1]: Scenario(file, found[1], text.count("\n", 0, found.start()) + 1, found[0])
        for found in re.finditer(pattern, text, re.MULTILINE | re.DOTALL)
    }


def place_of(source: Path, code: str) -> str:
    """The one line that holds the code, as a report spells it."""
    lines = source.read_text().splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if code in line)
    return f"{source.name}:{number}"
