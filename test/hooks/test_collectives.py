"""What is recorded of NCCL, on the simulated device."""

import sys

import pytest

from harness.jobs import preloaded, program, simulated


@pytest.fixture
def ranks(site):
    """Runs a job with and without the shim, and gives each rank's calls to NCCL."""

    def run(steps, flags="", count=2, **variables):
        job = program(f"collectives ranks={count} {steps}")
        plain = site.run(simulated(job, f"--gpus 4 {flags}"))
        watched = site.run(simulated(preloaded(job), f"--gpus 4 {flags}"), **variables)
        assert watched.status == plain.status, watched.stderr
        assert sorted(watched.stdout.splitlines()) == sorted(plain.stdout.splitlines())
        rank_of = {process["id"]: process["rank"] for process in site.report()["processes"]}
        calls = [call for call in site.log() if call["api"].startswith("nccl")]
        return [[call for call in calls if rank_of[call["process"]] == rank] for rank in range(count)]

    return run


def collectives(calls, *keys):
    found = [call["collective"] for call in calls if "collective" in call]
    return [tuple(collective.get(key) for key in keys) for collective in found]


def communicators(calls):
    """Of the collectives, sends and receives."""
    return [call["communicator"] for call in calls if "collective" in call]


def test_each_kind_has_its_number_count_type_and_root(ranks, site):
    steps = """init all-reduce=5 root=1 type=9 reduction=4 reduce=6 broadcast=7 bcast=8 gather=9 scatter=10
        type=4 reduction=3 reduce-scatter=11 all-gather=12 all-to-all=13 all-reduce-config=14 print destroy"""
    for calls in ranks(steps):
        assert collectives(calls, "number", "kind", "count", "type", "op", "root") == [
            (1, "all-reduce", 5, "float32", "sum", None),
            (2, "reduce", 6, "bfloat16", "average", 1),
            (3, "broadcast", 7, "bfloat16", None, 1),
            (4, "broadcast", 8, "bfloat16", None, 1),
            (5, "gather", 9, "bfloat16", None, 1),
            (6, "scatter", 10, "bfloat16", None, 1),
            (7, "reduce-scatter", 11, "int64", "min", None),
            (8, "all-gather", 12, "int64", None, None),
            (9, "all-to-all", 13, "int64", None, None),
            (10, "all-reduce", 14, "int64", "min", None),
        ]
    assert site.incidents() == []
    assert "ncclReduce #2 count=6 type=bfloat16 op=average root=1 in communicator" in site.read("log")


@pytest.mark.parametrize("init", ["init", "init-non-blocking", "init-scalable", "group init end"])
def test_members_agree_on_a_communicators_id(ranks, site, init):
    first, second = ranks(f"{init} all-reduce {init} all-reduce sync")
    assert communicators(first) == communicators(second)
    assert len(set(communicators(first)) - {None}) == 2
    assert [call["membership"] for call in second if "membership" in call] == [{"rank": 1, "size": 2}] * 2
    assert site.incidents() == []


@pytest.mark.parametrize(
    "steps", ["init {} all-reduce", "init-non-blocking {} all-reduce", "init group {} end all-reduce"]
)
def test_a_split_gives_each_colour_a_communicator(ranks, steps):
    splits = steps.format("0:split=7 1:split=8 2:split=7")
    calls = ranks(f"{splits} use=0 all-reduce sync use=1 destroy", count=3)
    (a, whole), (b, _), (c, _) = map(communicators, calls)
    assert a == c
    assert len({a, b, whole} - {None}) == 3
    # The split was the parent's first collective.
    assert collectives(calls[1], "number") == [(1,), (2,)]
    assert [each[-1]["membership"] for each in calls] == [
        {"rank": 0, "size": 2},
        {"rank": 0, "size": 1},
        {"rank": 1, "size": 2},
    ]


def test_a_rank_that_is_left_out_of_a_split_still_agrees_on_the_next(ranks):
    first, second = ranks("init 0:split=0 1:split=-1 use=0 split=0 all-reduce sync")
    assert communicators(first) == communicators(second) != [None]


