"""Many processes: their logs, their ranks, and the status of the whole run."""

import json
import os
import socket
import subprocess
from pathlib import Path

import pytest
from harness import LINK, PLAIN_MODES, PRELOAD, TIMEOUT_SECONDS, Harness, Mode, needs_program
from outcome import FINDING_STATUS, Outcome, Record

HOST = socket.gethostname()
BUG = "long_download"
FORK = """
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
int cudaFree(void *);
int main(void) {
    pid_t child = fork();
    if (child)
        printf("%d %d", getpid(), child);
    wait(NULL);
    return cudaFree(NULL);
}
"""


def records_in(log: Path) -> list[Record]:
    return [json.loads(line) for line in log.read_text().splitlines()]


def script(harness: Harness, text: str, *options: str) -> Outcome:
    """Runs shell text under the command; $0 is the test program."""
    program = harness.build("endings.c", PRELOAD)
    return harness.execute("bash", "-c", text, program, mode=PRELOAD, options=options)


@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_patterns_name_a_log_for_each_process(harness: Harness, tmp_path: Path, mode: Mode) -> None:
    source = tmp_path / "fork.c"
    source.write_text(FORK)
    pattern = f"{tmp_path}/%q{{JOB}}-%h-%p-%%"
    outcome = harness.execute(
        harness.link("fork", source, mode=mode),
        mode=mode,
        options=(f"log_json={pattern}.jsonl", f"log_file={pattern}.txt"),
        environment={"JOB": "41"},
    )
    assert (outcome.status, outcome.stderr) == (0, "")
    parent, child = outcome.stdout.split()
    for pid in (parent, child):
        stem = f"41-{HOST}-{pid}-%"
        records = records_in(tmp_path / f"{stem}.jsonl")
        assert {(each["host"], each["pid"]) for each in records} == {(HOST, int(pid))}
        assert "no findings" in (tmp_path / f"{stem}.txt").read_text()


@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
@pytest.mark.parametrize("option", ["log_json", "log_file"])
@pytest.mark.parametrize(
    ("pattern", "said"),
    [
        ("%z", "'%z' is none of"),
        ("%", "'%' is none of"),
        ("%q", "in braces"),
        ("%q{OPEN", "in braces"),
        ("%q{NEVER_SET}", "NEVER_SET is not set"),
    ],
)
def test_bad_pattern(
    harness: Harness, tmp_path: Path, mode: Mode, option: str, pattern: str, said: str
) -> None:
    outcome = harness.run("endings.c", BUG, mode=mode, options=(f"{option}={tmp_path}/{pattern}",))
    assert outcome.status == 2
    assert said in outcome.stderr
    assert not list(tmp_path.iterdir())


def test_variable_is_needed_only_where_cuda_is_used(harness: Harness, tmp_path: Path) -> None:
    outcome = script(harness, f'PART=a "$0" fixed {BUG}; true', f"log_json={tmp_path}/%q{{PART}}")
    assert outcome.status == 0
    assert records_in(tmp_path / "a")[-1]["type"] == "summary"


def test_text_log_leaves_one_line_behind(harness: Harness, tmp_path: Path) -> None:
    log = tmp_path / "report.txt"
    outcome = harness.run("endings.c", BUG, options=(f"log_file={log}",))
    [line] = outcome.stderr.splitlines()
    assert line.endswith(f"transfer-overrun: the report is in {log}")
    assert "HOST bug: transfer-overrun" in log.read_text()
    assert "=========" not in [each[:9] for each in log.read_text().splitlines()]


def test_text_log_that_cannot_be_written(harness: Harness, tmp_path: Path) -> None:
    outcome = harness.run("endings.c", BUG, options=(f"log_file={tmp_path}/missing/report.txt",))
    assert outcome.stderr.count("cannot write the log") == 1
    assert outcome.says("HOST bug: transfer-overrun")


TORCHRUN_WORKER = {"RANK": "15", "WORLD_SIZE": "16", "TORCHELASTIC_RUN_ID": "none"}


@pytest.mark.parametrize(
    ("settings", "rank"),
    [
        ({"RANK": "7"}, None),
        ({"PMI_RANK": "2x"}, None),
        ({"SLURM_PROCID": "0"}, 0),
        ({"SLURM_PROCID": "1", "PMIX_RANK": "2"}, 2),
        ({"SLURM_PROCID": "1", "PMI_RANK": "3"}, 3),
        ({"SLURM_PROCID": "1", "OMPI_COMM_WORLD_RANK": "4"}, 4),
        ({"SLURM_PROCID": "1", "MV2_COMM_WORLD_RANK": "5"}, 5),
        ({"SLURM_PROCID": "1", "MVP_COMM_WORLD_RANK": "6"}, 6),
        ({"SLURM_PROCID": "1", "PMIX_RANK": "1", "FLUX_TASK_RANK": "7"}, 7),
        ({"PALS_RANKID": "8"}, 8),
        ({"JSM_NAMESPACE_RANK": "9"}, 9),
        ({"RANK": "15", "WORLD_SIZE": "16"}, 15),
        ({"SLURM_PROCID": "0", "RANK": "15", "WORLD_SIZE": "16"}, 15),
        ({"OMPI_COMM_WORLD_RANK": "3", "RANK": "0", "WORLD_SIZE": "1"}, 3),
        ({"PMI_RANK": "3", "RANK": "1", "WORLD_SIZE": "16"}, 3),
        ({"OMPI_COMM_WORLD_RANK": "1", **TORCHRUN_WORKER}, 15),
        ({"SLURM_PROCID": "1", "PMIX_RANK": "1", **TORCHRUN_WORKER}, 15),
    ],
)
def test_rank(harness: Harness, settings: dict[str, str], rank: int | None) -> None:
    ranks = [name for name in os.environ if "RANK" in name or name == "SLURM_PROCID"]
    environment = dict.fromkeys(ranks, "") | settings
    outcome = harness.execute(harness.build("endings.c"), "bug", BUG, environment=environment)
    assert {record.get("rank") for record in outcome.records} == {rank}
    ending = "" if rank is None else f" (rank {rank} on {HOST})"
    assert f"HOST bug: transfer-overrun{ending}\n" in outcome.stderr


