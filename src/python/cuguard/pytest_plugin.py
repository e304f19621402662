"""`pytest --cuguard` fails the test in which a finding arose, and goes on with the rest."""

import os
import sys
from collections.abc import Generator
from typing import Any

import pytest

import cuguard
from cuguard.__main__ import become_command

RESTARTED = "CUGUARD_PYTEST_RESTARTED"
MOST_SHOWN = 10

Wrapper = Generator[None, Any, None]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--cuguard", action="store_true", help="run under cuguard, and fail tests on its findings"
    )


def is_pytests_own_process() -> bool:
    """A script that calls pytest.main would do its other work twice."""
    package = getattr(sys.modules["__main__"], "__package__", None)
    return package == "pytest" or os.path.basename(sys.argv[0]) in ("pytest", "py.test")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Wrapper:
    """The library has to be there from the start. Nothing is captured or collected yet."""
    if early_config.known_args_namespace.cuguard:
        if not cuguard.is_active() and is_pytests_own_process() and RESTARTED not in os.environ:
            os.environ[RESTARTED] = "1"
            become_command(["--", sys.executable, *sys.orig_argv[1:]])
        os.environ.pop(RESTARTED, None)
        cuguard.keep_going()
    yield


def pytest_configure(config: pytest.Config) -> None:
    if not config.getoption("cuguard"):
        return
    if not cuguard.is_active():
        raise pytest.UsageError("--cuguard cannot restart this run: put `cuguard --` before it")
    cuguard.keep_going()
    config.pluginmanager.register(Judge(), "cuguard-judge")


class Judge:
    def __init__(self) -> None:
        self.judged = 0

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self) -> Wrapper:
        """What the imports broke is no test's fault."""
        cuguard.check()
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        self.judged = cuguard.finding_count()
        cuguard.set_label(item.nodeid)
        yield
        cuguard.set_label(None)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Wrapper:
        report = (yield).get_result()
        if report.when != "setup":
            cuguard.check()
        first, self.judged = self.judged, cuguard.finding_count()
        if first == self.judged:
            return
        count = self.judged - first
        shown = list(dict.fromkeys(map(str, cuguard.findings(first))))[:MOST_SHOWN]
        text = "\n\n".join([f"cuguard: {count} finding{'s' * (count > 1)}", *shown])
        if report.failed:
            report.sections.append(("cuguard", text))
        else:
            report.outcome, report.longrepr = "failed", text
            vars(report).pop("wasxfail", None)
