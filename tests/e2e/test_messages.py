"""The buffers of MPI and NCCL."""

import re
import shlex
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from harness import GCC_ASAN, LINK, PLAIN_MODES, PRELOAD, Harness, Mode, needs_program
from machine import ROOT, call, has_gpu, nvcc, toolkit
from outcome import Expected, Outcome, leading_place, places
from sources import PROGRAMS, place_of, scenarios

SAMPLE = ROOT / "samples/halo"
MESSAGES = "messages.cu"
COLLECTIVES = "collectives.cu"
OPEN_MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "LSAN_OPTIONS": "detect_leaks=0",
}

each_mpi = pytest.mark.parametrize("mpi", ["openmpi", "mpich"])


def named(file: str, *prefixes: str) -> list[str]:
    return [name for name in scenarios(file) if name.startswith(prefixes)]


def flags_of(mpi: str, compiler: str = "mpicc") -> list[str]:
    needs_program(f"{compiler}.{mpi}")
    return shlex.split(subprocess.check_output([f"{compiler}.{mpi}", "-show"], text=True))[1:]


def compile_cuda(harness: Harness, source: Path, *flags: str) -> Path:
    target = ["-arch=native"] * has_gpu()
    return harness.make(f"{source.name}.o", nvcc(), "-g", "-O1", *target, *flags, "-c", source)


def build_messages(harness: Harness, mpi: str, mode: Mode, *more: object) -> Path:
    flags = flags_of(mpi)
    includes = [flag for flag in flags if flag.startswith("-I")]
    code = compile_cuda(harness, PROGRAMS / MESSAGES, "-DOMPI_SKIP_MPICXX", *includes)
    inputs = [code, harness.compile("scenario.c", mode), *more, *flags]
    return harness.link("messages", *inputs, mode=mode, driver=mode.cxx)


def run_ranks(
    harness: Harness, mpi: str, *command: object, mode: Mode = PRELOAD, options=()
) -> Outcome:
    """Two ranks, of which the first one's records are kept."""
    run = harness.execute(
        *(f"mpirun.{mpi}", "-n", "2", *command),
        mode=mode,
        options=options,
        environment=OPEN_MPI_SETTINGS,
    )
    assert [each for each in run.findings + run.suspicions if each["rank"] != 0] == []
    return replace(run, records=[each for each in run.records if each.get("rank") == 0])


def only_finding(run: Outcome) -> dict:
    """MPICH's mpirun mixes the status of the ranks that it ends into its own."""
    assert run.status != 0
    (finding,) = run.findings
    return finding


@each_mpi
@pytest.mark.parametrize("name", named(MESSAGES, "long_", "race_", "gpu_"))
def test_mistake_is_named_at_its_line(harness: Harness, mpi: str, name: str) -> None:
    if name.startswith("gpu_") and not has_gpu():
        pytest.skip("the simulator runs no kernels")
    run = run_ranks(harness, mpi, build_messages(harness, mpi, PRELOAD), "bug", name)
    finding = only_finding(run)
    kind = "transfer-overrun" if name.startswith("long_") else "in-flight-race"
    run.assert_facts(finding, Expected(kind))
    run.assert_lines(finding, scenarios(MESSAGES)[name])


@each_mpi
@pytest.mark.parametrize("name", named(MESSAGES, "note_"))
def test_short_evidence_is_a_suspicion(harness: Harness, mpi: str, name: str) -> None:
    if "in_time" in name and not has_gpu():
        pytest.skip("the simulator leaves a download pending until it is asked")
    run = run_ranks(harness, mpi, build_messages(harness, mpi, PRELOAD), "bug", name)
    run.assert_silent(but_for_notes=("transfer-overrun" if "count" in name else "in-flight-race",))
    assert leading_place(run.suspicions[0]["at"]) == scenarios(MESSAGES)[name].place("here")


@each_mpi
@pytest.mark.parametrize(
    ("mode", "option"), [(LINK, "exact=0"), (PRELOAD, "exact=1"), (GCC_ASAN, "exact=0")], ids=str
)
def test_twins_are_silent(harness: Harness, mpi: str, mode: Mode, option: str) -> None:
    program = build_messages(harness, mpi, mode)
    run = run_ranks(
        harness, mpi, program, "fixed", *scenarios(MESSAGES), mode=mode, options=(option,)
    )
    run.assert_silent()
    assert "NOTHING WAS CHECKED" not in run.stderr  # mpirun lists the GPUs, if there are any
    assert run.summary["messages_checked"] > 12000
    assert {"messages_unread", "requests_forgotten", "holds_timed_out"} <= {
        each["key"] for each in run.summary["not_checked"]
    }


