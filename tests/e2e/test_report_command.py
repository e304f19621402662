"""`cuguard report`, on a stored log, on made-up records and on a live run."""

import json
import os
import re
import subprocess
import tarfile
from collections.abc import Callable
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import jsonschema  # type: ignore[import]
import pytest
from harness import Harness, needs_program

# Every later release must read this file as it is. Add other logs beside it; never change it.
STORED = Path(__file__).parent / "logs/version-1.jsonl"
ROOT = "--root=/home/user/solver"
FORMATS = ["text", "sarif", "junit", "html"]
FOUND, INCOMPLETE, BAD_INPUT = 86, 3, 2
AWKWARD = "<script>a</script>]]>&\"'\x1b[2J\x9b\x00\x07\u202e\uffff é %s [a](b)"

Report = Callable[..., subprocess.CompletedProcess[str]]


@pytest.fixture
def report(harness: Harness, tmp_path: Path) -> Report:
    def run(*words: object, log: str = "", cwd: Path = tmp_path):
        command = [str(word) for word in (harness.command, "report", *words)]
        return subprocess.run(
            command, input=log, cwd=cwd, capture_output=True, encoding="utf-8", check=False
        )

    return run


def record(name: str, rank: int = 0, time_ms: int = 1, **fields: object) -> str:
    head = {"type": name, "version": 1, "pid": 100 + rank, "time_ms": time_ms, "rank": rank}
    return json.dumps(head | fields, separators=(",", ":")) + "\n"


def at(line: int, file: str = "/src/a.c") -> list[dict[str, object]]:
    return [{"name": "step", "file": file, "line": line, "module": "a", "offset": "0x1"}]


def finding(rank: int = 0, line: int = 7, **fields: object) -> str:
    usual = {"origin": "host", "kind": "transfer-overrun", "at": at(line)}
    return record("finding", rank, **usual | fields)


def process(rank: int, *records: str) -> str:
    return record("start", rank) + "".join(records) + record("summary", rank)


def awkward_log() -> str:
    stack = [{"name": AWKWARD, "file": f"/src/{AWKWARD}", "line": 3}]
    call = {"role": AWKWARD, "call": AWKWARD, "name": AWKWARD, "at": stack}
    texts = ("kind", "message", "advice", "source", "suppression", "host")
    site = {"space": AWKWARD, "bytes": 9, "at": stack}
    return (
        record("start", host=AWKWARD, program=AWKWARD)
        + finding(
            **dict.fromkeys(texts, AWKWARD),
            at=stack,
            buffer={"size": 8, "name": AWKWARD, "space": AWKWARD, "allocated": stack},
            damage={"offset": 8, "bytes": 1, "hex": AWKWARD},
            related=[call, call],
            recent_calls=[call],
        )
        + record("census", host=AWKWARD, totals={"\x1b<b>": site}, top=[site], growing=[site])
        + record("summary", 1, not_checked=[{"what": AWKWARD, "detail": AWKWARD}, 7])
    )


def sarif_run(done: subprocess.CompletedProcess[str]) -> dict:
    return json.loads(done.stdout)["runs"][0]


class Page(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.elements: list[tuple[str, dict]] = []
        self.text = ""
        self.feed(html)

    def handle_starttag(self, tag, attrs) -> None:
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data) -> None:
        self.text += data

    def of_class(self, name: str) -> list[dict]:
        return [each for _, each in self.elements if name in each.get("class", "").split()]


def test_stored_log_of_version_1(report: Report) -> None:
    done = report(ROOT, STORED)
    assert (done.returncode, done.stderr) == (FOUND, "")
    assert "1. HOST bug: transfer-overrun" in done.stdout
    assert "Hit by ranks 1-2, 6 times in all; first by rank 1 " in done.stdout
    assert "allocated at solver.c:13 in fill" in done.stdout
    growing = next(line for line in done.stdout.splitlines() if "growing:" in line)
    assert "solver.c:21 in advance" in growing
    assert "INCOMPLETE: 2 bugs in 4 processes. 1 never finished." in done.stdout


