"""The checks in libc's copying, string, formatting and I/O functions."""

import re

import pytest
from harness import MODES, PLAIN_MODES, Harness, Mode
from outcome import Expected, leading_place
from sources import PROGRAMS, scenarios

FILE = "libc_calls.c"
ROWS = [
    (found[1], f"{FILE}:{number}")
    for number, line in enumerate((PROGRAMS / FILE).read_text().splitlines(), 1)
    if (found := re.match(r"ROW\((\w+),", line))
]
FORTIFIED = Mode("fortified", flags=("-g", "-DFORTIFIED"))
BLOCKS = {
    "past_heap": ("overrun", "heap"),
    "before_heap": ("overrun", "heap"),
    "freed_heap": ("use-after-free", "heap"),
    "past_pinned": ("overrun", "pinned"),
    "freed_pinned": ("use-after-free", "pinned"),
    "past_managed": ("overrun", "managed"),
    "past_declared": ("overrun", "heap"),
}
SINGLE = {
    "past_local": Expected("stack-smash", "memcpy", "stack", 96, 4),
    "before_local": Expected("stack-smash", "memset", "stack", 96, 4),
    "read_past_local": Expected("stack-smash", "write", "stack", 96, 4),
    "past_local_by_busy_wrapper": Expected("stack-smash", "memset", "stack", 96, 4),
    "past_global": Expected("overrun", "fread", "global", 96, 1),
    "before_global": Expected("overrun", "memcpy", "global", 96, 4),
    "late_comparison": Expected("overrun", "memcmp", "heap", 96, 4),
    "read_stopped_by_page": Expected("overrun", "read", size=96),
}
AT_FENCE = [
    "read_file_at_fence",
    "read_device_at_fence",
    "read_socket_at_fence",
    "buffered_fread_at_fence",
    "direct_fread_at_fence",
]
CORRECT = ["generous_limits", "tools_copy_wholesale", "cancelled_in_read"]


@pytest.mark.parametrize("name", BLOCKS)
def test_each_function_is_reported_once_at_its_line(harness: Harness, name: str) -> None:
    run = harness.run(FILE, name, options=("halt_on_error=0", "traps=off"))
    assert run.finished(name)
    assert [finding["call"] for finding in run.findings] == [call for call, _ in ROWS]
    for finding, (call, place) in zip(run.findings, ROWS, strict=True):
        kind, space = BLOCKS[name]
        run.assert_facts(finding, Expected(kind, call, space, 96))
        run.assert_lines(finding, scenarios(FILE)[name])
        assert call.startswith("vs") or leading_place(finding["at"]) == place


@pytest.mark.parametrize("name", BLOCKS)
def test_traps_add_no_second_finding(harness: Harness, name: str) -> None:
    """A trap may stop a call that is judged by its result, and then names no call."""
    run = harness.run(FILE, name, options=("halt_on_error=0",))
    assert run.finished(name)
    for finding, (call, place) in zip(run.findings, ROWS, strict=True):
        assert (finding["kind"], finding["buffer"]["space"]) == BLOCKS[name]
        assert call.startswith("vs") or leading_place(finding["at"]) == place


@pytest.mark.parametrize("name", AT_FENCE)
def test_input_at_a_fence_is_one_finding(harness: Harness, name: str) -> None:
    run = harness.run(FILE, name, options=("halt_on_error=0", "traps=pages"))
    assert run.finished(name)
    assert run.only_finding()["kind"] == "overrun"
    assert leading_place(run.only_finding()["at"]) == scenarios(FILE)[name].place("here")


def test_findings_come_before_fortified_aborts(harness: Harness) -> None:
    run = harness.run(FILE, "past_heap", mode=FORTIFIED, options=("halt_on_error=0",))
    assert run.finished("past_heap")
    assert [finding["buffer"]["size"] for finding in run.findings] == [96] * len(ROWS)
    assert not run.says("_FORTIFY_SOURCE")


@pytest.mark.parametrize("name", SINGLE)
@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_other_buffers(harness: Harness, mode: Mode, name: str) -> None:
    run = harness.run(FILE, name, mode=mode)
    run.assert_facts(run.only_finding(), SINGLE[name])
    run.assert_lines(run.only_finding(), scenarios(FILE)[name])


@pytest.mark.parametrize("mode", [*MODES, FORTIFIED], ids=str)
def test_twins_are_silent(harness: Harness, mode: Mode) -> None:
    others = [*SINGLE, *AT_FENCE, *CORRECT] if mode in PLAIN_MODES else []
    harness.run(FILE, *BLOCKS, *others, mode=mode, variant="fixed").assert_silent()
