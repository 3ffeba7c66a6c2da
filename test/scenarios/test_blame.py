"""Which failure ended the job, and which the job got past. On the simulated device."""

import signal

import pytest

from harness.jobs import preloaded, program, simulated, supervised
from harness.screen import rows, unwrapped

SGEMM = "cublasSgemm_v2"
FAULT = "--fault mark_label:700"
KILL = f"raise={signal.SIGKILL.value}"


@pytest.fixture
def job(site):
    return lambda line, sim="": site.run(simulated(supervised(program(f"steps {line}")), sim))


def last_words(outcome):
    """What `run` says once the job has ended."""
    return outcome.stderr[outcome.stderr.rindex("cutriage: the job ") :]


def fate(incident):
    return next((key for key in ("recovered", "outlived") if incident[key]), "unresolved")


def story(site):
    return [(incident["cause"], fate(incident)) for incident in site.incidents("--all")]


@pytest.mark.parametrize(
    ("sequel", "expected"),
    [
        ("exit=1", "unresolved"),
        ("allocate=63 exit=1", "unresolved"),
        ("kernels=3 copies=200 exit=1", "unresolved"),
        ("kernels-on-second-gpu=100 exit=1", "unresolved"),
        (f"allocate=1 {KILL}", "unresolved"),
        ("allocate=64 exit=1", "recovered"),
        ("allocate=65 exit=1", "recovered"),
        ("gemm exit=1", "recovered"),
        ("kernels=100 exit=1", "recovered"),
        (f"gemm {KILL}", "recovered"),
        ("exit=0", "recovered"),
    ],
)
def test_what_recovers_a_refused_allocation(job, site, sequel, expected):
    outcome = job(f"start allocate=64 {sequel}", "--gpus 2 --fail cudaMalloc:2@4")
    assert story(site) == [("out-of-memory", expected)]
    assert ("out-of-memory" in outcome.stderr) == bool(site.incidents()) == (expected == "unresolved")


def test_an_allocation_that_is_refused_again_is_no_longer_recovered(job, site):
    job("start allocate=99999 kernels=100 allocate=99999 exit=1")
    assert story(site) == [("out-of-memory", "unresolved")]


@pytest.mark.parametrize("between", ["gemm", "kernels=1", "copies=1"])
def test_the_last_failure_leads_those_that_the_job_got_past(job, site, between):
    outcome = job(f"start bad-gemm=4 {between} allocate=99999 exit=1")
    assert story(site) == [("out-of-memory", "unresolved"), ("bad-argument", "outlived")]
    assert rows(last_words(outcome), "call")[0].startswith("cudaMalloc ")
    assert "the job went on" in site.read("report").partition("bad-argument")[2]


@pytest.mark.parametrize(("between", "first"), [("", "bad-argument"), ("clip sync", "earlier-memory-fault")])
def test_a_fault_in_the_very_next_work_may_follow_from_a_refusal(job, site, between, first):
    job(f"start bad-gemm=4 {between} fault sync exit=1", FAULT)
    assert site.incidents()[0]["cause"] == first


def test_a_failure_that_the_job_outlived_is_not_given_as_its_cause(job, site):
    outcome = job("start bad-gemm=4 gemm exit=1")
    ending = outcome.stderr.partition("exited with status 1")[2]
    assert story(site) == [("bad-argument", "outlived")]
    assert "the job went on" in ending
    assert "bad-argument" not in ending


def test_an_error_handlers_work_does_not_outlive_the_failure(job, site):
    outcome = job("start bad-gemm=4 kernels=3 copies=200 exit=1")
    assert story(site) == [("bad-argument", "unresolved")]
    assert rows(last_words(outcome), "call")[0].startswith(SGEMM)


def test_a_chain_leads_from_its_first_cause_however_long_ago(site):
    line = "job kernel + blas errors=ignore" + " + kernel" * 20 + " + gemm"
    site.run(simulated(supervised(program(line)), "--fail cublasCreate:NOT_INITIALIZED"))
    first, second = site.incidents()
    assert (first["call"]["api"], first["outlived"]) == ("cublasCreate_v2", True)
    assert (second["call"]["api"], second["role"], second["cause"]) == (SGEMM, "victim", first["cause"])


def test_one_call_with_two_causes_is_two_incidents(job, site):
    job("start copy-to-null copies-to-freed=5 exit=1")
    found = [(incident["cause"], incident["count"]) for incident in site.incidents()]
    assert found == [("freed-buffer", 5), ("null-pointer", 1)]


def test_a_failure_that_comes_back_is_judged_by_how_things_stand_then(job, site):
    job(
        "start gemm=4 gemm=4 allocate=1024 gemm=4 exit=1",
        f"--fail {SGEMM}:13@1 --fail {SGEMM}:13@3",
    )
    last, first = site.incidents()
    assert (fate(first), fate(last)) == ("recovered", "unresolved")
    assert last["call"]["seq"] == site.log("--failed")[-1]["seq"]


@pytest.mark.parametrize("ending", ["exit=1", KILL])
@pytest.mark.parametrize(
    ("fatal", "cause", "m"), [("copies-to-freed", "freed-buffer", None), ("bad-gemm=7", "bad-argument", 7)]
)
def test_the_fatal_failure_is_judged_however_many_came_first(job, site, fatal, cause, m, ending):
    outcome = job(f"start bad-requests=50 {fatal} {ending}")
    site.read("bundle", "-o", "bundle.tgz")
    for first, *others in (site.incidents(), site.incidents("bundle.tgz")):
        assert (first["cause"], first["call"].get("m"), fate(first)) == (cause, m, "unresolved")
        assert {fate(other) for other in others} == {"outlived"}
    assert ("m=7 " if m else cause) in outcome.stderr.partition("too many different failures")[2]


