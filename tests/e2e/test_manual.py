"""The manual agrees with the product, and its links lead somewhere."""

import re
import subprocess
from pathlib import Path

import pytest
from harness import Harness
from machine import ROOT, has_gpu, nvcc, toolkit

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
ONLY_NOTES = {"crash", "hang"}


def prose(page: Path) -> str:
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def leads_somewhere(page: Path, link: str) -> bool:
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_options_are_those_of_the_help(harness: Harness) -> None:
    usage = subprocess.check_output([harness.command, "--help"], text=True)
    lines = re.findall(r"(?m)^  (--.*)(?:\n {6}.*\(default: (.*)\)$)?", usage)
    offered = [(form, default) for forms, default in lines for form in forms.split(", ")]
    manual = (DOCS / "options.md").read_text().replace("\\|", "|")
    listed = re.findall(r"(?m)^\| `(--[^`]*)` \|(?: `([^`]*)` \|(?= ))?", manual)
    assert offered
    assert sorted(listed) == sorted(offered)


def test_every_kind_has_a_page_with_a_report() -> None:
    header = (ROOT / "src/report/finding.h").read_text()
    kinds = set(re.findall(r'X\(\w+, +"([a-z-]+)", +\w+\)', header))
    folder = DOCS / "findings"
    assert {page.stem for page in folder.glob("*.md")} == kinds - ONLY_NOTES | {"README", "notes"}
    for kind in kinds:
        name = "notes.md" if kind in ONLY_NOTES else f"{kind}.md"
        assert f"]({name})" in prose(folder / "README.md")
        assert re.search(rf"(?m)^==\d+== cuguard: .*: {kind}$", (folder / name).read_text()), kind


def test_the_readme_commands_run(harness: Harness, tmp_path: Path) -> None:
    """All that follow the installation, which the harness has made."""
    block = (ROOT / "README.md").read_text().partition("## Use it")[2].split("```")[1]
    script = block.partition("\n\n")[2].replace("/opt/cuguard", str(harness.prefix))
    (tmp_path / "app.cu").write_text(
        "#include <cuguard.h>\nint main() { void *p; return cudaMalloc(&p, 8) || cudaFree(p); }\n"
    )
    settings = harness.environment()
    settings["PATH"] += f":{Path(nvcc()).parent}"
    if not has_gpu():
        settings["NVCC_APPEND_FLAGS"] = "-cudart shared"
        settings["LD_LIBRARY_PATH"] += f":{toolkit()}/lib64"
    done = subprocess.run(
        ["sh", "-ec", script],
        cwd=tmp_path,
        env=settings,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "no findings in" in done.stderr


def test_every_role_is_listed() -> None:
    header = (ROOT / "src/report/finding.h").read_text()
    roles = re.findall(r'X\(\w+, +"(\w+)", +"', header.partition("#define CG_ROLES")[2])
    section = (DOCS / "log-format.md").read_text().partition("## Roles")[2].partition("##")[0]
    assert re.findall(r"(?m)^\| `(\w+)` \|", section) == ["role", *roles]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_no_link_is_broken(page: Path) -> None:
    links = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    assert [link for link in links if "://" not in link and not leads_somewhere(page, link)] == []
