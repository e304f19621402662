"""What the command passes to the program, seen with an empty library in cuguard's place."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import TIMEOUT_SECONDS, Harness
from machine import call, toolkit

ASAN_NEEDS = "protect_shadow_gap=0:verify_asan_link_order=0"
NOBODY = 65534


def compile_text(text: str, output: Path, *flags: str) -> Path:
    source = output.with_name("source.c")
    source.write_text(text + "\n")
    call("gcc", source, *flags, "-o", output)
    return output


@pytest.fixture
def tree(harness: Harness, tmp_path: Path) -> Path:
    root = tmp_path.resolve() / "tree"
    (root / "lib/cuguard/sim").mkdir(parents=True)
    (root / "bin").mkdir()
    shutil.copy(harness.command, root / "bin")
    compile_text("int nothing;", root / "lib/libcuguard.so.0", "-shared")
    return root


def launch(tree: Path, *words: object, **settings: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [tree / "bin/cuguard", *map(str, words)],
        cwd=tree,
        env={"PATH": os.environ["PATH"], **settings},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )


def environment(tree: Path, *words: object, **settings: str) -> dict[str, str]:
    done = launch(tree, *words, "env", **settings)
    assert (done.returncode, done.stderr) == (0, "")
    return dict(line.split("=", 1) for line in done.stdout.splitlines())


def test_flags_follow_the_variable(tree: Path) -> None:
    flags = ["--halt-on-error", "0", "--exitcode=3", "--log_json", "it's a.log", "--exact"]
    seen = environment(tree, *flags, CUGUARD_OPTIONS="color=never")["CUGUARD_OPTIONS"]
    assert seen == f"color=never:halt_on_error=0:exitcode=3:log_json='{tree}/it''s a.log':exact=1"


def test_the_users_settings_are_kept(tree: Path) -> None:
    given = {"LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "verbosity=0", "LD_LIBRARY_PATH": "/mine"}
    seen = environment(tree, "--simulate", "--", tree / "bin/cuguard", **given)
    assert seen["LD_PRELOAD"] == f"libm.so.6:{tree}/lib/libcuguard.so.0"
    assert seen["ASAN_OPTIONS"] == f"{ASAN_NEEDS}:verbosity=0"
    assert seen["LD_LIBRARY_PATH"] == f"{tree}/lib/cuguard/sim:/mine"


def test_installation_path_may_hold_a_space(tree: Path) -> None:
    moved = tree.rename(tree.with_name("my tools"))
    done = launch(moved, "cat", "/proc/self/maps")
    assert f"{moved}/lib/libcuguard.so.0" in done.stdout
    assert not done.stderr


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ([], 2, "no program"),
        (["--simulat", "true"], 2, "did you mean 'simulate'"),
        (["--exitcode"], 2, "needs a value"),
        (["--log-json", "--", "true"], 2, "needs a value"),
        (["-x", "true"], 2, "'-x'"),
        (["no-such-program"], 127, "command not found"),
        (["lib/source.c"], 126, "Permission denied"),
        (["--exact", "false"], 1, ""),
        (["sh", "-c", "exit 7", "--help"], 7, ""),
    ],
)
def test_statuses(tree: Path, words: list[str], status: int, said: str) -> None:
    done = launch(tree, *words)
    assert done.returncode == status
    assert said in done.stderr


def test_bad_variable_is_refused_before_the_program_runs(tree: Path) -> None:
    done = launch(tree, "echo", "ran", CUGUARD_OPTIONS="exakt=1")
    assert (done.returncode, done.stdout) == (2, "")
    assert "CUGUARD_OPTIONS: unknown option 'exakt'" in done.stderr


def test_missing_library_is_an_error(tree: Path) -> None:
    (tree / "lib/libcuguard.so.0").unlink()
    done = launch(tree, "true")
    assert done.returncode == 126
    assert "libcuguard.so.0" in done.stderr


@pytest.mark.parametrize("linking", ["-static", "-static-pie", "-pie"])
def test_static_program_gets_a_warning(tree: Path, linking: str) -> None:
    compile_text("int main(void) { return 5; }", tree / "app", "-fPIE", linking)
    done = launch(tree, "app", PATH=str(tree))
    assert done.returncode == 5
    assert ("nothing will be checked" in done.stderr) == (linking != "-pie")


def test_set_uid_program_gets_a_warning(tree: Path) -> None:
    text = "#include <unistd.h>\nint main(void) { return getuid() != geteuid(); }"
    program = compile_text(text, tree / "app")
    program.chmod(0o4755)
    assert not launch(tree, program).stderr
    if os.getuid() != 0:
        pytest.skip("only root can give a file away")
    os.chown(program, NOBODY, NOBODY)
    program.chmod(0o4755)
    done = launch(tree, program)
    assert ("nothing will be checked" in done.stderr) == (done.returncode == 1)


@pytest.mark.parametrize("runtime", ["cudart_static", "cudart"])
def test_static_runtime_cannot_be_simulated(tree: Path, runtime: str) -> None:
    text = "int cudaFree(void *); int main(int count) { return count > 1 && cudaFree(0); }"
    folder = f"{toolkit()}/lib64"
    flags = ["-s", f"-L{folder}", f"-Wl,-rpath,{folder}", f"-l{runtime}"]
    program = compile_text(text, tree / "app", *flags)
    assert launch(tree, program).returncode == 0
    done = launch(tree, "--simulate", program)
    refused = runtime == "cudart_static"
    assert (done.returncode, "-cudart shared" in done.stderr) == (2 * refused, refused)
