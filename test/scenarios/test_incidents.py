"""How failures become incidents, and when they are printed. On the simulated device."""

import pytest

from harness.jobs import preloaded, program, simulated

SGEMM = "cublasSgemm_v2"
CONV = "cudnnConvolutionForward"
FAULT = "--fault mark_label:700"


def test_the_verdict_is_printed_and_saved(steps, site):
    outcome = steps("start bad-gemm=4")
    (incident,) = site.incidents()
    saved = (site.folder / incident["path"] / "incident.txt").read_text()
    assert incident["process"] == site.report()["processes"][0]["id"]
    assert (incident["count"], incident["quiet"], incident["recovered"]) == (1, False, False)
    assert all(note["id"] and note["text"] for note in incident["evidence"] + incident["advice"])
    assert saved in outcome.stderr
    assert all(word in saved for word in ("bad-argument", SGEMM, "CUBLAS_STATUS_INVALID_VALUE"))
    assert len(saved.splitlines()) <= 24


def test_repeats_fold_into_one_incident(steps, site):
    outcome = steps("start" + " bad-gemm=4" * 50)
    assert [incident["count"] for incident in site.incidents()] == [50]
    assert outcome.stderr.count("bad-argument") == 1
    assert len(site.log("--failed")) == 50


def test_another_mistake_is_another_incident(steps, site):
    steps("start bad-gemm=4 bad-copy=8 bad-gemm=4")
    found = [(incident["call"]["api"], incident["count"]) for incident in site.incidents()]
    assert found == [(SGEMM, 2), ("cudaMemcpy", 1)]


def test_all_that_follows_a_sticky_fault_folds_into_it(steps, site):
    outcome = steps("start fault sync gemm=4 copy allocate driver-copy sync", FAULT)
    (incident,) = site.incidents("--all")
    assert outcome.stdout.count("failed") == incident["count"] == 6
    assert (incident["call"]["api"], incident["cause"]) == ("cudaDeviceSynchronize", "earlier-memory-fault")
    assert outcome.stderr.count("earlier-memory-fault") == 1


def test_failures_on_many_threads_at_once_are_all_counted(steps, site):
    steps("bad-threads=8")
    incidents = site.incidents()
    assert sum(incident["count"] for incident in incidents) == 8
    assert {incident["cause"] for incident in incidents} == {"bad-argument"}


def test_suspects_are_the_work_since_the_last_good_sync(steps, site):
    steps("start decay gemm=2 sync clip gemm=6 fault sync", FAULT)
    (incident,) = site.incidents()
    kernels = " ".join(call.get("kernel", "") for call in incident["suspects"])
    assert "mark_label" in kernels
    assert "clip_activations" in kernels
    assert "decay_weights" not in kernels
    assert [call["m"] for call in incident["suspects"] if call["api"] == SGEMM] == [6]


def test_preceding_errors_include_those_that_the_job_cleared(steps, site):
    steps("start allocate=99999 last-error allocate=1 bad-gemm=4 bad-copy=8")
    gemm, copy = site.incidents()
    cleared = [("cudaMalloc", 2), ("cudaGetLastError", 2)]
    assert [(call["api"], call["status"]) for call in gemm["preceding"]] == cleared
    assert [(call["api"], call["status"]) for call in copy["preceding"]] == [*cleared, (SGEMM, 7)]


@pytest.mark.parametrize(("status", "printed"), [(0, False), (3, True)])
def test_a_quiet_failure_is_printed_only_after_a_failed_exit(steps, site, status, printed):
    outcome = steps(f"start allocate=99999 exit={status}")
    (incident,) = site.incidents("--all")
    assert (incident["quiet"], incident["recovered"]) == (True, not printed)
    assert ("out-of-memory" in outcome.stderr) == printed
    assert bool(outcome.stderr) == printed


@pytest.mark.parametrize("status", [800, 801])
def test_asking_for_a_kind_of_memory_that_is_not_on_offer_is_quiet(steps, site, status):
    outcome = steps("allocate allocate", f"--fail cudaMalloc:{status}@1")
    assert [(each["quiet"], each["recovered"]) for each in site.incidents("--all")] == [(True, True)]
    assert outcome.stderr == ""


def test_a_destructor_that_fails_during_exit_raises_no_alarm(steps, site):
    outcome = steps("clean-up-at-exit start gemm")
    assert [(each["call"]["api"], each["quiet"]) for each in site.incidents()] == [("cublasDestroy_v2", True)]
    assert outcome.stderr == ""


