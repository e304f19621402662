"""With no option set, cuguard gives away no data and lends out no rights."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import MODES, PRELOAD, Harness, Mode
from machine import call, has_gpu, toolkit
from outcome import FINDING_STATUS, leading_place
from sources import PROGRAMS

NOBODY = 65534
SECRET = re.compile(r"ZZ|(5a ?){3}|11 ?5a ?5a", re.IGNORECASE)
SECRET_SCENARIOS = re.findall(r"SCENARIO\((\w+)\)", (PROGRAMS / "secrets.c").read_text())
ODD_NAMES = ["a b", "$(touch hit)", "`touch hit`", "a;touch hit", "'\"\\", "line\nbreak", "%s%n*"]
DOUBLE_FREE = """
#include <stdlib.h>
#include <sys/auxv.h>
int main(int count, char **arguments) {
    if (count > 1)
        return (int)getauxval(AT_SECURE);
    void *volatile block = malloc(1);
    free(block);
    free(block);
}
"""
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


@pytest.fixture
def open_folder() -> Iterator[Path]:
    """A folder that another user can read, unlike pytest's."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def build_double_free(harness: Harness, folder: Path) -> Path:
    program, source = folder / "double_free", folder / "double_free.c"
    source.write_text(DOUBLE_FREE)
    shutil.copy(harness.prefix / "lib/libcuguard.so.0", folder)
    call("gcc", source, f"-Wl,-rpath,{folder}", *harness.cuguard_flags, "-o", program)
    return program


@pytest.mark.parametrize("mode", MODES, ids=str)
@pytest.mark.parametrize("name", SECRET_SCENARIOS)
def test_reports_hold_no_buffer_contents(harness: Harness, name: str, mode: Mode) -> None:
    if name == "store_in_flight" and has_gpu():
        pytest.skip("a real copy may be over before the store")
    run = harness.run("secrets.c", name, mode=mode, options=("halt_on_error=0", "exact=1"))
    assert run.findings
    text = run.stderr + json.dumps(run.records)
    assert not SECRET.search(re.sub(r"/[\w./-]+", "", text))


@pytest.mark.parametrize("mode", MODES, ids=str)
def test_correct_use_of_secrets_is_silent(harness: Harness, mode: Mode) -> None:
    harness.run("secrets.c", *SECRET_SCENARIOS, mode=mode, variant="fixed").assert_silent()


@pytest.mark.parametrize("name", ODD_NAMES)
def test_odd_names_are_only_names(
    harness: Harness, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, name: str
) -> None:
    monkeypatch.chdir(tmp_path)
    flags = ("-g", "-shared", "-fPIC", f"-I{toolkit()}/include", PROGRAMS / "faults_plugin.c")
    libraries = (f"-L{toolkit()}/lib64", "-lcudart")
    plugin = shutil.copy(harness.make("plugin.so", "gcc", *flags, *libraries), f"./{name}.so")
    shutil.copy(harness.build("faults.c", PRELOAD), name)
    settings = {"PLUGIN": plugin, "PATH": str(tmp_path)}
    names = ("load_plugin", "plugin_overrun")
    harness.execute(name, "fixed", *names, mode=PRELOAD, environment=settings).assert_silent()
    bug = harness.execute(name, "bug", *names, mode=PRELOAD, environment=settings)
    assert str(leading_place(bug.only_finding()["at"])).startswith("faults_plugin.c:")
    assert sorted(os.listdir()) == sorted([name, f"{name}.so"])


@pytest.mark.parametrize(("first_line", "status"), [("", 126), ("#!/bin/sh", 7)])
def test_only_a_script_that_asks_for_a_shell_gets_one(
    harness: Harness, tmp_path: Path, first_line: str, status: int
) -> None:
    script = tmp_path / "script"
    script.write_text(f"{first_line}\nexit 7\n")
    script.chmod(0o755)
    assert harness.execute(script, mode=PRELOAD).status == status


@needs_root
def test_set_uid_program_ignores_options(harness: Harness, open_folder: Path) -> None:
    program = build_double_free(harness, open_folder)
    assert harness.execute(program, options=("exitcode=9",)).status == 9
    os.chown(program, NOBODY, NOBODY)
    program.chmod(0o4755)
    if subprocess.call([program, "is_secure"]) != 1:
        pytest.skip("the set-uid bit has no effect here")
    log = open_folder / "log"
    log.touch()
    os.chown(log, NOBODY, NOBODY)
    run = harness.execute(program, options=("exitcode=9", f"log_file={log}", f"log_json={log}"))
    assert run.status == FINDING_STATUS
    assert run.says("HOST bug")
    assert log.read_text() == ""


@needs_root
@pytest.mark.parametrize(("user", "status"), [(0, FINDING_STATUS), (NOBODY, 0)])
def test_command_hears_only_its_own_user(
    harness: Harness, open_folder: Path, user: int, status: int
) -> None:
    program = build_double_free(harness, open_folder)
    as_user = ("env", "-u", "LD_PRELOAD", "setpriv", f"--reuid={user}")
    run = harness.execute("sh", "-c", '"$@"; true', "sh", *as_user, program, mode=PRELOAD)
    assert run.says("HOST bug")
    assert run.status == status
