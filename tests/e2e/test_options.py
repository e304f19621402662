"""Options, from the environment and as the command's flags."""

import subprocess

import pytest
from harness import PLAIN_MODES, PRELOAD, Harness, Mode
from outcome import FINDING_STATUS

FILE = "endings.c"


@pytest.mark.parametrize(
    ("option", "named"),
    [
        ("halt_on_eror=0", ["halt_on_eror", "halt_on_error"]),
        ("color=alwys", ["color", "alwys", "always"]),
        ("exitcode=300", ["exitcode", "300"]),
    ],
)
@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_bad_option_is_refused(harness: Harness, mode: Mode, option: str, named: list[str]) -> None:
    run = harness.run(FILE, "hundred_memsets", mode=mode, options=(option,))
    assert run.status not in (0, FINDING_STATUS)
    assert not run.finished("hundred_memsets")
    assert [word for word in named if not run.says(word)] == []


@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_exit_status_can_be_chosen(harness: Harness, mode: Mode) -> None:
    assert harness.run(FILE, "long_download", mode=mode, options=("exitcode=9",)).status == 9


@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_summary_can_be_turned_off(harness: Harness, mode: Mode) -> None:
    run = harness.run(FILE, "hundred_memsets", mode=mode, options=("summary=0",))
    assert (run.status, run.stderr) == (0, "")


def test_help_lists_the_options(harness: Harness) -> None:
    text = subprocess.check_output([harness.command, "--help"], text=True).replace("-", "_")
    for option in ("log_json", "halt_on_error", "exact", "simulate"):
        assert f"__{option}" in text


def test_missing_program_is_named(harness: Harness) -> None:
    run = harness.execute("./no-such-program", mode=PRELOAD)
    assert run.status == 127
    assert run.says("no-such-program")
