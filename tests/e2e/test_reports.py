"""The form of reports and of the summary."""

import os
import pty
import re
from contextlib import suppress
from dataclasses import replace

import pytest
from harness import LINK, MODES, PLAIN_MODES, Harness, Mode
from machine import has_gpu
from outcome import FINDING_STATUS, leading_place
from sources import scenarios

FILE = "endings.c"
ESCAPE = "\x1b["


def test_text_tells_the_whole_story(harness: Harness) -> None:
    run = harness.run(FILE, "long_download")
    assert re.search(r"^==\d+== cuguard: HOST bug: transfer-overrun$", run.stderr, re.MULTILINE)
    assert run.says("cudaMemcpy would write 4096 bytes into a 4000-byte pinned block")
    assert run.says("96 bytes past its end")
    assert run.says("The copy was stopped")
    assert run.says(f"{scenarios(FILE)['long_download'].place('here')} in run_long_download")
    assert run.says("cudaMemcpy(host, device_scratch(), pick(PAGE, BYTES), DOWN)")
    assert ESCAPE not in run.stderr


def test_a_memset_is_not_called_a_copy(harness: Harness) -> None:
    run = harness.run(FILE, "long_memset")
    assert run.says("The memset was stopped")
    assert "  memset [" in run.stderr
    assert "\n\n\n" not in run.stderr


def test_log_lists_the_calls_before_a_finding(harness: Harness) -> None:
    assert harness.run(FILE, "long_download").only_finding()["recent_calls"]


def test_without_debug_information(harness: Harness) -> None:
    program = harness.build(FILE, replace(LINK, flags=()))
    run = harness.execute(program, "bug", "long_download")
    assert run.only_finding()["excess_bytes"] == 96
    assert re.search(rf"{program.name}\s*\+\s*0x[0-9a-f]+", run.stderr)
    assert run.says("-g")


@pytest.mark.parametrize(("environment", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(
    harness: Harness, environment: dict[str, str], coloured: bool
) -> None:
    screen, terminal = pty.openpty()
    settings = {"TERM": "xterm", **environment}
    command = (harness.build(FILE), "bug", "long_download")
    harness.execute(*command, environment=settings, stderr=terminal)
    os.close(terminal)
    shown = ""
    with suppress(OSError):  # a closed terminal ends in EIO
        while chunk := os.read(screen, 4096):
            shown += chunk.decode(errors="replace")
    os.close(screen)
    assert "transfer-overrun" in shown
    assert (ESCAPE in shown) == coloured


@pytest.mark.parametrize("mode", MODES, ids=str)
def test_run_goes_on_when_asked(harness: Harness, mode: Mode) -> None:
    names = ["long_download", "long_memset"]
    run = harness.run(FILE, *names, "exit_with_7", mode=mode, options=("halt_on_error=0",))
    assert [leading_place(finding["at"]) for finding in run.findings] == [
        scenarios(FILE)[name].place("here") for name in names
    ]
    assert all(run.finished(name) for name in names)
    assert run.status == FINDING_STATUS


@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_summary_counts_what_was_checked(harness: Harness, mode: Mode) -> None:
    once = harness.run(FILE, "hundred_memsets", mode=mode)
    twice = harness.run(FILE, "hundred_memsets", "hundred_memsets", mode=mode)
    assert twice.summary["calls_checked"] - once.summary["calls_checked"] == 100
    assert once.says(str(once.summary["calls_checked"]))
    assert ("simulat" in once.stderr.lower()) != has_gpu()


@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_warning_when_nothing_was_intercepted(harness: Harness, mode: Mode) -> None:
    run = harness.run("unseen.c", "bypass", mode=mode)
    assert (run.status, run.findings) == (0, [])
    assert "warning" in run.stderr.lower()


@pytest.mark.parametrize(("sites", "shown"), [(30, 30), (1007, 1000)])
def test_each_suspicion_is_shown_once_or_counted(harness: Harness, sites: int, shown: int) -> None:
    source = harness.new_path("sites.c")
    calls = "cudaMalloc(&block, 1UL << 50);\n" * sites
    head = "int cudaMalloc(void **, unsigned long);\nint main(void) { void *block;\n"
    source.write_text(f"{head}for (int i = 0; i < 2; i++) {{\n{calls}}}}}\n")
    run = harness.execute(harness.link("sites", "-g", source))
    assert run.stderr.count("cuguard: note: call-failed") == shown
    assert len(run.suspicions) == run.summary["suspicions"] == shown
    assert run.says(f"{shown} suspicions")
    assert run.says(f"notes too many to show ({sites - shown})") == (sites > shown)


def test_a_repeated_suspicion_does_not_reach_the_reporter(harness: Harness) -> None:
    run = harness.run("suspicions.c", "hot_loop")
    assert run.finished("hot_loop")
    assert len(run.suspicions) == 1
