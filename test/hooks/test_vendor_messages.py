"""What cuDNN and the driver say of a failure is quoted, and the job still gets it."""

import pytest

from harness.jobs import preloaded, program, simulated
from hooks.jobs import run_real

BAD_SIZE = "(n <= 0)"


def said(incident):
    return [(note["id"], note["text"]) for note in incident["vendor_messages"]]


def test_the_real_cudnns_reason_is_quoted_and_the_job_reads_it_once(site):
    first, second, _ = run_real(site, "status", "last-error")
    assert (BAD_SIZE in first, second) == (True, "")
    assert said(site.incidents("--all")[0]) == [("cudnn", first)]
    assert f"cuDNN: {first}" in site.read("report", "--all")


@pytest.mark.parametrize("case", ["short-buffer", "no-buffer", "later-failure", "same-failure", "dlerror"])
def test_the_job_reads_what_it_would_have_from_the_real_cudnn(site, case):
    run_real(site, "status", f"last-error+{case}")
    assert any(BAD_SIZE in text for incident in site.incidents("--all") for _, text in said(incident))


def run_steps(site, line, flags="", **variables):
    return site.run(simulated(preloaded(program(f"steps {line}")), flags), **variables)


@pytest.mark.parametrize("zone", ["UTC0", "NPT-5:45"])
def test_the_drivers_lines_of_the_failing_call_are_quoted(site, zone):
    outcome = run_steps(site, "start driver-copy=4", "--fail cuMemcpyHtoDAsync:INVALID_VALUE", TZ=zone)
    ((speaker, text),) = said(site.incidents()[0])
    assert (speaker, "cuMemcpyHtoDAsync" in text) == ("driver", True)
    assert "it said" not in outcome.stderr


@pytest.mark.parametrize("later", ["command bad-gemm=4", "bad-gemm-on-thread=4"])
def test_older_lines_and_other_threads_lines_are_not(site, later):
    flags = "--fail cuMemcpyHtoDAsync:INVALID_VALUE"
    run_steps(site, f"start driver-copy=4 {later}", flags, STEP_COMMAND="sleep 0.1")
    (gemm,) = [incident for incident in site.incidents() if "gemm" in incident["call"]["api"]]
    assert said(gemm) == []


def test_a_runtime_call_is_not_given_the_lines_of_the_call_before(site):
    run_steps(site, "start allocate=100000 exit=1")
    ((_, text),) = said(site.incidents()[0])
    assert "cuMemAlloc" in text


def test_an_older_driver_has_nothing_to_say(site):
    run_steps(site, "start driver-copy=4", "--driver 12.4 --fail cuMemcpyHtoDAsync:INVALID_VALUE")
    assert said(site.incidents()[0]) == []
