"""Reports hold no argument and one stray word at most, and logs spoil no other file."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from harness import PLAIN_MODES, Harness, Mode
from machine import has_gpu

OVERRUN = """
#include <stdlib.h>
#include <string.h>
int main(int count, char **words) {
    words[0][strlen(words[0])] = ' '; /* a process title */
    char *volatile block = malloc(4000);
    for (int i = 0; i < 4016; i++)
        ((volatile char *)block)[i] = 'Q';
    free(block);
}
"""
SMASH = """
__attribute__((noinline)) static void fill(volatile char *at) {
    for (int i = 0; i < 200; i++)
        at[i] = (char)(0x61 + i / 8);
}
__attribute__((noinline)) static void smash(void) {
    char local[8];
    fill(local);
}
int main(void) {
    smash();
}
"""


@pytest.mark.parametrize("protector", ["-fno-stack-protector", "-fstack-protector-all"])
def test_a_smashed_stack_shows_one_word_at_most(harness: Harness, protector: str) -> None:
    source = harness.new_path("smash.c")
    source.write_text(SMASH)
    run = harness.execute(harness.link("smash", "-g", protector, source))
    assert run.only_finding()["kind"] == "stack-smash"
    text = run.stderr + json.dumps(run.records)
    assert len(set(re.findall(r"([67][0-9a-f]) ?(?:\1 ?){4}", text))) <= 1


@pytest.mark.parametrize(("options", "shown"), [((), 8), (("show_data=1",), 16)])
def test_stray_bytes_and_titles(harness: Harness, options: tuple[str, ...], shown: int) -> None:
    source = harness.new_path("overrun.c")
    source.write_text(OVERRUN)
    program = harness.link("overrun", "-g", source)
    run = harness.execute(program, "hunter2", options=("traps=off", *options))
    assert run.only_finding()["damage"]["hex"] == "51" * shown
    assert " 51" * shown in run.stderr
    assert " 51" * (shown + 1) not in run.stderr
    assert "hunter2" not in run.stderr + json.dumps(run.records)


@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
@pytest.mark.parametrize("option", ["log_json", "log_file"])
def test_a_log_is_added_only_to_a_log(
    harness: Harness, tmp_path: Path, option: str, mode: Mode
) -> None:
    program = harness.build("suspicions.c", mode)
    command = (program, "bug", "unknown_bounds")
    other, log = tmp_path / "other", tmp_path / "log"
    for content in (program.read_bytes(), b"int main;\n", b'{"type":"module"}\n'):
        other.write_bytes(content)
        run = harness.execute(*command, mode=mode, options=(f"{option}={other}",))
        assert (run.status, run.stdout, other.read_bytes()) == (2, "", content)
        assert run.says("is not such a log")
    for path in (log, log, "/dev/stderr"):
        assert harness.execute(*command, mode=mode, options=(f"{option}={path}",)).status == 0
    assert log.read_text().count("unknown bounds") == 2


def test_a_log_may_share_a_file_with_standard_error(harness: Harness, tmp_path: Path) -> None:
    output = tmp_path / "job.out"
    output.write_text("earlier output\n")
    program = harness.build("suspicions.c", PLAIN_MODES[1])
    launcher = [harness.command, *["--simulate"] * (not has_gpu()), "--log-file=/dev/stderr"]
    with output.open("a") as file:
        subprocess.run([*launcher, program, "bug", "unknown_bounds"], stderr=file, check=True)
    assert "no findings" in output.read_text()
