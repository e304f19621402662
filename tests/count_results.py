"""Prints the totals of individual tests in Meson's JSON logs; fails unless some passed."""

import json
import re
import sys
from collections import Counter
from pathlib import Path


def count_program(result: str, tap: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for line in tap.splitlines():
        if re.match(r"not ok\b", line):
            counts["failed"] += 1
        elif re.match(r"ok\b", line):
            counts["skipped" if "# skip" in line.lower() else "passed"] += 1
    if result not in ("OK", "SKIP") and not counts["failed"]:  # it crashed or timed out
        counts["failed"] = 1
    return counts or Counter(["skipped" if result == "SKIP" else "passed"])


def main(logs: list[Path]) -> int:
    totals: Counter[str] = Counter()
    for line in (line for log in logs for line in log.read_text().splitlines()):
        program = json.loads(line)
        totals += count_program(program["result"], program.get("stdout") or "")
    print(f"{totals['passed']} passed, {totals['failed']} failed, {totals['skipped']} skipped")
    return 0 if totals["passed"] and not totals["failed"] else 1


if __name__ == "__main__":
    sys.exit(main([Path(name) for name in sys.argv[1:]]))
