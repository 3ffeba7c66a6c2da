"""`pytest -p cutriage`."""

import sys
from xml.etree import ElementTree

import pytest

from harness.jobs import simulated
from harness.screen import unwrapped

TESTS = """
import pytest, tiny

@pytest.fixture
def too_much():
    tiny.exhaust()

def test_sound():
    tiny.multiply()

def test_expects_to_run_out():
    with pytest.raises(RuntimeError):
        tiny.exhaust()

def test_unrelated():
    assert False

def test_runs_out():
    tiny.exhaust()

def test_set_up(too_much):
    pass

def test_expects_a_refusal():
    with pytest.raises(RuntimeError):
        tiny.multiply(3)

def test_refused():
    tiny.multiply(3)

def test_faults():
    tiny.launch("wild")

def test_after_the_fault():
    tiny.multiply()
"""
CAUSES = {
    "test_unrelated": None,
    "test_runs_out": "out-of-memory",
    "test_set_up": "out-of-memory",
    "test_refused": "bad-argument",
    "test_faults": "earlier-memory-fault",
    "test_after_the_fault": "earlier-memory-fault",
}


def run_pytest(site, source, *options):
    (site.folder / "test_job.py").write_text(source)
    command = [sys.executable, "-m", "pytest", "--junitxml=results.xml", "-p", "no:cacheprovider", *options]
    return site.run(simulated(command, "--fault wild:ILLEGAL_ADDRESS"))


def failures(site):
    cases = ElementTree.parse(site.folder / "results.xml").iter("testcase")
    return {case.get("name"): unwrapped(case[0].text) for case in cases if len(case)}


@pytest.mark.parametrize(
    "options", ["", "-s --tb=native", "--capture=sys --tb=short", "-n 1 --show-capture=no"]
)
def test_each_failing_test_gets_its_own_verdict(site, options):
    outcome = run_pytest(site, TESTS, "-p", "cutriage", *options.split())
    assert (outcome.status, outcome.stderr) == (1, "")
    texts = failures(site)
    assert texts.keys() == CAUSES.keys()
    for name, cause in CAUSES.items():
        headlines = [line for line in texts[name].splitlines() if line.startswith("cutriage: ")]
        assert [cause in line for line in headlines] == ([True] if cause else []), texts[name]
    assert "-- pytest -p cutriage test_job.py::test_faults" in texts["test_faults"]
    assert "an earlier test" in texts["test_after_the_fault"]
    assert "1 of the tests that did not fail, such as test_job.py::test_expects_a_refusal" in outcome.stdout
    assert outcome.stdout.count("\ncutriage: ") == 6


def test_a_failure_during_collection(site):
    outcome = run_pytest(site, "import tiny; tiny.exhaust()", "-p", "cutriage")
    assert outcome.stdout.count("out-of-memory") == 1
    assert outcome.stderr == ""


def test_it_is_not_loaded_unasked(site):
    outcome = run_pytest(site, TESTS)
    assert "cutriage: " not in outcome.stdout + outcome.stderr
    assert not site.logs.exists()
