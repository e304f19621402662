"""Races between streams."""

import pytest
from harness import Harness
from outcome import Expected
from sources import scenarios

FILE = "streams.cu"
RACE = Expected("stream-race")
SUSPECTED = [name for name in scenarios(FILE) if name.startswith("suspect_")]
SILENT = [name for name in scenarios(FILE) if name.startswith(("unknown_", "correct_"))]
PROVEN = [name for name in scenarios(FILE) if name not in SUSPECTED + SILENT]


@pytest.mark.parametrize("name", PROVEN)
def test_race_names_both_calls_and_streams(harness: Harness, name: str) -> None:
    run = harness.run(FILE, name)
    finding = run.only_finding()
    run.assert_facts(finding, RACE)
    run.assert_lines(finding, scenarios(FILE)[name])
    assert {"other_work", "stream", "other_stream"} <= {each["role"] for each in finding["related"]}
    assert run.says("cudaStreamWaitEvent")


@pytest.mark.parametrize("name", SUSPECTED)
def test_suspicion_counts_only_when_strict(harness: Harness, name: str) -> None:
    run = harness.run(FILE, name)
    run.assert_silent(but_for_notes=(RACE.kind,))
    assert len(run.suspicions) == 1
    strict = harness.run(FILE, name, options=("strict=1",))
    strict.assert_facts(strict.only_finding(), RACE)
    strict.assert_lines(strict.only_finding(), scenarios(FILE)[name])


@pytest.mark.parametrize("name", PROVEN + SUSPECTED + SILENT)
def test_twin_is_silent(harness: Harness, name: str) -> None:
    run = harness.run(FILE, name, variant="fixed", options=("strict=1",))
    run.assert_silent()
    assert (run.summary["stream_order_unknown"] > 0) == name.startswith("unknown_")


def test_a_dropped_wait_is_a_race_just_when_the_reference_says(harness: Harness) -> None:
    program = harness.build("random_streams.c")
    races = []
    for seed in range(1, 101):
        for variant in ("bug", "fixed") if seed % 10 == 0 else ("bug",):
            run = harness.execute(
                program,
                variant,
                "random_program",
                options=("strict=1",),
                environment={"SEED": str(seed)},
            )
            has_race = "a race" in run.stdout
            assert [each["kind"] for each in run.findings] == [RACE.kind] * has_race, seed
            assert has_race or run.finished("random_program")
            races.append(has_race)
    assert 20 < sum(races) < 90
