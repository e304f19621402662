"""What the tests run on: the toolkit, a GPU or none, and an installation of cuguard."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def call(*command: object) -> None:
    """Runs a build tool, and shows its output only if it fails."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{' '.join(words)}\n{done.stdout}{done.stderr}"


@cache
def nvcc() -> Path:
    return Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc")


@cache
def toolkit() -> Path:
    return Path(subprocess.check_output(ROOT / "src/hooks/cuda/find_toolkit.sh", text=True).strip())


@cache
def has_gpu() -> bool:
    """Asks in a child process, so that this one never holds the driver."""
    return (
        subprocess.run([sys.executable, ROOT / "samples/has_gpu.py"], check=False).returncode == 0
    )


def install(folder: Path) -> Path:
    """Installs cuguard and then moves the tree, so that every test also proves it relocatable."""
    build = os.environ.get("CUGUARD_TEST_BUILD")
    if not build:
        build = str(folder / "build")
        call("meson", "setup", build, ROOT, "-Dtests=disabled")
    call("meson", "install", "-C", build, "--destdir", folder / "staged")
    (command,) = (folder / "staged").rglob("bin/cuguard")
    return command.parents[1].rename(folder / "moved")
