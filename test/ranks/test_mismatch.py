"""Ranks that did different things at the same point."""

import sys
from pathlib import Path

import pytest

from ranks.job import WARM_UP, Verdict, collectives, hang, notes, only_job, overview, verdict_of, watched

ALL_WAIT = "waiting waiting waiting"
ODD_ONE = Verdict("rank 1 made a different collective from the others", 1, "collective-mismatch", "confirmed")
PYTHON_RANK = Path(__file__).with_name("two_lines.py")


@pytest.mark.parametrize(
    ("steps", "odd", "usual"),
    [
        ("1:all-gather ^1:all-reduce", "all-gather of 1 float32", "all-reduce (sum) of 1 float32"),
        ("1:all-reduce=7 ^1:all-reduce=8", "all-reduce (sum) of 7 float32", "all-reduce (sum) of 8 float32"),
        ("1:type=9 all-gather", "all-gather of 1 bfloat16", "all-gather of 1 float32"),
        ("1:root=1 broadcast", "broadcast of 1 float32 with root 1", "broadcast of 1 float32 with root 0"),
    ],
)
def test_a_different_collective(site, steps, odd, usual):
    job = hang(site, collectives(f"{WARM_UP} {steps} 3xall-reduce sync"), ODD_ONE, ALL_WAIT)
    assert [note["text"] for note in job["evidence"]] == [
        "collective 6 is the first that differs",
        f"rank 1: {odd}",
        f"ranks 0, 2: {usual}",
    ]


def test_of_two_ranks_neither_is_the_odd_one(site):
    verdict = Verdict("the ranks made different collectives at the same point", None, *ODD_ONE[2:])
    hang(site, collectives("init 0:all-reduce=7 1:all-reduce=8 sync", 2), verdict, "waiting waiting")


def test_a_difference_that_has_left_the_logs(site):
    command = collectives("init 1:all-reduce=7 ^1:all-reduce=8 260xall-reduce sync")
    job = hang(site, command, ODD_ONE._replace(confidence="likely"), ALL_WAIT)
    assert list(notes(job, "evidence")) == ["differed-earlier"]


def test_a_step_that_was_skipped_for_lack_of_memory(site):
    command = collectives("init carry-on 1:out-of-memory ^1:all-reduce=5 all-reduce=6 sync")
    job = hang(site, command, ODD_ONE, ALL_WAIT)
    assert notes(job, "leads")["refused-memory"].startswith("rank 1 ran out of GPU memory")


def test_of_two_ranks_the_one_that_had_failed_is_the_odd_one(site):
    """As when its error handler makes a barrier."""
    steps = "init carry-on 1:root=9 1:broadcast 1:all-reduce 0:all-reduce=8 sync"
    verdict = ODD_ONE._replace(cause="bad-argument", confidence="likely")
    assert hang(site, collectives(steps, 2), verdict, "waiting waiting")["cause"] == "collective-mismatch"


@pytest.mark.parametrize(
    ("steps", "summary"),
    [
        ("1:count=8 0:send=1 1:receive=0", "a send and its receive differ in size or type"),
        ("0:receive=1 1:receive=0", "the ranks wait for each other: a send or a receive has no partner"),
    ],
)
def test_sends_and_receives(site, steps, summary):
    verdict = Verdict(summary, None, "collective-mismatch", "likely")
    hang(site, collectives(f"init {steps} sync", 2), verdict, "waiting waiting")


@pytest.mark.parametrize(
    ("then", "summary", "confidence"),
    [
        ("", "the ranks wait for each other, on different communicators", "likely"),
        ("1:use=1 ^1:use=0 all-reduce", "the ranks used two communicators in opposite orders", "possible"),
    ],
)
def test_two_communicators(site, then, summary, confidence):
    command = collectives(f"init init 1:use=0 all-reduce {then} sync")
    hang(site, command, Verdict(summary, 1, "collective-mismatch", confidence), ALL_WAIT)


def line_of(text):
    (number,) = (i for i, line in enumerate(PYTHON_RANK.read_text().splitlines(), 1) if line.endswith(text))
    return f"{PYTHON_RANK.name}:{number}"


def test_the_same_collective_from_another_line_is_only_a_lead(site):
    outcome = site.run(watched([sys.executable, str(PYTHON_RANK)]))
    assert (outcome.status, outcome.stderr) == (0, "")
    job = only_job(site)
    assert verdict_of(job) == Verdict(None)
    lead, loss, barrier = notes(job, "leads")["different-lines"], line_of("# a loss"), line_of("# a barrier")
    assert lead.startswith(f"rank 1 made collective 2 at {loss}, and ranks 0, 2 made it at {barrier}")
    assert overview(site.read("report"), "perhaps") == [lead]
    assert site.cutriage("report", "--check").status == 0
