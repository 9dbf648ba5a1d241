import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

REAL_DATA = Path(os.environ.get("RARSCOPE_REAL_DATA", Path(__file__).parents[2] / "shared" / "data"))


def require(available, reason):
    """Skip with the reason on a developer's machine; in CI everything must run."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def real_data():
    require(REAL_DATA.is_dir(), "public evaluation data not found: set RARSCOPE_REAL_DATA to its folder")
    return REAL_DATA
