import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness.paths import ROOT

# Releases, as `make test-pythons` gives them, or paths. Without any, the Python that runs the tests.
PYTHONS = os.environ.get("PYTHONS", "").split() or [sys.executable]


@pytest.fixture(scope="session", params=PYTHONS, ids=lambda name: Path(name).name)
def python(request):
    if "/" in request.param:
        return request.param
    command = [ROOT / "scripts" / "framework-env", f"python-{request.param}"]
    return subprocess.check_output(command, text=True).strip() + "/bin/python"