@pytest.mark.parametrize("mode", [LINK, GCC_ASAN], ids=str)
def test_linked_program_is_checked(harness: Harness, mode: Mode) -> None:
    program = build_messages(harness, "mpich", mode)
    run = run_ranks(harness, "mpich", program, "bug", "long_gather", mode=mode)
    run.assert_facts(only_finding(run), Expected("transfer-overrun", "MPI_Gather", "heap", 4000))


def test_suppressed_receive_runs_as_it_is(harness: Harness, tmp_path: Path) -> None:
    file = tmp_path / "suppressions"
    file.write_text("*:long_persistent_receive")
    program, name = build_messages(harness, "mpich", PRELOAD), "long_persistent_receive"
    run = run_ranks(harness, "mpich", program, "bug", name, options=(f"suppressions={file}",))
    run.assert_silent()
    assert "the last element is 5" in run.stdout


def test_run_that_goes_on_leaves_no_peer_waiting(harness: Harness) -> None:
    program = build_messages(harness, "mpich", PRELOAD)
    run = run_ranks(harness, "mpich", program, "bug", "long_send", options=("halt_on_error=0",))
    assert run.findings[0]["stopped"] is False
    assert run.stdout.count("finished long_send") == 2


@each_mpi
@pytest.mark.parametrize("is_preloaded", [False, True])
def test_profiler_keeps_working(harness: Harness, mpi: str, is_preloaded: bool) -> None:
    flags = ["-g", "-fPIC", "-shared" if is_preloaded else "-c", PROGRAMS / "mpi_profiler.c"]
    profiler = harness.make("profiler", "gcc", *flags, *flags_of(mpi))
    command = (
        ["env", f"LD_PRELOAD={profiler}", build_messages(harness, mpi, LINK)]
        if is_preloaded
        else [build_messages(harness, mpi, LINK, profiler)]
    )
    twin = run_ranks(harness, mpi, *command, "fixed", "long_send", mode=LINK)
    twin.assert_silent()
    assert twin.stdout.count("profiler: 1 sends, 0 questions") == 2
    run = run_ranks(harness, mpi, *command, "bug", "long_send", mode=LINK)
    run.assert_lines(only_finding(run), scenarios(MESSAGES)["long_send"])
    name = "race_upload_after_many_steps"
    run = run_ranks(harness, mpi, *command, "bug", name, mode=LINK)
    run.assert_lines(only_finding(run), scenarios(MESSAGES)[name])


def test_library_exports_no_name_of_theirs(harness: Harness) -> None:
    library = harness.prefix / "lib/libcuguard.so.0"
    names = subprocess.check_output(["nm", "-D", library], text=True)
    assert "cuMemAlloc" in names
    assert not re.search(r" (p?mpi_|p?nccl)", names, re.IGNORECASE)


def test_mpi_that_is_loaded_late(harness: Harness) -> None:
    needs_program("mpirun.mpich")
    script = """if True:
        import ctypes
        mpi = ctypes.CDLL("libmpich.so.12")
        mpi.MPI_Init(None, None)
        WORLD, BYTE = 0x44000000, 0x4C00010D
        mpi.MPI_Bcast(ctypes.create_string_buffer(1000), 1001, BYTE, 0, WORLD)"""
    run = harness.execute("/usr/bin/python3", "-c", script, mode=PRELOAD)
    run.assert_facts(run.only_finding(), Expected("transfer-overrun", "MPI_Bcast", "heap", 1000, 1))


@pytest.mark.parametrize(("library", "is_note"), [("libmpi.so", True), ("libother.so", False)])
def test_mpis_read_past_its_own_block(
    harness: Harness, tmp_path: Path, library: str, is_note: bool
) -> None:
    source = tmp_path / "init.c"
    source.write_text(
        "#include <stdlib.h>\n#include <string.h>\nchar to[4096];\n"
        "int main(void) { char *name = calloc(1, 213); return !memcpy(to, name, 300); }"
    )
    call("gcc", "-fno-builtin", "-shared", "-fPIC", source, "-o", tmp_path / library)
    program = harness.make("init", "gcc", tmp_path / library)
    run = harness.execute(program, mode=PRELOAD)
    assert [each["kind"] for each in run.suspicions + run.findings] == ["overrun"]
    assert (run.status == 0) == is_note


