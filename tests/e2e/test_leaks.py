"""Leaks, and what the log keeps of a run that used its memory up."""

import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from harness import ASAN_MODES, CLANG_ASAN, GCC_ASAN, LINK, MODES, Harness, Mode
from machine import call, has_gpu, toolkit
from outcome import Expected, Outcome, leading_place
from sources import PROGRAMS, scenarios

FILE = "leaks.c"
LEAKS = {
    "heap": Expected("leak", "malloc", "heap"),
    "heap_while_input_drains": Expected("leak", "malloc", "heap"),
    "pinned": Expected("leak", space="pinned"),
    "managed": Expected("leak", "cudaMallocManaged", "managed"),
    "uploaded_to_one_place": Expected("leak", "cudaMalloc", "device"),
    "device_then_reset": Expected("leak", "cudaMalloc", "device"),
    "in_threads": Expected("leak", "cudaMalloc", "device"),
    "beside_a_busy_heap": Expected("leak", "cudaMalloc", "device"),
}
POOLS = [name for name in scenarios(FILE) if name.startswith("pool_")]
FEW = [name for name in scenarios(FILE) if name.startswith("few_")]
HIDDEN_POOLS = [name for name in scenarios(FILE) if name.startswith("hidden_pool_")]
MOVING_POOLS = [name for name in scenarios(FILE) if name.startswith("moving_pool_")]


@pytest.mark.parametrize("name", LEAKS)
@pytest.mark.parametrize("mode", MODES, ids=str)
def test_repeated_loss_is_a_finding(harness: Harness, mode: Mode, name: str) -> None:
    run = harness.run(FILE, name, mode=mode)
    finding = run.only_finding()
    run.assert_facts(finding, LEAKS[name])
    run.assert_lines(finding, scenarios(FILE)[name])
    assert finding["leaked_blocks"] > 280
    assert run.finished(name)


@pytest.mark.parametrize("name", FEW)
@pytest.mark.parametrize("mode", [LINK, GCC_ASAN], ids=str)
def test_ten_blocks_are_enough(harness: Harness, mode: Mode, name: str) -> None:
    run = harness.run(FILE, name, mode=mode)
    finding = run.only_finding()
    run.assert_facts(finding, Expected("leak"))
    assert 6 <= finding["leaked_blocks"] <= 10
    assert run.summary["leak_scans_skipped"] == 0


@pytest.mark.parametrize("mode", MODES, ids=str)
def test_twins_are_silent(harness: Harness, mode: Mode) -> None:
    options = ("leaks=full",)
    harness.run(FILE, *FEW, *LEAKS, mode=mode, variant="fixed").assert_silent()
    harness.run(FILE, "one_block", mode=mode, variant="fixed", options=options).assert_silent()


@pytest.mark.parametrize("name", [*POOLS, "one_block"])
@pytest.mark.parametrize("mode", [LINK, GCC_ASAN], ids=str)
def test_memory_kept_until_exit_is_no_leak(harness: Harness, mode: Mode, name: str) -> None:
    run = harness.run(FILE, name, mode=mode)
    run.assert_silent()
    assert run.summary["leak_scans"] > 0 or name == "one_block"


@pytest.mark.parametrize("mode", ASAN_MODES, ids=str)
@pytest.mark.parametrize("name", ["in_threads", *(name for name in POOLS if "locals" in name)])
def test_locals_that_asan_keeps_off_the_stack(harness: Harness, mode: Mode, name: str) -> None:
    """Newer compilers do so by default. Frames that have returned must keep nothing alive."""
    environment = {"ASAN_OPTIONS": "detect_stack_use_after_return=1"}
    run = harness.execute(
        harness.build(FILE, mode), "bug", name, mode=mode, environment=environment
    )
    assert [finding["kind"] for finding in run.findings] == ["leak"] * (name in LEAKS)
    assert run.of_type("note") == []


@pytest.mark.parametrize("name", ["in_threads", "pool_in_another_threads_locals"])
def test_fake_stacks_that_are_made_late(harness: Harness, name: str) -> None:
    mode = replace(CLANG_ASAN, flags=("-g", "-fsanitize-address-use-after-return=always"))
    run = harness.run(FILE, name, mode=mode)
    assert [finding["kind"] for finding in run.findings] == ["leak"] * (name in LEAKS)


@pytest.mark.skipif(has_gpu(), reason="the real driver does not start in such a namespace")
def test_scan_that_cannot_list_the_threads_proves_nothing(harness: Harness) -> None:
    """In a new PID namespace, the old /proc gives ids that mean nothing."""
    apart = ["unshare", "--map-root-user", "--pid", "--fork"]
    if subprocess.run([*apart, "true"], check=False).returncode:
        pytest.skip("no PID namespace can be made here")
    program = (harness.build(FILE, GCC_ASAN), "bug", "pool_in_another_threads_locals")
    run = harness.execute(*apart, *program, environment={"ASAN_OPTIONS": "detect_leaks=0"})
    run.assert_silent()
    assert run.summary["leak_scans_without_roots"] > 0
    assert run.says("Not checked: leaks")