@pytest.mark.parametrize(("before", "renewal"), [("", "reset"), ("allocate new-context", "new-context")])
def test_a_new_context_starts_afresh(job, site, before, renewal):
    job(f"{before} start fault sync {renewal} kernels=1 allocate=99999 exit=1", FAULT)
    assert story(site) == [("out-of-memory", "unresolved"), ("earlier-memory-fault", "outlived")]


def test_a_second_dead_context_is_an_incident_of_its_own(job, site):
    job("start fault sync reset start fault sync exit=1", FAULT)
    assert story(site) == [("earlier-memory-fault", "unresolved"), ("earlier-memory-fault", "outlived")]


def test_a_reset_on_the_way_out_does_not_outlive_a_fault(job, site):
    job("start fault sync reset exit=1", FAULT)
    assert story(site) == [("earlier-memory-fault", "unresolved")]


@pytest.mark.parametrize(
    ("ignored", "function", "cause"),
    [("allocate=99999", "cudaMalloc", "out-of-memory"), ("copy-to-null", "cudaMemcpy", "null-pointer")],
)
def test_a_left_over_error_names_the_ignored_call_at_once(site, ignored, function, cause):
    command = preloaded(program(f"steps start {ignored} clip last-error {KILL}"))
    outcome = site.run(simulated(command))
    assert story(site) == [("left-over-error", "unresolved")]
    said = unwrapped(outcome.stderr).partition("left-over-error")[2]
    assert f"{function} had failed with" in said
    assert cause in said


@pytest.mark.parametrize("line", ["last-error clip last-error", "allocate=1 last-error", "clip"])
def test_an_error_that_is_cleared_in_time_or_never_read_is_not_left_over(job, site, line):
    outcome = job(f"start allocate=99999 {line}")
    assert (outcome.stderr, site.incidents()) == ("", [])


PROBES = {
    "no context": ("unbind-context driver-sync", "bind-context driver-sync", "", "cuStreamSynchronize"),
    "kind of memory": ("create-memory=2", "create-memory=2", "--fail cuMemCreate:1@1", "cuMemCreate"),
    "attribute": (
        "ask-engine ask-engine",
        "clip",
        "--fail cudnnBackendGetAttribute:NOT_SUPPORTED",
        "cudnnBackendGetAttribute",
    ),
}


@pytest.mark.parametrize(("probe", "sequel", "sim", "function"), PROBES.values(), ids=PROBES)
def test_a_routine_probe_is_no_part_of_a_later_failure(job, site, probe, sequel, sim, function):
    outcome = job(f"start {probe} {sequel} bad-gemm=4 exit=1", sim)
    (incident,) = site.incidents()
    assert (incident["cause"], incident["preceding"]) == ("bad-argument", [])
    assert outcome.stderr.count("cutriage:") == 2
    assert "only routine probes had failed" in site.read("report")
    assert site.log("--failed")[0]["api"] == function


@pytest.mark.parametrize(("probe", "sequel", "sim", "function"), PROBES.values(), ids=PROBES)
@pytest.mark.parametrize("status", [0, 1])
def test_a_probe_is_judged_only_if_the_job_fails_on_it(job, site, probe, sequel, sim, function, status):
    outcome = job(f"start {probe} exit={status}", sim)
    assert [incident["call"]["api"] for incident in site.incidents()] == [function] * status
    assert (f"{function} -> " in outcome.stderr) == bool(outcome.stderr) == bool(status)


def test_work_that_was_lost_for_want_of_a_context_is_told_after_a_clean_exit(job, site):
    outcome = job("start driver-copy", "--fail cuMemcpyHtoDAsync:201")
    assert story(site) == [("bad-handle", "unresolved")]
    assert "bad-handle" in outcome.stderr


@pytest.mark.parametrize("wrap", [preloaded, supervised])
def test_a_job_that_fails_after_it_found_no_gpu_is_told_so_without_blame(site, wrap):
    outcome = site.run(simulated(wrap(program("devices"))), CUDA_VISIBLE_DEVICES="")
    (incident,) = site.incidents()
    assert (outcome.status, incident["cause"], incident["probe"]) == (1, "no-device", True)
    seen = " ".join(rows(outcome.stderr, "seen"))
    assert all(word in seen for word in ("no-device", "CUDA_VISIBLE_DEVICES"))
    assert "confirmed" not in outcome.stderr + site.read("report")


def test_a_probe_is_blamed_once_the_job_has_tried_to_use_the_gpu(site):
    job = program("job devices errors=ignore + allocate")
    outcome = site.run(simulated(supervised(job), "--gpus 0"))
    assert {(incident["cause"], incident["probe"]) for incident in site.incidents()} == {("no-device", False)}
    assert "no-device, confirmed" in rows(outcome.stderr, "cause")[0]


def test_a_probe_does_not_lead_another_process_that_failed(site):
    script = 'CUDA_VISIBLE_DEVICES= "$0"; "$1" start allocate=99999 exit=1'
    job = ["sh", "-c", script, *program("devices"), *program("steps")]
    site.run(simulated(supervised(job)))
    assert [incident["cause"] for incident in site.incidents()] == ["out-of-memory", "no-device"]
