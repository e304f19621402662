"""Suppression files, and what the summary says of pools."""

import sys

import pytest
from harness import PRELOAD, Harness
from machine import call, toolkit
from outcome import Outcome
from sources import PROGRAMS, scenarios


def suppressing(harness: Harness, text: str, file: str, name: str) -> Outcome:
    path = harness.new_path("cuguard.supp")
    path.write_text(text)
    return harness.run(file, name, options=(f"suppressions={path}",))


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("bounds.c", "from_malloc"),
        ("releases.c", "heap_twice"),
        ("api.c", "pageable_store"),
        ("kernels.cu", "fault_seen_at_copy"),
    ],
)
def test_the_offered_entry_works(harness: Harness, file: str, name: str) -> None:
    run = harness.run(file, name)
    entry = run.only_finding()["suppression"]
    assert entry in run.stderr
    run = suppressing(harness, entry, file, name)
    assert run.findings == []
    assert run.summary["suppressed"] == 1
    assert [used["count"] for used in run.summary["suppressions_used"]] == [1]
    assert run.says("1 suppression used")


@pytest.mark.parametrize(
    ("entry", "matches"),
    [
        ("transfer-overrun:run_from_malloc", True),
        ("transfer-overrun:^bounds.c$", True),
        (f"*:{scenarios('bounds.c')['from_malloc'].place('here')}$", True),
        ("*:-bounds$", True),
        ("*:programs/*.c", True),
        ("overrun:run_from_malloc", False),
        ("transfer-overrun:^from_malloc", False),
    ],
)
def test_what_an_entry_matches(harness: Harness, entry: str, matches: bool) -> None:
    run = suppressing(harness, entry, "bounds.c", "from_malloc")
    assert (len(run.findings), run.summary["suppressed"]) == ((0, 1) if matches else (1, 0))


def test_a_suppressed_heap_copy_runs_and_its_damage_is_no_finding(harness: Harness) -> None:
    entry = "transfer-overrun:run_overlong_download\n"
    run = suppressing(harness, entry, "suppressed.c", "overlong_download")
    run.assert_silent()
    assert run.finished("overlong_download")


def test_a_bad_file_stops_the_program_before_it_starts(harness: Harness) -> None:
    run = suppressing(harness, "leak:a\nlek:b\n", "bounds.c", "from_malloc")
    assert (run.status, run.stdout) == (2, "")
    assert run.says("line 2")
    run = harness.run("bounds.c", "from_malloc", options=("suppressions=/no/such/file",))
    assert run.status == 2
    assert "/no/such/file" in run.stderr


def under_python(harness: Harness, library_name: str, size: int, **environment: str) -> Outcome:
    library = harness.new_path("site") / library_name
    library.parent.mkdir(parents=True)
    flags = ["-g", "-shared", "-fPIC", f"-I{toolkit()}/include", f"-L{toolkit()}/lib64"]
    runtime = ["-lcudart", f"-Wl,-rpath,{toolkit()}/lib64"]
    call("gcc", *flags, PROGRAMS / "extension.c", *runtime, "-o", library)
    script = f"import ctypes; ctypes.CDLL({str(library)!r}).download({size})"
    return harness.execute(sys.executable, "-c", script, mode=PRELOAD, environment=environment)


def test_the_interpreters_own_frames_are_left_out(harness: Harness) -> None:
    stack = under_python(harness, "extension.so", 101).only_finding()["at"]
    shown = [frame["name"] for frame in stack if "libc.so" not in (frame["module"] or "")]
    assert shown == ["download", "<module>"]


def test_the_summary_names_a_known_pool(harness: Harness) -> None:
    run = under_python(harness, "libc10_cuda.so", 100)
    assert run.summary["pools"] == ["PyTorch"]
    assert run.says("PYTORCH_NO_CUDA_MEMORY_CACHING=1")
    turned_off = under_python(harness, "libc10_cuda.so", 100, PYTORCH_NO_CUDA_MEMORY_CACHING="1")
    assert turned_off.summary["pools"] == []
    assert under_python(harness, "extension.so", 100).summary["pools"] == []
