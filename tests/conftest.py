import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).resolve().parent.parent

# On a busy machine LightGBM's spinning threads starve each other.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets and conformance cases, which is not part of the repository."""
    folder = Path(os.environ.get("TIMEWEAVER_SHARED", ROOT.parent / "shared"))
    if not folder.is_dir():
        pytest.skip("needs the public data and conformance cases in ../shared, or in $TIMEWEAVER_SHARED")
    return folder
