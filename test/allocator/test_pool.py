"""PyTorch's allocator, by a mock of it on the simulated device."""

import random
import shutil
import struct
import sys
from pathlib import Path

import pytest

from harness.jobs import simulated, supervised
from harness.paths import BUILD, SHIM
from harness.screen import layout_faults, rows

JOB = Path(__file__).with_name("job.py")
MOCKS = BUILD / "test" / "allocator"
MIB = 1 << 20


def line(comment):
    (number,) = [n for n, text in enumerate(JOB.read_text().splitlines(), 1) if text.endswith(f"# {comment}")]
    return number


def start(site, job, flags="", wrap=supervised):
    command = wrap([sys.executable, str(JOB), *job.split()])
    return site.run(simulated(command, f"--memory 1G {flags}"), MOCKS=str(MOCKS))


def first(site, job, flags=""):
    outcome = start(site, job, flags)
    assert site.incidents(), outcome.stderr
    return site.incidents()[0]


def by_line(incident):
    return [(holder["line"], holder["bytes"], holder["blocks"]) for holder in incident["memory"]["by_line"]]


def notes(incident, kind="evidence"):
    return {note["id"]: note["text"] for note in incident[kind]}


HOLDERS = [(line("weights"), 600 * MIB, 3), (line("batch"), 100 * MIB, 1), (line("bias"), 1024, 1)]


@pytest.mark.parametrize("kind", ["new", "old"])
def test_holders_add_up_and_the_profiler_sees_the_same(site, kind):
    plain, watched = start(site, f"holders {kind}", wrap=list), start(site, f"holders {kind}")
    assert watched.result == plain.result
    (incident,) = site.incidents()
    assert (incident["cause"], incident["call"]["api"]) == ("out-of-memory", "cudaMalloc")
    assert by_line(incident) == HOLDERS
    memory = incident["memory"]
    assert (memory["requested"], memory["allocated"]) == (600 * MIB, int(plain.stdout.split()[0]))
    assert (memory["reserved"], memory["without_line"]) == (720 * MIB, 0)
    assert incident["preceding"] == []


def test_the_holders_come_first_on_the_screen(site):
    screen = start(site, "holders").stderr
    assert f"600 MiB is held by job.py:{line('weights')}" in screen.splitlines()[1]
    assert len(rows(screen, "memory")) >= 2
    assert not list(layout_faults(site.read("report")))


def test_a_shim_that_is_loaded_before_the_allocator(site):
    start(site, f"late {SHIM}", wrap=list)
    assert site.incidents()[0]["memory"]["allocated"] == sum(size for _, size, _ in HOLDERS)


@pytest.mark.parametrize("scope", ["RTLD_LOCAL", "RTLD_GLOBAL"])
def test_two_copies_report_to_whom_they_would_have(site, scope):
    plain, watched = start(site, f"two_copies {scope}", wrap=list), start(site, f"two_copies {scope}")
    assert watched.result == plain.result
    held = by_line(site.incidents()[0])
    assert held == [(line("second copy"), 300 * MIB, 1), (line("first copy"), 200 * MIB, 1)]


def test_a_leak_and_the_size_that_was_really_asked_for(site):
    incident = first(site, "leak")
    largest = incident["memory"]["by_line"][0]
    assert (incident["cause"], largest["line"], largest["growing"]) == ("out-of-memory", line("leaks"), True)
    assert (incident["memory"]["requested"], incident["call"]["bytes"]) == (2 * MIB, 20 * MIB)
    assert "find-what-keeps" in notes(incident, "advice")


@pytest.mark.parametrize(
    ("job", "is_leak"), [("loading", False), ("deep_model", False), ("kept_outputs", True)]
)
def test_many_tensors_from_one_line_are_not_always_a_leak(site, job, is_leak):
    incident = first(site, job)
    assert incident["memory"]["by_line"][0]["blocks"] > 30
    assert incident["memory"]["by_line"][0]["growing"] is is_leak
    assert ("memory-growing" in notes(incident)) is is_leak


def test_fragmentation_names_the_line_that_pins_the_segments(site):
    incident = first(site, "fragments")
    assert (incident["cause"], incident["confidence"]) == ("fragmented-memory", "confirmed")
    assert "3 pieces of at most 190 MiB" in notes(incident)["pool-pieces"]
    assert f"job.py:{line('pins')}" in notes(incident)["pool-pinned"]
    assert incident["advice"][0]["id"] == "expandable-segments"


def test_fragmentation_by_the_totals_alone_is_only_possible(site):
    incident = first(site, "fragments missed")
    assert (incident["cause"], incident["confidence"], by_line(incident)) == (
        "fragmented-memory",
        "possible",
        [],
    )


def test_after_a_missed_event_no_line_is_named(site):
    incident = first(site, "missed")
    assert (incident["memory"]["view"], incident["memory"]["allocated"]) == ("totals", 600 * MIB)
    assert by_line(incident) == []
    assert "blocks-missed" in notes(incident)


def test_a_refusal_with_no_failed_cuda_call(site):
    outcome = start(site, "limited")
    (incident,) = site.incidents()
    assert (incident["cause"], incident["call"]["status_name"]) == ("out-of-memory", "OutOfMemoryError")
    assert (incident["memory"]["requested"], incident["count"]) == (150 * MIB, 1)
    assert by_line(incident) == [(line("under the limit"), 200 * MIB, 1)]
    assert "set_per_process_memory_fraction" in outcome.stderr


