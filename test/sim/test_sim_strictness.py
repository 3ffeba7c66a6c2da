import signal

import pytest

from harness.jobs import simulated

CASES = [
    ("host_operand", "", "0 700 700 700 13"),
    ("host_operand", "--cuda 10.0", "0 77 77 77 13"),
    ("host_operand", "--hmm", "0 0 0 0 0"),
    ("unawaited_fault", "--fault idle:700", "100"),
    ("unawaited_fault", "--fault idle:700 --lag 7", "7"),
    ("error_log", "", "0 101 1 0"),
    ("error_log", "--cuda 12.8", "801 101"),
    ("freed_operand", "", "0 0 0 700"),
    ("short_operand", "", "0 0 0 700"),
    ("misaligned_operand", "", "0 716"),
    ("other_device", "--gpus 2", "0 700"),
    ("bad_arguments", "", "7 7 1 1"),
    ("bad_copies", "", "1 1 21 12 0"),
    ("shaped_copies", "", "0 0 4 0 0 3"),
    ("batched_copies", "", "1 0 0 4 0 3"),
    ("batched_copies", "--cuda 12.8", "1 0 0 4 0 3"),
    ("entry_points", "", "1 1 1 1 1 0"),
    ("many_threads", "", "1600"),
    ("unpolled_callback", "", "0"),
    ("queueing", "", "0 0 2"),
    ("poll_kernel", "", "0 0"),
    ("poll_kernel", "--hang idle_kernel", "600 0"),
    ("poll_kernel", "--fault idle:ASSERT", "710 710"),
    ("fill_memory", "--memory 200G", "2 0 0 0 3 0"),
    ("graph_replay", "", "0 0 0 0 0 0 7"),
    ("ruined_capture", "", "900 901 906 901 0 0"),
    ("after_fork", "", "3 0"),
    ("other_thread", "", "0 201 0 101 0"),
    ("pooled_memory", "", "1 0 0 0 700"),
    ("virtual_memory", "", "0 2 0 0 2 0 700"),
]


@pytest.mark.parametrize(("case", "flags", "expected"), CASES)
def test_case(site, client, case, flags, expected):
    outcome = site.run(simulated([client("strictness"), case], flags))
    assert (outcome.status, outcome.stdout.strip()) == (0, expected)


def test_an_assertion_names_its_kernel(site, client):
    outcome = site.run(simulated([client("strictness"), "poll_kernel"], "--fault idle:710"))
    assert ": idle_kernel: block: [0,0,0], thread: [0,0,0] Assertion `" in outcome.stderr


def test_the_host_cannot_read_device_memory(site, client):
    assert site.run(simulated([client("strictness"), "host_read"])).status == 128 + signal.SIGSEGV
