"""samples/gate, as the maintainer of a CI job would use it."""

import html
import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import Harness, needs_program
from machine import ROOT, call, toolkit
from outcome import FINDING_STATUS, Outcome

SAMPLE = ROOT / "samples/gate"
TENTH = "Grid.ReadsOneRow"  # of the same kind, and behind the same wrapper, as two others


def build(harness: Harness, folder: Path, lines_above: int = 0) -> Path:
    needs_program("ctest")
    if not Path("/usr/include/gtest").exists():
        pytest.skip("GoogleTest is not installed")
    shutil.copytree(SAMPLE, folder, dirs_exist_ok=True)
    for source in folder.glob("*.cpp"):
        source.write_text("// added\n" * lines_above + source.read_text())
    found = [f"-DCMAKE_PREFIX_PATH={harness.prefix}", f"-DCUDAToolkit_ROOT={toolkit()}"]
    call("cmake", "-S", folder, "-B", folder / "build", *found)
    call("cmake", "--build", folder / "build")
    return folder


def planted(project: Path) -> dict[str, str]:
    """The place of each test's bug."""
    bugs, test = {}, ""
    for number, line in enumerate((project / "tests.cpp").read_text().splitlines(), 1):
        if found := re.match(r"TEST_F\((\w+), (\w+)\)", line):
            test = f"{found[1]}.{found[2]}"
        if "// bug:" in line:
            bugs[test] = f"tests.cpp:{number}"
    assert len(bugs) == 10
    return bugs


def log_of(harness: Harness, *command: object) -> Path:
    log = harness.new_path("gate.jsonl")
    harness.execute(*command, options=(f"log_json={log}",))
    return log


def ctest(harness: Harness, project: Path, *flags: str) -> Path:
    return log_of(harness, "ctest", "--test-dir", project / "build", *flags)


def report(harness: Harness, project: Path, *words: object) -> Outcome:
    return harness.execute(harness.command, "report", f"--root={project}", *words)


def entries(form: str, text: str) -> list[tuple[str, str]]:
    """The place at which each bug is filed, and all that is said of it."""
    if form == "sarif":
        results = [r for r in json.loads(text)["runs"][0]["results"] if r["level"] == "error"]
        places = [result["locations"][0]["physicalLocation"] for result in results]
        return [
            (f"{at['artifactLocation']['uri']}:{at['region']['startLine']}", json.dumps(result))
            for at, result in zip(places, results, strict=True)
        ]
    if form == "junit":
        cases = ElementTree.fromstring(text).iterfind(".//testcase[failure]")
        parts = [f"{case.get('name')} {case.findtext('failure')}" for case in cases]
    elif form == "html":
        parts = [
            html.unescape(s) for s in re.findall(r'(?s)<article class="bug.*?</article>', text)
        ]
    else:
        parts = re.findall(r"(?ms)^\d+\. .*?\n\n", text)
    return [(re.findall(r"\w+\.cpp:\d+", part)[0], part) for part in parts]


def filed(form: str, outcome: Outcome) -> list[tuple[str, str]]:
    assert outcome.status == FINDING_STATUS
    return sorted(
        (" ".join(set(re.findall(r"Grid\.\w+", said))), place)
        for place, said in entries(form, outcome.stdout)
    )


@pytest.fixture(scope="module")
def project(harness: Harness) -> Path:
    return build(harness, harness.new_path("gate"))


@pytest.mark.parametrize("in_one_process", [False, True])
def test_ten_bugs_are_ten_entries(harness: Harness, project: Path, in_one_process: bool) -> None:
    log = log_of(harness, project / "build/gate") if in_one_process else ctest(harness, project)
    for form in ("text", "sarif", "junit", "html"):
        outcome = report(harness, project, f"--format={form}", log)
        assert filed(form, outcome) == sorted(planted(project).items()), form


def test_only_the_tenth_is_new(harness: Harness, project: Path, tmp_path: Path) -> None:
    nine = ctest(harness, project, "-E", TENTH)
    for checkout in (project, build(harness, tmp_path, lines_above=7)):
        known = ctest(harness, checkout, "-E", TENTH)
        assert report(harness, checkout, "--baseline", nine, known).status == 0
        ten = ctest(harness, checkout)
        outcome = report(harness, checkout, "--format=junit", "--baseline", nine, ten)
        assert filed("junit", outcome) == [(TENTH, planted(checkout)[TENTH])]
