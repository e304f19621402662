"""Python's frames, the end of a script, its workers and the package."""

import subprocess
import sys

import pytest
from harness import Harness
from outcome import FINDING_STATUS, Expected, places
from pythons import Script, interpreter
from sources import PROGRAMS, scenarios

FILE = "script.py"
SCENARIOS = scenarios(FILE)
MISTAKES = {
    "ctypes_buffer": Expected("transfer-overrun", size=1000, excess=4),
    "small_ctypes_buffer_after_many": Expected("transfer-overrun", size=40, excess=4),
    "small_bytearray": Expected("transfer-overrun", size=41, excess=3),
    "dead_temporary": Expected("use-after-free", size=5000),
    "move_past_pinned_block": Expected("overrun", space="pinned", excess=96),
    "größe_in_a_generator": Expected("transfer-overrun"),
    "in_a_thread": Expected("transfer-overrun"),
    "store_into_freed_block": Expected("use-after-free"),
}


@pytest.fixture(scope="module", params=["own", "3.10", "3.11", "3.12", "3.13", "3.14"])
def each_python(harness: Harness, request: pytest.FixtureRequest) -> Script:
    return Script(harness, FILE, interpreter(request.param))


@pytest.fixture
def script(harness: Harness) -> Script:
    return Script(harness, FILE)


def names(stack):
    return [frame["name"] for frame in stack if frame.get("language") == "python"]


@pytest.mark.parametrize("name", MISTAKES)
def test_mistake_is_reported_at_the_scripts_lines(each_python, name):
    run = each_python.run(name)
    finding = run.only_finding()
    run.assert_facts(finding, MISTAKES[name])
    run.assert_lines(finding, SCENARIOS[name])
    assert name == "in_a_thread" or names(finding["at"]) == [name, "run", "<module>"]
    each_python.run(name, variant="fixed").assert_silent()


def test_frames_are_merged_in_order(each_python):
    stack = each_python.run("through_native_code").only_finding()["at"]
    kinds = [frame["name"] if "language" in frame else "native" for frame in stack]
    assert kinds[:4] == ["download", "overrun", "compare", "native"]
    assert kinds[kinds.index("through_native_code") - 1] == "native"
    assert names(stack)[3:] == ["through_native_code", "run", "<module>"]


def test_code_at_a_reused_address_has_its_own_line(each_python):
    finding = each_python.run("compiled_again_and_again").only_finding()
    assert list(places(finding["at"]))[1] == "cell:50"


def test_output_is_saved(each_python, tmp_path):
    assert each_python.run("ctypes_buffer").stdout == "printed before\n"
    run = each_python.run("with_a_log_and_the_gil", tmp_path / "log")
    assert (run.status, run.stdout) == (FINDING_STATUS, "printed before")
    assert (tmp_path / "log").read_text() == "logged before\n"


def test_a_stack_in_disorder_does_no_harm(harness, each_python):
    library = harness.make("astray.so", "gcc", "-shared", "-fPIC", PROGRAMS / "astray.c")
    for options in [(), ("traps=off",)]:
        run = each_python.run("correct_with_frames_that_lead_nowhere", library, options=options)
        run.assert_silent()
    each_python.run("correct_with_busy_daemons_at_exit").assert_silent()


@pytest.mark.parametrize("name", ["with_a_flush_that_hangs", "with_a_flush_that_crashes"])
def test_the_status_survives_the_flush(script, name):
    run = script.run(name)
    assert (run.status, run.stdout, len(run.findings)) == (FINDING_STATUS, "printed before\n", 1)


def test_output_is_saved_beside_a_second_interpreter(harness):
    run = Script(harness, FILE, interpreter("3.13")).run("beside_a_second_interpreter")
    assert (run.status, run.stdout) == (FINDING_STATUS, "printed before\n")


def test_the_heap_leaves_room_for_cudas_stacks(harness):
    run = Script(harness, FILE, interpreter("3.13")).run("after_very_many_stacks")
    assert names(run.only_finding()["at"])[0] == "download"
    assert run.says("the Python frames of some stacks")


