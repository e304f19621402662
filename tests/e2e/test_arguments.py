"""Launch lists, results, and downloads over objects."""

import pytest
from harness import GCC_ASAN, LINK, Harness

KINDS = {
    "short_list": "transfer-overrun",
    "small_entry": "transfer-overrun",
    "small_result": "transfer-overrun",
    "small_attribute": "transfer-overrun",
    "short_name": "transfer-overrun",
    "dead_entry": "use-after-free",
    "small_local": "transfer-overrun",
    "poisoned": "transfer-overrun",
    "owner": "bad-pointer",
    "freed_member": "use-after-free",
}


@pytest.mark.parametrize("name", KINDS)
def test_mistake_is_named_and_its_twin_is_silent(harness: Harness, name: str) -> None:
    mode = GCC_ASAN if name == "poisoned" else LINK
    program = harness.link(
        "arguments", harness.compile("arguments.cu", mode), mode=mode, driver=mode.cxx
    )
    run = harness.execute(program, name, mode=mode, options=("strict=1",))
    assert run.only_finding()["kind"] == KINDS[name]
    harness.execute(program, name, "fixed", mode=mode, options=("strict=1",)).assert_silent()
