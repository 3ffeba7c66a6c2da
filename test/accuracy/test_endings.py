"""Failures that give no status."""

import os
import shutil
import signal
import time

import pytest

from harness.jobs import preloaded, program, simulated, supervised
from harness.paths import TOOLKIT
from harness.process import PATIENCE_SECONDS, finish
from scenarios.check import offer_faults


def note_ids(incident):
    return [note["id"] for note in incident["evidence"]]


def wait_for(look):
    deadline = time.monotonic() + PATIENCE_SECONDS / 4
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return found


def is_in(site, api):
    return site.cutriage("log").status == 0 and any(not call["returned"] for call in site.calls(api))


def install_cudnn_without(site, part):
    """NVIDIA's own, with one part emptied: if it were absent, the loader might find the machine's."""
    shutil.copy(TOOLKIT / "lib" / "libcudnn.so.9", site.folder)
    for suffix in ("", ".9"):
        (site.folder / f"libcudnn_{part}.so{suffix}").touch()
    site.environment["LD_LIBRARY_PATH"] = f"{site.folder}:{TOOLKIT / 'lib'}"


def test_an_abort_in_cudnn_names_the_missing_part(site):
    install_cudnn_without(site, "graph")
    outcome = site.run(supervised(program("job dnn")))
    (incident,) = site.incidents()
    assert outcome.status == 128 + signal.SIGABRT
    assert "libcudnn_graph.so.9 cannot be loaded" in outcome.stderr
    assert (incident["cause"], incident["call"]["api"]) == ("missing-sublibrary", "cudnnCreate")
    site.read("bundle", "-o", "bundle.tar.gz")
    assert site.incidents("bundle.tar.gz")[0]["cause"] == "missing-sublibrary"


def test_a_missing_part_that_gives_a_status_is_named(site):
    install_cudnn_without(site, "cnn")
    site.run(supervised(program("job conv a=null b=null c=null")))
    assert site.incidents()[0]["cause"] == "missing-sublibrary"


def test_an_abort_outside_any_logged_call_gives_a_lead(site):
    """cuDNN 8 aborts in a descriptor's call, where this one gives a status."""
    install_cudnn_without(site, "cnn")
    outcome = site.run(supervised(program("job dnn errors=ignore + abort")))
    assert "libcudnn_cnn.so.9 cannot be loaded" in outcome.stderr


@pytest.mark.parametrize(
    ("number", "words"),
    [
        (signal.SIGABRT, "aborted in"),
        (signal.SIGSEGV, "crashed in"),
        (signal.SIGTERM, "stopped from outside"),
    ],
)
def test_a_death_in_a_sound_cudnn_is_not_blamed_on_it(site, number, words):
    job = supervised(program("job dnn + conv"))
    with site.start(simulated(job, "--hang cudnnConvolutionForward")) as process:
        wait_for(lambda: is_in(site, "cudnnConvolutionForward"))
        os.kill(site.report()["processes"][0]["pid"], number)
        outcome = finish(process)
    (incident,) = site.incidents()
    assert outcome.status == 128 + number
    assert words in outcome.stderr
    assert (incident["cause"], incident["call"]["status"]) == ("unknown", None)


def test_a_live_process_is_reported_once_its_call_has_lasted(site):
    with site.start(simulated(preloaded(program("job kernel + sync")), "--hang clip_activations")):
        wait_for(lambda: is_in(site, "cudaDeviceSynchronize"))
        (incident,) = wait_for(site.incidents)
    assert (incident["cause"], incident["call"]["api"]) == ("unknown", "cudaDeviceSynchronize")
    assert "still-waiting" in note_ids(incident)
    assert "clip_activations" in incident["suspects"][0]["kernel"]


def test_a_driver_that_hangs_on_the_very_first_query_does_not_hold_the_job(site):
    job = preloaded(program("job driver + gemm"))
    # The job's own three allocations ask first.
    flags = "--hang cuCtxGetCurrent@4+"
    assert site.run(simulated(program("job driver + gemm"), flags)).status == 1
    assert site.run(simulated(job, flags), CUTRIAGE_TIMEOUT="1").status == 1
    assert "driver.hung cuCtxGetCurrent" in next(site.logs.glob("*/1/facts")).read_text()


def test_a_crash_is_judged_by_its_signal_and_the_gpu(site):
    flags = "--cuda 12.1 --driver 12.6 --gpu sm_90 --hang cublasSgemm"
    with site.start(simulated(supervised(program("job blas + gemm")), flags)) as run:
        wait_for(lambda: is_in(site, "cublasSgemm_v2"))
        os.kill(site.report()["processes"][0]["pid"], signal.SIGFPE)
        outcome = finish(run)
    assert "[driver: known-library-defect, likely]" in outcome.stderr
    assert "H100 (sm_90)" in outcome.stderr
    site.read("bundle", "-o", "bundle.tar.gz")
    assert site.incidents("bundle.tar.gz")[0]["cause"] == "known-library-defect"


def test_replay_is_offered_only_once_it_would_accept_the_call(site):
    with site.start(simulated(preloaded(program("job blas + gemm")), "--hang cublasSgemm")) as job:
        wait_for(lambda: is_in(site, "cublasSgemm_v2") and site.incidents())
        assert "cutriage replay" not in site.read("report")
        job.kill()
        finish(job)
    assert "cutriage replay" in site.read("report")
    assert not list(offer_faults(site, site.read("report")))
