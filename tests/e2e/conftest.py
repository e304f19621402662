"""End-to-end tests: on the real driver if there is a GPU, else on the simulator.

They test the installation named by CUGUARD_TEST_PREFIX; or install the Meson build named by
CUGUARD_TEST_BUILD; or, given neither, build the project first. CUGUARD_TEST_TARBALL names a
portable tarball, with its wheel beside it, to test in place of a fresh one.
"""

import os
import resource
import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("outcome")

from harness import Harness, needs_program
from machine import ROOT, install


@pytest.fixture(scope="session")
def harness(tmp_path_factory: pytest.TempPathFactory) -> Harness:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    given = os.environ.get("CUGUARD_TEST_PREFIX")
    prefix = Path(given).resolve() if given else install(tmp_path_factory.mktemp("install"))
    return Harness(prefix, tmp_path_factory.mktemp("programs"))


@pytest.fixture(scope="session")
def tarball(tmp_path_factory: pytest.TempPathFactory) -> Path:
    if given := os.environ.get("CUGUARD_TEST_TARBALL"):
        return Path(given).resolve()
    needs_program("micromamba")
    builder, folder = ROOT / "packaging/build-portable", tmp_path_factory.mktemp("portable")
    return Path(subprocess.check_output([builder, folder, "-Dwerror=true"], text=True).strip())
