"""Which test a finding arose in: labels, the listeners, and a debugger's stop."""

import json
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import PRELOAD, Harness, needs_program
from machine import toolkit
from outcome import FINDING_STATUS, Outcome
from sources import PROGRAMS

PLAIN = """
#include <stdlib.h>
int cudaMalloc(void **, size_t), cudaMemset(void *, int, size_t), cudaFree(void *);
int main(void) {
    void *device;
    cudaMalloc(&device, 64);
    cudaMemset(device, 0, 65);
    volatile char *host = malloc(10);
    host[10] = 1;
    free((void *)host);
    return cudaFree(device);
}
"""


def build(harness: Harness, file: str, header: str, *libraries: str) -> Path:
    if not Path("/usr/include", header).exists():
        pytest.skip(f"{header} is not installed")
    flags = ["-g", "-isystem", f"{toolkit()}/include", f"-I{harness.prefix}/include"]
    flags += ["-Wall", "-Wextra", "-Werror"]
    return harness.link(Path(file).stem, *flags, PROGRAMS / file, *libraries, driver="g++")


@pytest.fixture(scope="module")
def gtest(harness: Harness) -> Path:
    return build(harness, "under_gtest.cpp", "gtest/gtest.h", "-lgtest_main", "-lgtest")


@pytest.fixture(scope="module")
def plain(harness: Harness) -> Path:
    source = harness.new_path("plain.c")
    source.write_text(PLAIN)
    return harness.link("plain", "-g", source, mode=PRELOAD)


def merged(harness: Harness, outcome: Outcome, form: str = "text") -> Outcome:
    log = harness.new_path("merged.jsonl")
    log.write_text("".join(json.dumps(record) + "\n" for record in outcome.records))
    return harness.execute(harness.command, "report", f"--format={form}", log)


def test_option(harness: Harness, plain: Path) -> None:
    outcome = harness.execute(plain, mode=PRELOAD, options=("label=night: it's \x1b[2J",))
    assert outcome.only_finding()["label"] == "night: it's \x1b[2J"
    assert "In 'night: it's " in outcome.stderr
    assert "\x1b" not in outcome.stderr + merged(harness, outcome).stdout


def test_gtest_fails_only_tests_with_findings(harness: Harness, gtest: Path) -> None:
    outcome = harness.execute(gtest, "--gtest_filter=Bad*:Good.Passes", options=("traps=off",))
    bad = {"Bad/Twice.Overruns/0", "Bad/Twice.Overruns/1", "Bad.Damages", "Bad.OnWorker"}
    assert set(re.findall(r"FAILED  \] (Bad[\w./]+|Good\S+)", outcome.stdout)) == bad
    assert "OK ] Good.Passes" in outcome.stdout
    assert (outcome.status, len(outcome.findings)) == (FINDING_STATUS, 3)
    assert "In 'Bad.OnWorker', on thread 'loader'." in outcome.stderr
    for form in ("text", "sarif", "junit", "html"):
        report = merged(harness, outcome, form).stdout
        assert all(name in report and name in outcome.stderr for name in [*bad, "loader"])
        assert "2 times in all" in report


def test_leak_has_the_label_of_its_allocation(harness: Harness, gtest: Path) -> None:
    finding = harness.execute(gtest, "--gtest_filter=Leaky.*:Good.Passes").only_finding()
    assert (finding["kind"], finding["label"]) == ("leak", "Leaky.Loses")


@pytest.mark.parametrize("style", ["fast", "threadsafe"])
def test_death_tests_leave_logs_complete(harness: Harness, gtest: Path, style: str) -> None:
    outcome = harness.execute(
        gtest, "--gtest_filter=Early*:Good.*", f"--gtest_death_test_style={style}"
    )
    assert (outcome.status, merged(harness, outcome).status) == (0, 0)


def test_other_crashes_do_not(harness: Harness, gtest: Path) -> None:
    outcome = harness.execute(gtest, "--gtest_filter=Crash.*")
    report = merged(harness, outcome)
    assert report.status == 3
    assert "Crash.IsNoDeathTest" in report.stdout


def test_catch2(harness: Harness) -> None:
    is_version_3 = Path("/usr/include/catch2/catch_all.hpp").exists()
    libraries = ["-lCatch2Main", "-lCatch2"] * is_version_3
    outcome = harness.execute(
        build(harness, "under_catch2.cpp", "catch2", *libraries), "--reporter=xml"
    )
    results = ElementTree.fromstring(outcome.stdout).iter("TestCase")
    passed = {test.get("name"): test[-1].get("success") for test in results}
    assert passed == {"overruns": "false", "passes": "true", "damages": "false"}
    assert {finding["label"] for finding in outcome.findings} == {"overruns", "damages"}


def test_debugger_stops_goes_on_and_watches(harness: Harness, plain: Path) -> None:
    needs_program("gdb")

    def debug(*commands: str) -> Outcome:
        steps = [f"-ex={each}" for each in ("set breakpoint pending on", *commands)]
        run = [*harness.launcher, "--halt-on-error=0", "--", plain]
        return harness.execute("gdb", "-batch", "-nx", *steps, "--args", *run)

    first = debug("break cuguard_on_finding", "run", "bt", "continue", "bt", "continue")
    assert re.findall(r" in main \(\) at \S+:(\d+)", first.stdout) == ["7", "10"]
    assert f"exited with code 0{FINDING_STATUS:o}" in first.stdout
    (watch,) = re.findall(r"watch \*.*", first.stderr)
    if "Error disabling address space randomization" not in first.stderr:
        second = debug("break cuguard_on_finding", "run", watch, "delete 1", *["continue"] * 4)
        assert "New value = 1 " in second.stdout


POOL = """
import ctypes, multiprocessing, sys, time

def work(_):
    cuda, device = ctypes.CDLL(sys.argv[2]), ctypes.c_void_p()
    assert cuda.cudaMalloc(ctypes.byref(device), 64) == cuda.cudaFree(device) == 0

if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        pool.map(work, range(8))
        pool.map_async(time.sleep, [100] * 4, chunksize=1)
"""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_terminated_pool_leaves_logs_complete(harness: Harness, method: str) -> None:
    script = harness.new_path("pool.py")
    script.write_text(POOL)
    runtime = min(toolkit().glob("lib64/libcudart.so.*")).name
    outcome = harness.execute(sys.executable, script, method, runtime, mode=PRELOAD)
    assert outcome.of_type("start")
    assert (outcome.status, merged(harness, outcome).status) == (0, 0)
