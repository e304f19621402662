"""The manual's examples run, its lists agree with the source, and its links lead somewhere."""

import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import PRELOAD, Harness, needs_program
from machine import ROOT, call, has_gpu, nvcc, toolkit
from outcome import FINDING_STATUS, Outcome
from sources import PROGRAMS

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
RUNTIME = "static" if has_gpu() else "shared"
SAMPLE = ROOT / "samples/vector_add.cu"
APP = "int main() { void *p; return cudaMalloc(&p, 8) || cudaFree(p); }\n"
SOURCE_TREE = ("canary", "packaging", "samples", "src", "tests", ".ci")
SHORTER = {
    "\ntests/run\n": "\n",  # which is what runs this test
    "tests/bench/run.py ": "tests/bench/run.py --rounds 1 --turns 1 --parts start hooks -- ",
}
API_PROGRAM = """
#include <assert.h>
#include <cuda_runtime_api.h>
#include <cuguard.h>
#include <stdio.h>
int main(void) {
    void *device, *slab = malloc(4000);
    cudaMalloc(&device, 4000);
    { EXAMPLE }
    free(slab);
    return cudaFree(device);
}
"""


@dataclass(frozen=True)
class Example:
    page: str
    line: int
    language: str
    text: str

    def __str__(self) -> str:
        return f"{self.page}:{self.line}"


EXAMPLES = [
    Example(page.name, found.string.count("\n", 0, found.start()) + 1, found[1], found[2])
    for page in PAGES
    for found in re.finditer(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text())
]


def examples(language: str) -> list[Example]:
    return [each for each in EXAMPLES if each.language == language]


def only_example(language: str, words: str = "") -> str:
    (found,) = (each.text for each in examples(language) if words in each.text)
    return found


def text_of(path: str) -> str:
    return (ROOT / path).read_text()


def section(page: str, heading: str) -> str:
    return text_of(f"docs/{page}").partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def prose(page: Path) -> str:
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def build(harness: Harness, source: Path) -> Path:
    return harness.make(source.stem, nvcc(), "-g", source, "-cudart", RUNTIME)


@pytest.fixture(scope="module")
def app(harness: Harness) -> Path:
    source = harness.new_path("app.cu")
    source.write_text(APP)
    return build(harness, source)


def run_script(
    harness: Harness, script: str, folder: Path, prefix: Path | None = None
) -> "subprocess.CompletedProcess[str]":
    settings = harness.environment() | {
        "CFLAGS": "-O0",  # halves the time of a build
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
    }
    settings["PATH"] = f"{harness.command.parent}:{settings['PATH']}:{nvcc().parent}"
    if not has_gpu():
        settings["NVCC_APPEND_FLAGS"] = "-cudart shared"
        settings["LD_LIBRARY_PATH"] += f":{toolkit()}/lib64"
    for whole, shorter in SHORTER.items():
        script = script.replace(whole, shorter)
    done = subprocess.run(
        ["sh", "-ec", script.replace("/opt/cuguard", str(prefix or harness.prefix))],
        cwd=folder,
        env=settings,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    print(done.stdout)
    return done


def is_for_source_tree(example: Example) -> bool:
    return example.text.startswith(("samples/", "tests/", "meson "))


def test_every_example_is_of_a_kind_that_is_run() -> None:
    kinds = {"sh", "c", "cuda", "python", "report", "cmake", "meson", "suppressions"}
    assert {each.language for each in EXAMPLES} == kinds
    assert len(examples("report")) == 3


@pytest.mark.parametrize("example", filter(is_for_source_tree, examples("sh")), ids=str)
def test_commands_in_the_source_tree(harness: Harness, tmp_path: Path, example: Example) -> None:
    for folder in SOURCE_TREE:
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for file in ROOT.glob("meson*"):
        shutil.copy(file, tmp_path)
    prefix = tmp_path / "installed" if "meson install" in example.text else harness.prefix
    assert run_script(harness, example.text, tmp_path, prefix).returncode == 0
    assert (prefix / "bin/cuguard").exists()


@pytest.mark.parametrize(
    "example", [each for each in examples("sh") if not is_for_source_tree(each)], ids=str
)
def test_commands(harness: Harness, app: Path, tmp_path: Path, example: Example) -> None:
    for tool in re.findall(r"(?m)^(mpirun|gdb|cmake) ", example.text):
        needs_program(tool)
    shutil.copy(app, tmp_path / "app")
    (tmp_path / "app.cu").write_text(APP)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.19)\nproject(tested NONE)\ninclude(CTest)\n"
        f"add_test(NAME app COMMAND {app})\n"
    )
    done = run_script(harness, example.text, tmp_path)
    assert done.returncode == 0
    ctest_logs = [log.read_text() for log in tmp_path.rglob("MemoryChecker.*.log")]
    assert "no findings in" in "".join([done.stdout, *ctest_logs])


