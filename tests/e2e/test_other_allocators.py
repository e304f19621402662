"""Programs that bring a part of the malloc family with them."""

import pytest
from harness import PRELOAD, Harness
from sources import PROGRAMS


@pytest.mark.parametrize("settings", [{}, {"LEAVE_AN_ERROR": "1"}], ids=["plain", "pending_error"])
def test_library_replaces_only_malloc(harness: Harness, settings: dict[str, str]) -> None:
    source = PROGRAMS / "only_malloc.c"
    library = harness.make("only_malloc.so", "gcc", "-D_GNU_SOURCE", "-shared", "-fPIC", source)
    environment = {"LD_PRELOAD": str(library), **settings}
    run = harness.execute("ls", source, mode=PRELOAD, environment=environment)
    assert run.status == 0
    assert source.name in run.stdout
