"""The bounds of locals and globals at a copy."""

import shutil
from dataclasses import dataclass
from itertools import product

import pytest
from harness import LINK, PRELOAD, Harness, Mode, needs_program
from machine import call
from outcome import Expected, Outcome
from sources import PROGRAMS, scenarios

FILE = "variables.c"
STRICT = ("strict=1",)
UNOPTIMISED = Mode("gcc_O0_dwarf4", flags=("-O0", "-gdwarf-4"))
CLANG = Mode("clang_O2", "clang", "clang++", flags=("-O2", "-g"))
MODES = [LINK, PRELOAD, UNOPTIMISED, CLANG]
NO_DEBUG_MODES = [Mode("gcc", flags=()), Mode("clang", "clang", "clang++", flags=("-O2",))]


@dataclass(frozen=True)
class Variable:
    """A type is compared without its spaces. A global has no function."""

    name: str
    type: str | None
    function: str | None
    size: int
    excess: int


VARIABLES = {
    "scalar": Variable("residual", "float", "run_scalar", 4, 4),
    "array": Variable("buffer", "int[10]", "run_array", 40, 160),
    "array_as_source": Variable("weights", "double[3]", "run_array_as_source", 24, 8),
    "late_in_a_loop": Variable("sums", "double[4]", "run_late_in_a_loop", 32, 1),
    "structure": Variable("corner", "cell", "run_structure", 16, 1),
    "variable_length": Variable("row", None, "run_variable_length", 20, 1),
    "callers_frame": Variable("totals", None, "run_callers_frame", 32, 8),
    "inlined": Variable("norms", "float[3]", "fetch_norms", 12, 4),
    "in_thread": Variable("edge", "int[6]", "own_edge", 24, 4),
    "address_of_pointer": Variable("values", "float*", "run_address_of_pointer", 8, 56),
    "global": Variable("global_grid", "double[12]", None, 96, 8),
    "file_static": Variable("file_counts", None, None, 14, 1),
}

# Optimised code records no length for the one, and clang keeps the other in a register.
UNRECORDED = [(mode, "variable_length") for mode in (LINK, PRELOAD, CLANG)]
UNNAMED = [(CLANG, "address_of_pointer")]
RECORDED = [each for each in product(MODES, VARIABLES) if each not in UNRECORDED + UNNAMED]


def assert_names(run: Outcome, variable: Variable) -> None:
    finding = run.only_finding()
    space = "stack" if variable.function else "global"
    facts = Expected("transfer-overrun", "cudaMemcpy", None, variable.size, variable.excess)
    run.assert_facts(finding, facts)
    buffer = finding["buffer"]
    assert (buffer["space"], buffer["name"]) == (space, variable.name)
    assert buffer.get("function") == variable.function
    assert variable.type in (None, buffer["type"].replace(" ", ""))
    named = buffer.get("array", buffer)
    assert all(run.says(named[key]) for key in ("name", "type", "function") if key in named)


def assert_counted_as_unknown(run: Outcome) -> None:
    run.assert_silent()
    assert run.summary["buffers_of_unknown_bounds"] > 0


@pytest.mark.parametrize(("mode", "name"), UNRECORDED, ids=str)
def test_unrecorded_length_is_counted(harness: Harness, mode: Mode, name: str) -> None:
    assert_counted_as_unknown(harness.run(FILE, name, mode=mode))


@pytest.mark.parametrize(("mode", "name"), UNNAMED, ids=str)
def test_unrecorded_place_is_bounded_by_the_frame(harness: Harness, mode: Mode, name: str) -> None:
    run = harness.run(FILE, name, mode=mode)
    run.assert_facts(run.only_finding(), Expected("transfer-overrun", "cudaMemcpy"))
    assert run.only_finding()["buffer"]["function"] == VARIABLES[name].function


@pytest.mark.parametrize(("mode", "name"), RECORDED, ids=str)
def test_variable_is_named(harness: Harness, mode: Mode, name: str) -> None:
    # Where the compiler shares slots, an upload is only suspected.
    run = harness.run(FILE, name, mode=mode, options=STRICT * (name == "array_as_source"))
    assert_names(run, VARIABLES[name])
    run.assert_lines(run.only_finding(), scenarios(FILE)[name])
    words = run.only_finding()["message"] + run.only_finding().get("advice", "")
    assert (f"&{VARIABLES[name].name}" in words) == (name == "address_of_pointer")


def test_shared_slot_is_a_suspicion(harness: Harness) -> None:
    mode = Mode("gcc_O2_protected", flags=("-O2", "-g", "-fstack-protector-strong"))
    run = harness.run(FILE, "after_larger_scope", mode=mode)
    run.assert_silent(but_for_notes=("transfer-overrun",))
    (note,) = run.suspicions
    assert (note["buffer"]["name"], bool(note.get("stopped"))) == ("norm", False)
    run = harness.run(FILE, "after_larger_scope", mode=mode, options=STRICT)
    assert_names(run, Variable("norm", "float", "run_after_larger_scope", 4, 4))
    harness.run(FILE, *scenarios(FILE), mode=mode, variant="fixed").assert_silent()


def test_download_is_proven_despite_the_stack_protector(harness: Harness) -> None:
    mode = Mode("gcc_O1_protected", flags=("-g", "-fstack-protector-strong"))
    run = harness.run(FILE, "after_larger_scope", mode=mode)
    assert_names(run, Variable("norm", "float", "run_after_larger_scope", 4, 4))


