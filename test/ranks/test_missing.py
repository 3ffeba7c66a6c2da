"""The rank that the others wait for, and what it did instead."""

import shlex

import pytest

from harness.jobs import preloaded, program, simulated, supervised
from harness.screen import rows
from ranks.job import (
    WARM_UP,
    Verdict,
    collectives,
    glance,
    hang,
    last_lines,
    notes,
    only_job,
    overview,
    running,
    states_of,
    verdict_of,
    wait_for,
    watched,
)

SIXTH = "rank 1 did not make collective 6"
NO_NCCL = "--hang cudaStreamSynchronize"
# What PyTorch's watchdog does, after a wait that is long enough to count.
TIME_OUT = "carry-on watch=2200 abort kill=6"


@pytest.mark.parametrize(
    ("instead", "state", "confidence", "said", "advice"),
    [
        ("exit=7", "failed", "confirmed", "exited with 7", "read-first-rank"),
        ("exit=0", "exited", "confirmed", "exited with 0", "same-collectives"),
        ("kill=9", "killed", "likely", "was killed or crashed", "find-killer"),
        ("stall", "idle", "likely", "job", "read-on"),
    ],
)
def test_a_rank_that_never_made_a_collective(site, instead, state, confidence, said, advice):
    command = collectives(f"{WARM_UP} 1:{instead} all-reduce=9 sync")
    job = hang(site, command, Verdict(SIXTH, 1, "rank-missing", confidence), f"waiting {state} waiting")
    assert notes(job, "evidence") == {"waiting": "ranks 0, 2 queued all-reduce (sum) of 9 float32"}
    assert list(notes(job, "advice")) == [advice]
    (first,) = rows(site.read("report"), "first")
    assert first.startswith("rank 1 (pid ")
    assert said in first


def test_its_own_failure_is_the_first_cause_and_the_waits_are_left_out(site):
    command = collectives(f"{WARM_UP} 1:out-of-memory all-reduce sync")
    job = hang(site, command, Verdict(SIXTH, 1, "out-of-memory", "confirmed"), "waiting failed waiting")
    assert job["cause"] == "rank-missing"
    text = site.read("report")
    assert "out-of-memory" in text.splitlines()[0]
    assert "never returned" not in text
    assert "--all shows the 2" in text
    assert "never returned" in site.read("report", "--all")


def test_like_ranks_are_folded(site):
    command = collectives(f"{WARM_UP} 1:exit=7 all-reduce sync", 6)
    hang(site, command, Verdict(SIXTH, 1, "rank-missing", "confirmed"), "waiting failed" + " waiting" * 4)
    waiting, first = overview(site.read("report"), "outcome")
    assert waiting.startswith("ranks 0, 2-5: ended inside a call to cudaStreamSynchronize")
    assert first.startswith("rank 1: no failure seen; exited with 7")


def test_of_two_missing_ranks_the_one_that_failed_leads(site):
    command = collectives(f"{WARM_UP} 1:stall 2:exit=3 all-reduce sync", 4)
    verdict = Verdict("rank 2 did not make collective 6", 2, "rank-missing", "confirmed")
    job = hang(site, command, verdict, "waiting idle failed waiting")
    assert notes(job, "evidence")["more-missing"].endswith("ranks 1-2")


@pytest.mark.parametrize(("early", "late"), [(1, 2), (2, 1)])
@pytest.mark.parametrize("is_counted", [True, False], ids=["with NCCL", "without"])
def test_of_two_ranks_that_ended_the_earlier_leads(site, early, late, is_counted):
    endings = f"{early}:exit=3 {late}:outlive {late}:exit=3"
    if is_counted:
        steps, flags = f"{WARM_UP} {endings} all-reduce sync", ""
        verdict = Verdict(f"rank {early} did not make collective 6", early, "rank-missing", "confirmed")
    else:
        steps, flags = f"device {endings} sync", NO_NCCL
        verdict = Verdict(
            f"rank {early} failed, and left the others waiting", early, "rank-missing", "likely"
        )
    hang(site, collectives(steps), verdict, "waiting failed failed", flags)


def test_a_send_that_was_never_received(site):
    verdict = Verdict("rank 1 did not receive from rank 0", 1, "rank-missing", "confirmed")
    job = hang(site, collectives(f"{WARM_UP} 1:exit=3 count=4 send=1 sync", 2), verdict, "waiting failed")
    assert notes(job, "evidence")["waiting"] == "rank 0 queued send of 4 float32"


def test_with_only_the_library_and_a_sigkill_the_wait_is_untimed(site):
    command = simulated(preloaded(collectives(f"{WARM_UP} 1:stall all-reduce sync")), "--gpus 3")
    with site.start(command, CUTRIAGE_JOB="4711"):
        wait_for(2, lambda: site.cutriage("log").stdout.count("ncclAllReduce #6"))
        wait_for(2, lambda: sum(bool(rank["call"]) for rank in only_job(site)["ranks"]))
    wait_for((Verdict(SIXTH, 1, "rank-missing", "possible"), "killed killed killed"), lambda: glance(site))
    assert "untimed" in notes(only_job(site), "evidence")


def test_a_process_that_only_inherits_a_ranks_number_is_not_that_rank(site):
    """Such as a data loader's worker."""
    helper = shlex.join(program("devices"))
    rank = shlex.join(program(f"collectives {WARM_UP} 1:exit=7 all-reduce sync"))
    script = f"""export WORLD_SIZE=2 RANK
        for RANK in 0 1; do {rank} & done
        until [ -e nccl-id-1 ]; do sleep 0.05; done
        for RANK in 0 1; do {helper}; done
        trap "" TERM; touch helped; wait"""
    with running(site, ["sh", "-c", script]) as job:
        wait_for(True, (site.folder / "helped").exists)
        job.reach(Verdict(SIXTH, 1, "rank-missing", "confirmed"), "waiting failed")
        job.stop()


