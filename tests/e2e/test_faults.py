"""When something that cuguard needs is gone, a correct program goes on and a bug is still told."""

import ctypes.util
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from harness import LINK, PLAIN_MODES, PRELOAD, TIMEOUT_SECONDS, Harness, Mode
from machine import has_gpu, toolkit
from outcome import FINDING_STATUS, Outcome, leading_place
from sources import PROGRAMS, scenarios

REPORT = "HOST bug: transfer-overrun"
HIDE_STATUS = ("sh", "-c", '"$@"; true', "sh")
pytestmark = pytest.mark.skipif(has_gpu(), reason="these faults would hit the real driver first")
both_modes = pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
needs_few_mappings = pytest.mark.skipif(
    int(Path("/proc/sys/vm/max_map_count").read_text()) > 1 << 20,
    reason="this system allows too many mappings to use up",
)
exhaustions = pytest.mark.parametrize(
    "fault", ["use_up_addresses", pytest.param("use_up_mappings", marks=needs_few_mappings)]
)


@pytest.fixture(autouse=True)
def work_in_own_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def run_twins(
    harness: Harness,
    *names: str,
    mode: Mode = LINK,
    before: tuple[str, ...] = (),
    options: tuple[str, ...] = (),
    environment: dict[str, str] | None = None,
) -> tuple[Outcome, Outcome]:
    """Runs the correct twin and then the bug, and checks how each ends."""
    command = (*before, harness.build("faults.c", mode))

    def run(variant: str) -> Outcome:
        arguments = (variant, "start", *names)
        return harness.execute(
            *command, *arguments, mode=mode, options=options, environment=environment
        )

    twin = run("fixed")
    assert (twin.status, twin.findings) == (0, [])
    assert twin.finished(names[-1])
    bug = run("bug")
    assert bug.status == FINDING_STATUS
    return twin, bug


def assert_names_line(run: Outcome) -> None:
    assert run.says(REPORT)
    assert str(leading_place(run.only_finding()["at"])).startswith("faults.c:")


def assert_said_once(run: Outcome, words: str) -> None:
    assert run.stderr.count(words) == 1


@both_modes
def test_address_limit_from_the_start(harness: Harness, mode: Mode) -> None:
    before = ("sh", "-c", 'ulimit -v 200000; exec "$@"', "sh")
    twin, bug = run_twins(harness, "heap_overrun", mode=mode, before=before)
    assert "Not checked" not in twin.stderr
    assert_names_line(bug)


@exhaustions
def test_no_memory_can_be_mapped(harness: Harness, fault: str) -> None:
    _, bug = run_twins(harness, fault, "heap_overrun")
    assert_names_line(bug)


@exhaustions
def test_no_memory_is_left_for_records(harness: Harness, fault: str) -> None:
    twin, bug = run_twins(harness, fault, "use_up_records", "heap_overrun")
    assert_said_once(twin, "had no memory to record")
    allocated = leading_place(bug.only_finding()["buffer"]["allocated"])
    assert allocated == scenarios("faults.c")["start"].place("allocated")
    assert bug.says(REPORT)


def test_no_descriptor_is_left(harness: Harness) -> None:
    names = ("use_up_descriptors", "copy_to_global", "heap_overrun")
    twin, bug = run_twins(harness, *names, mode=PRELOAD, before=HIDE_STATUS)
    twin.assert_silent()
    assert_said_once(twin, "no descriptor is left")
    assert bug.only_finding()["kind"] == "transfer-overrun"
    assert bug.says(REPORT)


@both_modes
@pytest.mark.parametrize(
    ("redirection", "faults"),
    [
        ("", ["close_stderr"]),
        ("", ["close_stderr", "open_data_file"]),
        ("", ["close_stderr", "use_up_descriptors"]),
        ("2>&-", ["open_data_file"]),
        ("2>/dev/full", []),
    ],
    ids=["closed", "reused", "no_descriptor", "never_open", "full"],
)
def test_stderr_is_lost(harness: Harness, mode: Mode, redirection: str, faults: list[str]) -> None:
    before = ("sh", "-c", f'exec "$@" {redirection}', "sh")
    _, bug = run_twins(harness, *faults, "heap_overrun", mode=mode, before=before)
    if "open_data_file" in faults:
        assert Path("data").read_text() == "data"
    assert bug.says(REPORT) == mode.preloads
    assert bug.only_finding()["kind"] == "transfer-overrun"


def test_stderr_has_moved(harness: Harness) -> None:
    names = ("keep_copy_of_stderr", "close_stderr", "open_data_file", "heap_overrun")
    _, bug = run_twins(harness, *names)
    assert_names_line(bug)
    assert Path("data").read_text() == "data"


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full", "<&- >&- 2>&-"])
def test_command_has_no_stderr_either(harness: Harness, redirection: str) -> None:
    def status(variant: str) -> int:
        words = ["sh", "-c", f'exec "$@" {redirection}', "sh", *harness.launcher]
        words += [harness.build("faults.c", PRELOAD), variant, "start", "heap_overrun"]
        settings = harness.environment(PRELOAD)
        return subprocess.call([str(word) for word in words], env=settings, timeout=TIMEOUT_SECONDS)

    assert status("fixed") == 0
    assert status("bug") == FINDING_STATUS