def test_those_left_after_a_shrink_agree(ranks):
    first, _, third = ranks("init ^1:shrink=1 ^1:all-reduce sync", count=3)
    assert communicators(first) == communicators(third) != [None]


def test_one_thread_with_several_gpus(ranks):
    (calls,) = ranks("init-all=2 use=1 destroy use=0 destroy", count=1)
    assert [call["membership"]["rank"] for call in calls[1:]] == [1, 0]
    assert calls[1]["communicator"] == calls[2]["communicator"]


def test_sends_and_receives_are_numbered_by_peer(ranks):
    first, *_ = ranks(
        "init group 0:2xsend=1 0:send=2 0:receive=1 1:2xreceive=0 1:send=0 2:receive=0 end all-reduce sync",
        count=3,
    )
    assert collectives(first, "kind", "peer", "number", "grouped") == [
        ("send", 1, 1, True),
        ("send", 1, 2, True),
        ("send", 2, 1, True),
        ("receive", 1, 1, True),
        ("all-reduce", None, 1, False),
    ]


def test_what_reaches_no_other_rank_takes_no_number(ranks):
    steps = (
        "init carry-on all-reduce 0:all-reduce=0 0:root=9 0:broadcast capture all-reduce end-capture launch"
    )
    first, second = ranks(f"{steps} all-reduce print")
    assert collectives(first, "number")[-1] == collectives(second, "number")[-1] == (2,)
    assert collectives(second, "number", "captured") == [(1, False), (None, True), (2, False)]


def test_a_handle_that_comes_back_is_another_communicator(ranks):
    (calls,) = ranks("init all-reduce destroy " * 3, count=1)
    assert len(set(communicators(calls))) == 3
    assert collectives(calls, "number") == [(1,)] * 3


@pytest.mark.parametrize("mode", ["CUTRIAGE_SYNC", "CUTRIAGE_MARKS"])
def test_the_modes_do_not_wait_for_a_collective(ranks, mode):
    first, _ = ranks("init 0:all-reduce 0:query 0:abort sync", **{mode: "1"})
    assert collectives(first, "number") == [(1,)]


def test_only_an_asynchronous_error_is_logged_and_only_once(ranks, site):
    flags = "--fail ncclCommGetAsyncError:RemoteError@3+"
    first, _ = ranks("init 0:all-reduce carry-on 0:3xwatch=5000 abort", flags)
    assert [call["status"] for call in first if call["api"] == "ncclCommGetAsyncError"] == [6]
    (incident,) = site.incidents()
    assert incident["call"]["communicator"] == communicators(first)[0]
    assert [message["id"] for message in incident["vendor_messages"]] == ["nccl"]


REUSED_VARIABLE = """import ctypes, time
nccl = ctypes.CDLL("libnccl.so.2")
class Id(ctypes.Structure):
    _fields_ = [("words", ctypes.c_uint64 * 16)]
def init(blocking):
    handle, unique = ctypes.c_void_p(), Id()
    config = (ctypes.c_uint32 * 40)(64, 0, 0xCAFEBEEF, 22100, blocking)
    nccl.ncclGetUniqueId(ctypes.byref(unique))
    nccl.ncclCommInitRankConfig(ctypes.byref(handle), 1, unique, 0, config)
    return handle
def wait(handle):
    status = ctypes.c_int(7)
    while status.value == 7:
        nccl.ncclCommGetAsyncError(handle, ctypes.byref(status))
parent, child = init(blocking=0), ctypes.c_void_p()
wait(parent)
nccl.ncclGroupStart()
nccl.ncclCommSplit(parent, 0, 0, ctypes.byref(child), None)
print(nccl.ncclGroupEnd())
wait(parent)
while not child.value:
    time.sleep(0.01)
child.value = 0x1234560
nccl.ncclGroupStart()
init(blocking=1)
print(nccl.ncclGroupEnd())
nccl.ncclGetLastError.restype = ctypes.c_char_p
print(nccl.ncclGetLastError(None))"""


def test_nccl_is_never_given_what_a_reused_variable_holds(site):
    outcome = site.run(simulated(preloaded([sys.executable, "-c", REUSED_VARIABLE])))
    assert outcome.result == (0, "7\n0\nb''\n")
