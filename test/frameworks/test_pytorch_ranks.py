"""PyTorch's nccl backend under torchrun, on the simulated device. Its flight recorder is a second opinion."""

import re

import pytest

from frameworks.job import CLIENTS, isolation
from harness.jobs import simulated, supervised
from harness.screen import layout_faults, passages, rows, unwrapped
from ranks.job import Verdict, last_lines, notes, only_job, overview, verdict_of

ENVIRONMENT = "pytorch"
CLIENT = CLIENTS / "pytorch_ranks.py"
SIM_FLAGS = "--cuda 12.9 --gpus 3"
TORCHRUN = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 3"
FOURTH = "rank 1 did not make collective 4"


def line_of(comment):
    (number,) = (i for i, line in enumerate(CLIENT.read_text().splitlines(), 1) if line.endswith(comment))
    return f"{CLIENT.name}:{number}"


@pytest.fixture
def python(site, environment):
    (site.folder / "dumps").mkdir()
    variables = {
        **isolation(environment, site),
        "OMP_NUM_THREADS": "1",
        "NCCL_SOCKET_IFNAME": "lo",
        "TORCH_FR_BUFFER_SIZE": "100",
        "TORCH_FR_DUMP_TEMP_FILE": str(site.folder / "dumps/rank_"),
        "TORCH_NCCL_DUMP_ON_TIMEOUT": "1",
        "TORCH_NCCL_WAIT_TIMEOUT_DUMP_MILSEC": "2000",
    }

    def run(arguments, options=None, flags=""):
        command = [str(environment / "bin/python"), *arguments]
        if options is not None:
            command = supervised(command, *options)
        return site.run(simulated(command, f"{SIM_FLAGS} {flags}"), **variables)

    return run


@pytest.fixture
def torchrun(python, site):
    def run(mistake, *options, flags=""):
        outcome = python([*TORCHRUN.split(), str(CLIENT), mistake], options, flags)
        assert list(layout_faults(outcome.stderr)) == []
        assert list(layout_faults(site.read("report"))) == []
        return outcome

    return run


@pytest.fixture
def flight_recorder(python):
    def analyse():
        outcome = python(["-m", "torch.distributed.flight_recorder.fr_trace", "dumps", "--prefix", "rank_"])
        assert outcome.status == 0, outcome.stderr
        return outcome.stdout + outcome.stderr

    return analyse


def test_a_healthy_job_is_silent(torchrun, site):
    outcome = torchrun("healthy", "--hang-after", "120")
    assert (outcome.status, sorted(outcome.stdout.splitlines())) == (0, ["0: 4.0", "1: 4.0", "2: 4.0"])
    assert "cutriage:" not in outcome.stderr
    job = only_job(site)
    assert (verdict_of(job), job["leads"]) == (Verdict(None), [])
    assert [rank["rank"] for rank in job["ranks"]] == [0, 1, 2]
    assert site.cutriage("report", "--check").status == 0


def test_a_rank_that_raises(torchrun, site):
    outcome = torchrun("raise")
    assert verdict_of(only_job(site)) == Verdict(FOURTH, 1, "rank-missing", "confirmed")
    assert len(passages(outcome.stderr)) == 2, "the job's end and the verdict, with nothing of the victims"
    (first,) = rows(outcome.stderr, "first")
    assert "exited with 1" in first
    assert first.endswith(line_of("the end of a step"))
    assert sum("not a rank" in row for row in overview(site.read("report"), "outcome")) == 1


def test_a_rank_that_stalls_on_the_host(torchrun, flight_recorder, site):
    outcome = torchrun("stall")
    job = only_job(site)
    assert verdict_of(job) == Verdict(FOURTH, 1, "rank-missing", "likely")
    assert notes(job, "evidence")["waiting"].endswith(f"1024 float32 at {line_of('the usual one')}")
    assert "gave its GPU no work" in rows(outcome.stderr, "first")[0]
    assert list(notes(job, "advice")) == ["read-on"]

    theirs = flight_recorder()
    assert "Not all ranks joining collective, sequence number: 4\n" in theirs
    assert "missing ranks: {1}\n" in theirs
    assert line_of("the usual one") in theirs


def test_the_hang_is_told_before_pytorch_times_out(torchrun):
    outcome = torchrun("stall", "--hang-after", "4")
    before_timeout = unwrapped(outcome.stderr.partition("operation timeout")[0])
    assert f"{FOURTH} [application: rank-missing, likely]" in before_timeout
    assert "py-spy dump --pid" in before_timeout
    assert last_lines(outcome.stderr).startswith(f"cutriage: {FOURTH}")


def test_a_tensor_of_another_size(torchrun, flight_recorder, site):
    torchrun("other-size")
    job = only_job(site)
    assert verdict_of(job)[1:] == (1, "collective-mismatch", "confirmed")
    assert [note["text"] for note in job["evidence"]] == [
        "collective 4 is the first that differs",
        f"rank 1: all-reduce (sum) of 7 float32 at {line_of('the odd one')}",
        f"ranks 0, 2: all-reduce (sum) of 1024 float32 at {line_of('the usual one')}",
    ]

    theirs = flight_recorder()
    assert "Collective sequence number: 4 has errors" in theirs
    assert re.search(r"Culprit rank 1; .*'\[\[1024\]\]' does not match .*'\[\[7\]\]'", theirs)


def test_a_collective_that_never_ends_blames_no_rank(torchrun, site):
    outcome = torchrun("none", flags="--hang ncclDevKernel_Read@4")
    assert only_job(site)["first"] is None
    assert "all made the same collectives" in last_lines(outcome.stderr)
    assert "ncclras" in last_lines(outcome.stderr)
