"""Modules that do not load, and functions that have only a status. On the simulated device."""

import sys

import pytest

from harness.jobs import simulated, supervised

PRELUDE = """
import sys
from ctypes import CDLL, byref, c_size_t, c_void_p
cuda = CDLL("libcuda.so.1")
context, module, kernel, memory = c_void_p(), c_void_p(), c_void_p(), c_void_p()
cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(byref(context), 0), cuda.cuCtxSetCurrent(context)
cuda.cuMemAlloc_v2(byref(memory), c_size_t(256))
def load(): return cuda.cuModuleLoadData(byref(module), b".version 8.0")
def find(): return cuda.cuModuleGetFunction(byref(kernel), module, b"scale")
def launch(): return cuda.cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, None, None, None)
def work(): return cuda.cuMemsetD8_v2(memory, 0, c_size_t(256))
def ask(): return cuda.cuMemGetInfo_v2(byref(c_size_t()), byref(c_size_t()))
"""


@pytest.fixture
def job(site):
    """It makes the calls whatever they return, and then fails."""

    def run(calls, flags):
        script = PRELUDE + "".join(f"{call}()\n" for call in calls.split()) + "sys.exit(1)"
        return site.run(simulated(supervised([sys.executable, "-S", "-c", script]), flags))

    return run


@pytest.mark.parametrize(
    ("status", "cause"),
    [(200, "no-kernel-image"), (209, "no-kernel-image"), (218, "no-kernel-image"), (222, "driver-too-old")],
)
def test_a_failed_load_has_its_own_cause(job, site, status, cause):
    outcome = job("load", f"--fail cuModuleLoadData:{status}")
    assert [(item["call"]["api"], item["cause"]) for item in site.incidents()] == [
        ("cuModuleLoadData", cause)
    ]
    assert cause in outcome.stderr


def test_what_follows_from_it_is_a_victim(job, site):
    job(
        "load find launch",
        "--fail cuModuleLoadData:222 --fail cuModuleGetFunction:400 --fail cuLaunchKernel:400",
    )
    assert {item["call"]["api"]: (item["cause"], item["role"]) for item in site.incidents()} == {
        "cuModuleLoadData": ("driver-too-old", "culprit"),
        "cuModuleGetFunction": ("driver-too-old", "victim"),
        "cuLaunchKernel": ("driver-too-old", "victim"),
    }


def test_a_job_that_loads_another_form_has_recovered(job, site):
    outcome = job("load load find launch", "--fail cuModuleLoadData:209@1")
    assert "no-kernel-image" not in outcome.stderr
    assert [item["recovered"] for item in site.incidents("--all")] == [True]


@pytest.mark.parametrize(("calls", "is_judged"), [("work ask", True), ("ask work", False)])
def test_any_other_failure_is_judged_only_if_no_work_follows(job, site, calls, is_judged):
    outcome = job(calls, "--fail cuMemGetInfo:999")
    (incident,) = site.incidents("--all")
    assert (incident["call"]["api"], incident["recovered"]) == ("cuMemGetInfo_v2", not is_judged)
    assert (f": {incident['cause']}, " in outcome.stderr) == is_judged


def test_unless_the_context_is_dead(job, site):
    outcome = job("load find launch ask work", "--fail cuMemGetInfo:700 --fault scale:700")
    assert "earlier-memory-fault" in outcome.stderr
    assert site.incidents()[0]["call"]["api"] == "cuMemGetInfo_v2"
