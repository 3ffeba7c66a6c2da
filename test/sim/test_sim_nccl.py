"""The simulated NCCL computes what the real one does, and is no kinder to a job whose ranks disagree."""

import pytest

from harness.jobs import program, simulated


@pytest.fixture
def ranks(site):
    def run(steps, flags="", count=3):
        outcome = site.run(
            simulated(program(f"collectives ranks={count} {steps}"), f"--gpus {count} {flags}")
        )
        return outcome.status, sorted(outcome.stdout.splitlines())

    return run


@pytest.mark.parametrize(
    ("steps", "outputs"),
    [
        ("all-reduce=2 print=2", ["33 36"] * 3),
        ("reduction=2 all-reduce-config=2 print=2", ["21 22"] * 3),
        ("root=1 reduce print", ["0", "33", "0"]),
        ("root=2 broadcast=2 print=2", ["21 22"] * 3),
        ("all-gather print=3", ["1 11 21"] * 3),
        ("reduce-scatter print", ["33", "36", "39"]),
        ("all-to-all print=3", ["1 11 21", "2 12 22", "3 13 23"]),
        ("gather print=3", ["1 11 21", "0 0 0", "0 0 0"]),
        ("root=1 scatter print", ["11", "12", "13"]),
        ("group 0:send=1 0:receive=1 1:send=0 1:receive=0 2:send=2 2:receive=2 end print", ["11", "1", "21"]),
        ("^1:split=0 1:split=5 all-reduce print", ["22", "11", "22"]),
        ("^1:shrink=1 ^1:all-reduce print", ["22", "0", "22"]),
        ("capture all-reduce end-capture 3xlaunch print", ["33"] * 3),
        ("all-reduce=20000 print", ["33"] * 3),
    ],
)
def test_results(ranks, steps, outputs):
    assert ranks(f"init {steps} destroy") == (0, [f"{rank}: {text}" for rank, text in enumerate(outputs)])


def test_a_communicator_that_does_not_block(ranks):
    steps = "1:sleep=50 init-non-blocking split=0 all-reduce print"
    assert ranks(steps) == (0, ["0: 33", "1: 33", "2: 33"])


@pytest.mark.parametrize(
    "steps",
    [
        "0:all-reduce=2 1:all-reduce=3",
        "0:all-reduce 1:all-gather",
        "1:type=2 all-reduce",
        "0:send=1 1:send=0 0:receive=1 1:receive=0",
        "split=0 0:use=0 all-reduce 0:use=1 1:use=0 all-reduce use=1",
    ],
)
def test_ranks_that_disagree_wait_until_they_abort(ranks, steps):
    lines = ranks(f"init {steps} sleep=100 query sleep=50 abort use=0 carry-on abort sync say", count=2)[1]
    assert [line for line in lines if line[1] == ":"] == ["0: at 1", "0: busy", "1: at 1", "1: busy"]


def test_only_the_network_notices_a_dead_rank(ranks):
    steps = "init 1:kill=9 all-reduce watch=200"
    assert "the wait" in ranks(steps, count=2)[1][0]
    assert "the communicator" in ranks(steps.replace("200", "20000"), "--network", count=2)[1][0]


def test_two_ranks_cannot_share_a_gpu(ranks):
    status, lines = ranks("device=0 init", count=2)
    assert status == 1
    assert all("ncclCommInitRank" in line and "5" in line for line in lines)
