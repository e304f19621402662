"""cuguard doctor."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import ASAN_MODES, PRELOAD, Harness, Mode
from machine import ROOT, call, has_gpu, toolkit
from sources import PROGRAMS

PLAIN = PROGRAMS / "plugin_host.c"


@dataclass(frozen=True)
class Advice:
    status: int
    text: str

    def says(self, *phrases: str) -> bool:
        return all(phrase in self.text for phrase in phrases)


def consult(
    harness: Harness, *arguments: object, before: tuple[str, ...] = (), **variables: object
) -> Advice:
    words = [str(word) for word in (*before, harness.command, "doctor", *arguments)]
    settings = harness.environment(PRELOAD) | {k: str(v) for k, v in variables.items()}
    done = subprocess.run(
        words, env=settings, capture_output=True, text=True, timeout=120, check=False
    )
    print(done.stdout, done.stderr)
    return Advice(done.returncode, " ".join((done.stdout + done.stderr).split()))


def library(harness: Harness, name: str, text: str) -> Path:
    source = harness.new_path(f"{name}.c")
    source.write_text(text)
    return harness.make(f"{name}.so", "gcc", "-shared", "-fPIC", source)


@pytest.fixture(scope="module")
def failing_driver(harness: Harness, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("driver")
    built = harness.make("driver.so", "gcc", "-shared", "-fPIC", PROGRAMS / "failing_driver.c")
    for name in ("libcuda.so.1", "libnvidia-ml.so.1"):
        shutil.copy(built, folder / name)
    return folder


@pytest.fixture
def copied(harness: Harness, tmp_path: Path) -> Harness:
    """An installation to break."""
    return Harness(shutil.copytree(harness.prefix, tmp_path / "a copy", symlinks=True), tmp_path)


def test_self_test_names_the_line(harness: Harness) -> None:
    lines = (ROOT / "src/cli/doctor/probe/copy.c").read_text().splitlines()
    line = next(n for n, text in enumerate(lines, 1) if "= download(" in text)
    advice = consult(harness)
    assert advice.status == 0
    assert advice.says("A correct copy passed", f"at its line (copy.c:{line})", "will own malloc")
    assert advice.says("on the GPU" if has_gpu() else "no GPU was tested")
    assert not advice.says("PROBLEM")


def test_self_test_gives_an_offset_when_stripped(copied: Harness) -> None:
    call("strip", copied.prefix / "lib/cuguard/cuguard-probe")
    advice = consult(copied)
    assert advice.status == 0
    assert advice.says("at its offset (cuguard-probe+0x")


def test_self_test_fails_if_nothing_is_checked(copied: Harness) -> None:
    shutil.copy(library(copied, "idle", "int idle;"), copied.prefix / "lib/libcuguard.so.0")
    advice = consult(copied)
    assert advice.status == 1
    assert advice.says("was not stopped", "will not work")


@pytest.mark.parametrize("file", ["libcuguard.so.0", "cuguard-debuginfo", "cuguard-probe"])
def test_missing_file(copied: Harness, file: str) -> None:
    next(copied.prefix.rglob(file)).unlink()
    advice = consult(copied)
    assert advice.status == 1
    assert advice.says(f"{file} is missing")


@pytest.mark.parametrize(
    ("failure", "status", "phrase"),
    [
        ("crash", 1, "The driver crashed"),
        ("hang", 1, "The driver did not answer in 3 s"),
        ("803", 1, "differ in version"),
        ("100", 0, "shows no GPU"),
        ("34", 0, "stub"),
    ],
)
def test_failing_driver(
    harness: Harness, failing_driver: Path, failure: str, status: int, phrase: str
) -> None:
    limit = ["--timeout=3"] * (failure == "hang")
    advice = consult(harness, *limit, LD_LIBRARY_PATH=failing_driver, FAILURE=failure)
    assert advice.status == status
    assert advice.says("supports CUDA 11.4", phrase, "Self-test, on the simulator")
    assert advice.says("release is 470.1", "41 holds 300 MiB of GPU 0", "42 holds GPU 0")


def test_driver_that_cannot_copy(harness: Harness, failing_driver: Path) -> None:
    advice = consult(harness, LD_LIBRARY_PATH=failing_driver, FAILURE=0)
    assert advice.status == 1
    assert advice.says("GPU 0 is Model 0, with 512 MiB", "Self-test, on the GPU")
    assert advice.says("A correct copy did not pass", "cuDevicePrimaryCtxRetain")


def test_runtime_newer_than_driver(harness: Harness, failing_driver: Path) -> None:
    path = f"{failing_driver}:{harness.prefix}/lib/cuguard/sim"
    advice = consult(harness, LD_LIBRARY_PATH=path, FAILURE=100)
    assert advice.says("The shared runtime is CUDA", "too new for this driver")


@pytest.mark.parametrize(
    ("variable", "value", "status", "phrase"),
    [
        ("CUGUARD_OPTIONS", "halt_on_eror=0", 1, "did you mean 'halt_on_error'"),
        ("CUGUARD_OPTIONS", "exitcode=0", 0, "looks like a success"),
        ("CUGUARD_OPTIONS", "log_json=/no/such/log", 0, "cannot be written"),
        ("CUGUARD_OPTIONS", "log_json=%z", 1, "'%z' is none of"),
        ("CUGUARD_OPTIONS", "suppressions=/no/such/file", 1, "cannot be read"),
        ("CUDA_INJECTION64_PATH", "/no/tool.so", 0, "CUDA_INJECTION64_PATH is /no/tool.so"),
        ("CUDA_LAUNCH_BLOCKING", "1", 0, "can hide a missing wait"),
    ],
)
def test_variables(harness: Harness, variable: str, value: str, status: int, phrase: str) -> None:
    advice = consult(harness, **{variable: value})  # type: ignore[arg-type]
    assert advice.status == status
    assert advice.says(phrase, "was stopped")


def test_limits(harness: Harness) -> None:
    advice = consult(harness, before=("prlimit", "--stack=2097152", "--memlock=32768"))
    assert advice.says("Locked memory is limited to 32 KiB", "warning The stack is limited to 2048")


def test_other_allocator(harness: Harness) -> None:
    text = "void *__libc_malloc(unsigned long);"
    text += "void *malloc(unsigned long bytes) { return __libc_malloc(bytes); }"
    text += "void __libc_free(void *); void free(void *block) { __libc_free(block); }"
    allocator = library(harness, "allocator", text)
    owned = f"malloc belongs to {allocator.name}"
    preloaded = consult(harness, LD_PRELOAD=allocator)
    assert preloaded.status == 0
    assert preloaded.says(owned, f"LD_PRELOAD is {allocator}")
    program = harness.link(
        "allocates", "-Wl,--no-as-needed", allocator, *sources(harness), mode=PRELOAD
    )
    assert consult(harness, program).says(owned)
    assert harness.execute(program, "fixed", "long_download", mode=PRELOAD).says(owned)


def sources(harness: Harness) -> list[Path]:
    return [harness.compile(file, PRELOAD) for file in ("endings.c", "scenario.c")]


def test_linked_program(harness: Harness) -> None:
    advice = consult(harness, harness.build("endings.c"))
    assert advice.status == 0
    assert advice.says("It loads libcuguard", "It has debug information", "will own malloc")


def test_debug_information(harness: Harness, tmp_path: Path) -> None:
    program = shutil.copy(harness.make("plain", "gcc", "-g", PLAIN), tmp_path)
    call("objcopy", "--only-keep-debug", program, f"{program}.debug")
    call("objcopy", "--strip-debug", f"--add-gnu-debuglink={program}.debug", program)
    assert consult(harness, program).says("It has debug information", "Start it with")
    Path(f"{program}.debug").unlink()
    assert consult(harness, program).says("no debug information", "Build with -g")


def test_debug_information_without_variables(harness: Harness, tmp_path: Path) -> None:
    assert consult(harness, harness.make("lines", "gcc", "-g1", PLAIN)).says("line tables only")
    call("gcc", "-g", "-gsplit-dwarf", PLAIN, "-o", tmp_path / "split")
    assert consult(harness, tmp_path / "split").says("It has debug information")
    next(tmp_path.glob("*.dwo")).unlink()
    assert consult(harness, tmp_path / "split").says("a .dwo file is missing")


def test_zstd_is_approved_if_reports_can_read_it(harness: Harness) -> None:
    program = harness.build("killed.c", link_flags=("-Wl,--compress-debug-sections=zstd",))
    has_lines = "killed.c:" in harness.execute(program, "bug", "heap").stderr
    assert consult(harness, program).says("It has debug information" if has_lines else "by zstd")


def test_static_libasan(harness: Harness) -> None:
    build = ("gcc", "-fsanitize=address", "-static-libasan", PLAIN)
    assert consult(harness, harness.make("hidden", *build)).says("Link with -rdynamic")
    advice = consult(harness, harness.make("shown", *build, "-rdynamic"))
    assert advice.says("AddressSanitizer owns malloc")


def test_debuginfod_is_not_asked(harness: Harness, tmp_path: Path) -> None:
    build_id = "ab" * 20
    built = harness.make("served", "gcc", "-g", f"-Wl,--build-id=0x{build_id}", PLAIN)
    program, served = shutil.copy(built, tmp_path), tmp_path / "buildid" / build_id / "debuginfo"
    served.parent.mkdir(parents=True)
    call("objcopy", "--only-keep-debug", program, served)
    call("objcopy", "--strip-debug", f"--add-gnu-debuglink={served}", program)
    server = {"DEBUGINFOD_URLS": tmp_path.as_uri(), "DEBUGINFOD_CACHE_PATH": tmp_path / "cache"}
    advice = consult(harness, program, before=(), **server)
    assert advice.says("no debug information")


def test_static_runtime(harness: Harness) -> None:
    runtime = (f"-L{toolkit()}/lib64", "-Wl,-u,cudaMalloc", "-lcudart_static")
    advice = consult(harness, harness.make("static_runtime", "gcc", PLAIN, *runtime))
    assert advice.says("static CUDA runtime")
    assert advice.status == (0 if has_gpu() else 1)


@pytest.mark.parametrize("mode", ASAN_MODES, ids=str)
def test_asan(harness: Harness, mode: Mode) -> None:
    program = harness.build("endings.c", mode)
    advice = consult(harness, program)
    assert advice.status == 0
    assert advice.says("AddressSanitizer owns malloc")
    advice = consult(harness, program, ASAN_OPTIONS="protect_shadow_gap=1")
    assert advice.status == 1
    assert advice.says("turns protect_shadow_gap on")


def test_static_program(harness: Harness) -> None:
    advice = consult(harness, harness.make("static", "gcc", "-static", PLAIN))
    assert advice.status == 1
    assert advice.says("statically linked")


def test_program_is_never_run(harness: Harness, tmp_path: Path) -> None:
    script = tmp_path / "script"
    script.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    script.chmod(0o755)
    assert consult(harness, script).says("It is a script")
    assert consult(harness, "touch", tmp_path / "ran").says("bin/touch", "does not link")
    assert not (tmp_path / "ran").exists()


def test_bad_arguments(harness: Harness) -> None:
    assert consult(harness, "no-such-program").status == 127
    assert consult(harness, "--timeout=0").status == 2
    assert consult(harness, "--fix").status == 2
