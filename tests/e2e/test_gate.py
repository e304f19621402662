"""One entry for each bug behind wrappers: identities, baselines and offered suppressions."""

import json
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import Harness
from machine import call, toolkit
from outcome import Outcome

WRAPPERS = """#include <cuda_runtime_api.h>
#include <stdlib.h>
static char *device;
static char *layer1(int bytes) { return malloc(bytes); }
static char *layer2(int bytes) { return layer1(bytes); }
static char *layer3(int bytes) { return layer2(bytes); }
static char *alloc(int bytes) { return layer3(bytes); }
static void download(char *host, int bytes) {
    cudaMemcpy(host, device, bytes, cudaMemcpyDeviceToHost);
}
"""
ALL = range(10)
SHAPES = ["tests", "lines", "same_lines"]


def build(harness: Harness, shape: str, bugs: range | list[int], above: int = 0) -> Path:
    """Ten calls, in ten functions or in one, each time in a checkout of its own."""
    folder = harness.new_path("checkout")
    folder.mkdir(parents=True)
    (folder / "wrappers.h").write_text(WRAPPERS)
    calls = [
        f"download(host, {(8 if i not in bugs else 100 + i * (shape != 'same_lines'))}); // {i}\n"
        for i in ALL
    ]
    if shape == "tests":
        tests = [f"void test_{i}(void) {{ char *host = alloc(16); {calls[i]}}}\n" for i in ALL]
        body = "".join(f"test_{i}();\n" for i in ALL)
    else:
        tests, body = [], "char *host = alloc(16);\n" + "".join(calls)
    main = f"int main(void) {{\ncudaMalloc((void **)&device, 999);\n{body}}}\n"
    (folder / "app.c").write_text("\n" * above + '#include "wrappers.h"\n' + "".join(tests) + main)
    call("gcc", "-g", f"-I{toolkit()}/include", "-c", folder / "app.c", "-o", folder / "app.o")
    return harness.link(f"gate-{folder.parent.name}-{folder.name}", folder / "app.o")


def run(harness: Harness, program: Path, *options: str) -> Outcome:
    return harness.execute(program, options=("halt_on_error=0", *options))


def log_of(harness: Harness, outcome: Outcome, without: str = "") -> Path:
    path = harness.new_path("run.jsonl")
    records = [{k: v for k, v in each.items() if k != without} for each in outcome.records]
    path.write_text("".join(json.dumps(each) + "\n" for each in records))
    return path


def report(harness: Harness, *words: object) -> subprocess.CompletedProcess[str]:
    command = [str(word) for word in (harness.command, "report", *words)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


def results(harness: Harness, *words: object) -> list[dict]:
    return json.loads(report(harness, "--format=sarif", *words).stdout)["runs"][0]["results"]


def line_of(result: dict) -> str:
    place = result["locations"][0]["physicalLocation"]
    path = Path(place["artifactLocation"]["uri"].removeprefix("file://"))
    return path.read_text().splitlines()[place["region"]["startLine"] - 1]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("without", ["", "source_id"])
def test_only_the_tenth_is_new(harness: Harness, shape: str, without: str) -> None:
    nine = run(harness, build(harness, shape, [i for i in ALL if i != 4]))
    ten = run(harness, build(harness, shape, ALL, above=3))
    assert {each["id"] for each in nine.findings} <= {each["id"] for each in ten.findings}
    old, new = log_of(harness, nine, without), log_of(harness, ten)
    found = results(harness, "--root=/nowhere", "--baseline", old, new, log_of(harness, ten))
    assert [line_of(each)[-1] for each in found] == [str(i) for i in ALL]
    assert [each["baselineState"] == "new" for each in found] == [i == 4 for i in ALL]
    junit = report(harness, "--format=junit", "--baseline", old, new)
    assert junit.returncode == 86
    assert len(ElementTree.fromstring(junit.stdout).findall(".//failure")) == 1
    for form in ("text", "html"):
        back = report(harness, "--format", form, "--baseline", new, old)
        assert (back.returncode, back.stdout.count("Fixed")) == (0, 1)
        assert "0 new, 9 known, 1 fixed" in back.stdout


@pytest.mark.parametrize("shape", ["tests", "lines"])
def test_an_offered_entry_hides_one_bug(harness: Harness, shape: str) -> None:
    first = run(harness, build(harness, shape, ALL))
    entries = harness.new_path("known.supp")
    entries.write_text(first.findings[1]["suppression"] + "  # ticket 7\nleak:gone\t# old\n")
    moved = build(harness, shape, ALL, above=5)
    live = run(harness, moved, f"suppressions={entries}")
    assert [each["access"]["bytes"] for each in live.findings] == [100 + i for i in ALL if i != 1]
    for outcome in (live, run(harness, moved)):
        text = report(harness, "--suppressions", entries, log_of(harness, outcome)).stdout
        assert "9 bugs" in text
        assert text.count("matched nothing") == 1
        assert "(line 2): leak:gone\n" in text


def test_an_allocation_reaches_the_application(harness: Harness) -> None:
    text = run(harness, build(harness, "tests", [3])).stderr
    assert "in test_3" in text[text.index("in layer1") :].split("\n\n")[0]


def test_all_frames_shows_the_test_runner(harness: Harness) -> None:
    outcome = run(harness, build(harness, "tests", [3]))
    outcome.findings[0]["at"].append({"name": "testing::Test::Run"})
    log = log_of(harness, outcome)
    assert "testing::" not in report(harness, log).stdout
    assert "testing::" in report(harness, "--all-frames", log).stdout


def test_a_relative_path_survives_chdir(harness: Harness, tmp_path: Path) -> None:
    (tmp_path / "known.supp").write_text("*:^download$\n")
    program = build(harness, "tests", [3])
    script = f'cd {tmp_path} && exec {harness.command} --simulate sh -c "cd / && {program}"'
    command = ["env", "CUGUARD_OPTIONS=suppressions=known.supp", "sh", "-c", script]
    outcome = harness.execute(*command)
    assert outcome.status == 0
    assert outcome.says("1 suppression used")
