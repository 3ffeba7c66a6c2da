"""The stacks in the log are those that Python itself sees."""

import json
import subprocess
from pathlib import Path

import pytest

from harness.jobs import preloaded, simulated
from harness.paths import ROOT

HERE = Path(__file__).parent
FRAMES_KEPT = 32


def run_job(site, python, *scenarios, **variables):
    """What Python saw at each size of copy."""
    command = simulated(preloaded([python, "-W", "ignore", str(HERE / "job.py"), *scenarios]))
    outcome = site.run(command, **variables)
    assert outcome.status == 0, outcome.stderr
    assert "Traceback" not in outcome.stderr
    return {int(size): frames for size, frames in json.loads(outcome.stdout).items()}


def frames_of(call):
    return [[frame["file"], frame["line"], frame["function"]] for frame in call["python"] or []]


def check_copies(calls, seen):
    assert seen
    logged = {call["bytes"]: frames_of(call) for call in calls if call["api"] == "cudaMemcpy"}
    for size, frames in seen.items():
        assert logged[size] == frames[:FRAMES_KEPT], size


def ask(python, expression):
    return subprocess.check_output(
        [python, "-c", f"import sysconfig; print({expression})"], text=True
    ).strip()


def test_the_layout_is_that_of_the_headers(site, python):
    headers = ask(python, "sysconfig.get_path('include')")
    if not Path(headers, "Python.h").exists():
        pytest.skip("this Python has no headers; `make test-pythons` has them for each release")
    built = site.run(["cc", f"-I{headers}", f"-I{ROOT}", str(HERE / "layout.c"), "-o", "layout"])
    assert built.status == 0, built.stderr
    compared = site.run(["./layout"])
    assert (compared.stdout, compared.status) == ("", 0)


@pytest.mark.parametrize(
    "scenarios",
    [
        "shapes_of_code",
        "threads",
        "generators coroutines traced names subinterpreter",
        "greenlets",
        "made_at_run_time",
        "forked",
    ],
)
def test_the_walk_agrees_with_python(site, python, scenarios):
    seen = run_job(site, python, *scenarios.split())
    check_copies(site.log(), seen)


def test_the_walk_stops_when_the_interpreter_ends(site, python):
    for _ in range(3):
        seen = run_job(site, python, "finalisation")
    calls = site.log()
    last_copy = [call for call in calls if call["api"] == "cudaMemcpy"][-1]
    check_copies([last_copy], seen)
    waits = [call for call in calls if call["api"] == "cudaDeviceSynchronize"]
    assert any(call["python"] for call in waits)
    assert [call["python"] for call in waits if call["thread"] == last_copy["thread"]] == [None]


def test_a_failure_has_its_whole_stack(site, python):
    (frames,) = run_job(site, python, "failure").values()
    call = site.incidents()[0]["call"]
    assert len(frames) > 150
    assert frames_of(call) == frames
    assert call["source"] == call["python"][0]


def test_recent_calls_keep_their_lines_once_the_table_is_full(site, python):
    seen = run_job(site, python, "flood", STACKS="12000", CUTRIAGE_TRACE="1")
    check_copies(site.log("--last", "1300"), {size: frames for size, frames in seen.items() if size > 1})
    report = site.report()
    assert frames_of(report["incidents"][0]["call"]) == seen[max(seen)]
    assert "python-stacks-lost" in [caveat["id"] for caveat in report["processes"][0]["caveats"]]
    first_copy = next(call for call in site.log() if call["api"] == "cudaMemcpy")
    assert frames_of(first_copy) == seen[1]
