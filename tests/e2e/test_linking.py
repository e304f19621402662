"""The ways that cuguard gets into a process."""

from dataclasses import replace

import pytest
from harness import ASAN_MODES, LINK, Harness, Mode, needs_program
from machine import ROOT, has_gpu, nvcc
from outcome import Expected, leading_place
from sources import PROGRAMS, scenarios

LONG_DOWNLOAD = Expected("transfer-overrun", "cudaMemcpy", "pinned", 4000, 96)


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_as_needed_keeps_the_library(harness: Harness, linker: str) -> None:
    needs_program(f"ld.{linker}")
    program = harness.build("endings.c", link_flags=(f"-fuse-ld={linker}",))
    run = harness.execute(program, "bug", "long_download")
    run.assert_facts(run.only_finding(), LONG_DOWNLOAD)
    harness.execute(program, "fixed", "long_download").assert_silent()


@pytest.mark.parametrize("mode", ASAN_MODES, ids=str)
def test_command_runs_a_program_built_with_asan(harness: Harness, mode: Mode) -> None:
    mode = replace(mode, preloads=True)
    run = harness.run("endings.c", "long_download", mode=mode)
    run.assert_facts(run.only_finding(), LONG_DOWNLOAD)
    harness.run("endings.c", "long_download", mode=mode, variant="fixed").assert_silent()


def test_command_runs_a_program_that_links_cuguard_too(harness: Harness) -> None:
    program = harness.build("endings.c")
    run = harness.execute(program, "bug", "long_download", mode=replace(LINK, preloads=True))
    run.assert_facts(run.only_finding(), LONG_DOWNLOAD)


def test_shared_library_alone_links_cuguard(harness: Harness) -> None:
    host = harness.make("plugin_host", "gcc", PROGRAMS / "plugin_host.c")
    plugin = harness.build("lookups.c", link_flags=("-shared",))
    run = harness.execute(host, plugin, "bug", "by_resolver")
    run.assert_lines(run.only_finding(), scenarios("lookups.c")["by_resolver"])
    twin = harness.execute(host, plugin, "fixed", "by_resolver")
    twin.assert_silent()
    assert twin.says("heap"), "the summary must say that the heap is unguarded"


def test_sample_built_by_nvcc(harness: Harness) -> None:
    sample = ROOT / "samples/vector_add.cu"
    lines = sample.read_text().splitlines()
    line = next(n for n, text in enumerate(lines, 1) if "cudaMemcpyDeviceToHost" in text)
    library = harness.prefix / "lib"
    program = harness.make(
        "vector_add",
        *(nvcc(), "-g", sample, "-cudart", "static" if has_gpu() else "shared"),
        *(f"-L{library}", "-lcuguard", "-Xlinker", f"-rpath={library}"),
    )
    run = harness.execute(program)
    finding = run.only_finding()
    run.assert_facts(finding, Expected("transfer-overrun", "cudaMemcpy", "heap", 4000, 96))
    assert leading_place(finding["at"]) == f"vector_add.cu:{line}"
    twin = harness.execute(program, "--fixed")
    twin.assert_silent()
    assert ("sums are right" in twin.stdout) == has_gpu()
