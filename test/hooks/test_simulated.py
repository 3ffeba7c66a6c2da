"""cuBLASLt and the backend API with a handle and memory: successes, the reference, and recovery."""

import pytest

from hooks.jobs import facts, run_simulated

MATMULS = ["plain", "transa+bias", "batch", "own-c+relu", "half+gelu-bias"]
CONVOLUTIONS = ["plain", "data", "filter", "groups", "nhwc+half", "add+bias+relu+factors"]
CASES = [
    *[("lt", "cublasLtMatmul", case) for case in MATMULS],
    *[("backend", "cudnnBackendExecute", case) for case in CONVOLUTIONS],
]


@pytest.mark.parametrize(("name", "api", "case"), CASES)
def test_a_failed_call_is_retried_on_the_cpu_with_its_own_data(site, name, api, case):
    statuses = run_simulated(site, f"--fail {api}:EXECUTION_FAILED@2", name, "--device", case, case)
    (incident,) = site.incidents()
    first, second = site.calls(api)
    assert [first["status"], second["status"]] == [0, int(statuses[1])]
    assert first["spec"] == second["spec"] == incident["call"]["spec"]
    assert (incident["reference"]["outcome"], incident["reference"]["data"]) == ("ok", "job")
    assert facts(site)["handle"] == "live"


@pytest.mark.parametrize(
    ("name", "api"), [("lt", "cublasLtMatmul"), ("backend", "cudnnBackendExecute")], ids=["lt", "backend"]
)
@pytest.mark.parametrize(("retry", "recovered"), [("same", True), ("other", False)])
def test_a_refusal_is_recovered_only_by_the_same_problem(site, name, api, retry, recovered):
    second = "plain" if retry == "same" else "half"
    run_simulated(site, f"--fail {api}:NOT_SUPPORTED@1", name, "--device", "plain", second)
    (incident,) = site.incidents("--all")
    assert (incident["quiet"], incident["recovered"]) == (True, recovered)


@pytest.mark.parametrize(("later", "recovered"), [("plain", True), ("groups", False)])
def test_an_engine_that_was_not_found_is_kept_until_its_convolution_runs(site, later, recovered):
    run_simulated(site, "", "backend", "--device", "no-such-engine", later)
    (incident,) = site.incidents("--all")
    assert (incident["call"]["api"], incident["call"]["w"]) == ("cudnnBackendFinalize", [16, 8, 3, 3])
    assert incident["recovered"] == recovered


def test_layouts_that_contradict_each_other_are_blamed(site):
    assert run_simulated(site, "", "lt", "--device", "short-b") != ["0"]
    (incident,) = site.incidents()
    assert incident["cause"] == "bad-argument"
    assert "layouts contradict" in str(incident["evidence"])


def test_a_cublas_handle_is_known_to_cublaslt(site):
    run_simulated(site, "--fail cublasLtMatmul:EXECUTION_FAILED", "lt", "--device", "cublas-handle")
    assert facts(site)["handle"] == "live"


def test_an_algorithm_that_the_failed_call_never_read_is_not_read_by_us(site):
    statuses = run_simulated(
        site, "--fail cublasLtMatmul:EXECUTION_FAILED", "lt", "--device", "wild-algorithm"
    )
    assert statuses == ["13"]
    assert len(site.incidents()) == 1
