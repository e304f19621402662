"""Stores outside a block: bracketed by guards, or pinpointed where ASan is there."""

import pytest
from harness import ASAN_MODES, MODES, PLAIN_MODES, Harness, Mode
from outcome import Expected, places
from sources import scenarios

FILE = "stores.c"
STORES = {
    "past_heap": Expected("overrun", space="heap", size=4000),
    "before_heap": Expected("overrun", space="heap", size=4000),
    "past_odd_sized_heap": Expected("overrun", space="heap", size=13),
    "past_one_of_many": Expected("overrun", space="heap", size=24),
    "past_heap_never_freed": Expected("overrun", space="heap", size=4000),
    "past_pinned": Expected("overrun", space="pinned", size=4000),
    "before_pinned": Expected("overrun", space="pinned", size=4000),
    "past_pinned_never_freed": Expected("overrun", space="pinned", size=4000),
    "past_managed": Expected("overrun", space="managed", size=4000),
    "into_freed_pinned": Expected("use-after-free", space="pinned", size=4000),
}


@pytest.mark.parametrize("name", STORES)
@pytest.mark.parametrize("mode", PLAIN_MODES, ids=str)
def test_guard_brackets_the_store(harness: Harness, mode: Mode, name: str) -> None:
    scenario = scenarios(FILE)[name]
    run = harness.run(FILE, name, mode=mode, options=("traps=off",))
    finding = run.only_finding()
    run.assert_facts(finding, STORES[name])
    run.assert_lines(finding, scenario, at="found")
    if scenario.line("whole"):
        assert scenario.place("whole") in list(places(finding))
        assert run.says(scenario.place("whole"))


@pytest.mark.parametrize("name", ["past_one_of_many", "past_odd_sized_heap"])
def test_only_a_one_word_guard_makes_the_block_a_guess(harness: Harness, name: str) -> None:
    run = harness.run(FILE, name)
    roles = [related["role"] for related in run.only_finding()["related"]]
    assert ("neighbour" in roles) == run.says("is a guess") == (name == "past_one_of_many")


@pytest.mark.parametrize("name", STORES)
@pytest.mark.parametrize("mode", ASAN_MODES, ids=str)
def test_asan_pinpoints_the_store(harness: Harness, mode: Mode, name: str) -> None:
    run = harness.run(FILE, name, mode=mode)
    finding = run.only_finding()
    run.assert_facts(finding, STORES[name])
    run.assert_lines(finding, scenarios(FILE)[name], at="store")
    assert not run.finished(name)


@pytest.mark.parametrize("mode", ASAN_MODES, ids=str)
def test_asan_keeps_its_own_text(harness: Harness, mode: Mode) -> None:
    run = harness.run(FILE, "past_heap", mode=mode)
    assert run.says("AddressSanitizer: heap-buffer-overflow")
    assert run.says("WRITE of size 1")


@pytest.mark.parametrize("mode", MODES, ids=str)
def test_twins_are_silent(harness: Harness, mode: Mode) -> None:
    harness.run(FILE, *scenarios(FILE), mode=mode, variant="fixed").assert_silent()