@pytest.mark.parametrize("job", ["cache_emptied", "caught"])
def test_a_shortage_that_the_job_got_past_is_not_blamed(site, job):
    assert "out-of-memory" not in start(site, job).stderr
    assert [incident["recovered"] for incident in site.incidents("--all")] == [True]


def test_the_last_of_many_refusals_is_the_one_described(site):
    assert by_line(first(site, "search")) == [(line("made last"), 300 * MIB, 1)]


def test_a_starved_library_gets_the_holders_too(site):
    incident = first(site, "starve_library")
    assert (incident["cause"], incident["call"]["api"]) == ("held-by-this-process", "cublasCreate_v2")
    assert (incident["memory"]["requested"], by_line(incident)) == (None, [(line("model"), 400 * MIB, 1)])
    assert "300 MiB" in notes(incident)["pool-cached"]


def test_another_process_is_still_blamed(site):
    assert first(site, "leak", "--other-process 500M")["cause"] == "held-by-other-process"


def test_memory_outside_the_pool_is_named(site):
    assert "600 MiB" in notes(first(site, "outside"))["outside-pool"]


def test_a_program_that_calls_cuda_itself_gets_its_lines(site):
    incident = first(site, "plain")
    ((number, size, count),) = by_line(incident)
    assert (incident["memory"]["view"], number, size) == (
        "allocations",
        line("calls CUDA"),
        count * 100 * MIB,
    )


def test_a_pool_that_cannot_be_seen_into_says_so_and_gets_no_advice_for_another(site):
    names = ["libtensorflow_framework.so", "libtorch.so"]
    for name, kind in zip(names, ["new", "old"]):
        shutil.copy(MOCKS / f"libc10-{kind}.so", site.folder / name)
    incident = first(site, "plain " + " ".join(f"./{name}" for name in names))
    assert incident["memory"] is None
    assert "TensorFlow" in notes(incident)["pool-hidden"]
    assert not [name for name in notes(incident, "advice") if "pytorch" in name]


def test_too_many_small_tensors_leave_room_for_large_ones(site):
    memory = first(site, "hoard")["memory"]
    assert (memory["by_line"][0]["line"], memory["allocated"]) == (line("large"), 300 * MIB + 200_000 * 512)
    assert 0 < memory["without_line"] < 200_000 * 512


def test_each_gpu_has_its_own_tensors(site):
    assert by_line(first(site, "threads", "--gpus 2")) == [(line("on GPU 0"), 300 * MIB, 1)]


def test_a_forked_child_leaves_its_parent_alone(site):
    assert start(site, "fork").stdout.startswith("0\n")
    assert by_line(site.incidents()[0]) == [(line("before the fork"), 300 * MIB, 1)]


FAILURES = ["--fail cublasSgemm_v2:EXECUTION_FAILED", "--fail cudaDeviceSynchronize:ILLEGAL_ADDRESS"]


@pytest.mark.parametrize("flags", FAILURES)
@pytest.mark.parametrize(
    ("mistake", "cause", "note", "comments"),
    [
        ("short", "buffer-too-short", "operand-overruns-tensor", ["result"]),
        ("freed", "freed-buffer", "operand-freed-tensor", ["result", "frees"]),
    ],
)
def test_an_operand_is_checked_against_its_tensor(site, flags, mistake, cause, note, comments):
    incident = first(site, f"operands {mistake}", flags)
    assert (incident["cause"], incident["confidence"]) == (cause, "possible")
    assert all(f"job.py:{line(comment)}" in notes(incident)[note] for comment in comments)


def test_a_tensor_whose_segment_was_given_back_explains_a_fault(site):
    incident = first(site, "operands released")
    assert (incident["cause"], incident["confidence"]) == ("freed-buffer", "likely")
    assert f"job.py:{line('frees')}" in notes(incident)["operand-freed"]


@pytest.mark.parametrize("use", ["view", "freed-later"])
def test_healthy_operands_are_not_blamed(site, use):
    assert first(site, f"operands {use}", FAILURES[1])["cause"] == "earlier-memory-fault"


def test_a_bundle_keeps_the_holders(site):
    start(site, "holders")
    site.read("bundle", "-o", "bundle.tar.gz")
    assert by_line(site.incidents("bundle.tar.gz")[0]) == HOLDERS


def test_damaged_blocks_cost_only_the_holders(site):
    start(site, "fragments")
    (path,) = site.logs.rglob("blocks")
    whole = path.read_bytes()
    path.chmod(0o600)
    choose = random.Random(1)
    damaged = [whole[:length] for length in (0, 100, len(whole) - 70)]
    for offset in [*range(16, 48, 8), 112, *range(256, len(whole) - 8, 8)]:
        word = struct.pack("<Q", choose.choice([0, 1 << 43, (1 << 64) - 1]))
        damaged.append(whole[:offset] + word + whole[offset + 8 :])
    for content in damaged:
        path.write_bytes(content)
        incident = site.incidents()[0]
        assert incident["cause"] in ("fragmented-memory", "out-of-memory")
        if incident["memory"] and incident["memory"]["view"] == "tensors":
            assert sum(size for _, size, _ in by_line(incident)) <= 30 * MIB
