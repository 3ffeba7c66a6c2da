"""These run in each guest of `make test-aarch64`."""

import os
import platform
from pathlib import Path

import pytest

from aarch64.exchange import CASES, differences, write_log
from harness.jobs import Site
from harness.paths import BUILD
from scenarios.check import incident_faults

pytestmark = pytest.mark.slow
RESULTS = Path("/results")


def test_the_machine_is_the_one_that_was_asked_for():
    assert (platform.machine(), os.sysconf("SC_PAGESIZE")) == ("aarch64", int(os.environ["PAGE_KIB"]) << 10)
    assert {"paca", "bti"} <= set(Path("/proc/cpuinfo").read_text().split())


@pytest.mark.parametrize("case", CASES)
def test_a_founding_case(case):
    site, expected = Site(RESULTS / case), CASES[case].incidents[0]
    outcome = write_log(site, case)
    incident = site.incidents()[0]
    assert outcome.status == 1
    assert expected.cause in outcome.stderr
    assert list(incident_faults(expected, incident)) == []
    assert incident["call"]["python"][-1]["file"].endswith("jobs.py")


def test_the_logs_of_other_machines_read_the_same():
    folders = sorted(BUILD.glob("logs/*/*"))
    assert folders
    assert [line for folder in folders for line in differences(folder)] == []