def test_ci_recipe_fails_on_a_bug(harness: Harness, tmp_path: Path) -> None:
    shutil.copy(build(harness, SAMPLE), tmp_path / "app")
    assert run_script(harness, only_example("sh", "junit"), tmp_path).returncode == FINDING_STATUS
    assert "<failure" in (tmp_path / "cuguard.xml").read_text()


def assert_reports_as_shown(run: Outcome, file: str) -> None:
    shown = only_example("report", file).partition("cuguard: ")[2]
    assert shown in re.sub(r"\S*/(?=\w+\.cu:)", "", run.stderr)


def test_report_of_the_sample(harness: Harness) -> None:
    assert_reports_as_shown(harness.execute(build(harness, SAMPLE), mode=PRELOAD), SAMPLE.name)


def test_report_of_the_cuda_example(harness: Harness, tmp_path: Path) -> None:
    source = tmp_path / "fill.cu"
    source.write_text(only_example("cuda"))
    assert_reports_as_shown(harness.execute(build(harness, source), mode=PRELOAD), source.name)


def test_report_of_the_python_example(harness: Harness, tmp_path: Path) -> None:
    script = tmp_path / "fetch.py"
    script.write_text(only_example("python"))
    settings = {"LD_LIBRARY_PATH": f"{toolkit()}/lib64"} if has_gpu() else None
    run = harness.execute(sys.executable, script, mode=PRELOAD, environment=settings)
    assert_reports_as_shown(run, script.name)


def test_suppressions(harness: Harness, tmp_path: Path) -> None:
    file = tmp_path / "suppressions"
    file.write_text(only_example("suppressions"))
    run = harness.execute(build(harness, SAMPLE), mode=PRELOAD, options=(f"suppressions={file}",))
    run.assert_silent()
    assert run.summary["suppressed"] == 1


@pytest.mark.parametrize("example", examples("c"), ids=str)
def test_api(harness: Harness, tmp_path: Path, example: Example) -> None:
    source = tmp_path / "example.c"
    source.write_text(API_PROGRAM.replace("EXAMPLE", example.text))
    includes = (f"-I{harness.prefix}/include", "-isystem", f"{toolkit()}/include")
    program = harness.link("example", "-g", "-Wall", "-Werror", *includes, source)
    harness.execute(program).assert_silent()


def test_cmake(harness: Harness, tmp_path: Path) -> None:
    needs_program("cmake")
    shutil.copy(PROGRAMS / "consumer/overrun.c", tmp_path / "app.c")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.19)\nproject(app C)\nadd_executable(app app.c)\n"
        + only_example("cmake")
    )
    folder = tmp_path / "build"
    call("cmake", "-S", tmp_path, "-B", folder, f"-DCMAKE_PREFIX_PATH={harness.prefix}")
    call("cmake", "--build", folder)
    assert harness.execute(folder / "app").only_finding()["kind"] == "overrun"