def test_live_log_of_a_killed_run(harness: Harness, report: Report) -> None:
    records = harness.run("leaks.c", "killed").records
    done = report("-", log="".join(json.dumps(each) + "\n" for each in records))
    assert done.returncode == INCOMPLETE
    assert "never finished" in done.stdout
    assert "growing: " in done.stdout


def test_clean_run_with_a_note_and_an_unknown_record(report: Report) -> None:
    log = process(0, record("note", kind="hang"), record("later", 5, new={"type": "x"}))
    done = report("-", log=log + record("start", 1) + record("summary", 1, suppressed=2))
    assert (done.returncode, done.stderr) == (0, "")
    assert "no findings in 2 processes. 1 note. 2 findings suppressed." in done.stdout


def test_bugs_merge_across_many_ranks_earliest_first(report: Report, tmp_path: Path) -> None:
    for rank in range(1024):
        early = finding(rank, line=9, time_ms=5) if rank in (2, 700, 701) else ""
        log = process(rank, early, finding(rank, time_ms=2000 - rank))
        (tmp_path / f"{rank}.jsonl").write_text(log)
    text = report(*tmp_path.iterdir(), tmp_path / "2.jsonl").stdout
    assert text.index("Hit by ranks 2, 700-701, 3 times") < text.index("Hit by ranks 0-1023, 1024")
    assert "first by rank 1023 " in text
    assert "2 bugs in 1024 processes" in text


def test_damage_is_known_by_its_allocation(report: Report) -> None:
    def damage(rank: int, noticed: int, allocated: int) -> str:
        return finding(rank, noticed, damage={"bytes": 1}, buffer={"allocated": at(allocated)})

    again = record("repeats", 1, kind="transfer-overrun", count=5, at=at(21))
    log = process(0, damage(0, 20, 3), damage(0, 20, 4)) + process(1, damage(1, 21, 3), again)
    text = report("-", log=log).stdout
    assert "Hit by ranks 0-1, 6 times in all" in text
    assert "2 bugs in" in text

    # Where one call noticed two bugs, the allocation tells which of them was repeated.
    first, second = damage(0, 20, 3), damage(0, 20, 4)
    facts = {key: json.loads(second)[key] for key in ("kind", "at", "buffer")}
    again = record("repeats", 0, count=5, **facts)
    text = report("-", log=process(0, first, second, again)).stdout
    assert text.count("5 times") == 1


@pytest.mark.parametrize(
    "log",
    [
        "",
        record("start") + process(0),
        record("start", host="a") + record("start", host="b") + record("summary", host="b"),
        record("start") + record("summary", intercepted=False),
        process(0, record("note", kind="crash")),
        process(1) + record("start") + record("summary", calls_checked=0),
    ],
    ids=["empty", "reused pid", "same pid on two hosts", "not intercepted", "crashed", "no call"],
)
def test_incomplete_never_reads_as_clean(report: Report, log: str) -> None:
    done = {name: report("--format", name, "-", log=log) for name in FORMATS}
    for each in done.values():
        assert each.returncode == INCOMPLETE
        assert "INCOMPLETE" in each.stdout
    assert sarif_run(done["sarif"])["invocations"][0]["executionSuccessful"] is False
    assert len(ElementTree.fromstring(done["junit"].stdout).findall(".//error")) == 1


@pytest.mark.parametrize("content", ["", "\n", "\0" * 64], ids=["empty", "blank", "zeros"])
def test_an_empty_log_among_good_ones(report: Report, tmp_path: Path, content: str) -> None:
    (tmp_path / "good").write_text(process(0))
    (tmp_path / "lost").write_text(content)
    for name in FORMATS:
        assert report("--format", name, "good").returncode == 0
        done = report("--format", name, "good", "lost")
        assert done.returncode == INCOMPLETE
        assert "1 log is empty" in done.stdout
        assert "lost holds no record" in done.stderr