def test_link_time_optimisation_keeps_each_files_level(harness: Harness) -> None:
    flags = ("-O0", "-g", "-flto", "-fno-stack-protector", f"-fdebug-prefix-map={PROGRAMS}=/absent")
    mode = Mode("gcc_lto", flags=flags)
    program = harness.build(FILE, mode, ("-g", "-O2", "-flto"))
    assert_names(harness.execute(program, "bug", "array_as_source"), VARIABLES["array_as_source"])


def test_unreadable_split_unit_is_counted(harness: Harness) -> None:
    mode = Mode("clang_single", "clang", "clang++", flags=("-O0", "-g", "-gsplit-dwarf=single"))
    assert_counted_as_unknown(harness.run(FILE, "array", mode=mode, variant="fixed"))


@pytest.mark.parametrize("mode", MODES + NO_DEBUG_MODES, ids=str)
def test_twins_are_silent(harness: Harness, mode: Mode) -> None:
    harness.run(FILE, *scenarios(FILE), mode=mode, variant="fixed").assert_silent()


@pytest.mark.parametrize("mode", MODES + NO_DEBUG_MODES, ids=str)
def test_returned_frame(harness: Harness, mode: Mode) -> None:
    run = harness.run(FILE, "returned_frame", mode=mode)
    finding = run.only_finding()
    run.assert_facts(finding, Expected("use-after-free", "cudaMemcpy"))
    assert finding["stopped"] is True
    assert run.says("returned")


@pytest.mark.parametrize("name", ["array", "far_and_late_in_a_loop"])
@pytest.mark.parametrize("mode", NO_DEBUG_MODES, ids=str)
def test_saved_registers_are_kept_without_debug_information(
    harness: Harness, mode: Mode, name: str
) -> None:
    run = harness.run(FILE, name, mode=mode)
    finding = run.only_finding()
    run.assert_facts(finding, Expected("transfer-overrun", "cudaMemcpy"))
    assert finding["buffer"]["space"] == "stack"
    assert run.says(f"run_{name}")


@pytest.mark.parametrize("mode", NO_DEBUG_MODES, ids=str)
def test_each_copy_of_a_loop_counts_as_unknown(harness: Harness, mode: Mode) -> None:
    run = harness.run(FILE, "far_and_late_in_a_loop", mode=mode, variant="fixed")
    run.assert_silent()
    assert run.summary["buffers_of_unknown_bounds"] == 100


@pytest.mark.parametrize(
    ("name", "unknown"),
    [("array", 0), ("from_alloca", 1), ("on_coroutine_stack", 1), ("other_thread", 1)],
)
@pytest.mark.parametrize("mode", MODES, ids=str)
def test_unknown_bounds_are_counted(harness: Harness, mode: Mode, name: str, unknown: int) -> None:
    run = harness.run(FILE, name, mode=mode, variant="fixed")
    run.assert_silent()
    assert run.summary["buffers_of_unknown_bounds"] == unknown


@pytest.mark.parametrize("name", ["scalar", "file_static"])
def test_separate_debug_file(harness: Harness, name: str) -> None:
    program, debug_file = harness.new_path("stripped"), harness.new_path("stripped.debug")
    shutil.copy(harness.build(FILE), program)
    call("objcopy", "--only-keep-debug", program, debug_file)
    call("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", program)
    assert_names(harness.execute(program, "bug", name), VARIABLES[name])
    harness.execute(program, "fixed", name).assert_silent()


@pytest.mark.parametrize("lengths", [(4, 12), (12, 4)], ids=["grows", "shrinks"])
@pytest.mark.parametrize(
    ("name", "function"), [("plugin_local", "use_local"), ("plugin_table", None)]
)
def test_library_replaced_by_another(
    harness: Harness, name: str, function: str | None, lengths: tuple[int, int]
) -> None:
    flags = ("-g", "-O1", "-fno-stack-protector", "-shared", "-fPIC")
    command = ("gcc", *flags, PROGRAMS / "variables_plugin.c")
    first, second = (harness.make("plugin.so", *command, f"-DLENGTH={n}") for n in lengths)
    libraries = {"FIRST_LIBRARY": str(first), "SECOND_LIBRARY": str(second)}
    host = harness.build("variables_host.c")
    variable = Variable(name, f"int[{lengths[1]}]", function, 4 * lengths[1], 1)
    assert_names(harness.execute(host, "bug", name, environment=libraries), variable)
    harness.execute(host, "fixed", name, environment=libraries).assert_silent()


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    "variable",
    [
        Variable("flux", None, "fields::fetch_flux", 40, 4),
        Variable("pressure", None, None, 120, 4),
        Variable("column", None, "fields::fetch_column", 24, 4),
    ],
    ids=["local", "in_module", "automatic"],
)
def test_fortran(harness: Harness, variable: Variable, level: str) -> None:
    needs_program("gfortran")
    flags = ("-g", level, "-fstack-arrays", "-fno-inline", f"-J{harness.folder}")
    program = harness.link("fortran", *flags, PROGRAMS / "variables.f90", driver="gfortran")
    harness.execute(program, "fixed", variable.name).assert_silent()
    run = harness.execute(program, "bug", variable.name, options=STRICT * (level == "-O2"))
    if (variable.name, level) == ("column", "-O2"):
        assert_counted_as_unknown(run)
    else:
        assert_names(run, variable)
