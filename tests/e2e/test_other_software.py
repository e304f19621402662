"""Other people's programs give the same results under cuguard, and cuguard says nothing."""

import subprocess
from pathlib import Path

import pytest
from harness import PRELOAD, TIMEOUT_SECONDS, Harness, needs_program
from machine import ROOT
from sources import PROGRAMS

# Each job: the programs that it needs, and a script that is run in an empty folder.
JOBS = {
    "gcc": (
        ["gcc"],
        """for name in cache large; do
            gcc -O2 -D_GNU_SOURCE -I"$ROOT/src" -c "$ROOT/src/heap/$name.c"
        done
        gcc -r cache.o large.o -o both.o
        cksum *.o""",
    ),
    "git": (
        ["git"],
        """export GIT_CONFIG_GLOBAL=/dev/null
        git init -q -b main first
        cd first
        cp -r "$ROOT/src/base" "$ROOT/src/heap" .
        git add .
        git -c user.name=Test -c user.email=test@example.org commit -q -m First
        git -c pack.threads=4 gc -q --aggressive
        git clone -q --no-local . ../second
        cd ../second
        git fsck --strict
        git grep --threads=4 -c include
        git rev-parse 'HEAD^{tree}'""",
    ),
    "jvm": (
        ["javac", "java"],
        """javac -d . "$PROGRAMS/Busy.java"
        cksum Busy.class
        java -Xmx64m Busy""",
    ),
    "open_mpi": (
        ["mpirun.openmpi", "mpicc.openmpi"],
        """mpicc.openmpi "$PROGRAMS/mpi_ring.cpp" -DOMPI_SKIP_MPICXX -o ring
        mpirun.openmpi --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl self,vader \
            -n 3 ./ring""",
    ),
    "node": (
        ["node"],
        """node -e '
        const {Worker} = require("worker_threads");
        const work = `require("worker_threads").parentPort.postMessage(
            require("zlib").gzipSync(Buffer.alloc(1 << 22, "abc")).length)`;
        for (let i = 0; i < 3; i++)
            new Worker(work, {eval: true}).on("message", console.log);
        console.log(require("child_process").execFileSync("echo", ["child"]).toString())'""",
    ),
    "perl": (
        ["perl"],
        """perl -e '
        my %table = map { $_ => "x" x ($_ % 300) } 1 .. 50000;
        for my $child (1 .. 3) { fork ? wait : do { delete @table{1 .. 9000}; exit $child } }
        print scalar(keys %table), " $?\\n"'""",
    ),
}
CPYTHON_TESTS = ["test_fork1", "test_thread", "test_threading_local", "test_mmap"]


@pytest.mark.parametrize("name", JOBS)
def test_same_results(harness: Harness, tmp_path: Path, name: str) -> None:
    programs, script = JOBS[name]
    for program in programs:
        needs_program(program)
    settings = {"ROOT": str(ROOT), "PROGRAMS": str(PROGRAMS)}
    command = ["sh", "-ec", f'cd "$(mktemp -d -p "$0")"\n{script}', str(tmp_path)]
    alone = subprocess.run(
        command,
        env=harness.environment(PRELOAD) | settings,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    if alone.returncode:
        pytest.skip(f"{name} fails here without cuguard: {alone.stderr}")
    run = harness.execute(*command, mode=PRELOAD, environment=settings)
    assert alone.stdout
    assert (run.status, run.stdout, run.findings) == (0, alone.stdout, [])
    assert "bug:" not in run.stderr


def test_part_of_cpythons_own_suite(harness: Harness) -> None:
    needs_program("python3")
    if subprocess.run(["python3", "-c", "import test.test_fork1"], check=False).returncode:
        pytest.skip("Python's own tests are not installed")
    run = harness.execute("python3", "-m", "test", *CPYTHON_TESTS, mode=PRELOAD)
    assert (run.status, run.findings) == (0, [])
    assert f"All {len(CPYTHON_TESTS)} tests OK" in run.stdout
