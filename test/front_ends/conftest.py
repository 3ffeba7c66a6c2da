from pathlib import Path

import pytest

from harness.jobs import Site
from harness.package import link_package

JOBS = Path(__file__).parent / "jobs"


@pytest.fixture
def site(tmp_path):
    """Its jobs can import cutriage and tiny."""
    site = Site(tmp_path)
    site.environment["PYTHONPATH"] = f"{link_package(tmp_path / 'packages')}:{JOBS}"
    return site
