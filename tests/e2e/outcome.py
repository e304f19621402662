"""What one run produced, and the assertions that tests make about it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sources import Scenario

FINDING_STATUS = 86
Record = dict[str, Any]


def places(value: Any) -> Iterator[str]:
    """Each `file:line` in a record or a part of one, in order, the recent calls apart."""
    if isinstance(value, dict):
        if value.get("file") and value.get("line"):
            yield f"{Path(value['file']).name}:{value['line']}"
        value = [item for key, item in value.items() if key != "recent_calls"]
    if isinstance(value, list):
        for item in value:
            yield from places(item)


def leading_place(stack: list[Record] | None) -> str | None:
    return next(places((stack or [])[:1]), None)


@dataclass(frozen=True)
class Expected:
    """The facts of a finding. One left as None is not compared."""

    kind: str
    call: str | None = None
    space: str | None = None
    size: int | None = None
    excess: int | None = None
    origin: str = "host"


@dataclass(frozen=True)
class Outcome:
    status: int
    stdout: str
    stderr: str
    records: list[Record]

    def of_type(self, name: str) -> list[Record]:
        return [record for record in self.records if record["type"] == name]

    @property
    def findings(self) -> list[Record]:
        return self.of_type("finding")

    @property
    def suspicions(self) -> list[Record]:
        return [note for note in self.of_type("note") if note["evidence"] == "suspected"]

    @property
    def summary(self) -> Record:
        summaries = self.of_type("summary")
        assert len(summaries) == 1
        return summaries[0]

    def finished(self, name: str) -> bool:
        return f"finished {name}" in self.stdout.splitlines()

    def says(self, phrase: str) -> bool:
        """Whether standard error has these whole words, however its lines are wrapped."""
        text = " ".join(self.stderr.split())
        return re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", text) is not None

    def assert_silent(self, but_for_notes: tuple[str, ...] = ()) -> None:
        """No finding, and no note but of the kinds given."""
        assert [finding["kind"] for finding in self.findings] == []
        assert {note["kind"] for note in self.of_type("note")} <= set(but_for_notes)
        assert self.status == 0
        assert self.summary["calls_checked"] > 0
        assert "Sanitizer:" not in self.stderr

    def only_finding(self) -> Record:
        assert len(self.findings) == 1, f"{len(self.findings)} findings, status {self.status}"
        assert self.status == FINDING_STATUS
        return self.findings[0]

    def assert_facts(self, finding: Record, expected: Expected) -> None:
        """The log and the text both give the facts."""
        assert (finding["origin"], finding["kind"]) == (expected.origin, expected.kind)
        assert self.says(f"{expected.origin.upper()} bug: {expected.kind}")
        buffer = finding.get("buffer") or {}
        for logged, wanted in [
            (finding.get("call"), expected.call),
            (buffer.get("space"), expected.space),
            (buffer.get("size"), expected.size),
            (finding.get("excess_bytes"), expected.excess),
        ]:
            if wanted is not None:
                assert logged == wanted
                assert self.says(str(wanted))
        if expected.kind == "transfer-overrun":
            assert finding["stopped"] is True

    def assert_lines(self, finding: Record, scenario: Scenario, at: str = "here") -> None:
        """The finding leads with the line marked `at`, and names @allocated and @also."""
        if scenario.line(at):
            assert leading_place(finding["at"]) == scenario.place(at)
            assert self.says(scenario.place(at))
        if scenario.line("allocated"):
            assert leading_place(finding["buffer"]["allocated"]) == scenario.place("allocated")
            assert self.says(scenario.place("allocated"))
        if scenario.line("also"):
            assert scenario.place("also") in list(places(finding))
            assert self.says(scenario.place("also"))
