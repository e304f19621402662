"""Names from the program stay text on the terminal."""

from pathlib import Path

from harness import Harness

SOURCE = r"""
#include <stdlib.h>
#line 1 "a\033[2J\nforged\302\233.c"
int main(void) {
    char *volatile block = malloc(8);
    free(block);
    free(block);
}
"""


def test_control_characters_are_spelled_out(harness: Harness, tmp_path: Path) -> None:
    (tmp_path / "named.c").write_text(SOURCE)
    run = harness.execute(harness.link("named", "-g", tmp_path / "named.c"))
    assert r"a\x1b[2J\x0aforged\x9b.c:" in run.stderr
    assert "\nforged" not in run.stderr
    assert run.stderr.replace("\n", "").isprintable()
