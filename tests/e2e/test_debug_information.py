"""Names and lines from the helper, asked through a probe that is installed as the library."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pytest
from harness import TIMEOUT_SECONDS, Harness, needs_program
from machine import ROOT, call
from sources import PROGRAMS

LIBRARY = "libcuguard.so.0"
HELPER = "cuguard/cuguard-debuginfo"
BASE_FILES = (
    "arena",
    "exports",
    "install",
    "lock",
    "mapping",
    "spare_descriptors",
    "module",
    "module_search",
    "os",
    "text",
)
FLAGS = ("-fPIC", "-fno-optimize-sibling-calls", "-D_GNU_SOURCE", "-DCG_CHECK_LOCKS=0")
HOST = PROGRAMS / "symbols_host.c"
NEST = PROGRAMS / "symbols_nest.cpp"
PLUGIN = PROGRAMS / "symbols_plugin.c"
WITH_AND_WITHOUT_ID = ["-Wl,--build-id", "-Wl,--build-id=none"]


class Frame(NamedTuple):
    name: str
    file: str = ""
    line: int = 0


def marked(name: str, source: Path, mark: str) -> Frame:
    lines = source.read_text().splitlines()
    (number,) = [n for n, text in enumerate(lines, 1) if f" in {mark}" in text]
    return Frame(name, str(source), number)


IN_MAIN = marked("main", HOST, "main")
IN_NEST = [
    marked("ns::report<int>", NEST, "report"),
    marked("ns::Solver::step", NEST, "step"),
    marked("ns::hidden::{lambda}::operator()", NEST, "local"),
    marked("ns::hidden", NEST, "hidden"),
]


@dataclass
class Bench:
    folder: Path
    failure: str = ""

    def build(self, name: str, *arguments: object, compiler: str = "gcc") -> Path:
        needs_program(compiler)
        probe = [] if "-c" in arguments else [self.folder / "lib" / LIBRARY]
        call(compiler, *FLAGS, *arguments, *probe, "-o", self.folder / name)
        return self.folder / name

    def frames(self, *words: str, search_path: str = "lib") -> list[Frame]:
        done = subprocess.run(
            ["./host", *words],
            cwd=self.folder,
            env={"LD_LIBRARY_PATH": search_path},
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
            check=True,
        )
        self.failure = done.stderr
        rows = [line.split("\t") for line in done.stdout.splitlines()]
        assert all(row[3].startswith(str(self.folder)) for row in rows)
        return [Frame(name, file, int(line)) for name, file, line, _ in rows]

    def names(self, *words: str) -> list[str]:
        return [frame.name for frame in self.frames(*words)]


@pytest.fixture
def bench(harness: Harness, tmp_path: Path) -> Bench:
    (harness.folder / "os").mkdir(exist_ok=True)
    (harness.folder / "os/layout.h").write_text('#define CG_LIBDIR_FROM_BINDIR "../lib/"\n')
    sources = [next(ROOT.glob(f"src/[bo]*/{name}.c")) for name in BASE_FILES]
    sources += [*sorted(ROOT.glob("src/symbols/*.c")), PROGRAMS / "symbols_probe.c"]
    flags = [*FLAGS, f"-I{ROOT}/src", f"-I{harness.folder}", "-fvisibility=hidden", "-shared"]
    probe = harness.make("probe", "gcc", *flags, f"-Wl,-z,defs,-soname,{LIBRARY}", *sources)
    (tmp_path / "lib/cuguard").mkdir(parents=True)
    shutil.copy(probe, tmp_path / "lib" / LIBRARY)
    shutil.copy(harness.prefix / "lib" / HELPER, tmp_path / "lib" / HELPER)
    return Bench(tmp_path.resolve())


@pytest.mark.parametrize(
    "flags",
    ["-O0 -gdwarf-4", "-O0 -gdwarf-5", "-O2 -gdwarf-4", "-O2 -g -gz", "-O2 -g -gsplit-dwarf"],
)
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_inlined_frames(bench: Bench, compiler: str, flags: str) -> None:
    """The host's object is gcc's, so with clang the address table covers only part of the file."""
    # In one section, gcc 12 may open a DWARF 4 range list with 0..0, which ends the list.
    flags += " -ffunction-sections"
    nest = bench.build("nest.o", "-c", *flags.split(), NEST, compiler=compiler)
    bench.build("host", "-g", HOST, nest)
    assert bench.frames("here", "run") == [IN_MAIN, *IN_NEST]
    assert not bench.failure


def test_symbol_table_serves_without_debug_information(bench: Bench) -> None:
    bench.build("host", "-no-pie", HOST, bench.build("nest.o", "-c", "-O2", NEST, compiler="g++"))
    assert bench.frames("run") == [Frame("ns::Solver::step"), Frame("ns::hidden")]


def test_stripped_function_does_not_borrow_a_name(bench: Bench) -> None:
    bench.build("host", "-s", "-rdynamic", HOST, PLUGIN)
    assert bench.names("here", "run") == ["main", ""]


@pytest.mark.parametrize("build_id", WITH_AND_WITHOUT_ID)
def test_separate_debug_file_must_match(bench: Bench, build_id: str) -> None:
    host, debug_file = bench.build("host", "-g", build_id, HOST), bench.folder / "host.debug"
    call("objcopy", "--only-keep-debug", host, debug_file)
    call("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", host)
    assert bench.frames("here") == [IN_MAIN]
    bench.build("host.debug", "-g", build_id, HOST, PLUGIN)
    assert bench.frames("here") == [Frame("")]


def test_debug_file_is_not_guessed(bench: Bench) -> None:
    bench.build("host", "-s", "-Wl,--build-id=none", HOST)
    bench.build("host.debug", "-g", "-Wl,--build-id=none", HOST, PLUGIN)
    assert bench.frames("here") == [Frame("")]


def test_debug_file_may_hold_only_symbols(bench: Bench) -> None:
    host, debug_file = bench.build("host", HOST), bench.folder / "host.debug"
    call("objcopy", "--only-keep-debug", host, debug_file)
    call("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", host)
    assert bench.frames("here") == [Frame("main")]


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_libraries_outnumber_the_descriptors(bench: Bench, debug: str) -> None:
    """Each load is a new module, and there are more of them than the helper keeps."""
    bench.build("host", "-g", HOST)
    bench.build("plugin", "-shared", debug, "-Wl,--build-id=none", PLUGIN)
    loads = ("load", "./plugin", "run", "unload") * 600
    assert bench.names("limit", "32", *loads, "here") == ["first"] * 600 + ["main"]
    assert not bench.failure


def test_replaced_executable_is_still_read(bench: Bench) -> None:
    bench.build("host", "-g", HOST)
    bench.build("other", PLUGIN, HOST)
    assert bench.frames("move", "other", "host", "here") == [IN_MAIN]


@pytest.mark.parametrize("build_id", WITH_AND_WITHOUT_ID)
def test_rebuilt_library_gives_no_wrong_name(bench: Bench, build_id: str) -> None:
    bench.build("host", HOST)
    for name in ("first", "other", "third"):
        bench.build(name, "-shared", "-g", build_id, f"-DNAME={name}", PLUGIN)
    load = ("load", "./first")
    reloaded = (*load, "run", "unload", "move", "other", "first", *load, "run")
    assert bench.names(*reloaded) == ["first", "other"]
    assert bench.names(*load, "move", "third", "first", "run") == [""]


def test_relative_paths_survive_a_change_of_folder(bench: Bench) -> None:
    bench.build("host", HOST)
    bench.build("plugin", "-shared", PLUGIN)
    assert bench.names("load", "./plugin", "cd", "/", "run") == ["first"]


def test_helper_is_found_through_a_link_to_the_library(bench: Bench) -> None:
    bench.build("host", "-g", HOST)
    (bench.folder / "links").mkdir()
    (bench.folder / "links" / LIBRARY).symlink_to(f"../lib/{LIBRARY}")
    assert bench.frames("here", search_path="links") == [IN_MAIN]


@pytest.mark.parametrize(
    ("content", "reason"),
    [(None, "not found"), ("junk", "could not be started"), ("#!/bin/sh\n", "without an answer")],
)
def test_broken_helper_leaves_the_module(bench: Bench, content: str | None, reason: str) -> None:
    bench.build("host", "-g", HOST)
    helper = bench.folder / "lib" / HELPER
    if content:
        helper.write_text(content)
    else:
        helper.unlink()
    assert bench.frames("here") == [Frame("")]
    assert reason in bench.failure
