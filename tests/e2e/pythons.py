"""Interpreters from conda-forge, and the running of the Python programs."""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

from harness import PRELOAD, Harness, needs_program
from machine import ROOT, call
from outcome import Outcome
from sources import PROGRAMS

KEPT_IN = Path(os.environ.get("CUGUARD_TEST_PYTHONS", ROOT / "build-pythons"))


def interpreter(version: str, *packages: str) -> Path:
    """Is kept for the next run. "own" is the one that runs the tests."""
    if version == "own":
        return Path(sys.executable)
    folder = KEPT_IN / "-".join([version, *packages])
    if not (folder / "complete").exists():
        needs_program("micromamba")
        channel = ("--override-channels", "-c", "conda-forge")
        wanted = (f"python={version}", "pip", *packages)
        call("micromamba", "create", "-qy", "-p", folder, *channel, *wanted)
        (folder / "complete").touch()
    return folder / "bin/python"


@dataclass
class Script:
    harness: Harness
    file: str
    python: Path = Path(sys.executable)
    packages: Path = PROGRAMS / "site-packages"
    settings: dict[str, str] = field(default_factory=dict)

    def run(
        self, name: str, *arguments: object, variant: str = "bug", options: tuple[str, ...] = ()
    ) -> Outcome:
        paths = f"{self.packages}:{self.harness.prefix}/lib/cuguard/python"
        settings = {"PYTHONPATH": paths, "PYTHONUNBUFFERED": "", **self.settings}
        command = (self.python, "-B", PROGRAMS / self.file, variant, name, *arguments)
        return self.harness.execute(*command, mode=PRELOAD, options=options, environment=settings)
