"""A job with hundreds of threads, on the simulated device. `make bench` has the times."""

import shutil
from collections import Counter

import pytest

from harness.jobs import preloaded, program, simulated

MIB = 1 << 20


@pytest.fixture
def crowd(site):
    """Runs the job, and returns its incident's folder."""

    def run(options, **variables):
        site.run(simulated(preloaded(program(f"crowd {options}"))), **variables)
        (folder,) = site.logs.glob("*/1")
        return folder

    yield run
    # The rings take over 100 MiB.
    shutil.rmtree(site.logs, ignore_errors=True)


def copied_alone(site, folder):
    """Away from its process's folder, so that only the incident's own copy of the log is read."""
    return shutil.copytree(folder, site.folder / "alone")


def test_an_incident_is_small_and_has_every_threads_last_calls(site, crowd):
    folder = copied_alone(site, crowd("threads=500 calls=4200 story=lda", CUTRIAGE_TIMEOUT="60"))
    assert sum(path.stat().st_size for path in folder.iterdir()) < 16 * MIB
    site.read("bundle", "-o", "alone.tar.gz", folder)
    for path in (folder, site.folder / "alone.tar.gz"):
        report, log = site.report(path), site.log(path)
        (process,) = report["processes"]
        assert report["incidents"][0]["cause"] == "bad-argument"
        assert process["calls"] == log[-1]["seq"] == len(log) + process["lost"] > 500 * 4200
        held = sorted(Counter(call["thread"] for call in log if call["api"] == "cudaFree").values())
        assert (len(held), held[0] >= 50, held[-1]) == (500, True, 4095)


def test_threads_that_there_is_no_time_for_are_counted_as_lost(site, crowd):
    folder = copied_alone(site, crowd("threads=300 calls=10 story=lda", CUTRIAGE_TIMEOUT="0.001"))
    (process,), log = site.report(folder)["processes"], site.log(folder)
    assert (log[-1]["api"], log[-1]["status"]) == ("cublasSgemm_v2", 7)
    assert process["lost"] > 0
    assert process["calls"] == log[-1]["seq"] == len(log) + process["lost"] > 300 * 10


@pytest.mark.parametrize("calls", [10, 4200], ids=["whole rings", "wrapped rings"])
def test_an_allocation_has_its_calls_number_among_all_threads(site, crowd, calls):
    folder = crowd(f"threads=20 calls={calls} story=freed")
    allocation, free = site.log(folder)[-4:-2]
    assert (allocation["api"], free["api"]) == ("cudaMalloc", "cudaFree")
    (incident,) = site.incidents()
    assert incident["cause"] == "freed-buffer"
    history = f"allocated at call {allocation['seq']} and freed at call {free['seq']}"
    assert any(history in note["text"] for note in incident["evidence"])