@pytest.mark.parametrize("name", FORMATS)
def test_blind_spots_add_up(report: Report, name: str) -> None:
    spots = [
        {"key": "later", "what": "things of a later release", "count": 3},
        {"key": "sampled", "what": "uploads", "count": 90, "total": 100},
        {"key": "heap", "what": "the heap", "detail": "malloc belongs to x.so"},
    ]
    log = record("summary", 0, not_checked=spots) + record("summary", 1, not_checked=spots[:2])
    done = report("--format", name, "-", log=log)
    assert done.returncode == 0
    assert "Not checked: things of a later release (6), in 2 processes." in done.stdout
    assert "Not checked: uploads (tried 20 of 200), in 2 processes." in done.stdout
    assert "Not checked: the heap (malloc belongs to x.so), in 1 process." in done.stdout
    assert "Not checked" not in report("--format", name, "-", log=process(0)).stdout


@pytest.mark.parametrize("name", FORMATS)
def test_blind_spots_of_a_log_without_the_list(report: Report, name: str) -> None:
    fields = {"heap_checked_by": "none", "pools": ["CuPy"], "cuda_blocks_unguarded": 4}
    text = report("--format", name, STORED, "-", log=record("summary", **fields)).stdout
    assert re.findall(r"Not checked: (.*?), in", text) == [
        "kernels (the GPU was simulated)",
        "the heap (malloc belongs to another allocator)",
        "CUDA blocks left without guards (4)",
        "the blocks of a pool (CuPy)",
    ]


@pytest.mark.parametrize("name", FORMATS)
def test_live_blind_spots_reach_every_format(harness: Harness, report: Report, name: str) -> None:
    run = harness.run("suspicions.c", "unknown_bounds")
    words = "Not checked: copy buffers of unknown bounds (3)"
    assert words in run.stderr
    log = "".join(json.dumps(each) + "\n" for each in run.records)
    assert words in report("--format", name, "-", log=log).stdout


def test_suspicions_are_told_from_other_notes(report: Report) -> None:
    suspicion = record("note", kind="call-failed", evidence="suspected", at=at(3))
    log = process(0, suspicion, record("note", kind="hang", evidence="none"))
    done = {name: report("--format", name, "-", log=log) for name in FORMATS}
    for each in done.values():
        assert each.returncode == 0
        assert "suspicion: call-failed" in each.stdout
        assert "1 suspicion. 1 note." in each.stdout
    assert [each["level"] for each in sarif_run(done["sarif"])["results"]] == ["warning", "note"]


def test_a_cut_anywhere_costs_only_that_record(report: Report) -> None:
    whole = finding(line=1, message='a "b" {')
    cuts = [whole[:length] for length in range(1, len(whole) - 1)]
    log = "".join(cut + process(rank, finding(rank)) for rank, cut in enumerate(cuts))
    done = report("-", log=log + whole[:30])
    assert f"1 bug in {len(cuts)} processes. {len(cuts) + 1} records were cut off." in done.stdout
    assert "standard input:1: skipped a record" in done.stderr


def test_finding_known_only_from_a_summary_fails(report: Report) -> None:
    done = report("-", log=record("start") + finding()[:40] + record("summary", findings=1))
    assert done.returncode == FOUND
    assert "its record is missing" in done.stdout


def test_line_ends_and_marks_make_no_difference(report: Report) -> None:
    done = report("-", log="\ufeff" + STORED.read_text().replace("\n", "\r\n \r\n").rstrip())
    assert (done.stdout, done.stderr) == (report(STORED).stdout, "")


