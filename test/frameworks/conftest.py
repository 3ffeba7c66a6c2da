import os
import subprocess
from pathlib import Path

import pytest

from frameworks.job import Job, isolation, python_client
from frameworks.no_device import DRIVERS, DoomedJob, install_driver
from harness.paths import ROOT

FRAMEWORK_ENV = ROOT / "scripts" / "framework-env"


@pytest.fixture(scope="module")
def environment(request):
    """The folder of the module's ENVIRONMENT. They are large, so by default only one exists at a time."""
    name = request.module.ENVIRONMENT
    created = subprocess.run([FRAMEWORK_ENV, name], check=True, stdout=subprocess.PIPE, text=True)
    yield Path(created.stdout.strip())
    if os.environ.get("CUTRIAGE_KEEP_ENVS") != "1":
        subprocess.run([FRAMEWORK_ENV, "--remove", name], check=True)


@pytest.fixture
def job(request, site, environment):
    """Makes a job that runs some operations of the module's Python CLIENT on the device of its SIM_FLAGS."""

    def make(*operations, **variables):
        command = python_client(environment, request.module.CLIENT, *operations)
        return Job(site, command, request.module.SIM_FLAGS, {**isolation(environment, site), **variables})

    return make


@pytest.fixture(params=DRIVERS)
def doomed_job(request, site, environment):
    """The same on NVIDIA's own libraries, once with the stub driver and once with the real one."""
    cause = request.param
    if cause == "no-device" and Path("/proc/driver/nvidia").exists():
        pytest.skip("this machine has a GPU")
    driver = install_driver(environment, cause, site)
    variables = {**isolation(environment, site), "LD_LIBRARY_PATH": f"{driver}:{environment / 'lib'}"}

    def make(*operations):
        command = python_client(environment, request.module.CLIENT, *operations)
        return DoomedJob(site, command, cause, variables)

    return make