@pytest.mark.parametrize("option", ["log_json", "log_file"])
@pytest.mark.parametrize(
    ("path", "faults"),
    [("/dev/full", []), ("missing/log", []), (".", []), ("log", ["forbid_file_growth"])],
    ids=["full", "no_folder", "a_folder", "size_limit"],
)
def test_log_is_unwritable(harness: Harness, option: str, path: str, faults: list[str]) -> None:
    options = ("log_json=", f"{option}={path}")
    twin, bug = run_twins(harness, *faults, "heap_overrun", options=options)
    assert_said_once(twin, "cannot write the log")
    assert_said_once(bug, "cannot write the log")
    assert bug.says(REPORT)


@pytest.mark.parametrize(
    ("path", "faults", "status"), [("missing/log", [], 2), ("log", ["forbid_file_growth"], 3)]
)
def test_unwritten_log_is_not_clean(
    harness: Harness, path: str, faults: list[str], status: int
) -> None:
    words = (harness.build("faults.c"), "bug", "start", *faults, "heap_overrun")
    bug = harness.execute(*words, options=(f"log_json={path}",))
    assert (bug.status, bug.says(REPORT)) == (FINDING_STATUS, True)
    assert subprocess.call([harness.command, "report", path], timeout=TIMEOUT_SECONDS) == status


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (None, "was not found"),
        ("not a program", "could not be started"),
        ("#!/bin/sh\nkill -KILL $$", "ended without an answer"),
        ("#!/bin/sh\nexec /bin/sleep 60", "did not answer in time"),
    ],
    ids=["missing", "broken", "killed", "hung"],
)
def test_helper_fails(harness: Harness, tmp_path: Path, script: str | None, reason: str) -> None:
    shutil.copy(harness.prefix / "lib/libcuguard.so.0", tmp_path)
    if script:
        helper = tmp_path / "cuguard/cuguard-debuginfo"
        helper.parent.mkdir()
        helper.write_text(script)
        helper.chmod(0o755)
    environment = {"LD_LIBRARY_PATH": f"{tmp_path}:{harness.prefix}/lib/cuguard/sim"}
    twin, bug = run_twins(harness, "copy_to_global", "heap_overrun", environment=environment)
    assert_said_once(twin, f"cuguard-debuginfo {reason}")
    assert bug.only_finding()["kind"] == "transfer-overrun"
    assert bug.says(f"No source lines: cuguard-debuginfo {reason}")


def replacing(original: Path, successor: Path | None) -> dict[str, str]:
    settings = {"DOOMED": shutil.copy(original, Path.cwd() / "doomed")}
    if successor:
        settings["SUCCESSOR"] = shutil.copy(successor, Path.cwd() / "successor")
    return {name: os.fspath(path) for name, path in settings.items()}


@pytest.mark.parametrize("is_rebuilt", [False, True], ids=["deleted", "rebuilt"])
def test_program_file_goes(harness: Harness, is_rebuilt: bool) -> None:
    successor = harness.build("faults.c", replace(LINK, flags=("-g", "-O0")))

    def run(variant: str) -> Outcome:
        settings = replacing(harness.build("faults.c"), successor if is_rebuilt else None)
        names = ("start", "replace_file", "heap_overrun")
        return harness.execute(settings["DOOMED"], variant, *names, environment=settings)

    run("fixed").assert_silent()
    undisturbed = harness.run("faults.c", "start", "heap_overrun").only_finding()
    assert leading_place(run("bug").only_finding()["at"]) == leading_place(undisturbed["at"])


@pytest.mark.parametrize("is_rebuilt", [False, True], ids=["deleted", "rebuilt"])
def test_library_file_goes(harness: Harness, is_rebuilt: bool) -> None:
    flags = ("-g", "-shared", "-fPIC", f"-I{toolkit()}/include", PROGRAMS / "faults_plugin.c")
    plugin, successor = [harness.make("plugin.so", "gcc", each, *flags) for each in ("-O0", "-Og")]

    def run(variant: str) -> Outcome:
        settings = replacing(plugin, successor if is_rebuilt else None)
        settings["PLUGIN"] = settings["DOOMED"]
        names = ("load_plugin", "replace_file", "plugin_overrun")
        return harness.execute(harness.build("faults.c"), variant, *names, environment=settings)

    run("fixed").assert_silent()
    bug = run("bug")
    assert bug.only_finding()["kind"] == "transfer-overrun"
    assert "faults_plugin.c" not in bug.stderr
    assert_said_once(bug, "a library was deleted or rebuilt")


@both_modes
@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc_minimal"])
def test_preloaded_allocator(harness: Harness, mode: Mode, allocator: str) -> None:
    library = ctypes.util.find_library(allocator)
    if not library:
        pytest.skip(f"{allocator} is not installed")
    twin, bug = run_twins(harness, "pinned_overrun", mode=mode, environment={"LD_PRELOAD": library})
    assert_said_once(twin, "Not checked: the heap")
    assert library in twin.stderr
    assert_names_line(bug)


@pytest.mark.parametrize("halts", [1, 0], ids=["halting", "going_on"])
@pytest.mark.parametrize(
    "name",
    ["wild_over_tiny_blocks", "wild_over_small_blocks", "wild_over_large_blocks", "wild_backwards"],
)
def test_wild_write(harness: Harness, name: str, halts: int) -> None:
    _, bug = run_twins(harness, name, options=(f"halt_on_error={halts}",))
    assert bug.says(f"HOST bug: {bug.findings[0]['kind']}")
    assert str(leading_place(bug.findings[0]["buffer"]["allocated"])).startswith("faults.c:")
