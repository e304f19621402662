"""The guarded heap beside code that counts on what glibc's does."""

import subprocess
from pathlib import Path

import pytest
from harness import PLAIN_MODES, Harness, Mode
from outcome import Outcome
from sources import PROGRAMS

pytestmark = pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)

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
