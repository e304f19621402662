"""How a run starts, spreads and ends: nothing that went unchecked looks clean."""

import json
import re
import sys
from pathlib import Path

import pytest
from harness import LINK, MODES, PLAIN_MODES, PRELOAD, Harness, Mode
from machine import ROOT, toolkit
from outcome import FINDING_STATUS, Outcome

REQUIRED = ("require_checked=1",)
EXECS = dict.fromkeys(["execv", "execvp", "execl", "execlp"], "inherited")
EXECS |= dict.fromkeys(["execle", "execve", "execvpe", "fexecve", "execveat"], "own")
in_plain_modes = pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)


def run(
    harness: Harness, mode: Mode, words: str, options: tuple[str, ...] = (), way: str = ""
) -> Outcome:
    program = harness.build("runs.c", mode)
    return harness.execute(
        program, *words.split(), mode=mode, options=options, environment={"WAY": way}
    )


def types(outcome: Outcome) -> list[str]:
    return [record["type"] for record in outcome.records if record["type"] != "census"]


@in_plain_modes
def test_require_checked_counts_only_calls_that_worked(harness: Harness, mode: Mode) -> None:
    failed = run(harness, mode, "bug start_driver", REQUIRED)
    assert failed.finished("start_driver")
    assert failed.status == FINDING_STATUS
    assert failed.says("no CUDA call was checked")
    assert failed.summary["calls_checked"] == 0
    run(harness, mode, "fixed start_driver", REQUIRED).assert_silent()


@pytest.mark.parametrize("mode", MODES, ids=str)
@pytest.mark.parametrize("way", ["quick_exit", "_exit", *EXECS])
def test_guards_are_verified_on_every_way_out(harness: Harness, mode: Mode, way: str) -> None:
    if not mode.asan:  # which stops the store itself
        assert run(harness, mode, "bug store leave", way=way).only_finding()["kind"] == "overrun"
    twin = run(harness, mode, "fixed store leave", way=way)
    twin.assert_silent()
    assert not twin.says("NOT CHECKED")
    if way in EXECS:
        assert twin.stdout.endswith(f"became shell {EXECS[way]}\n")


@in_plain_modes
def test_exec_loses_no_status(harness: Harness, mode: Mode) -> None:
    outcome = run(harness, mode, "bug store leave", ("halt_on_error=0",), way="execv")
    outcome.only_finding()
    assert ("became" in outcome.stdout) == mode.preloads


@in_plain_modes
@pytest.mark.parametrize(
    ("step", "summaries"),
    [("leave_in_vfork_child", 1), ("miss_program", 1), ("exec_folder", 1), ("exec_too_much", 2)],
)
def test_run_goes_on_after_exec(harness: Harness, mode: Mode, step: str, summaries: int) -> None:
    outcome = run(harness, mode, f"bug use_cuda {step} store", ("traps=off",))
    assert outcome.finished("store")
    assert outcome.only_finding()["kind"] == "overrun"
    twin = run(harness, mode, f"fixed use_cuda {step} store", REQUIRED)
    assert (twin.status, types(twin)) == (0, ["start", "summary"] * summaries)


@in_plain_modes
@pytest.mark.parametrize("ending", ["idle", "exit_like_go"])
def test_failed_exec_takes_its_summary_back(
    harness: Harness, tmp_path: Path, mode: Mode, ending: str
) -> None:
    log = tmp_path / "run.jsonl"
    outcome = run(harness, mode, f"fixed use_cuda exec_too_much {ending}", (f"log_json={log}",))
    assert outcome.says("the exec failed")
    merged = harness.execute(harness.command, "report", log)
    assert " in 1 process." in merged.stdout
    if ending == "idle":
        calls = json.loads(log.read_text().splitlines()[-1])["calls_checked"]
        assert (merged.status, f" {calls} CUDA calls" in merged.stdout) == (0, True)
    else:
        assert (merged.status, "never finished" in merged.stdout) == (3, True)


@in_plain_modes
@pytest.mark.parametrize("steps", ["idle", "fork_worker idle"])
def test_run_that_checked_nothing_logs_that(harness: Harness, mode: Mode, steps: str) -> None:
    outcome = run(harness, mode, f"fixed {steps}")
    assert (outcome.status, types(outcome)) == (0, ["start", "summary"])
    assert outcome.summary["calls_checked"] == 0


@in_plain_modes
@pytest.mark.parametrize("steps", ["spawn_worker", "use_cuda spawn_helper", "fork_worker store"])
def test_launchers_and_helpers_log_nothing(harness: Harness, mode: Mode, steps: str) -> None:
    run(harness, mode, f"fixed {steps}", way="with_search_path").assert_silent()


@in_plain_modes
def test_failing_calls_of_a_fork_leave_a_good_run_complete(harness: Harness, mode: Mode) -> None:
    outcome = run(harness, mode, "bug use_cuda fork_worker start_driver end_at_once", REQUIRED)
    assert outcome.status == 0
    assert [each["calls_checked"] > 0 for each in outcome.of_type("summary")] == [True, True]


@pytest.mark.parametrize("variant", ["bug", "fixed"])
@pytest.mark.parametrize("starter", ["spawn", "env", "python", "own_preload"])
def test_child_with_its_own_environment(harness: Harness, starter: str, variant: str) -> None:
    child = [harness.build("runs.c", PRELOAD), variant]
    script = "import subprocess, sys; subprocess.run(sys.argv[1:], env={})"
    command = {
        "spawn": [*child, "spawn_worker"],
        "env": ["env", "-i", *child, "store"],
        "python": [sys.executable, "-c", script, *child, "store"],
        "own_preload": ["env", "LD_PRELOAD=libm.so.6", *child, "store"],
    }[starter]
    outcome = harness.execute(*command, mode=PRELOAD)
    if variant == "bug":
        assert outcome.only_finding()["kind"] == "overrun"
    else:
        outcome.assert_silent()


