"""However a job is hosted, it goes as it would without cutriage, and its failures are still seen."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from harness.jobs import preloaded, program, simulated, supervised
from harness.marks import needs_program
from harness.paths import BUILD, SHIM
from harness.process import Outcome

SGEMM = "cublasSgemm_v2"
HANGING_WAIT = "--hang cudaDeviceSynchronize@1"
GREENLETS = Path(__file__).with_name("programs") / "greenlets.py"


def causes(site):
    return [incident["cause"] for incident in site.incidents()]


def callers(incident):
    return [frame["function"] for frame in incident["host_stack"]]


def in_order(names, wanted):
    return [name for name in names if name in wanted] == wanted


@pytest.mark.parametrize("options", [[], ["--record-only"]])
def test_failures_in_gevents_greenlets(site, options):
    job = [sys.executable, str(GREENLETS)]
    plain = site.run(simulated(job))
    watched = site.run(simulated(supervised(job, *options)))
    assert plain.result == watched.result == (0, "status 1\n" * 4)
    incidents = site.incidents()
    assert len(incidents) == 4
    for incident in incidents:
        assert any("greenlet" in frame["module"] for frame in incident["host_stack"])


def test_a_failure_in_a_coroutine(steps, site):
    steps("start fail-in-coroutine=12 gemm")
    assert "fail_a_gemm" in callers(site.incidents()[0])


@pytest.mark.parametrize("damage", range(8))
def test_a_damaged_stack_is_followed_as_far_as_it_is_whole(steps, site, damage):
    outcome = steps(f"start fail-under-damaged-frame={damage}", CUTRIAGE_RECORD_ONLY="1")
    assert outcome.stdout == "status 7\nmended\n"
    names = callers(site.incidents()[0])
    assert in_order(names, ["fail_a_gemm", "fail_with_word_damaged"])
    assert "main" not in names


@pytest.mark.parametrize(
    "leave", ["jump-out-of-wait", "signal-stack=64 jump-out-of-wait", "throw-out-of-wait"]
)
@pytest.mark.parametrize("then", ["bad-gemm=4", "fail-deeper=256"])
def test_a_thread_that_left_a_call_is_still_watched(steps, site, leave, then):
    steps(f"start {leave} {then} gemm=5", HANGING_WAIT)
    assert causes(site) == ["bad-argument"]
    assert [call["m"] for call in site.calls(SGEMM)] == [4, 5]


def test_the_clean_up_of_a_cancelled_wait_is_watched(steps, site):
    steps("start cancel-a-wait", HANGING_WAIT)
    assert causes(site) == ["bad-argument"]


def test_a_jump_out_of_our_own_work_leaves_later_failures_their_turn(site):
    shim = Path(shutil.copy(SHIM, site.folder))
    helper = shim.with_name("cutriage")
    helper.write_text(f'#!/bin/sh\nmkdir once && exec sleep 60\nexec {SHIM.with_name("cutriage")} "$@"\n')
    helper.chmod(0o755)
    outcome = site.run(simulated(preloaded(program("steps start jump-out-of-failure=1500 bad-gemm=4"), shim)))
    assert (outcome.status, outcome.stdout.splitlines()[0]) == (0, "jumped")
    assert "bad-argument" in outcome.stderr
    assert [incident["call"]["m"] for incident in site.incidents()] == [9, 4]


@pytest.mark.parametrize("stack", ["", "signal-stack=64"])
def test_a_signal_handlers_calls_during_a_wait_are_recorded(steps, site, stack):
    assert steps(f"start {stack} call-during-wait", HANGING_WAIT).status == 1
    assert [call["m"] for call in site.calls(SGEMM)] == [7, 4]
    (incident,) = [incident for incident in site.incidents() if incident["call"]["api"] == SGEMM]
    assert in_order(callers(incident), ["save_checkpoint", "call_during_wait", "main"])


def test_calls_from_signals_that_land_anywhere(site):
    outcome = site.run(
        preloaded([str(BUILD / "test" / "ticks"), "1000"]), LD_LIBRARY_PATH=str(BUILD / "bench")
    )
    assert outcome == Outcome(0, "0 failed\n", "")
    calls = site.calls(SGEMM)
    assert calls[-1]["m"] == 6
    assert {(call["m"], call["status"]) for call in calls[:-1]} <= {(4, 0), (5, 0)}


def test_the_pages_that_marks_pin_are_kept_from_children(site):
    def kept(**variables):
        job = program("steps start clip kept-from-children fork gemm exit=0 clip sync")
        outcome = site.run(simulated(preloaded(job)), **variables)
        assert outcome.status == 0
        assert "child ended with 0" in outcome.stdout
        return int(re.search(r"(\d+) kept from children", outcome.stderr)[1])

    assert kept(CUTRIAGE_MARKS="1") == kept() + 1


@pytest.mark.parametrize("crash", ["abort-at-exit", "abort-in-destructor"])
def test_a_process_that_aborts_on_its_way_out_did_not_exit(steps, site, crash):
    assert steps(f"{crash} start gemm exit=0").status == 134
    assert [process["exit_status"] for process in site.report()["processes"]] == [None]


def test_a_launch_of_a_kernel_whose_name_is_gone(steps, site):
    steps("start named-kernel=0", "--fail cudaLaunchKernel:INVALID_DEVICE_FUNCTION", KERNEL_NAME="closed")
    assert "(unnamed)" in site.incidents()[0]["call"]["spec"]


@pytest.mark.parametrize(("kills", "record_only"), [(0, "0"), (1, "1")])
def test_a_sandbox_that_allows_no_new_process(steps, site, kills, record_only):
    outcome = steps(f"start forbid-processes={kills} bad-gemm=4 exit=3", CUTRIAGE_RECORD_ONLY=record_only)
    assert (outcome.status, SGEMM in outcome.stderr) == (3, True)
    assert "main" in callers(site.incidents()[0])


@needs_program("valgrind")
def test_under_valgrind_a_failure_adds_no_error_and_run_gives_its_cause(site):
    job = ["valgrind", "--quiet", "--error-exitcode=9", *program("steps start clip bad-gemm=4 exit=3")]
    # The simulated device reserves as much address space as it can, and memcheck goes over all of it.
    outcome = site.run(simulated(supervised(["prlimit", f"--as={2 << 30}", *job]), "--memory 512M"))
    assert outcome.status == 3, outcome.stderr
    assert "==" not in outcome.stderr
    assert "bad-argument" in outcome.stderr
