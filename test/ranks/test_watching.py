"""`run --hang-after`, `run --on-incident` and `report --check`."""

import json
import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from harness.jobs import program, simulated, supervised
from harness.process import finish
from harness.screen import unwrapped
from ranks.job import (
    IMPATIENT,
    WARM_UP,
    Verdict,
    collectives,
    only_job,
    running,
    states_of,
    verdict_of,
    wait_for,
    watched,
)

# A rank that is slow to start also counts as a hang at this threshold, so only one in step 6 is kept.
KEEP_HANG = 'cat >draft; ! grep -q "collective 6" draft || { echo $CUTRIAGE_EVENT >event; mv draft alert; }'
STALLED = Verdict("rank 1 did not make collective 6", 1, "rank-missing", "likely")


def pid_of(site, rank):
    (pid,) = (process["pid"] for process in site.report()["processes"] if process["rank"] == rank)
    return pid


@pytest.mark.parametrize("wait", ["sync", "watch=60000"], ids=["in a call", "polling"])
def test_a_hang_is_told_and_the_job_is_left_to_go_on(site, wait):
    command = collectives(f"{WARM_UP} 1:kill={signal.SIGSTOP:d} all-reduce {wait} print", 2)
    with running(site, command, options=[*IMPATIENT, "--on-incident", KEEP_HANG]) as job:
        wait_for(True, (site.folder / "alert").exists)
        job.reach(STALLED, "waiting idle")
        stopped = pid_of(site, 1)
        wait_for(True, lambda: ") T " in Path(f"/proc/{stopped}/stat").read_text())
        os.kill(stopped, signal.SIGCONT)
        outcome = finish(job.process)
    assert (outcome.status, sorted(outcome.stdout.splitlines())) == (0, ["0: 12", "1: 12"])
    text = unwrapped(outcome.stderr)
    assert "the job may have hung, and is left running: rank 0" in text
    assert text.count(STALLED.summary) == 1
    assert "the job went on after all" in text.splitlines()[-1]
    assert (site.folder / "event").read_text() == "hang\n"
    assert verdict_of(json.loads((site.folder / "alert").read_text())["jobs"][0])[:3] == STALLED[:3]
    assert site.cutriage("report", "--check").status == 0


def test_a_lone_process_that_hangs(site):
    options = [*IMPATIENT, "--on-incident", "grep -q Sgemm && touch alert"]
    with running(site, program("steps start gemm"), "--hang cublasSgemm_v2", options) as job:
        wait_for(True, (site.folder / "alert").exists)
        assert site.cutriage("report", "--check").status == 1
        outcome = job.stop()
    assert "cublasSgemm_v2" in outcome.stderr.partition("may have hung")[2].partition("killed")[0]


def test_a_hang_brings_each_hosts_logs_to_the_shared_folder(site):
    """Each host has a /dev/shm of its own, where its live logs are, since ramfs is not safe to map."""
    private = ["unshare", "--mount", "--map-root-user"]
    if subprocess.run([*private, "mount", "-t", "ramfs", "none", site.folder], check=False).returncode:
        pytest.skip("this machine allows no private mounts")
    options = [
        *IMPATIENT,
        "--on-incident",
        f"{KEEP_HANG}; [ -e alert ] && cp -r cutriage-logs copy && touch done",
    ]
    rank = shlex.join(supervised(program(f"collectives {WARM_UP} 1:stall all-reduce sync"), *options))
    host = f"hostname node$RANK && mount -t tmpfs -o size=1g none /dev/shm && exec {rank}"
    script = f"""mount -t ramfs none cutriage-logs
        for rank in 0 1; do RANK=$rank unshare --mount --uts sh -c {shlex.quote(host)} & done; wait"""
    site.logs.mkdir()
    command = [*private, *simulated(["sh", "-c", script], "--gpus 2")]
    with site.start(command, WORLD_SIZE="2", CUTRIAGE_JOB="4711"):
        wait_for(True, (site.folder / "done").exists)
    assert len(list(site.folder.glob("copy/*/elsewhere"))) == 2
    job = only_job(site, "copy")
    assert verdict_of(job)[:3] == STALLED[:3]
    assert "unseen" not in states_of(job)
    assert job["first"]["process"].startswith("node1-")


def test_the_command_gets_the_report_on_its_input_and_none_of_the_jobs_text(site):
    words = "$(touch run); `touch run`"
    flags = f"--fail ncclAllReduce:RemoteError --nccl-says {shlex.quote(words)}"
    command = 'cat >alert; cat /proc/$$/cmdline >line; echo "$CUTRIAGE_EVENT $CUTRIAGE_INCIDENT"'
    outcome = site.run(watched(collectives("init all-reduce", 1), flags, ["--on-incident", command]))
    assert (outcome.status, outcome.stdout) == (1, "ncclAllReduce failed with status 6\n")
    (incident,) = json.loads((site.folder / "alert").read_text())["incidents"]
    assert incident["vendor_messages"][0]["text"] == words
    assert (site.folder / "line").read_text().split("\0") == ["sh", "-c", command, ""]
    assert not (site.folder / "run").exists()
    (folder,) = site.logs.glob("*/1")
    assert outcome.stderr.count(f"incident {folder}\n") == 1


@pytest.mark.parametrize(
    ("steps", "alerts", "check"),
    [
        ("start gemm", 0, 0),
        ("start bad-gemm=4 bad-gemm=5 exit=3", 2, 1),
        ("start gemm exit=3", 0, 0),
    ],
)
def test_what_calls_for_an_alert_and_fails_the_check(site, steps, alerts, check):
    outcome = site.run(watched(program(f"steps {steps}"), options=["--on-incident", "echo alerted"]))
    assert outcome.stderr.count("alerted\n") == alerts
    assert site.cutriage("report", "--check").status == check


@pytest.mark.parametrize(
    ("then", "alerts"), [("out-of-memory", 1), ("carry-on out-of-memory memset sync", 0)]
)
def test_a_refused_allocation_counts_only_if_it_ends_the_job(site, then, alerts):
    outcome = site.run(watched(collectives(f"device {then}", 1), options=["--on-incident", "echo alerted"]))
    assert outcome.stderr.count("alerted\n") == alerts
    assert site.cutriage("report", "--check").status == alerts


@pytest.mark.parametrize(
    ("command", "timeout", "said"),
    [("exit 9", "60", "exited with status 9"), ("sleep 600", "1", "took too long")],
)
def test_a_bad_command_changes_nothing_for_the_job(site, command, timeout, said):
    options = ["--timeout", timeout, "--on-incident", command]
    outcome = site.run(watched(program("steps start bad-gemm=4 exit=3"), options=options))
    assert outcome.status == 3
    assert f"the --on-incident command {said}" in outcome.stderr


def test_the_check_passes_during_a_short_wait_and_fails_once_the_rank_is_gone(site):
    with running(site, collectives(f"{WARM_UP} 1:stall all-reduce sync"), options=()) as job:
        job.reach(STALLED._replace(confidence="possible"), "waiting idle waiting")
        assert site.cutriage("report", "--check").status == 0
        os.kill(pid_of(site, 1), signal.SIGKILL)
        job.reach(STALLED, "waiting killed waiting")
        assert site.cutriage("report", "--check").status == 1


@pytest.mark.parametrize("option", ["--hang-after=0", "--hang-after=soon", "--on-incident="])
def test_a_bad_value_is_refused_before_the_job_starts(site, option):
    outcome = site.cutriage("run", option, "--", "echo", "started")
    assert outcome.result == (2, "")
    assert option.partition("=")[0] in outcome.stderr
