"""Runs the end-to-end tests and prints the results as TAP, for Meson."""

import sys
from pathlib import Path

import pytest


class TapReporter:
    def __init__(self) -> None:
        self.count = 0

    def print_result(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        self.count += 1
        verdict = "not ok" if report.failed else "ok"
        directive = " # SKIP" if report.skipped else ""
        print(f"{verdict} {self.count} - {report.nodeid}{directive}", flush=True)
        if report.failed:
            print(report.nodeid, report.longreprtext, report.capstdout, sep="\n", file=sys.stderr)

    def pytest_configure(self, config: pytest.Config) -> None:
        config.option.verbose = 0  # the terminal plugin's option, which a failed assertion reads

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.print_result(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" or not report.passed:
            self.print_result(report)

    def pytest_sessionfinish(self) -> None:
        print(f"1..{self.count}")


if __name__ == "__main__":
    arguments = ["-p", "no:terminal", "-p", "no:cacheprovider", str(Path(__file__).parent)]
    sys.exit(pytest.main(arguments, plugins=[TapReporter()]))