def test_a_rank_that_never_joined(site):
    verdict = Verdict("rank 1 did not join the others' communicator", 1, "rank-missing", "confirmed")
    hang(site, collectives("1:device=1 1:exit=3 init"), verdict, "waiting failed waiting")


def test_a_wait_is_followed_through_a_sub_group(site):
    """Rank 0 waits for rank 1 in one pair, and rank 1 for rank 2 in another."""
    pairs = "init ^2:split=0 2:split=-1 use=0 ^0:split=0 0:split=-1"
    command = collectives(f"{pairs} 2:exit=3 0:use=1 all-reduce sync")
    verdict = Verdict(
        "rank 2 did not make collective 1 of the group with ranks 1-2", 2, "rank-missing", "confirmed"
    )
    job = hang(site, command, verdict, "waiting waiting failed")
    assert notes(job, "evidence")["waiting-in-turn"].endswith("rank 0")


def test_a_wait_is_followed_along_a_pipeline(site):
    steps = "init all-reduce sync 1:stall 2:receive=1 0:receive=2 sync"
    verdict = Verdict("rank 1 did not send to rank 2", 1, "rank-missing", "likely")
    job = hang(site, collectives(steps), verdict, "waiting idle waiting")
    assert notes(job, "evidence")["waiting-in-turn"].endswith("rank 0")


def test_ranks_with_a_run_each_and_no_scheduler_are_one_job(site):
    rank = shlex.join(supervised(program(f"collectives {WARM_UP} 1:exit=7 all-reduce watch=60000")))
    script = f"RANK=1 {rank} 2>/dev/null & RANK=0 {rank}; wait"
    outcome = site.run(simulated(["sh", "-c", script], "--gpus 2 --network"), WORLD_SIZE="2")
    assert verdict_of(only_job(site)) == Verdict(SIXTH, 1, "rank-missing", "confirmed")
    assert last_lines(outcome.stderr).startswith(f"cutriage: {SIXTH}")


def test_a_job_that_was_started_again_and_then_ended_well(site):
    failing = shlex.join(collectives(f"{WARM_UP} 1:exit=7 all-reduce watch=60000"))
    outcome = site.run(watched(["sh", "-c", f"{failing}; {shlex.join(collectives(WARM_UP))}"], "--network"))
    assert (outcome.status, SIXTH in outcome.stderr) == (0, False)
    assert [(job["launch"], job["summary"]) for job in site.report()["jobs"]] == [(1, SIXTH), (2, None)]


def test_a_lost_peer_is_not_a_fault_of_the_network(site):
    command = collectives(f"{WARM_UP} 1:exit=7 all-reduce watch=60000")
    outcome = site.run(watched(command, "--network"))
    assert verdict_of(only_job(site)) == Verdict(SIXTH, 1, "rank-missing", "confirmed")
    assert {(each["cause"], each["role"]) for each in site.incidents()} == {("rank-missing", "victim")}
    assert last_lines(outcome.stderr).startswith(f"cutriage: {SIXTH}")


def test_ranks_that_time_out_are_not_blamed_for_ending_first(site):
    command = collectives(f"{WARM_UP} 1:stall all-reduce {TIME_OUT}")
    with running(site, command, options=()) as job:
        job.reach(Verdict(SIXTH, 1, "rank-missing", "possible"), "killed idle killed")
        outcome = job.stop()
    assert "gave its GPU no work in the job's last" in last_lines(outcome.stderr)
    assert "gave-up" in notes(only_job(site), "evidence")
    assert overview(site.read("report"), "outcome")[0].startswith("ranks 0, 2: gave up waiting")


@pytest.mark.parametrize(
    ("instead", "state", "summary", "confidence"),
    [
        ("exit=3", "failed", "rank 1 failed, and left the others waiting", "likely"),
        ("kill=9", "killed", "rank 1 ended, and left the others waiting", "likely"),
        ("exit=0", "exited", "rank 1 ended while the others waited", "possible"),
        ("stall", "idle", "rank 1 stood still while the others waited", "possible"),
    ],
)
def test_with_no_nccl_call_in_sight(site, instead, state, summary, confidence):
    verdict = Verdict(summary, 1, "rank-missing", confidence)
    job = hang(site, collectives(f"device 1:{instead} sync"), verdict, f"waiting {state} waiting", NO_NCCL)
    assert "no-collectives" in notes(job, "evidence")


def test_a_rank_that_failed_while_the_others_were_busy(site):
    verdict = Verdict("rank 1 failed before the others ended", 1, "rank-missing", "possible")
    hang(site, collectives("device 1:exit=3 stall"), verdict, "idle failed idle")


def test_collectives_in_a_graph_are_not_counted_so_the_verdict_is_weaker(site):
    command = collectives("init capture all-reduce end-capture 1:stall launch sync")
    verdict = Verdict("rank 1 stood still while the others waited", 1, "rank-missing", "possible")
    hang(site, command, verdict, "waiting idle waiting")


def test_a_failure_that_left_nobody_waiting_is_still_the_first(site):
    outcome = site.run(watched(collectives(f"{WARM_UP} 2:out-of-memory")))
    job = only_job(site)
    assert (verdict_of(job), states_of(job)) == (
        Verdict(None, 2, "out-of-memory", "confirmed"),
        "exited exited failed",
    )
    assert rows(last_lines(outcome.stderr) + "\n", "first")[0].startswith("rank 2 ")
    assert "out-of-memory" in last_lines(outcome.stderr)