def test_meson(harness: Harness, tmp_path: Path) -> None:
    shutil.copy(PROGRAMS / "consumer/overrun.c", tmp_path / "app.c")
    (tmp_path / "meson.build").write_text("project('app', 'c')\n" + only_example("meson"))
    folder = tmp_path / "build"
    call("meson", "setup", folder, tmp_path, f"--pkg-config-path={harness.prefix}/lib/pkgconfig")
    call("meson", "compile", "-C", folder)
    assert harness.execute(folder / "app").only_finding()["kind"] == "overrun"


def test_options_are_those_of_the_help(harness: Harness) -> None:
    usage = subprocess.check_output([harness.command, "--help"], text=True)
    lines = re.findall(r"(?m)^  (--.*)(?:\n {6}.*\(default: (.*)\)$)?", usage)
    offered = [(form, default) for forms, default in lines for form in forms.split(", ")]
    manual = text_of("docs/options.md").replace("\\|", "|")
    listed = re.findall(r"(?m)^\| `(--[^`]*)` \|(?: `([^`]*)` \|(?= ))?", manual)
    assert offered
    assert sorted(listed) == sorted(offered)


def test_every_kind_has_a_section() -> None:
    kinds = re.findall(r'X\(\w+, +"([a-z-]+)", +\w+\)', text_of("src/report/finding.h"))
    assert set(re.findall(r"(?m)^### (.*)", section("findings.md", "Kinds"))) == set(kinds)


def test_every_role_is_listed() -> None:
    roles = re.findall(r'X\(\w+, +"(\w+)", +"', text_of("src/report/finding.h"))
    items = text_of("docs/logs.md").partition("By its role")[2].partition("##")[0]
    assert re.findall(r"`(\w+)`", items) == roles


def counts() -> dict[str, str]:
    """Each count's key, and its phrase if it is a blind spot."""
    rows = r'X\(\w+, "(\w+)",[\s\\]+(?:NULL|"([^"]+)")'
    return dict(re.findall(rows, text_of("src/report/history.h")))


def test_every_phrase_of_not_checked_is_explained() -> None:
    spots = {key: phrase for key, phrase in counts().items() if phrase}
    macros = dict(re.findall(r'#define (\w+) (".*")', text_of("src/report/wording/phrases.h")))
    calls = r'cg_blind_spot\)\{\s*"(\w+)",\s+(?:\.what = )?("[^"]+"|\w+)'
    for key, phrase in re.findall(calls, text_of("src/report/wording/closing.c")):
        spots[key] = macros.get(phrase, phrase).strip('"')
    rows = re.findall(r"(?m)^\| (.+?) \| `(\w+)` \|", section("limits.md", "Not checked"))
    assert {key: phrase for phrase, key in rows} == spots


def test_every_field_of_the_log_is_described() -> None:
    writers = "".join(file.read_text() for file in ROOT.glob("src/report/**/*.c"))
    calls = r'\b(?:cg_json_\w+|cg_record_\w+|put_lines|put_sites)\([^,()]+, "(\w+)"'
    fields = {*re.findall(calls, writers), *(key for key, phrase in counts().items() if not phrase)}
    assert {"lost_blocks", "calls_checked", "advice"} <= fields
    assert fields - set(re.findall(r"`(\w+)`", section("logs.md", "Format"))) == set()


def test_sampling_rates_are_those_of_the_source() -> None:
    rates = re.findall(r"X\((\w+), +(\d+), +(\d+)\)", text_of("src/model/sample.h"))
    rows = re.findall(r"(?m)^\| `(\w+)`.* (\d+) \| (\d+) \|$", section("internals.md", "Sampling"))
    assert rows
    assert set(rows) <= set(rates)


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def leads_somewhere(page: Path, link: str) -> bool:
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_lead_somewhere(page: Path) -> None:
    links = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    assert [link for link in links if "://" not in link and not leads_somewhere(page, link)] == []
    paths = re.findall(rf"`((?:{'|'.join(SOURCE_TREE)})/[\w./-]+)", prose(page))
    assert [path for path in paths if not (ROOT / path).exists()] == []