def test_processes_share_a_log(harness: Harness, tmp_path: Path) -> None:
    log = tmp_path / "report.txt"
    outcome = script(
        harness, f'for _ in {{1..12}}; do "$0" bug {BUG} & done; wait', f"log_file={log}"
    )
    assert len({finding["pid"] for finding in outcome.findings}) == 12
    assert log.read_text().count("HOST bug: transfer-overrun\n") == 12
    assert outcome.status == FINDING_STATUS
    assert outcome.says("12 findings")


def test_cut_off_line_spoils_only_itself(harness: Harness, tmp_path: Path) -> None:
    log = tmp_path / "log.jsonl"
    log.write_text('{"type":"fin')
    harness.run("endings.c", BUG, options=(f"log_json={log}",))
    cut_off, *lines = log.read_text().splitlines()
    assert cut_off == '{"type":"fin'
    assert json.loads(lines[0])["type"] == "start"


@pytest.mark.parametrize(("variant", "status"), [("bug", FINDING_STATUS), ("fixed", 5)])
@pytest.mark.parametrize(
    "text",
    [
        '"$0" {}; exit 5',
        'for n in $(seq 0 63); do eval "exec $n>&-"; done; "$0" {}; exit 5',
        '{command} --exitcode=0 "$0" {}; exit 5',
    ],
    ids=["swallowed", "descriptors_closed", "nested"],
)
def test_status_of_a_script(harness: Harness, text: str, variant: str, status: int) -> None:
    outcome = script(harness, text.format(f"{variant} {BUG}", command=harness.command))
    assert outcome.status == status


def test_require_checked_judges_the_whole_tree(harness: Harness) -> None:
    checked = script(harness, f'/bin/true && "$0" fixed {BUG} && /bin/true', "require_checked=1")
    assert checked.status == 0
    unchecked = script(harness, "/bin/true && echo went on", "require_checked=1")
    assert (unchecked.status, unchecked.stdout) == (FINDING_STATUS, "went on\n")
    assert unchecked.stderr.count("no CUDA call was checked") == 1
    assert script(harness, "CUGUARD_OPTIONS=require_checked=1 /bin/true").status == FINDING_STATUS


def test_require_checked_when_linked(harness: Harness, tmp_path: Path) -> None:
    source = tmp_path / "idle.c"
    source.write_text('#include <stdio.h>\nint main(void) { puts("idle"); }\n')
    idle = harness.link("idle", source, mode=LINK)
    required = ("require_checked=1",)
    assert harness.execute(idle).status == 0
    outcome = harness.execute(idle, options=required)
    assert (outcome.status, outcome.stdout) == (FINDING_STATUS, "idle\n")
    assert outcome.says("no CUDA call was checked")
    harness.run("endings.c", BUG, variant="fixed", options=required).assert_silent()


@pytest.mark.parametrize("command_is_outside", [True, False])
@pytest.mark.parametrize("bad_rank", [2, None])
def test_four_ranks_of_open_mpi(
    harness: Harness, tmp_path: Path, bad_rank: int | None, command_is_outside: bool
) -> None:
    needs_program("mpirun.openmpi")
    mpirun = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", "4"]
    cuguard = [*harness.launcher, f"--log-json={tmp_path}/%q{{OMPI_COMM_WORLD_RANK}}.jsonl"]
    choose = f'v=fixed; [ "$OMPI_COMM_WORLD_RANK" = {bad_rank} ] && v=bug; exec "$0" $v {BUG}'
    rank = ["sh", "-c", choose, harness.build("endings.c", PRELOAD)]
    words = (cuguard + mpirun if command_is_outside else mpirun + cuguard) + rank
    job = subprocess.run(
        list(map(str, words)),
        env=harness.environment(PRELOAD),
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    logs = sorted(tmp_path.glob("*.jsonl"))
    merged = subprocess.run(
        [harness.command, "report", *logs], capture_output=True, text=True, check=False
    )
    status = 0 if bad_rank is None else FINDING_STATUS
    assert (job.returncode, merged.returncode) == (status, status)
    if bad_rank is None:
        assert [records_in(log)[-1]["rank"] for log in logs] == [0, 1, 2, 3]
    else:
        findings = [each for log in logs for each in records_in(log) if each["type"] == "finding"]
        assert [finding["rank"] for finding in findings] == [2]
        assert merged.stdout.count("bug: transfer-overrun") == 1
        assert "rank 2" in merged.stdout
