import pytest

ENVIRONMENT = "onnxruntime"
CLIENT = "onnxruntime_job.py"
SIM_FLAGS = "--cuda 12.9 --cudnn 9"
MATMUL = ("cublasSgemm_v2", {"m": 10, "n": 30, "k": 64, "batch": 1})
CONVOLUTION = ("cudnnBackendExecute", {"x": [2, 3, 8, 8], "w": [4, 3, 3, 3], "y": [2, 4, 6, 6]})
COPY = ("cudaMemcpyAsync", {"bytes": 2560})


def test_results_are_unchanged_and_calls_are_logged(job):
    job("matmul", "convolution").check_unchanged_and_logged([MATMUL, CONVOLUTION, COPY])


@pytest.mark.parametrize(
    ("operation", "api", "expected", "status"),
    [
        ("matmul", *MATMUL, "EXECUTION_FAILED"),
        ("convolution", *CONVOLUTION, "EXECUTION_FAILED"),
        ("matmul", *COPY, "cudaErrorInvalidValue"),
    ],
)
def test_failed_call(job, operation, api, expected, status):
    job(operation).check_library_failure(api, status, expected)
