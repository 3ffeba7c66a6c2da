"""Jobs in which no rank is at fault, or none can be shown to be."""

import shlex
import shutil

import pytest

from harness.jobs import program
from harness.paths import ROOT
from ranks.job import (
    WARM_UP,
    Verdict,
    collectives,
    hang,
    notes,
    only_job,
    overview,
    running,
    states_of,
    verdict_of,
    watched,
)

ALL_AGREE = Verdict("ranks are waiting, though all made the same collectives: look at the network")
STUCK_LINK = "--hang ncclDevKernel@3"


@pytest.mark.parametrize(
    "steps",
    [
        pytest.param(
            "init 0:50xall-reduce 0:sync ^0:sleep=200 ^0:50xall-reduce 2:99xmemset sync", id="uneven"
        ),
        pytest.param(
            "init ^1:split=0 1:split=1 ^1:9xall-reduce=8 1:2xbroadcast use=0 all-reduce sync", id="sub-groups"
        ),
        pytest.param(
            "init 0:3xsend=1 1:3xreceive=0 group 1:send=2 1:receive=2 2:send=1 2:receive=1 end sync",
            id="pipeline",
        ),
        pytest.param("init all-reduce sync 0:sleep=2300 all-reduce sync", id="checkpoint"),
        pytest.param("init capture all-reduce end-capture 3xlaunch sync", id="graph"),
        pytest.param("init all-reduce sync abort init all-reduce sync", id="new communicator"),
    ],
)
def test_a_healthy_job_is_silent(site, steps):
    options = ["--hang-after", "60", "--on-incident", "touch alerted"]
    outcome = site.run(watched(collectives(f"{steps} destroy"), options=options))
    assert (outcome.status, outcome.stderr) == (0, "")
    assert not (site.folder / "alerted").exists()
    job = only_job(site)
    assert (verdict_of(job), states_of(job), job["leads"]) == (Verdict(None), "exited exited exited", [])
    assert site.cutriage("report", "--check").status == 0


def test_a_busy_job_has_no_mismatch_whenever_it_is_read(site):
    step = "all-reduce=8 broadcast=3 group 0:send=1 1:receive=0 end sync "
    with running(site, collectives(f"init {step * 5000} stall"), options=()) as job:
        job.reach(Verdict(None), "running running running")
        causes = {only_job(site)["cause"] for _ in range(20)}
        job.stop()
    assert "collective-mismatch" not in {*causes, only_job(site)["cause"]}


def test_ranks_that_all_rest_are_not_a_hang(site):
    with running(site, collectives(f"{WARM_UP} stall")) as job:
        job.reach(Verdict(None), "idle idle idle")
        assert site.cutriage("report", "--check").status == 0
        job.stop()
    assert verdict_of(only_job(site)) == Verdict(None)


def test_when_all_agree_it_points_to_the_network(site):
    job = hang(site, collectives(WARM_UP), ALL_AGREE, "waiting waiting waiting", STUCK_LINK)
    assert "ncclras" in notes(job, "advice")["run-ncclras"]
    assert "check-network" in notes(job, "advice")


def test_the_same_after_every_watchdog_has_given_up(site):
    """The abort ends the calls that waited, so none is left unreturned."""
    command = collectives("init 5xall-reduce carry-on watch=2200 abort kill=6")
    site.run(watched(command, STUCK_LINK))
    assert verdict_of(only_job(site)) == ALL_AGREE


def test_an_error_from_nccl_when_all_agree(site):
    flags = f"{STUCK_LINK} --fail ncclCommGetAsyncError:SystemError@2+"
    site.run(watched(collectives("init 5xall-reduce watch=60000"), flags))
    job = only_job(site)
    assert job["summary"] == "NCCL failed, and the ranks agree on their collectives"
    assert job["first"]["cause"] == "communication-failure"
    assert "run-ncclras" in notes(job, "advice")


def test_a_rank_with_no_log_is_unseen_and_not_guilty(site):
    verdict = Verdict("the ranks that have a log may be waiting for one that has none")
    with running(site, collectives("1:stall init")) as job:
        found = job.reach(verdict, "waiting unseen waiting")
        outcome = job.stop()
    assert "rank 1" in notes(found, "evidence")["unseen"]
    assert overview(site.read("report"), "unseen")[0].startswith("no log of rank 1:")
    assert outcome.stderr.count("ended in the middle of a GPU call") == 1


def test_an_nccl_with_a_collective_that_we_do_not_know(site):
    library = site.folder / "libnccl.so.2"
    shutil.copy(ROOT / "build/sim/nccl/libnccl.so.2", library)
    library.write_bytes(library.read_bytes().replace(b"ncclRedOpDestroy", b"ncclPermuteBlock"))
    search = ["sh", "-c", 'LD_LIBRARY_PATH=.:$LD_LIBRARY_PATH exec "$@"', "sh"]
    command = [*search, *collectives(f"{WARM_UP} 1:stall all-reduce sync")]
    verdict = Verdict("ranks are waiting, and their collectives cannot be compared")
    job = hang(site, command, verdict, "waiting idle waiting")
    assert "ncclPermuteBlock" in notes(job, "evidence")["unknown-collective"]


@pytest.mark.parametrize("variables", ["", "SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=1"])
def test_the_launcher_is_not_a_rank(site, variables):
    """It asks for the GPUs, and gives its workers a job id that it does not have itself."""
    workers = shlex.join(program(f"collectives {WARM_UP}"))
    launcher = f"""if True:
        import ctypes, os, subprocess
        ctypes.CDLL("libcudart.so.13").cudaGetDeviceCount(ctypes.byref(ctypes.c_int()))
        given = dict(os.environ, WORLD_SIZE="2", TORCHELASTIC_RUN_ID="made-up")
        started = [subprocess.Popen("exec " + {workers!r}, shell=True, env=dict(given, RANK=r)) for r in "01"]
        exit(sum(worker.wait() for worker in started) or 1)"""
    site.run(["env", *variables.split(), *watched(["python3", "-c", launcher])])
    job = only_job(site)
    assert (verdict_of(job), states_of(job)) == (Verdict(None), "exited exited")
    assert any("not a rank" in row for row in overview(site.read("report"), "outcome"))
