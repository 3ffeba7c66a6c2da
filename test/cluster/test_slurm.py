"""The manual's recipe under a real Slurm: four ranks on two nodes, each with a `cutriage run` of its own."""

import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from cluster import slurm
from harness.jobs import Site, program, simulated, supervised
from harness.screen import layout_faults, rows, unwrapped
from ranks.job import WARM_UP, Verdict, glance, only_job, overview, states_of, verdict_of, wait_for

pytestmark = pytest.mark.slow

SIXTH = "rank 2 did not make collective 6"
STALL = f"{WARM_UP} 2:stall all-reduce sync"
# The shortest limit is a minute, and Slurm looks at the limits twice a minute.
TIME_LIMIT_SECONDS = 180


@pytest.fixture(scope="module")
def cluster():
    # A socket's path has to be short.
    with tempfile.TemporaryDirectory(prefix="slurm-") as folder, slurm.started(Path(folder)) as started:
        yield started


@dataclass(frozen=True)
class Batch:
    cluster: slurm.Cluster
    site: Site
    id: str

    def end_as(self, state):
        """Returns what the job printed."""
        wait_for(state, lambda: self.cluster.state_of(self.id), TIME_LIMIT_SECONDS)
        return (self.site.folder / f"slurm-{self.id}.out").read_text()

    def reach(self, verdict, states):
        wait_for((verdict, states), lambda: glance(self.site, "--job", self.id))

    def report(self):
        assert list(layout_faults(self.site.read("report", "--job", self.id))) == []
        return only_job(self.site, "--job", self.id)

    def check(self):
        return self.site.cutriage("report", "--job", self.id, "--check").status


@pytest.fixture
def sbatch(cluster, site):
    def submit(*steps, srun="", batch="", options=()):
        """Each of `steps` is the ranks' work in one `srun`."""
        script = "#!/bin/sh\n"
        for number, work in enumerate(steps):
            rank = supervised(program(f"collectives {work}"), "--dir", str(site.logs), *options)
            step = simulated(["srun", *srun.split(), *rank], "--gpus 4")
            script += f"ID_FILE=id-$SLURM_JOB_ID-{number} {shlex.join(step)}\n"
        (site.folder / "job.sh").write_text(script)
        command = ["sbatch", "--parsable", "--nodes=2", "--ntasks=4", *batch.split(), "job.sh"]
        outcome = site.run(command, **cluster.variables)
        assert outcome.status == 0, outcome.stderr
        return Batch(cluster, site, outcome.stdout.strip())

    return submit


def test_a_healthy_job_is_silent(sbatch, site):
    batch = sbatch(f"{WARM_UP} destroy")
    assert batch.end_as("COMPLETED") == ""
    job = batch.report()
    assert (job["id"], verdict_of(job), states_of(job)) == (batch.id, Verdict(None), "exited " * 3 + "exited")
    assert [process["host"] for process in site.report()["processes"]] == ["node1", "node1", "node2", "node2"]
    assert batch.check() == 0


def test_after_a_failure(sbatch):
    batch = sbatch(f"{WARM_UP} 2:sleep=1000 2:out-of-memory all-reduce sync", srun="--kill-on-bad-exit")
    printed = batch.end_as("FAILED")
    job = batch.report()
    assert verdict_of(job) == Verdict(SIXTH, 2, "out-of-memory", "confirmed")
    assert states_of(job) == "killed killed failed killed"
    assert "on node2) failed" in rows(printed, "first")[-1]
    assert batch.check() == 1


def test_after_scancel(sbatch, cluster):
    batch = sbatch(STALL, options=["--hang-after", "1"])
    verdict = Verdict(SIXTH, 2, "rank-missing", "likely")
    batch.reach(verdict, "waiting waiting idle waiting")
    cluster.ask("scancel", batch.id)
    printed = unwrapped(batch.end_as("CANCELLED"))
    assert verdict_of(batch.report()) == verdict
    assert SIXTH in printed.partition("CANCELLED")[2]


def test_after_scancel_with_sigkill(sbatch, cluster):
    """`run` dies with its job, so only what the ranks wrote themselves is left."""
    batch = sbatch(STALL)
    verdict = Verdict(SIXTH, 2, "rank-missing", "possible")
    batch.reach(verdict, "waiting waiting idle waiting")
    cluster.ask("scancel", "--signal=KILL", f"{batch.id}.0")
    batch.end_as("FAILED")
    assert verdict_of(batch.report()) == verdict


def test_after_the_time_limit(sbatch, site):
    batch = sbatch(STALL, batch="--time=1")
    printed = batch.end_as("TIMEOUT")
    job = batch.report()
    assert verdict_of(job)[:3] == (SIXTH, 2, "rank-missing")
    assert all(rank["idle_seconds"] > 30 for rank in job["ranks"])
    assert f"cutriage: {SIXTH}" in printed.partition("TIME LIMIT")[2]
    assert rows(site.read("report"), "first")[0].endswith("with no GPU work")
    assert overview(site.read("report"), "outcome")[0].startswith("ranks 0-1, 3: ended inside a call")


def test_steps_of_one_job_are_judged_apart(sbatch, site):
    batch = sbatch(WARM_UP, f"{WARM_UP} 2:sleep=1000 2:exit=7 all-reduce sync", srun="--kill-on-bad-exit")
    batch.end_as("FAILED")
    assert [(job["launch"], verdict_of(job)) for job in site.report()["jobs"]] == [
        (2, Verdict(SIXTH, 2, "rank-missing", "confirmed")),
        (1, Verdict(None)),
    ]