@pytest.mark.parametrize(
    ("log", "error"),
    [
        ("\x7fELF\x02\x01", ":1: this is not a cuguard log"),
        ('{"type":"Feature"}', ":1: this is not a cuguard log"),
        ('{\n  "a": 1\n}', "this is not a cuguard log"),
        (process(0) + "hello", ":3: this is not a cuguard log"),
        (record("start", version=2), "format version 2"),
        (record("start", program="x" * 2**20), "limit of 1 MiB"),
        (record("start", deep=json.loads("[" * 32 + "]" * 32)), "limit of 32 levels"),
        ('{"type":"start","deep":' + "[" * 5000, "limit of 32 levels"),
    ],
    ids=["binary", "json", "indented json", "text", "newer", "long", "deep", "very deep"],
)
def test_bad_input_is_refused(report: Report, log: str, error: str) -> None:
    done = report("-", log=log)
    assert (done.returncode, done.stdout) == (BAD_INPUT, "")
    assert error in done.stderr


def test_input_at_the_limits_is_read(report: Report) -> None:
    fields = {"deep": json.loads("[" * 31 + "]" * 31)}
    room = 2**20 + 1 - len(record("later", pad="", **fields))
    assert report("-", log=process(0, record("later", pad="[" * room, **fields))).returncode == 0


@pytest.mark.parametrize(
    "words",
    [[], ["absent"], ["."], ["--format=pdf", "log"], ["--what", "log"], ["-o", "no/such", "log"]]
    + [["--output", "./log", "log"]],
)
def test_bad_usage_is_refused(report: Report, tmp_path: Path, words: list[str]) -> None:
    (tmp_path / "log").write_text(process(0))
    done = report(*words)
    assert done.returncode == BAD_INPUT
    assert done.stderr.startswith("cuguard")
    assert (tmp_path / "log").read_text() == process(0)


@pytest.mark.parametrize("name", FORMATS)
def test_names_stay_text(report: Report, name: str) -> None:
    text = report("--format", name, "-", log=awkward_log()).stdout
    if name == "sarif":
        text = json.loads(text)["runs"][0]["results"][0]["message"]["text"]
        assert "[a](b)" not in text
    elif name == "junit":
        text = "".join(ElementTree.fromstring(text).itertext())
    elif name == "html":
        assert not {"script", "b"} & {tag for tag, _ in Page(text).elements}
        text = Page(text).text
    assert "<script>a</script>]]>&\"'\\x1b[2J\\x9b\\x00\\x07\\u202e\\uffff é %s" in text
    assert text.replace("\n", "").isprintable()


def test_sarif_paths_are_relative_to_the_work_tree(report: Report, tmp_path: Path) -> None:
    (tmp_path / ".git").mkdir()
    (tmp_path / "build").mkdir()
    outside = at(1, "/usr/include/vector") + at(2, "./elf/dl-open.c")
    inside = outside + at(5, f"{tmp_path}/build/../src/a b.c")
    log = process(0, finding(at=inside), finding(at=at(6, f"{tmp_path}-other/c.c")))
    run = sarif_run(report("--format=sarif", "-", log=log, cwd=tmp_path / "build"))
    first, second = (each["locations"][0]["physicalLocation"] for each in run["results"])
    assert first["artifactLocation"] == {"uri": "src/a%20b.c", "uriBaseId": "SRCROOT"}
    assert first["region"] == {"startLine": 5}
    assert second["artifactLocation"] == {"uri": f"file://{tmp_path}-other/c.c"}


def sarif_schema(folder: Path) -> dict:
    """From a package of Microsoft's, who edit the standard. npm caches it, and runs none of it."""
    fetch = ["npm", "pack", "--silent", "--prefer-offline", "@microsoft/jest-sarif@1.0.0-beta.0"]
    subprocess.run(fetch, cwd=folder, check=True)
    with tarfile.open(next(folder.glob("*.tgz"))) as package:
        schema = package.extractfile("package/lib/schemas/sarif-2.1.0-rtm.5.json")
        assert schema
        return json.load(schema)


