import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

NAMED_DATA = os.environ.get("RARSCOPE_REAL_DATA")
REAL_DATA = Path(NAMED_DATA or Path(__file__).parents[2] / "shared" / "data")


def pytest_collection_finish():
    """Every library is imported by now, and the garbage collector would otherwise keep searching them all."""
    gc.freeze()


def require(available, reason):
    """Skip with the reason on a developer's machine, but fail in CI, which installs every tool that it needs."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def real_data():
    """The data is not in the repository, so even CI may lack it. A folder that was named, though, must exist."""
    if not REAL_DATA.is_dir():
        if NAMED_DATA:
            pytest.fail(f"RARSCOPE_REAL_DATA names {NAMED_DATA}, which is not a folder")
        pytest.skip("public evaluation data not found: set RARSCOPE_REAL_DATA to its folder")
    return REAL_DATA
