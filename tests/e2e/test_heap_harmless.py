"""The guarded heap beside code that counts on what glibc's does."""

import subprocess
import sys
from pathlib import Path

import pytest
from harness import PLAIN_MODES, PRELOAD, Harness, Mode
from outcome import Outcome
from sources import PROGRAMS, scenarios

in_each_mode = pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)

LISTENERS = {
    "ucx_bistro": (["-lucm", "-lucs"], {"UCX_MEM_MMAP_HOOK_MODE": "bistro"}),
    # UCX would otherwise replace an allocator whose releases it cannot see.
    "ucx_reloc": (
        ["-lucm", "-lucs"],
        {"UCX_MEM_MMAP_HOOK_MODE": "reloc", "UCX_MEM_MALLOC_RELOC": "n"},
    ),
    "open_mpi": (["-DOPEN_MPI_HOOKS", "-lopen-pal"], {}),
}


def build(harness: Harness, file: str, mode: Mode, *flags: object) -> Path:
    sources = [PROGRAMS / file, PROGRAMS / "scenario.c"]
    compiling = ["-g", "-fno-builtin", "-D_GNU_SOURCE", "-Wl,--no-as-needed"]
    first = [] if mode.preloads else harness.cuguard_flags
    return harness.make(Path(file).stem, "gcc", *compiling, *sources, *first, *flags)


def assert_unharmed(run: Outcome, name: str) -> None:
    assert (run.status, run.findings) == (0, [])
    assert run.finished(name)


@in_each_mode
@pytest.mark.parametrize("listener", LISTENERS)
@pytest.mark.parametrize(
    "name", ["small_blocks", "large_blocks", "huge_blocks", "shrunk_block", "grown_block"]
)
def test_lost_pages_are_announced(harness: Harness, mode: Mode, listener: str, name: str) -> None:
    flags, settings = LISTENERS[listener]
    library = flags[-1].replace("-l", "lib") + ".so"
    if b"/" not in subprocess.check_output(["gcc", f"-print-file-name={library}"]):
        pytest.skip(f"{library} is not installed")
    program = build(harness, "registration_cache.c", mode, *flags)
    assert_unharmed(harness.execute(program, "fixed", name, mode=mode, environment=settings), name)


def run_route(harness: Harness, mode: Mode, variant: str, name: str) -> Outcome:
    source = PROGRAMS / "glibc_routes_library.c"
    shared = ["gcc", "-D_GNU_SOURCE", "-fno-builtin", "-shared", "-fPIC", source]
    plugin = harness.make("plugin.so", *shared, "-DWITH_OPERATORS", "-lstdc++", "-Wl,-z,lazy")
    program = build(
        harness, "glibc_routes.c", mode, harness.make("linked.so", *shared), "-Wl,-z,now"
    )
    return harness.execute(program, variant, name, mode=mode, environment={"PLUGIN": str(plugin)})


@in_each_mode
@pytest.mark.parametrize("name", scenarios("glibc_routes.c"))
def test_glibcs_functions_take_any_block(harness: Harness, mode: Mode, name: str) -> None:
    assert_unharmed(run_route(harness, mode, "fixed", name), name)


def test_ctypes_frees_through_libcs_handle(harness: Harness) -> None:
    script = """import ctypes
libc = ctypes.CDLL("libc.so.6")
libc.strdup.restype = ctypes.c_void_p
libc.free(ctypes.c_void_p(libc.strdup(b"text")))
print("finished ctypes")"""
    assert_unharmed(harness.execute(sys.executable, "-c", script, mode=PRELOAD), "ctypes")


@in_each_mode
def test_double_free_through_libcs_handle(harness: Harness, mode: Mode) -> None:
    assert run_route(harness, mode, "bug", "libc_handle").only_finding()["kind"] == "bad-free"


@in_each_mode
@pytest.mark.parametrize("name", scenarios("heap_pages.c"))
def test_program_manages_its_pages(harness: Harness, mode: Mode, name: str) -> None:
    run = harness.run("heap_pages.c", name, mode=mode, variant="fixed")
    assert_unharmed(run, name)


@in_each_mode
def test_freed_block_no_longer_counts_as_locked(harness: Harness, mode: Mode) -> None:
    run = harness.run("heap_locked.c", "freed_while_locked", mode=mode, variant="fixed")
    if "mlock refused" in run.stdout:
        pytest.skip("the limit on locked memory is too low")
    assert_unharmed(run, "freed_while_locked")


@in_each_mode
@pytest.mark.parametrize(
    "tuning", [{"MALLOC_MMAP_MAX_": "0"}, {"MALLOC_MMAP_THRESHOLD_": "99000000"}]
)
def test_environment_keeps_pages(harness: Harness, mode: Mode, tuning: dict[str, str]) -> None:
    env = {"MALLOC_TRIM_THRESHOLD_": "-1", **tuning}
    program = harness.build("heap_pages.c", mode)
    run = harness.execute(program, "fixed", "pages_kept", mode=mode, environment=env)
    assert_unharmed(run, "pages_kept")


@in_each_mode
@pytest.mark.parametrize("name", ["medium_not_inherited", "large_wiped"])
def test_child_is_still_checked(harness: Harness, mode: Mode, name: str) -> None:
    run = harness.run("heap_pages.c", name, mode=mode)
    assert [finding["kind"] for finding in run.findings] == ["overrun"]


@in_each_mode
@pytest.mark.parametrize("name", ["discarded", "protected_at_exit"])
def test_unread_guards_are_counted(harness: Harness, mode: Mode, name: str) -> None:
    run = harness.run("heap_pages.c", name, mode=mode, variant="fixed")
    assert run.summary["heap_guards_unread"] > 0