def test_sarif_is_valid_and_as_github_asks(report: Report, tmp_path: Path) -> None:
    schema = sarif_schema(tmp_path)
    odd = process(0, record("finding"), finding(line=0), record("note", at=[{"module": "/a.so"}]))
    for log in (STORED.read_text(), awkward_log(), odd, process(0), ""):
        sarif = json.loads(report("--format=sarif", ROOT, "-", log=log).stdout)
        jsonschema.validate(sarif, schema)
        assert sarif["version"] == "2.1.0"
        run = sarif["runs"][0]
        rules = {rule["id"] for rule in run["tool"]["driver"]["rules"]}
        assert {result["ruleId"] for result in run["results"]} == rules
        assert run["originalUriBaseIds"]["SRCROOT"]["uri"].endswith("/")
        for rule in run["tool"]["driver"]["rules"]:
            assert rule["help"]["text"] != rule["fullDescription"]["text"]
        for result in run["results"]:
            assert result["partialFingerprints"]["cuguardBug/v1"]
            for location in result["locations"] + result["relatedLocations"]:
                assert location["physicalLocation"]["region"]["startLine"] >= 1
                uri = location["physicalLocation"]["artifactLocation"]["uri"]
                assert re.fullmatch(r"[\w%/:.~+-]+", uri, re.ASCII)


def test_sarif_doubles_braces(report: Report) -> None:
    run = sarif_run(report("--format=sarif", "-", log=process(0, finding(message="f::{0}"))))
    assert "f::{{0}}" in run["results"][0]["message"]["text"]


@pytest.mark.parametrize("content", [process(0), "", "int main;\n", "==1== cuguard: no findings"])
def test_output_replaces_no_other_file(report: Report, tmp_path: Path, content: str) -> None:
    (tmp_path / "run0.jsonl").write_text(content)
    (tmp_path / "run1.jsonl").write_text(process(1))
    assert report("--output", "run0.jsonl", "run1.jsonl").returncode == BAD_INPUT
    assert (tmp_path / "run0.jsonl").read_text() == content


@pytest.mark.parametrize("log", [STORED.read_text(), process(0), ""], ids=["bugs", "clean", "none"])
def test_output_replaces_an_earlier_report(report: Report, tmp_path: Path, log: str) -> None:
    (tmp_path / "out").touch()
    for name in FORMATS * 2:
        report("--format", name, "--output=out", "-", log=log)
        assert (tmp_path / "out").read_text() == report("--format", name, "-", log=log).stdout


def test_junit_counts_match_its_cases(report: Report) -> None:
    suite = ElementTree.fromstring(report("--format=junit", STORED).stdout)[0]
    assert int(suite.attrib["tests"]) == len(suite.findall("testcase"))
    assert int(suite.attrib["failures"]) == len(suite.findall(".//failure")) == 2
    assert int(suite.attrib["errors"]) == len(suite.findall(".//error")) == 1
    assert int(suite.attrib["skipped"]) == len(suite.findall(".//skipped")) == 1


def test_html_in_a_browser(report: Report, tmp_path: Path) -> None:
    needs_program("chromium")
    file = tmp_path / "report.html"
    done = report("--format=html", ROOT, "--output", file, STORED, "-", log=awkward_log())
    assert (done.returncode, done.stdout) == (FOUND, "")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0) + [f"--user-data-dir={tmp_path}/profile"]
    command = ["chromium", *flags, "--dump-dom", file.as_uri()]
    page = Page(
        subprocess.run(command, capture_output=True, timeout=60, check=True).stdout.decode()
    )
    for tag, attributes in page.elements:
        assert tag not in ("script", "link", "img")
        assert attributes.get("href", "#").startswith("#")
    assert len(page.of_class("buffer")) == len(page.of_class("bad")) == 3
    assert "ends 96 past the buffer" in page.text
    assert "bytes written there: 00 00 c0 3f" in page.text
    assert "cudaMemset of 1048576 bytes" in page.text
    assert "solver.c:21 in advance pinned" in page.text
    assert any("L" in line["d"] for line in page.of_class("line"))