@pytest.mark.parametrize("name", [*HIDDEN_POOLS, *MOVING_POOLS])
@pytest.mark.parametrize("mode", [LINK, GCC_ASAN], ids=str)
def test_pool_that_scans_miss_is_no_leak(harness: Harness, mode: Mode, name: str) -> None:
    """LeakSanitizer goes by pointers alone, and would accuse some of these."""
    environment = {"ASAN_OPTIONS": "detect_leaks=0"}
    program = harness.build(FILE, mode)
    run = harness.execute(program, "bug", name, mode=mode, environment=environment)
    run.assert_silent()
    assert run.summary["leak_scans"] > 0


def test_small_loss_on_the_heap_is_a_suspicion(harness: Harness) -> None:
    run = harness.run(FILE, "small_records")
    run.assert_silent(but_for_notes=("leak",))
    assert run.says("could not prove repeated loss")


def test_leak_sanitizer_spares_a_cleared_site(harness: Harness) -> None:
    harness.run(FILE, "hidden_pool_in_the_kernel", mode=GCC_ASAN).assert_silent()


@pytest.mark.parametrize("name", ["given_to_kernels", "given_through_a_table"])
def test_hidden_pool_that_a_kernel_is_given(harness: Harness, name: str) -> None:
    run = harness.run("leaks.cu", name)
    run.assert_silent()
    assert run.summary["leak_scans"] > 0


def test_first_launch_does_not_excuse_a_leak(harness: Harness) -> None:
    assert harness.run("leaks.cu", "given_only_when_new").only_finding()["kind"] == "leak"


def test_steady_program_stops_scanning(harness: Harness) -> None:
    run = harness.run(FILE, "heap", "pinned", "few_late_in_the_run", variant="fixed")
    assert run.summary["leak_scans"] == 0


def run_leaky_library(harness: Harness, library: Path, space: str) -> Outcome:
    source = ("-g", f"-I{toolkit()}/include", PROGRAMS / "leaky_library.c")
    runtime = (f"-L{toolkit()}/lib64", "-lcudart_static" if has_gpu() else "-lcudart")
    call("gcc", "-shared", "-fPIC", *source, *runtime, "-o", library)
    run = harness.execute(harness.link("leaky_host", "-DHOST", *source, library), space)
    assert run.says(f"allocated inside {library.name}")
    return run


@pytest.mark.parametrize("space", ["heap", "device"])
def test_leak_in_a_library_names_it(harness: Harness, tmp_path: Path, space: str) -> None:
    run = run_leaky_library(harness, tmp_path / "libleaky.so", space)
    run.assert_facts(run.only_finding(), Expected("leak", space=space))


def test_heap_that_nccl_loses_fails_no_run(harness: Harness, tmp_path: Path) -> None:
    run = run_leaky_library(harness, tmp_path / "libnccl.so", "heap")
    assert (run.status, run.findings) == (0, [])


@pytest.mark.skipif(has_gpu(), reason="the real driver may have cancellation points of its own")
def test_scan_is_no_cancellation_point(harness: Harness) -> None:
    harness.run(FILE, "cancelled_thread").assert_silent()


def test_full_lists_every_site(harness: Harness) -> None:
    run = harness.run(FILE, "one_block", "pool_in_tls", options=("leaks=full", "strict=1"))
    assert sorted(finding["leaked_blocks"] for finding in run.findings) == [1, 300]
    assert run.status == 86


@pytest.mark.parametrize("mode", MODES, ids=str)
def test_full_accuses_only_what_no_destructor_can_release(harness: Harness, mode: Mode) -> None:
    options = ("leaks=full",)
    run = harness.run(FILE, "released_after_the_runtime", mode=mode, options=options)
    run.assert_silent(but_for_notes=("leak",))
    assert run.says("A destructor may have released them")
    run = harness.run(FILE, "one_block", mode=mode, options=options)
    assert run.only_finding()["leaked_blocks"] == 1


@pytest.mark.parametrize("mode", MODES, ids=str)
def test_call_of_a_runtime_that_has_shut_down_may_release_lost_blocks(
    harness: Harness, mode: Mode
) -> None:
    name = "disguised_and_released_after_the_runtime"
    run = harness.run(FILE, name, mode=mode)
    run.assert_silent(but_for_notes=("leak",))
    assert run.says("A destructor may have released them")
    idle_handler = harness.run(FILE, name, mode=mode, variant="fixed")
    assert idle_handler.only_finding()["kind"] == "leak"


def test_off_reports_none(harness: Harness) -> None:
    harness.run(FILE, "pinned", options=("leaks=off",)).assert_silent()


@pytest.mark.parametrize(
    ("name", "roles"), [("exhaustion", ["holder", "growing"]), ("heap_exhaustion", ["holder"])]
)
def test_failed_allocation_names_the_holder(harness: Harness, name: str, roles: list[str]) -> None:
    run = harness.run(FILE, name)
    run.assert_silent(but_for_notes=("call-failed",))
    (note,) = run.of_type("note")
    named = [(each["role"], leading_place(each["at"])) for each in note["related"]]
    for role in roles:
        assert (role, scenarios(FILE)[name].place("here")) in named


def test_log_of_a_killed_run_names_the_leak(harness: Harness) -> None:
    run = harness.run(FILE, "killed")
    assert run.status == -signal.SIGKILL
    assert run.of_type("summary") == []
    census = run.of_type("census")[-1]
    assert census["totals"]["pinned"]["blocks"] > 0
    assert leading_place(census["growing"][0]["at"]) == scenarios(FILE)["killed"].place("here")
    assert census["growing"][0]["lost_blocks"] > 0
