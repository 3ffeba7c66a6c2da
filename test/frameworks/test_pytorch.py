import pytest

from frameworks.job import shape, verdict
from harness.screen import unwrapped

ENVIRONMENT = "pytorch"
CLIENT = "pytorch_job.py"
SIM_FLAGS = "--cuda 12.9 --cudnn 9"
LINEAR = {"m": 16, "n": 24, "k": 32, "batch": 1}
CONVOLUTION = {"x": [2, 3, 8, 8], "w": [4, 3, 3, 3], "y": [2, 4, 6, 6]}
PRODUCTS = [
    ("matmul", "cublasSgemm_v2", {"m": 10, "n": 30, "k": 64, "batch": 1}),
    ("half", "cublasGemmEx", {"m": 8, "n": 16, "k": 32, "batch": 1}),
    ("batch", "cublasSgemmStridedBatched", {"m": 4, "n": 7, "k": 6, "batch": 5}),
]
CALLS = [
    *PRODUCTS,
    ("copy", "cudaMemcpyAsync", {"bytes": 4000}),
    ("linear", "cublasLtMatmul", LINEAR),
    ("convolution", "cudnnBackendExecute", CONVOLUTION),
    ("graph", "cublasSgemm_v2", {"m": 3, "n": 9, "k": 5, "batch": 1}),
]


def test_results_are_unchanged_and_calls_are_logged(job):
    operations = (row[0] for row in CALLS)
    job(*operations, "kernel").check_unchanged_and_logged(row[1:] for row in CALLS)


def test_modes_change_no_result(job):
    job(*(row[0] for row in CALLS), "kernel").check_modes()


def test_modes_find_a_faulting_kernel(job):
    job("kernel").check_kernel_is_pinpointed("AbsFunctor")


@pytest.mark.parametrize(
    ("api", "disable_backend"), [("cudnnBackendExecute", "0"), ("cudnnConvolution", "1")]
)
def test_a_backward_pass_is_logged(job, site, api, disable_backend):
    job(
        "backward-data", "backward-filter", TORCH_CUDNN_V8_API_DISABLED=disable_backend
    ).check_unchanged_and_logged()
    calls = [call for call in site.log() if call["api"].startswith(api)]
    assert [shape(call) for call in calls] == [CONVOLUTION] * 4
    forward, data, _, weights = calls
    assert data["spec"].count("backward-data") == weights["spec"].count("backward-filter") == 1
    assert data["thread"] != forward["thread"]


@pytest.mark.parametrize(("operation", "api", "expected"), PRODUCTS)
def test_failed_product(job, operation, api, expected):
    job(operation).check_library_failure(api, "EXECUTION_FAILED", expected)


def test_failed_copy(job):
    job("copy").check_library_failure("cudaMemcpyAsync", "cudaErrorInvalidValue", {"bytes": 4000})


@pytest.mark.parametrize(("status", "quiet"), [("EXECUTION_FAILED", False), ("NOT_SUPPORTED", True)])
def test_falling_back_from_cublaslt_is_a_recovery(job, site, status, quiet):
    run = job("linear-zero-bias").fail(f"--fail cublasLtMatmul:{status}")
    assert run.outcome.status == 0
    assert [shape(call) for call in run.calls("cublasSgemm_v2")] == [LINEAR]
    assert ("cutriage:" not in run.outcome.stderr) == quiet
    (incident,) = site.incidents("--all")
    assert (incident["call"]["api"], shape(incident["call"])) == ("cublasLtMatmul", LINEAR)
    assert (incident["quiet"], incident["recovered"]) == (quiet, True)


def test_trying_the_next_engine_is_silent(job, site):
    run = job("convolution").fail("--fail cudnnBackendExecute:NOT_SUPPORTED@1")
    assert (run.outcome.status, run.outcome.stderr) == (0, "")
    assert [incident["recovered"] for incident in site.incidents("--all")] == [True]


@pytest.mark.parametrize(
    ("status", "number", "expected_class"),
    [("EXECUTION_FAILED", 5000, "driver"), ("NOT_SUPPORTED", 3000, "unsupported-config")],
)
def test_the_report_has_what_unable_to_find_an_engine_loses(job, site, status, number, expected_class):
    printed = job("convolution").fail(f"--fail cudnnBackendExecute:{status}").outcome.stderr
    (complaint,) = (line for line in printed.splitlines() if line.startswith("RuntimeError"))
    assert "unable to find an engine" in complaint
    assert status not in complaint
    assert f"CUDNN_STATUS_{status} ({number})" in printed
    assert "input 2x3x8x8, filter 4x3x3x3, output 2x4x6x6" in unwrapped(printed)
    incident = site.incidents()[0]
    assert (incident["call"]["status"], shape(incident["call"])) == (number, CONVOLUTION)
    assert (incident["class"], incident["reference"]["outcome"]) == (expected_class, "ok")
    assert "other-algorithm" not in {note["id"] for note in incident["advice"]}


@pytest.mark.parametrize("direction", ["backward-data", "backward-filter"])
def test_failed_backward_pass(job, direction):
    incident = job(direction).first_incident("--fail cudnnBackendExecute:EXECUTION_FAILED@2+")
    assert verdict(incident) == ("cudnnBackendExecute", "driver", "library-failure")
    assert direction in incident["call"]["spec"]
    assert incident["reference"]["outcome"] == "ok"


def test_copy_after_a_kernel_fault(job):
    job("kernel").check_kernel_fault("AbsFunctor")


@pytest.mark.parametrize(
    ("operation", "flags", "expected"),
    [
        ("too-large", "--memory 2G", ("cudaMalloc", "memory", "out-of-memory")),
        (
            "matmul",
            "--memory 2G --other-process 1700M",
            ("cublasCreate_v2", "memory", "held-by-other-process"),
        ),
    ],
)
def test_a_limit_of_the_device(job, operation, flags, expected):
    assert verdict(job(operation).first_incident(flags)) == expected


def test_a_batch_that_grows_too_large(job):
    incident = job("small-batch", "batch").first_incident("--batch-limit 4")
    assert verdict(incident) == ("cublasSgemmStridedBatched", "unsupported-config", "batch-limit")
