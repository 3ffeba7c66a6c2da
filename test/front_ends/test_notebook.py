"""`%load_ext cutriage` in a real ipykernel."""

import sys
from contextlib import contextmanager

import pytest

from harness.jobs import preloaded, simulated
from harness.notebook import kernel_of, open_notebook
from harness.screen import layout_faults, passages, unwrapped

FAULT = "--fault wild:ILLEGAL_ADDRESS"


@contextmanager
def loaded(site, start=list, first_cell="pass"):
    with open_notebook(site, simulated(start(kernel_of(sys.executable)), FAULT)) as notebook:
        notebook.succeed(first_cell)
        assert notebook.succeed("%load_ext cutriage\nimport tiny").outputs == []
        yield notebook
        assert "cutriage" not in notebook.shut_down().stderr


def verdict_under(cell, cause):
    """There is one, and it follows the traceback."""
    (passage,) = passages(cell.text("stderr"))
    assert cause in unwrapped(cell.after_error).splitlines()[0]
    assert not list(layout_faults(cell.after_error))
    assert "cutriage run" not in cell.after_error
    assert "run the job under" not in unwrapped(cell.after_error)
    return unwrapped("\n".join(passage))


@pytest.mark.parametrize("start", [list, preloaded], ids=["alone", "preloaded"])
def test_each_failed_cell_gets_its_verdict_once(site, start):
    with loaded(site, start) as notebook:
        for _ in range(2):
            assert "Out[]" in verdict_under(notebook.run("tiny.exhaust()"), "out-of-memory")
            assert notebook.run("1 / 0").text("stderr") == ""
            assert "restart" not in verdict_under(notebook.run("tiny.multiply(3)"), "bad-argument")
            assert notebook.succeed("tiny.multiply()").outputs == []

        fault = verdict_under(notebook.run("tiny.launch('wild')"), "earlier-memory-fault")
        assert "restart the notebook's kernel" in fault
        assert "%env CUTRIAGE_MARKS=1" in fault
        assert notebook.run("1 / 0").text("stderr") == ""
        for _ in range(2):
            later = verdict_under(notebook.run("tiny.multiply()"), "earlier-memory-fault")
            assert "still unusable" in later
            assert "restart the notebook's kernel" in later


def test_a_failure_that_the_cell_handles(site):
    with loaded(site) as notebook:
        handle = "try:\n    tiny.{}\nexcept RuntimeError:\n    pass"
        assert notebook.succeed(handle.format("exhaust()")).outputs == []
        assert notebook.run("1 / 0").text("stderr") == ""
        assert "bad-argument" in notebook.succeed(handle.format("multiply(3)")).text("stderr")
        notebook.succeed("%reload_ext cutriage")
        verdict_under(notebook.run("tiny.exhaust()"), "out-of-memory")


def test_the_advice_turns_marks_on(site):
    with loaded(site, first_cell="%env CUTRIAGE_MARKS=1") as notebook:
        fault = verdict_under(notebook.run("tiny.launch('wild')"), "earlier-memory-fault")
    assert "CUTRIAGE_MARKS" not in fault
    assert "marks-running" in {note["id"] for note in site.incidents()[0]["evidence"]}


def test_after_the_framework_it_asks_for_a_restart(site):
    with open_notebook(site, simulated(kernel_of(sys.executable))) as notebook:
        notebook.succeed("import tiny")
        assert "Restart the kernel" in notebook.run("%load_ext cutriage").text("error")
        notebook.succeed("tiny.multiply()")
