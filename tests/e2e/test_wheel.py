"""The wheel, in a fresh virtual environment outside the checkout, and its pytest plugin."""

import json
import os
import platform
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from machine import call, has_gpu
from outcome import FINDING_STATUS
from pythons import interpreter
from sources import PROGRAMS, scenarios

TAG = f"manylinux_2_28_{platform.machine()}"
FAILING = {
    "test_ignores_the_error[1]",
    "test_ignores_the_error[2]",
    "test_sees_the_error",
    "test_spoils_a_guard",
}


@dataclass(frozen=True)
class Venv:
    folder: Path

    def run(self, program, *arguments):
        settings = {"PATH": "/usr/bin:/bin", "PYTHONDONTWRITEBYTECODE": "1"}
        (simulator,) = self.folder.glob("venv/lib/python3.*/site-packages/cuguard/native/lib/*/sim")
        drivers = os.environ.get("LD_LIBRARY_PATH", "") if has_gpu() else str(simulator)
        done = subprocess.run(
            [self.folder / "venv/bin" / program, *arguments],
            cwd=self.folder,
            env=settings | {"LD_LIBRARY_PATH": drivers},
            capture_output=True,
            text=True,
            check=False,
        )
        print(f"$ {done.args}\n{done.stdout}{done.stderr}status {done.returncode}")
        return done


@pytest.fixture(scope="module")
def wheel(tarball):
    (found,) = tarball.parent.glob(f"cuguard-*-py3-none-{TAG}.whl")
    return found


@pytest.fixture(scope="module")
def tools():
    return interpreter("3.12", "pytest", "pytest-xdist", "auditwheel", "mypy")


@pytest.fixture(scope="module")
def venv(wheel, tools, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    call(tools, "-m", "venv", "--system-site-packages", folder / "venv")
    call(folder / "venv/bin/pip", "install", "--no-index", wheel)
    for file in ("cuda_script.py", "script.py", "under_pytest.py"):
        shutil.copy(PROGRAMS / file, folder)
    return Venv(folder)


def test_auditwheel_accepts_the_tag(wheel, tools):
    shown = subprocess.check_output([tools, "-m", "auditwheel", "show", wheel], text=True)
    (minor,) = re.findall(r'following platform tag: "manylinux_2_(\d+)_', " ".join(shown.split()))
    assert int(minor) <= 28


def test_a_script_is_stopped_at_its_lines(venv):
    command = ("cuguard", "--", "venv/bin/python", "script.py")
    scenario = scenarios("script.py")["ctypes_buffer"]
    done = venv.run(*command, "bug", scenario.name)
    assert (done.returncode, done.stdout) == (FINDING_STATUS, "printed before\n")
    assert "would write 1004 bytes into a 1000-byte heap block" in done.stderr
    assert f"\n  {scenario.place('here')} in" in done.stderr
    assert f"allocated at {scenario.place('allocated')} in" in done.stderr
    assert venv.run(*command, "fixed", scenario.name).returncode == 0


def test_the_simulator_is_one_library_under_both_names(venv):
    code = "from ctypes import *; CDLL('libcuda.so.1').cuInit(0)\n"
    code += "exit(CDLL('libcuda.so').cuDeviceGetCount(byref(c_int())))"
    assert venv.run("cuguard", "--simulate", "--", "venv/bin/python", "-c", code).returncode == 0


def test_the_command_adds_no_locale(venv):
    assert "LC_CTYPE" not in venv.run("cuguard", "--", "env").stdout


def test_the_package_is_typed(venv):
    done = venv.run("python", "-m", "mypy", "-c", "import cuguard; cuguard.check()[0].line + 1")
    assert 'Left operand is of type "int | None"' in done.stdout


@pytest.mark.parametrize("flags", [(), ("-n", "2")], ids=["alone", "xdist"])
def test_pytest_fails_just_the_tests_with_findings(venv, flags):
    log = venv.folder / f"{len(flags)}.jsonl"
    pytest_command = ("-m", "pytest", "--cuguard", "-rA", *flags, "under_pytest.py")
    logged = ("cuguard", f"--log-json={log}", "--", "venv/bin/python")
    for command in [("python",), logged]:
        done = venv.run(*command, *pytest_command)
        results = re.findall(r"(?m)^(PASSED|FAILED|ERROR) under_pytest.py::(\S+)", done.stdout)
        assert {name for result, name in results if result == "FAILED"} == FAILING
        assert ("ERROR", "test_with_fixture") in results
        assert "4 failed, 3 passed, 1 error" in done.stdout
        assert "host transfer-overrun at" in done.stdout
        assert done.returncode == FINDING_STATUS
    labels = {json.loads(line).get("label") for line in log.read_text().splitlines()}
    assert {f"under_pytest.py::{name}" for name in FAILING} <= labels


def test_pytest_passes_a_correct_suite(venv):
    done = venv.run("python", "-m", "pytest", "--cuguard", "-kbefore or after", "under_pytest.py")
    assert done.returncode == 0
    assert "no findings in" in done.stderr


def test_pytest_in_a_script_is_told_what_to_do(venv):
    done = venv.run("python", "-c", "import pytest; exit(pytest.main())", "--cuguard")
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "put `cuguard --` before it" in done.stderr