def test_an_embedded_interpreter_has_frames(harness):
    """The executable names a type, and so gets a copy of it."""
    home = interpreter("3.12").parents[1]
    source = harness.new_path("embeds.c")
    source.write_text(
        "#include <Python.h>\nint main(int count, char **words) {\n"
        "return PyUnicode_Type.tp_name ? Py_BytesMain(count, words) : 1; }"
    )
    flags = [f"-I{home}/include/python3.12", f"-L{home}/lib", f"-Wl,-rpath,{home}/lib"]
    program = harness.make("embeds", "gcc", source, *flags, "-lpython3.12")
    run = Script(harness, FILE, program, settings={"PYTHONHOME": str(home)}).run("ctypes_buffer")
    run.assert_lines(run.only_finding(), SCENARIOS["ctypes_buffer"])


def test_an_unknown_interpreter_gets_native_frames(harness):
    run = Script(harness, FILE, interpreter("3.9")).run("ctypes_buffer")
    assert names(run.only_finding()["at"]) == []
    assert run.stdout == "printed before\n"
    assert run.says("cuguard does not know this interpreter")
    assert "python" in [spot["key"] for spot in run.summary["not_checked"]]


def test_the_users_line_leads_a_packages(script):
    run = script.run("deep_in_a_package")
    finding = run.only_finding()
    run.assert_lines(finding, SCENARIOS["deep_in_a_package"])
    assert set(names(finding["within"])) == {"descend"}
    assert run.says(f"that line had reached {next(places(finding['within']))} in descend")


def test_lines_tell_bugs_apart_and_suppress_one(script, tmp_path):
    name, going_on = "two_bugs_behind_one_helper", "halt_on_error=0"
    first, second = script.run(name, options=(going_on,)).findings
    assert first["suppression"] != second["suppression"]
    (tmp_path / "known").write_text(first["suppression"])
    run = script.run(name, options=(going_on, f"suppressions={tmp_path}/known"))
    assert run.only_finding()["place_id"] == second["place_id"]


@pytest.mark.parametrize("form", ["text", "junit", "sarif", "html"])
def test_frames_reach_every_format(harness, script, tmp_path, form):
    log = tmp_path / "log.jsonl"
    script.run("deep_in_a_package", options=(f"log_json={log}",))
    command = [harness.command, "report", "--format", form, log]
    shown = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    assert all(word in shown for word in (FILE, "deep_in_a_package", "installed.py"))


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_workers_finding_reaches_the_parent(script, tmp_path, method):
    run = script.run("in_a_worker", method, tmp_path / "log")
    run.assert_lines(run.only_finding(), SCENARIOS["move_too_much"])
    assert run.stdout.splitlines() == ["printed by the worker", "finished in_a_worker"]
    assert (tmp_path / "log").read_text() == "once"
    twin = script.run("in_a_worker", method, tmp_path / "log", variant="fixed")
    assert (twin.status, twin.findings) == (0, [])


def test_the_package(script):
    run = script.run("with_the_package")
    assert run.stdout.splitlines() == [
        "transfer-overrun halo rows 4 with_the_package",
        SCENARIOS["with_the_package"].place("here"),
        "['overrun'] 2",
        "finished with_the_package",
    ]
    assert run.status == FINDING_STATUS
    assert [finding["label"] for finding in run.findings] == ["step 7"] * 2


def test_the_package_claims_nothing_outside_cuguard(harness):
    code = "import cuguard as c; c.set_label('x'); print(c.name(bytearray(9), 'x')); c.check()"
    settings = {"PYTHONPATH": f"{harness.prefix}/lib/cuguard/python"}
    done = subprocess.run(
        [sys.executable, "-B", "-c", code],
        env=settings,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stdout) == (1, "False\n")
    assert "NotActiveError: nothing is checked" in done.stderr
