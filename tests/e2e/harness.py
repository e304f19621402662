"""Builds the test programs against an installation of cuguard, and runs them."""

import json
import os
import platform
import shutil
import subprocess
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import pytest
from machine import call, has_gpu, nvcc, toolkit
from outcome import Outcome
from sources import PROGRAMS

TIMEOUT_SECONDS = 60
# These keep each planted bug, and the frame that holds it, in the optimised program.
HOST_FLAGS = ("-O1", "-fno-builtin", "-fno-optimize-sibling-calls", "-fPIC", "-D_GNU_SOURCE")
SETTINGS_NOT_INHERITED = ("ASAN_OPTIONS", "LSAN_OPTIONS", "CUGUARD_OPTIONS", "NO_COLOR")


@dataclass(frozen=True)
class Mode:
    """One way to bring cuguard into a program."""

    name: str
    c: str = "gcc"
    cxx: str = "g++"
    asan: bool = False
    preloads: bool = False
    flags: tuple[str, ...] = ("-g",)

    def __str__(self) -> str:
        return self.name


LINK = Mode("link")
PRELOAD = Mode("preload", preloads=True)
GCC_ASAN = Mode("gcc_asan", asan=True)
CLANG_ASAN = Mode("clang_asan", "clang", "clang++", asan=True)
ASAN_MODES = [GCC_ASAN, CLANG_ASAN]
PLAIN_MODES = [LINK, PRELOAD]
MODES = PLAIN_MODES + ASAN_MODES


def is_whole_record(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except json.JSONDecodeError:
        return False


def needs_watchpoints(run: Outcome) -> None:
    if "watchpoints" not in run.summary["traps"]:
        pytest.skip(run.summary["why_no_watchpoints"])


def needs_program(name: str) -> None:
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")


@dataclass
class Harness:
    prefix: Path
    folder: Path
    built: dict[tuple[object, ...], Path] = field(default_factory=dict)
    numbers: "count[int]" = field(default_factory=count)
    can_step = platform.machine() == "x86_64"

    @property
    def command(self) -> Path:
        return self.prefix / "bin/cuguard"

    @property
    def launcher(self) -> list[object]:
        return [self.command] if has_gpu() else [self.command, "--simulate"]

    @property
    def cuguard_flags(self) -> list[str]:
        return [f"-L{self.prefix}/lib", f"-Wl,-rpath,{self.prefix}/lib", "-lcuguard"]

    def new_path(self, name: str) -> Path:
        return self.folder / f"{next(self.numbers)}-{name}"

    def make(self, name: str, *command: object) -> Path:
        """Runs a compiler or linker, once for each distinct command."""
        if command not in self.built:
            output = self.new_path(name)
            call(*command, "-o", output)
            self.built[command] = output
        return self.built[command]

    def compile(self, file: str, mode: Mode) -> Path:
        if file.endswith(".cu"):  # nvcc is slow, so all modes share one uninstrumented object
            target = ["-arch=native"] * has_gpu()
            flags = ["-g", "-O1", *target, f"-I{self.prefix}/include"]
            return self.make(f"{file}.o", nvcc(), *flags, "-c", PROGRAMS / file)
        compiler = [mode.c] if file.endswith(".c") else [mode.cxx, "-std=c++17"]
        flags = [*HOST_FLAGS, *mode.flags, *["-fsanitize=address"] * mode.asan]
        flags += ["-isystem", f"{toolkit()}/include", f"-I{self.prefix}/include"]
        return self.make(f"{file}.o", *compiler, *flags, "-c", PROGRAMS / file)

    def build(self, file: str, mode: Mode = LINK, link_flags: tuple[str, ...] = ()) -> Path:
        """Links nvcc's default, the static runtime, where a real driver is there to serve it."""
        needs_program(mode.c)
        files = [file, "scenario.c"]
        if '#include "operands.h"' in (PROGRAMS / file).read_text():
            files.append("operands.c")
        objects = [self.compile(each, mode) for each in files]
        driver = mode.c if file.endswith(".c") else mode.cxx
        return self.link(Path(file).stem, *link_flags, *objects, mode=mode, driver=driver)

    def link(self, name: str, *inputs: object, mode: Mode = LINK, driver: str = "") -> Path:
        """Links objects, or sources with their flags, to cuguard and CUDA."""
        return self.make(
            name,
            driver or mode.c,
            "-Wl,--as-needed",
            *["-fsanitize=address"] * mode.asan,
            *inputs,
            *([] if mode.preloads else self.cuguard_flags),
            f"-L{toolkit()}/lib64",
            f"-L{toolkit()}/lib64/stubs",
            "-lcudart_static" if has_gpu() else "-lcudart",
            "-lcuda",
        )

    def environment(self, mode: Mode = LINK) -> dict[str, str]:
        settings = {k: v for k, v in os.environ.items() if k not in SETTINGS_NOT_INHERITED}
        if not has_gpu() and not mode.preloads:
            settings["LD_LIBRARY_PATH"] = f"{self.prefix}/lib/cuguard/sim"
        return settings

    def execute(
        self,
        *command: object,
        mode: Mode = LINK,
        options: tuple[str, ...] = (),
        environment: dict[str, str] | None = None,
        stderr: int = subprocess.PIPE,
    ) -> Outcome:
        """Runs a command under cuguard. Options go in as flags if it is preloaded."""
        log = self.new_path("log.jsonl")
        options = (f"log_json={log}", *options)
        settings = self.environment(mode) | (environment or {})
        if mode.preloads:
            command = (*self.launcher, *[f"--{option}" for option in options], "--", *command)
        else:
            settings["CUGUARD_OPTIONS"] = ":".join(options)
        words = [str(word) for word in command]
        done = subprocess.run(
            words,
            env=settings,
            stdout=subprocess.PIPE,
            stderr=stderr,
            errors="replace",
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
        # pytest shows this if the test fails.
        print(f"$ {' '.join(words)}\n{done.stdout}{done.stderr or ''}status {done.returncode}")
        lines = log.read_text().splitlines() if log.exists() else []
        # Once a rank has failed, mpirun may kill another in mid-record.
        if done.returncode and any(word.startswith("mpirun") for word in words):
            lines = [line for line in lines if is_whole_record(line)]
        records = [json.loads(line) for line in lines]
        return Outcome(done.returncode, done.stdout, done.stderr or "", records)

    def run(
        self,
        file: str,
        *names: str,
        mode: Mode = LINK,
        variant: str = "bug",
        options: tuple[str, ...] = (),
    ) -> Outcome:
        """Runs the named scenarios of one program in one process."""
        return self.execute(self.build(file, mode), variant, *names, mode=mode, options=options)
