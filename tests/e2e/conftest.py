"""End-to-end tests: on the real driver if there is a GPU, else on the simulator.

They test the installation named by CUGUARD_TEST_PREFIX; or install the Meson build named by
CUGUARD_TEST_BUILD; or, given neither, build the project first.
"""

import os
import resource
from pathlib import Path

import pytest

pytest.register_assert_rewrite("outcome")

from harness import Harness
from machine import install


@pytest.fixture(scope="session")
def harness(tmp_path_factory: pytest.TempPathFactory) -> Harness:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    given = os.environ.get("CUGUARD_TEST_PREFIX")
    prefix = Path(given).resolve() if given else install(tmp_path_factory.mktemp("install"))
    return Harness(prefix, tmp_path_factory.mktemp("programs"))