def test_second_mpi_is_named_as_unchecked(harness: Harness) -> None:
    needs_program("mpirun.mpich")
    needs_program("mpirun.openmpi")
    script = "import ctypes; [ctypes.CDLL(n).MPI_Send for n in ('libmpich.so.12', 'libmpi.so.40')]"
    script += "; ctypes.CDLL('libcuda.so.1').cuInit(0)"
    run = harness.execute("/usr/bin/python3", "-c", script, mode=PRELOAD)
    assert "messages" in [each["key"] for each in run.summary["not_checked"]]


@each_mpi
@pytest.mark.parametrize(
    ("variant", "code"), [("long", "call MPI_Irecv"), ("freed", "deallocate"), ("fixed", None)]
)
def test_f08_bindings(harness: Harness, mpi: str, variant: str, code: str | None) -> None:
    source = PROGRAMS / "messages.f90"
    program = harness.make("f08", "gfortran", "-g", source, *flags_of(mpi, "mpif90"))
    run = harness.execute(
        f"mpirun.{mpi}", "-n", "1", program, variant, mode=PRELOAD, environment=OPEN_MPI_SETTINGS
    )
    assert {leading_place(each["at"]) for each in run.findings + run.suspicions} == (
        {place_of(source, code)} if code else set()
    )
    assert (run.status != 0) == bool(code)


@each_mpi
@pytest.mark.parametrize("language", ["c", "f90"])
@pytest.mark.parametrize(
    ("mistake", "code"),
    [
        ("none", None),
        ("long-message", "MPI_Irecv("),
        ("early-send", "MPI_Isend("),
        ("unpacked-send", "MPI_Isend("),
        ("early-upload", "cudaMemcpy(ghost"),
        ("freed-send", "cudaFreeHost"),
        ("freed-receive", "free"),
    ],
)
def test_halo_sample(harness: Harness, mpi: str, language: str, mistake: str, code: str) -> None:
    source = SAMPLE / f"halo.{language}"
    is_c = language == "c"
    inputs = ["-g", "-O1", source, compile_cuda(harness, SAMPLE / "kernels.cu"), "-lstdc++"]
    inputs += [f"-I{toolkit()}/include"] if is_c else [f"-J{harness.folder}"]
    inputs += flags_of(mpi, "mpicc" if is_c else "mpif90")
    program = harness.link("halo", *inputs, mode=PRELOAD, driver="gcc" if is_c else "gfortran")
    run = run_ranks(harness, mpi, program, mistake)
    if not code:
        run.assert_silent()
        assert f"rank 0 received {66 if has_gpu() else 0}" in run.stdout
        return
    # Only a kernel that runs can prove its race.
    is_proven = has_gpu() or mistake != "unpacked-send"
    finding = only_finding(run) if is_proven else run.suspicions[0]
    assert finding["kind"] == ("transfer-overrun" if "long" in mistake else "in-flight-race")
    file, line = next(places(finding["at"])).split(":")
    assert file == source.name
    assert code in source.read_text().splitlines()[int(line) - 1]


def run_collectives(harness: Harness, mode: Mode, variant: str, *names: str) -> Outcome:
    code = compile_cuda(harness, PROGRAMS / "nccl_stand_in.cu", "-Xcompiler", "-fPIC")
    library = harness.link("libnccl.so", "-shared", code, mode=PRELOAD, driver="g++")
    program = harness.build(COLLECTIVES, mode, ("-Wl,--no-as-needed", str(library)))
    return harness.execute(program, variant, *names, mode=mode)


@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
@pytest.mark.parametrize("name", named(COLLECTIVES, "long_", "race_"))
def test_collective_mistake(harness: Harness, name: str, mode: Mode) -> None:
    run = run_collectives(harness, mode, "bug", name)
    finding = run.only_finding()
    kind = "transfer-overrun" if name.startswith("long_") else "stream-race"
    run.assert_facts(finding, Expected(kind, space="device", size=4000))
    run.assert_lines(finding, scenarios(COLLECTIVES)[name])


def test_collective_twins_are_silent(harness: Harness) -> None:
    run = run_collectives(harness, PRELOAD, "fixed", *scenarios(COLLECTIVES))
    run.assert_silent()
    assert run.summary["messages_checked"] == 2 * len(scenarios(COLLECTIVES)) + 1
