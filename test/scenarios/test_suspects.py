"""Which queued work is suspected of a fault, in which order, and how sure the report sounds."""

import pytest

from harness.jobs import program, simulated, supervised
from harness.screen import rows

PROOFS = ["event", "event-query", "stream-query", "other-stream", "pinned-copy", "idle-polls", "capture"]
NO_PROOFS = [
    "nothing", "pageable-copy", "earlier-event", "reused-event", "unfinished-stream", "launched-capture",
]  # fmt: skip


def kernels(incident):
    return [call["kernel_demangled"].partition("(")[0] for call in incident["suspects"] if "kernel" in call]


def prove(site, way, sim=""):
    outcome = site.run(simulated(supervised(program(f"proofs by={way}")), f"--fault mark_label:700 {sim}"))
    return site.incidents()[0], outcome.stderr


@pytest.mark.parametrize("sim", ["", "--lag 20"])
@pytest.mark.parametrize("way", PROOFS)
def test_work_that_is_proven_to_have_finished_is_no_suspect(site, way, sim):
    incident, printed = prove(site, way, sim)
    assert (kernels(incident), incident["singled_out"]) == (["mark_label"], True)
    assert "mark_label" in rows(printed, "likely in")[0]


@pytest.mark.parametrize("way", NO_PROOFS)
def test_without_a_proof_the_older_kernel_is_first_and_none_is_called_likely(site, way):
    incident, printed = prove(site, way)
    assert (kernels(incident), incident["singled_out"]) == (["decay_weights", "mark_label"], False)
    assert incident["unfinished"] == {"calls": 2, "places": 2, "partial": False}
    assert "decay_weights" in rows(printed, "perhaps in")[0]
    assert rows(printed, "likely in") == []


def test_queries_that_find_nothing_new_stay_out_of_the_log(site):
    prove(site, "idle-polls")
    assert (len(site.calls("cudaEventQuery")), len(site.calls("cudaStreamQuery"))) == (1, 2)


def test_calls_are_counted_and_not_their_kernels(site):
    job = program("streams kernels=300 streams=1 fault=0")
    outcome = site.run(simulated(supervised(job), "--fault follow_label:700 --lag 1000"))
    (incident,) = site.incidents()
    assert incident["unfinished"] == {"calls": 300, "places": 3, "partial": False}
    assert rows(outcome.stderr, "perhaps in")[0].endswith(", 300 calls before the error appeared")


def test_sync_says_that_the_jobs_own_error_blames_a_later_call(site):
    site.run(simulated(supervised(program("proofs by=nothing"), "--sync"), "--fault mark_label:700"))
    assert "sync-next-call" in [note["id"] for note in site.incidents()[0]["evidence"]]


def test_a_hang_suggests_marks(site, wait_until):
    job = supervised(program("streams kernels=3 hang=1"))
    with site.start(simulated(job, "--hang never_end")) as process:
        wait_until(lambda: "still running" in site.cutriage("log").stdout)
        process.terminate()
        printed = process.communicate()[1].decode()
    assert rows(printed, "next")[0].startswith("cutriage run --marks -- ")
    assert "run-marks" in [note["id"] for note in site.incidents()[0]["advice"]]
