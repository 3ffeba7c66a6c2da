"""--sync and --verify let a job go on whose work cannot finish until it does."""

import pytest

from harness.jobs import program, simulated, supervised
from scenarios.pinpointing import FOLLOW_LABEL

MODES = [["--sync"], ["--verify", "3"], ["--sync", "--marks", "--verify", "3"]]
# One wait of this length would outlast the test.
ENDLESS = ["--timeout", "3000"]
BRIEF = ["--timeout", "0.5"]


def run(site, line, *options, sim=""):
    return site.run(simulated(supervised(program(f"gated {line}"), *options), sim))


def assert_runs_as_it_does_alone(site, line, *options, sim=""):
    alone = site.run(simulated(program(f"gated {line}"), sim))
    assert alone.status == 0
    assert run(site, line, *options, sim=sim).result == alone.result
    assert site.incidents() == []


@pytest.mark.parametrize("sim", ["", "--cuda 12.2", "--lag 2"])
@pytest.mark.parametrize("mode", MODES, ids=" ".join)
def test_a_thread_that_spins_on_a_flag_is_not_waited_for(site, mode, sim):
    assert_runs_as_it_does_alone(site, "rounds=3 reset=yes", *mode, *ENDLESS, sim=sim)


@pytest.mark.parametrize("gate", ["block", "callback"])
@pytest.mark.parametrize("mode", MODES[:2], ids=" ".join)
def test_any_other_gate_is_waited_for_only_so_long(site, mode, gate):
    assert_runs_as_it_does_alone(site, f"gate={gate} rounds=3", *mode, *BRIEF)


def test_a_gate_in_every_step_gets_shorter_waits(site):
    """Waiting in full each time would outlast the test."""
    assert_runs_as_it_does_alone(site, "gate=block rounds=500", "--sync", "--timeout", "3")


@pytest.mark.parametrize("gate", ["thread", "block", "callback"])
def test_sync_still_names_a_fault_behind_the_gate(site, gate):
    run(site, f"gate={gate} fault=behind", "--sync", *BRIEF, "--record-only")
    (incident,) = site.incidents()
    assert (incident["role"], [call["kernel"] for call in incident["suspects"]]) == ("victim", [FOLLOW_LABEL])


def test_sync_waits_again_once_the_gate_is_open(site):
    run(site, "fault=after", "--sync")
    (incident,) = site.incidents()
    assert (incident["role"], incident["call"]["kernel"]) == ("culprit", FOLLOW_LABEL)


def test_a_call_behind_the_gate_uses_up_no_turn_of_verify(site):
    run(site, "rounds=3 then=gemm", "--verify", "2", *ENDLESS)
    counts = site.report()["processes"][0]["verify"]
    assert (counts["agreed"], counts["unreadable"]) == (2, 3)
