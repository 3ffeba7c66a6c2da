"""What `make dist-aarch64` left. These run in the guest of `make test-dist-aarch64`."""

import subprocess
import sys

import pytest

from aarch64.exchange import CASES
from demo.show import JOBS
from harness.jobs import simulated
from harness.paths import BUILD

pytestmark = pytest.mark.slow
CASE = CASES["paddle-conv-full-gpu"]
JOB = [sys.executable, str(JOBS), CASE.name]


def package(pattern):
    (path,) = (BUILD / "dist").glob(pattern)
    return path


def require_diagnosis(site, command):
    outcome = site.run(simulated(command, CASE.sim))
    assert outcome.status == 1
    assert CASE.incidents[0].cause in outcome.stderr


def test_the_archive_works(site):
    subprocess.check_call(["tar", "-xf", package("*-aarch64.tar.xz"), "-C", site.folder])
    (cutriage,) = site.folder.glob("cutriage-*-linux-aarch64/bin/cutriage")
    require_diagnosis(site, [str(cutriage), "run", "--", *JOB])

    glibc = BUILD / "glibc"
    old = site.run([str(glibc / "ld-2.17.so"), "--library-path", str(glibc), str(cutriage), "report"])
    assert CASE.incidents[0].cause in old.stdout, old.stderr
    assert "earlier-assert" in site.run([str(cutriage), "demo"]).stdout


def test_the_wheel_works(site):
    subprocess.check_call([sys.executable, "-m", "venv", "--without-pip", site.folder / "venv"])
    python = str(site.folder / "venv/bin/python")
    wheel = package("*-manylinux_2_17_aarch64.manylinux2014_aarch64.whl")
    subprocess.check_call(
        [python, BUILD / "pip", "--disable-pip-version-check", "install", "--no-index", wheel]
    )
    require_diagnosis(site, [str(site.folder / "venv/bin/cutriage"), "run", "--", *JOB])
