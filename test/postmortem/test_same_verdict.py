"""A log reads the same at any time, at any speed, and beside any other logs."""

import re
import shutil
import signal
import struct
import time

from harness.jobs import preloaded, program, simulated
from harness.logs import set_identity

VERDICT_KEYS = ("cause", "confidence", "role", "reference", "evidence")
DROPPED_INCIDENTS_OFFSET = 552


def copy_as_ranks(site, count):
    (original,) = site.logs.iterdir()
    copies = [
        set_identity(shutil.copytree(original, site.logs / "copy-1"), rank=rank, pid=rank + 1)
        for rank in range(count)
    ]
    shutil.rmtree(original)
    return copies


def test_killed_ranks_get_one_verdict_together_and_alone(site):
    job = preloaded(program("job dnn + conv x=16x32x56x56 w=32x32x3x3 errors=ignore + abort"))
    outcome = site.run(simulated(job, "--fail cudnnConvolutionForward:NOT_SUPPORTED"))
    assert outcome.status in (-signal.SIGABRT, 128 + signal.SIGABRT)
    ranks = copy_as_ranks(site, 24)
    (alone,) = site.incidents(ranks[-1])
    together = site.incidents()
    assert alone["reference"]["outcome"] == "ok"
    assert 0 < alone["reference"]["share"] < 1
    assert len(together) == 24
    assert all(incident[key] == alone[key] for incident in together for key in VERDICT_KEYS)


def test_a_bundle_of_a_running_process_does_not_age(site):
    command = simulated(preloaded(program("steps start gemm")), "--hang cublasSgemm_v2")
    with site.start(command) as process:
        while "still running" not in site.cutriage("log").stdout:
            assert process.poll() is None
        site.read("bundle", "-o", "early.tgz")
        early = site.report("early.tgz")
        while not site.incidents():
            time.sleep(0.1)
        site.read("bundle", "-o", "late.tgz")
    late = site.report("late.tgz")
    time.sleep(1)
    assert [incident["call"]["returned"] for incident in late["incidents"]] == [False]
    assert (site.report("early.tgz"), site.report("late.tgz")) == (early, late)


def test_caveats_are_summed_over_all_ranks(site):
    site.run(simulated(preloaded(program("steps start"))))
    for dropped, folder in enumerate(copy_as_ranks(site, 20)):
        with (folder / "process").open("r+b") as file:
            file.seek(DROPPED_INCIDENTS_OFFSET)
            file.write(struct.pack("<Q", dropped))
    lines = re.findall(r"\d+ failures have no saved incident.*", site.read("report"))
    assert lines == ["190 failures have no saved incident, for lack of room (in 19 of 20 processes)"]
    assert site.report()["processes"][7]["caveats"][-1]["text"].startswith("7 failures")
