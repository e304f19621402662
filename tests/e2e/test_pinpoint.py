"""Damage without its line: the site that a finding names, and the command's second run."""

import json
import os
import subprocess
from typing import Any

import pytest
from harness import PLAIN_MODES, PRELOAD, TIMEOUT_SECONDS, Harness, Mode
from outcome import FINDING_STATUS, Outcome

FILE = "pinpoint.c"


def pinpoint(harness: Harness, name: str, variant: str = "bug", **given: Any) -> Outcome:
    log = harness.new_path("log.jsonl")
    program = harness.build(FILE, PRELOAD)
    command = [*harness.launcher, "--pinpoint", f"--log-json={log}", program, variant, name]
    done = subprocess.run(
        [str(word) for word in command],
        env=harness.environment(PRELOAD),
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
        **(given or {"stdin": subprocess.DEVNULL}),
    )
    print(done.stdout, done.stderr)
    records = [json.loads(line) for line in log.read_text().splitlines()]
    return Outcome(done.returncode, done.stdout, done.stderr, records)


def count_runs(run: Outcome) -> int:
    return run.stdout.splitlines().count("started")


def unmatched(run: Outcome) -> bool:
    return "pinpoint_site" in [spot["key"] for spot in run.summary["not_checked"]]


@pytest.mark.parametrize(
    ("name", "ending"), [("always", "/13"), ("past_pinned", "/13"), ("before_start", "/13/before")]
)
@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_site_holds_in_the_next_run(harness: Harness, mode: Mode, name: str, ending: str) -> None:
    run = harness.run(FILE, name, mode=mode)
    frame = run.only_finding()["buffer"]["allocated"][0]
    module, rest = os.path.basename(frame["module"]), frame["offset"] + ending
    assert run.only_finding()["pinpoint_site"] == f"{module}+{rest}"
    assert run.says(f"pinpoint_site={module}+{rest}")
    assert run.says("cuguard --pinpoint")
    assert not run.says("-fsanitize=address")

    again = harness.run(FILE, name, mode=mode, options=(f"pinpoint_site={module}+{rest.upper()}",))
    assert again.only_finding()["kind"] == "overrun"
    assert again.says("no trap fired") == (name == "always")
    assert not again.says("cuguard --pinpoint")
    assert not unmatched(again)


def test_any_frame_matches_and_the_size_may_vary(harness: Harness) -> None:
    caller = harness.run(FILE, "always").only_finding()["buffer"]["allocated"][-1]
    site = f"pinpoint_site={os.path.basename(caller['module'])}+{caller['offset']}"
    assert harness.run(FILE, "always", options=(site,)).says("no trap fired")
    assert not unmatched(harness.run(FILE, "always", options=(f"{site}/14",)))


def test_site_that_never_matched_is_told(harness: Harness) -> None:
    run = harness.run(FILE, "always", variant="fixed", options=("pinpoint_site=libc++.so+0x1",))
    run.assert_silent()
    assert unmatched(run)
    assert run.says("no allocation matched pinpoint_site")


@pytest.mark.parametrize(
    "value", ["app", "+0x1", "app+12", "app+0x", "app+0x1/", "app+0x1/after", "app+0x" + "f" * 17]
)
@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_bad_site_is_refused(harness: Harness, mode: Mode, value: str) -> None:
    run = harness.run(FILE, "always", mode=mode, options=(f"pinpoint_site={value}",))
    assert (run.status, count_runs(run)) == (2, 0)
    assert f"bad value '{value}' for option 'pinpoint_site'" in run.stderr


@pytest.mark.parametrize(
    ("name", "runs", "findings", "words"),
    [
        ("always", 2, 2, "repeated the damage, but no trap fired"),
        ("only_once", 2, 1, "did not repeat the fault"),
        ("then_another_bug", 2, 2, "did not repeat the fault, and had another finding"),
        ("long_copy", 1, 1, "transfer-overrun"),
        ("past_declared", 1, 1, "cannot be pinpointed"),
        ("interrupted", 1, 1, "the first was interrupted"),
    ],
)
def test_outcome_is_told(harness: Harness, name: str, runs: int, findings: int, words: str) -> None:
    run = pinpoint(harness, name)
    assert (run.status, count_runs(run), len(run.findings)) == (FINDING_STATUS, runs, findings)
    assert run.says(words)
    assert not run.says("the program exited with")


def test_correct_program_runs_once(harness: Harness) -> None:
    run = pinpoint(harness, "always", variant="fixed")
    run.assert_silent()
    assert count_runs(run) == 1


def test_file_is_rewound_to_where_it_stood(harness: Harness) -> None:
    path = harness.new_path("input")
    path.write_text("one\ntwo\n")
    with path.open("rb", buffering=0) as file:
        file.seek(len("one\n"))
        assert pinpoint(harness, "echo_input", stdin=file).stdout.count("read two") == 2


def test_pipe_is_not_read_again(harness: Harness) -> None:
    run = pinpoint(harness, "echo_input", input="one\n")
    assert (run.status, count_runs(run)) == (FINDING_STATUS, 1)
    assert run.says("cannot be read again")


def test_empty_pipe_is_no_obstacle(harness: Harness) -> None:
    reader, writer = os.pipe()
    assert count_runs(pinpoint(harness, "always", stdin=reader)) == 2
    os.close(writer)
    assert pinpoint(harness, "echo_input", stdin=reader).stdout.count("read nothing") == 2
    os.close(reader)


def test_report_joins_damage_to_its_store(harness: Harness) -> None:
    def report(records: list[Any]) -> str:
        done = subprocess.run(
            [harness.command, "report", "-"],
            input="".join(json.dumps(record) + "\n" for record in records),
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == FINDING_STATUS
        assert done.stdout.count("bug: overrun") == 1
        return done.stdout

    run = pinpoint(harness, "always")
    last = run.findings[-1]
    assert f"pinpoint_site={last['pinpoint_site']}" in report(run.records)
    del last["damage"]
    last["message"] = "A trapped store."
    assert "A trapped store." in report(run.records)