def test_memory_that_runs_out_again_is_judged_from_the_new_facts(steps, site):
    steps(
        "start allocate=600 gemm allocate=1 allocate=600 allocate=600 exit=1",
        "--memory 1G --fail cudaMalloc:2@4",
    )
    (incident,) = site.incidents("--all")
    assert (incident["count"], incident["recovered"], incident["cause"]) == (2, False, "out-of-memory")
    assert incident["call"]["seq"] == site.log("--failed")[-1]["seq"]


def test_loud_incidents_come_before_quiet_ones(steps, site):
    steps("start allocate=99999 bad-gemm=4 exit=1")
    assert [incident["quiet"] for incident in site.incidents()] == [False, True]


def test_a_loud_failure_can_be_recovered(steps, site):
    steps("start gemm=4 gemm=4", f"--fail {SGEMM}:13@1")
    (incident,) = site.incidents("--all")
    assert (incident["quiet"], incident["recovered"]) == (False, True)


def test_success_with_another_shape_is_no_recovery(steps, site):
    steps("start gemm=4 gemm=5", f"--fail {SGEMM}:13@1")
    assert [incident["recovered"] for incident in site.incidents()] == [False]


def test_another_launch_of_the_kernel_is_no_recovery(steps, site):
    steps("start clip=-600 clip=8")
    assert [incident["recovered"] for incident in site.incidents()] == [False]


def test_a_cpu_only_run_is_silent(site):
    outcome = site.run(simulated(preloaded(program("devices without=cpu")), "--gpus 0"))
    (incident,) = site.incidents()
    assert (outcome.status, outcome.stderr) == (0, "")
    assert (incident["cause"], incident["quiet"]) == ("no-device", True)


def test_a_refused_algorithm_is_recovered_by_another(site):
    outcome = site.run(simulated(preloaded(program("conv algo=3 fallback=0"))))
    (incident,) = site.incidents("--all")
    assert (outcome.status, outcome.stderr) == (0, "")
    assert (incident["call"]["api"], incident["quiet"], incident["recovered"]) == (CONV, True, True)


def test_a_refusal_to_compute_is_printed_even_after_a_clean_exit(site):
    outcome = site.run(simulated(preloaded(program("conv algo=3 errors=ignore"))))
    (incident,) = site.incidents()
    assert outcome.status == 0
    assert CONV in outcome.stderr
    assert incident["cause"] in outcome.stderr
    assert (incident["quiet"], incident["recovered"]) == (True, False)
    assert (incident["reference"]["outcome"], incident["reference"]["data"]) == ("ok", "generated")


@pytest.mark.parametrize("failure", ["bad-gemm=4", "allocate=99999 exit=1"])
def test_quiet_prints_nothing_and_still_records(steps, site, failure):
    outcome = steps(f"start {failure}", CUTRIAGE_QUIET="1")
    (incident,) = site.incidents()
    assert outcome.stderr == ""
    assert incident["cause"] != "unknown"


@pytest.mark.parametrize("function", ["cuMemGetInfo_v2", "cuPointerGetAttributes", "nvmlInit_v2"])
def test_a_hung_driver_does_not_hang_the_job(steps, site, function):
    outcome = steps("start gemm=4 ready", f"--fail {SGEMM}:13 --hang {function}", CUTRIAGE_TIMEOUT="1")
    (incident,) = site.incidents()
    assert outcome.stdout.endswith("ready\n")
    assert SGEMM in outcome.stderr
    assert (incident["call"]["m"], incident["call"]["status"]) == (4, 13)


def test_a_stream_that_never_finishes_does_not_hang_the_job(steps, site):
    # That kernel writes A, so the product's operands do not exist yet.
    steps("start decay gemm=4", f"--fail {SGEMM}:13 --hang decay_weights", CUTRIAGE_TIMEOUT="1")
    (incident,) = site.incidents()
    assert (incident["reference"]["outcome"], incident["reference"]["data"]) != ("ok", "job")
    assert incident["cause"] != "library-failure"


def test_a_moved_log_gives_the_same_verdict(steps, site):
    steps("start gemm=4", f"--cuda 9.0 --cudnn 7 --gpu sm_86 --fail {SGEMM}:13")
    (before,) = site.incidents()
    (after,) = site.incidents(site.logs.rename(site.folder / "elsewhere"))
    assert before["cause"] == "toolkit-too-old-for-gpu"
    assert all(before[key] == after[key] for key in ("call", "cause", "confidence", "reference", "evidence"))
