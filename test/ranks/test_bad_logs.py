"""One rank's log is missing, damaged or half copied. It is named, and the others are still judged."""

import json
import os
import shutil

import pytest

from harness.jobs import Site
from harness.logs import set_identity
from ranks.job import WARM_UP, Verdict, collectives, hang, overview, states_of, verdict_of

VERDICT = Verdict("rank 1 did not make collective 6", 1, "rank-missing", "confirmed")


def cut(path, size):
    path.chmod(0o600)
    os.truncate(path, size)


def halve(path):
    cut(path, path.stat().st_size // 2)


def scribble(path):
    path.chmod(0o600)
    path.write_bytes(b"\xa5" * path.stat().st_size)


DAMAGES = {
    "gone": shutil.rmtree,
    "no header": lambda folder: (folder / "process").unlink(),
    "no collectives": lambda folder: (folder / "collectives").unlink(),
    "no calls": lambda folder: (folder / "thread-0").unlink(),
    "short header": lambda folder: cut(folder / "process", 100),
    "half the collectives": lambda folder: halve(folder / "collectives"),
    "half the calls": lambda folder: halve(folder / "thread-0"),
    "garbled header": lambda folder: scribble(folder / "process"),
    "garbled collectives": lambda folder: scribble(folder / "collectives"),
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("ranks"))
    command = collectives(f"{WARM_UP} 1:exit=7 all-reduce sync", 4)
    return site.logs, hang(site, command, VERDICT, "waiting failed waiting waiting")


@pytest.fixture(params=DAMAGES)
def report_without(request, original, site):
    """Spoils that rank's log, checks that the report names it, and gives the job."""
    logs, job = original

    def report(rank):
        shutil.copytree(logs, site.logs)
        folder = site.logs / job["ranks"][rank]["process"]
        DAMAGES[request.param](folder)
        outcome = site.cutriage("report")
        assert overview(outcome.stdout, "unseen")[0].startswith(f"no log of rank {rank}:")
        assert request.param == "gone" or folder.name in outcome.stderr
        (found,) = json.loads(site.cutriage("report", "--json").stdout)["jobs"]
        return found

    return report


def test_of_a_rank_that_waited(report_without):
    job = report_without(2)
    assert (verdict_of(job), states_of(job)) == (VERDICT, "killed failed unseen killed")


def test_of_the_rank_that_they_waited_for(report_without):
    job = report_without(1)
    assert verdict_of(job) == Verdict("the ranks that have a log may be waiting for one that has none")
    assert states_of(job) == "killed unseen killed killed"


def test_jobs_whose_communicators_have_the_same_id_are_kept_apart(original, site):
    """With NCCL_COMM_ID set, every start of a job has."""
    logs, _ = original
    for job in ("one", "other"):
        for folder in logs.glob("*/process"):
            set_identity(shutil.copytree(folder.parent, site.logs / folder.parent.name), job=job, host=job)
    assert sorted((job["id"], verdict_of(job)) for job in site.report()["jobs"]) == [
        ("one", VERDICT),
        ("other", VERDICT),
    ]
