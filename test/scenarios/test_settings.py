"""CUTRIAGE_KEEP, CUTRIAGE_TRACE and CUTRIAGE_RECORD_ONLY, on the simulated device."""

import shutil
from collections import Counter

import pytest

from harness.jobs import preloaded, program, simulated, supervised

SGEMM = "cublasSgemm_v2"


@pytest.fixture
def job(site):
    """Runs a job, and returns the folder that it made."""

    def run(line, **variables):
        before = set(site.logs.glob("*"))
        site.run(simulated(preloaded(program(f"steps {line}"))), **variables)
        (folder,) = set(site.logs.glob("*")) - before
        return folder

    return run


def test_the_oldest_uneventful_logs_go_once_the_folder_is_over_its_cap(job, site):
    folders = [job("start gemm", CUTRIAGE_KEEP="10M") for _ in range(6)]
    kept = [folder.exists() for folder in folders]
    assert kept == [False, False, False, True, True, True]


def test_nothing_goes_under_the_cap_or_by_a_cap_that_makes_no_sense(job):
    first = job("start gemm")
    job("start gemm")
    job("start gemm", CUTRIAGE_KEEP="lots")
    assert first.exists()


def test_only_our_own_finished_uneventful_logs_ever_go(job, site):
    killed, failed, annotated, renamed = (
        job(line) for line in ("start raise=9", "start bad-gemm=4", "start", "start")
    )
    (annotated / "notes.txt").write_text("mine")
    renamed.rename(site.logs / "keep-this")
    (site.logs / "results").mkdir()
    (site.logs / "results" / "process").write_text("not a log")
    outside = shutil.copytree(killed, site.folder / "outside")
    (site.logs / f"link{killed.name}").symlink_to(outside)
    with site.start(simulated(preloaded(program("steps start ready pause")))) as live:
        assert live.stdout.readline() == b"ready\n"
        before = set(site.files())
        job("start", CUTRIAGE_KEEP="0")
        gone = before - set(site.files())
    assert {path for path in gone if path.parent == site.logs} == {killed}
    assert all(killed in (path, path.parent) for path in gone)
    assert failed.exists()


@pytest.mark.parametrize(
    ("line", "goes"),
    [
        ("start allocate=99999 allocate=1", True),
        ("start allocate=99999 gemm raise=9", True),
        ("start begin-capture gemm end-capture launch-graph sync", True),
        ("start allocate=99999 exit=1", False),
        ("start allocate=99999 gemm bad-gemm=4", False),
    ],
)
def test_a_log_with_only_recovered_failures_goes(job, site, line, goes):
    folder = job(line)
    assert all(incident["recovered"] for incident in site.incidents("--all")) == goes
    job("start", CUTRIAGE_KEEP="0")
    assert folder.exists() != goes


def test_a_recovered_incident_with_somebodys_file_in_it_stays(job):
    folder = job("start allocate=99999 gemm")
    (folder / "1" / "notes.txt").write_text("mine")
    job("start", CUTRIAGE_KEEP="0")
    assert (folder / "1" / "facts").exists()


@pytest.mark.parametrize("ending", ["exit=0", "raise=9"])
def test_a_trace_keeps_every_call(steps, site, ending):
    steps(f"start gemms=12000 {ending}", CUTRIAGE_TRACE="1")
    log = site.log()
    assert [call["m"] for call in log if call["api"] == SGEMM] == [*range(1, 1001)] * 12
    assert [call["seq"] for call in log] == list(range(1, len(log) + 1))
    assert site.report()["processes"][0]["lost"] == 0
    assert site.log("--last", "5000") == log[-5000:]


def test_a_trace_keeps_shapes_that_the_dictionary_has_no_room_for(steps, site):
    steps("start bad-gemm=7 distinct-gemms=20000 threads=3", CUTRIAGE_TRACE="1")
    sizes = [call["m"] for call in site.calls(SGEMM)]
    assert sizes[:20001] == [7, *range(2, 20002)]
    assert Counter(sizes[20001:]) == {2: 200, 3: 200, 4: 200}
    assert [call["m"] for call in site.log("--failed")] == [7]


def test_without_a_trace_recent_calls_keep_their_shapes_and_the_rest_are_counted(steps, site):
    steps("start distinct-gemms=20000")
    sizes = [call["m"] for call in site.calls(SGEMM)]
    (process,) = site.report()["processes"]
    assert len(sizes) > 1000
    assert sizes == list(range(20002 - len(sizes), 20002))
    assert process["lost"] == process["calls"] - len(sizes)


def test_a_damaged_trace_is_said_to_be(steps, site):
    steps("start gemms=9000", CUTRIAGE_TRACE="1")
    (trace,) = site.logs.glob("*/trace-*")
    trace.write_bytes(trace.read_bytes()[:1000])
    outcome = site.cutriage("log")
    assert (outcome.status, outcome.stderr.count("\n")) == (2, 1)
    assert "damaged" in outcome.stderr


def test_record_only_asks_the_driver_nothing_and_starts_no_process(steps, site):
    # Either query would hang the job for the whole timeout.
    sim = "--hang cuStreamQuery --hang cuDeviceGetName"
    outcome = steps("start bad-gemm=4", sim, CUTRIAGE_RECORD_ONLY="1", CUTRIAGE_TIMEOUT="3600")
    (incident,) = site.incidents()
    assert (incident["cause"], incident["reference"]["outcome"]) == ("bad-argument", "not-run")
    assert outcome.stderr.count("\n") == 1
    assert not list(site.logs.glob("*/1/incident.txt"))


def test_run_has_an_option_for_each(site):
    options = ("--keep", "2G", "--trace", "--record-only")
    variables = ["CUTRIAGE_KEEP", "CUTRIAGE_TRACE", "CUTRIAGE_RECORD_ONLY"]
    assert site.run(supervised(["printenv", *variables], *options)).stdout == "2G\n1\n1\n"
    assert site.run(supervised(["true"], "--keep", "lots")).status == 2
