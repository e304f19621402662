"""The functions of cuguard.h, and the macro that compiles them away."""

import pytest
from harness import GCC_ASAN, LINK, Harness, Mode, needs_program
from machine import ROOT, call, nvcc
from outcome import FINDING_STATUS, Expected
from sources import PROGRAMS, scenarios

FILE = "api.c"
MISTAKES = {
    "pageable_copy": Expected("transfer-overrun", "cudaMemcpy", size=4000, excess=24),
    "pageable_store": Expected("overrun", size=4000),
    "pinned_copy": Expected("transfer-overrun", "cudaMemcpy", "pinned", 4000, 24),
    "pinned_store": Expected("overrun", space="pinned", size=4000),
    "named_device_block": Expected("transfer-overrun", "cudaMemset", "device", 4000, 24),
    "watched_copy": Expected("transfer-overrun", "cudaMemcpy", size=4000, excess=24),
    "watched_store": Expected("overrun", size=4000),
    "check_all": Expected("overrun", size=4000),
    "pool_copy": Expected("transfer-overrun", "cudaMemcpy", "heap", 4000, 24),
    "pool_store": Expected("overrun", size=4000),
    "pool_copy_after_free": Expected("use-after-free", "cudaMemset", "device", 4000),
    "pool_double_free": Expected("bad-free", "cuguard_pool_free", "heap", 4000),
}
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")


@pytest.mark.parametrize("name", MISTAKES)
@pytest.mark.parametrize("mode", [LINK, GCC_ASAN], ids=str)
def test_report_gives_the_name(harness: Harness, mode: Mode, name: str) -> None:
    run = harness.run(FILE, name, mode=mode)
    finding = run.only_finding()
    run.assert_facts(finding, MISTAKES[name])
    assert finding["buffer"]["name"] == "halo"
    assert run.says("halo")
    assert not run.finished(name)
    assert "requirement failed" not in run.stdout
    if not mode.asan:
        run.assert_lines(finding, scenarios(FILE)[name])


@pytest.mark.parametrize("mode", [LINK, GCC_ASAN], ids=str)
def test_twins_are_silent(harness: Harness, mode: Mode) -> None:
    harness.run(FILE, *MISTAKES, mode=mode, variant="fixed").assert_silent()


@pytest.mark.parametrize("name", ["refusals", "free_unwatches"])
def test_contract(harness: Harness, name: str) -> None:
    harness.run(FILE, name).assert_silent()


def test_scoped_ignore_ends_with_its_scope(harness: Harness) -> None:
    assert harness.run(FILE, "ignored_scope").only_finding()["excess_bytes"] == 24
    run = harness.run(FILE, "ignored_scope", variant="fixed")
    run.assert_silent()
    assert run.summary["suppressed"] == 2


def test_pool_sample(harness: Harness) -> None:
    source = ROOT / "samples/pool.cu"
    code = harness.make("pool.o", nvcc(), "-g", f"-I{harness.prefix}/include", "-c", source)
    program = harness.link("pool", code, driver="g++")
    assert harness.execute(program).only_finding()["buffer"]["name"] == "top row"
    harness.execute(program, "--fixed").assert_silent()


def test_program_reads_its_findings(harness: Harness) -> None:
    run = harness.run(FILE, "queries", options=("halt_on_error=0", "traps=off"))
    assert run.finished("queries")
    assert run.status == FINDING_STATUS
    assert [finding["kind"] for finding in run.findings] == ["transfer-overrun", "overrun"]


@pytest.mark.parametrize(
    "compiler",
    [
        ("gcc", "-std=c99", *STRICT),
        ("clang", "-std=c11", "-O2", *STRICT),
        ("g++", "-xc++", "-std=c++11", "-O2", *STRICT),
        ("clang++", "-xc++", *STRICT),
        (str(nvcc()), "-x", "cu", "-Werror", "all-warnings"),
    ],
    ids=["gcc", "clang", "g++", "clang++", "nvcc"],
)
def test_disabled_needs_no_library(harness: Harness, compiler: tuple[str, ...]) -> None:
    needs_program(compiler[0])
    call(
        harness.make("disabled", *compiler, f"-I{harness.prefix}/include", PROGRAMS / "disabled.c")
    )