def test_child_keeps_its_own_settings(harness: Harness) -> None:
    own = ["LD_PRELOAD=libm.so.6", "CUGUARD_OPTIONS=exact=1", "MINE=1"]
    outcome = harness.execute("env", "-i", *own, "/usr/bin/env", mode=PRELOAD)
    seen = outcome.stdout.splitlines()
    assert seen[:3] == [f"{own[0]}:{harness.prefix}/lib/libcuguard.so.0", *own[1:]]
    assert len({line.partition("=")[0] for line in seen}) == len(seen)


def test_child_gets_the_library_beside_one_of_a_like_name(harness: Harness) -> None:
    library = f"{harness.prefix}/lib/libcuguard.so.0"
    outcome = harness.execute("env", f"LD_PRELOAD={library}.old", "env", mode=PRELOAD)
    assert f"LD_PRELOAD={library}.old:{library}" in outcome.stdout.splitlines()


@pytest.mark.parametrize(("options", "status"), [((), 0), (REQUIRED, FINDING_STATUS)])
def test_what_escapes_is_named(harness: Harness, options: tuple[str, ...], status: int) -> None:
    gone = run(harness, PRELOAD, "bug store exit_like_go", ("traps=off", *options))
    assert (gone.status, types(gone)) == (status, ["start"])
    assert gone.says(f"(process {gone.records[0]['pid']}) left no summary, so it was NOT CHECKED")
    shell = run(harness, PRELOAD, "fixed use_cuda shell_without_cuguard", options)
    assert shell.status == status
    assert shell.says("system() was started without cuguard")
    assert not shell.says("left no summary")
    assert shell.of_type("summary")[-1]["calls_checked"] == 0


def test_forked_worker_sets_its_linked_parents_status(harness: Harness) -> None:
    outcome = run(harness, LINK, "bug fork_worker store")
    outcome.only_finding()
    assert outcome.says("forked processes had 1 finding")
    run(harness, LINK, "fixed fork_worker store", REQUIRED).assert_silent()


@in_plain_modes
def test_death_tests_leave_the_status_alone(harness: Harness, mode: Mode) -> None:
    run(harness, mode, "fixed fork_death_test use_cuda").assert_silent()
    meant = run(harness, mode, "bug fork_worker store", ("abort_on_error=1", "exitcode=0"))
    assert (meant.status, len(meant.findings)) == (0, 1)


@pytest.mark.parametrize("place", ["rpath", "child", "plugin", "nowhere"])
def test_simulator_refuses_nvidias_runtime(harness: Harness, tmp_path: Path, place: str) -> None:
    source = tmp_path / "user.c"
    source.write_text("int cudaFree(void *); int main(void) { cudaFree(0); }\n")
    folder = f"{toolkit()}/lib64"
    flags = {
        "rpath": ["-lcudart", f"-Wl,--disable-new-dtags,-rpath,{folder}"],
        "child": ["-lcudart_static"],
        "plugin": ["-lcudart_static", "-shared", "-fPIC"],
        "nowhere": ["-lcudart"],
    }[place]
    user = harness.make("user", "gcc", source, f"-L{folder}", *flags)
    command = ["sh", "-c", '"$0"; true', user]
    if place == "plugin":
        command = [sys.executable, "-c", f"import ctypes; ctypes.CDLL('{user}').main()"]
    outcome = harness.execute(harness.command, "--simulate", *command)
    is_refused = place != "nowhere"
    assert (outcome.status, outcome.says("cannot simulate")) == (2 * is_refused, is_refused)


@pytest.mark.parametrize("is_closed", [False, True])
def test_open_ignore_scope_is_not_checked(
    harness: Harness, tmp_path: Path, is_closed: bool
) -> None:
    source = tmp_path / "scope.c"
    source.write_text(
        "void cuguard_ignore_begin(void); long cuguard_ignore_end(void); int cudaFree(void *);\n"
        f"int main(void) {{ cuguard_ignore_begin(); {'cuguard_ignore_end();' * is_closed}"
        " return cudaFree(0); }\n"
    )
    outcome = harness.execute(harness.link("scope", source))
    outcome.assert_silent()
    assert outcome.says("cuguard_ignore_begin with no end") != is_closed


def test_no_example_calls_inside_assert() -> None:
    for page in [ROOT / "README.md", ROOT / "src/include/cuguard.h", *ROOT.glob("docs/**/*.md")]:
        assert not re.search(r"assert\(.*\b(cuguard_|cuda)\w+\(", page.read_text()), page


def test_large_environment_needs_no_stack(harness: Harness) -> None:
    run(harness, PRELOAD, "fixed use_cuda spawn_from_small_stack").assert_silent()


@in_plain_modes
def test_worker_without_cuda_is_checked_at_its_exit(harness: Harness, mode: Mode) -> None:
    steps = "use_cuda fork_worker store_in_heap end_at_once"
    assert run(harness, mode, f"bug {steps}").only_finding()["kind"] == "overrun"
    run(harness, mode, f"fixed {steps}").assert_silent()


def test_stack_overflow_under_a_limit_on_addresses(harness: Harness) -> None:
    limited = ("sh", "-c", 'ulimit -v 8000000; exec "$@"', "sh", harness.build("runs.c"))
    assert (
        harness.execute(*limited, "bug", "overflow_stack").only_finding()["kind"] == "stack-smash"
    )
    assert harness.execute(*limited, "fixed", "overflow_stack").status == 0
