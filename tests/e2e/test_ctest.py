"""cuguard in compute-sanitizer's place, under a real `ctest -T memcheck`."""

import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import PRELOAD, TIMEOUT_SECONDS, Harness, needs_program
from machine import call

# The source line would count as a defect, were it written in compute-sanitizer's style.
PROGRAM = """
#include <string.h>
int cudaMalloc(void **, size_t), cudaMemset(void *, int, size_t), cudaFree(void *);
enum { Never = -1 };
int main(int count, char **words) {
    void *block;
    cudaMalloc(&block, 64);
    for (int i = 1; i < count; i++) {
        if (strcmp(words[i], "first") == 0)
            if (cudaMemset(block, 0, 65) == Never) return 1;
        if (strcmp(words[i], "second") == 0)
            cudaMemset(block, 0, 66);
        if (strcmp(words[i], "leak") == 0)
            return 0;
    }
    return cudaFree(block);
}
"""
OVERRUN = "Error: transfer-overrun (host)"


@pytest.fixture(scope="module")
def program(harness: Harness) -> Path:
    source = harness.new_path("tested.c")
    source.write_text(PROGRAM)
    return harness.link("tested", "-g", source, mode=PRELOAD)


def configure(harness: Harness, folder: Path, tests: dict[str, str], *settings: str) -> Path:
    needs_program("ctest")
    lines = ["cmake_minimum_required(VERSION 3.19)", "project(tested NONE)", "include(CTest)"]
    lines += [f"add_test(NAME {name} COMMAND {words})" for name, words in tests.items()]
    (folder / "CMakeLists.txt").write_text("\n".join(lines) + "\n")
    build = folder / "100% built"
    checker = ["-DMEMORYCHECK_TYPE=CudaSanitizer", f"-DMEMORYCHECK_COMMAND={harness.command}"]
    call("cmake", "-S", folder, "-B", build, *checker, *settings)
    return build


def memcheck(harness: Harness, build: Path) -> tuple[int, dict[str, int]]:
    """CTest's status, and its defects by kind."""
    done = subprocess.run(
        ["ctest", "-T", "memcheck"],
        cwd=build,
        env=harness.environment(),
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    print(done.stdout, done.stderr)
    assert "Cannot find" not in done.stdout + done.stderr
    counts = re.findall(r"^(.+) - (\d+)$", done.stdout.split("Memory checking results:")[1], re.M)
    return done.returncode, {kind: int(count) for kind, count in counts}


def defects_by_test(build: Path) -> dict[str | None, int]:
    results = ElementTree.parse(max(build.glob("Testing/*/DynamicAnalysis.xml")))
    return {
        test.findtext("Name"): sum(int(defect.text or 0) for defect in test.iter("Defect"))
        for test in results.iterfind("DynamicAnalysis/Test")
    }


def test_clean_run_has_no_defect(harness: Harness, program: Path, tmp_path: Path) -> None:
    build = configure(harness, tmp_path, {"clean": str(program), "no_cuda": "true"})
    assert memcheck(harness, build) == (0, {})


def test_each_finding_is_one_defect(harness: Harness, program: Path, tmp_path: Path) -> None:
    tests = {"clean": str(program), "first": f"{program} first", "leak": f"{program} leak"}
    tests["script"] = f'sh -c "{program} first || {program} second || true"'
    build = configure(harness, tmp_path, tests)
    for _ in range(2):  # the second run finds the first one's logs
        status, defects = memcheck(harness, build)
        assert status != 0
        assert defects == {OVERRUN: 3, "Memory leak": 1}
        assert defects_by_test(build) == {"first": 1, "leak": 1, "script": 2}


def test_projects_own_options(harness: Harness, program: Path, tmp_path: Path) -> None:
    options = "-DMEMORYCHECK_COMMAND_OPTIONS=--halt-on-error=0 --error-exitcode 0"
    build = configure(harness, tmp_path, {"all": f"{program} first second leak"}, options)
    assert memcheck(harness, build) == (0, {OVERRUN: 2})


@pytest.mark.parametrize(
    ("flags", "word", "status", "said"),
    [
        ("--tool memcheck --error-exitcode 9", "first", 9, "========= ERROR SUMMARY: 1 error\n"),
        ("--tool=memcheck --leak-check=no", "leak", 0, "========= ERROR SUMMARY: 0 errors\n"),
        ("--target-processes all --leak-check full", "leak", 86, "1 finding"),
        ("--tool racecheck", "first", 2, "only memcheck, not 'racecheck'"),
        ("--leak-check some", "first", 2, "only full or no"),
        ("--error-exitcode many", "first", 2, "many"),
        ("--tool --", "first", 2, "--tool needs a value"),
    ],
)
def test_flags(
    harness: Harness, program: Path, flags: str, word: str, status: int, said: str
) -> None:
    outcome = harness.execute(harness.command, *flags.split(), program, word)
    assert outcome.status == status
    assert said in outcome.stderr
