import pytest

from frameworks.beside import compare, line_of

ENVIRONMENT = "tensorflow-2.22"
CLIENT = "tensorflow_job.py"
SIM_FLAGS = "--cuda 12.9 --cudnn 9"
CALLS = [
    ("matmul", "cublasSgemm_v2", {"m": 10, "n": 30, "k": 64, "batch": 1}),
    ("broadcast", "cublasGemmBatchedEx", {"m": 4, "n": 7, "k": 6, "batch": 6}),
    ("convolution", "cudnnBackendExecute", {"x": [2, 3, 8, 8], "w": [4, 3, 3, 3], "y": [2, 4, 6, 6]}),
]


def test_results_are_unchanged_and_calls_are_logged(job):
    job("copy", "batch", *(row[0] for row in CALLS)).check_unchanged_and_logged(row[1:] for row in CALLS)


@pytest.mark.parametrize(("operation", "api", "expected"), CALLS)
def test_failed_computation(job, operation, api, expected):
    job(operation).check_library_failure(api, "EXECUTION_FAILED", expected)


def test_failed_copy(job):
    job("copy").check_library_failure("cuMemcpyHtoDAsync_v2", "CUDA_ERROR_INVALID_VALUE", {"bytes": 4000})


def test_the_report_has_the_line_and_the_sizes_of_a_failed_convolution(job):
    pair = compare(job("convolution"), "--fail cudnnBackendExecute:EXECUTION_FAILED")
    line = f"{CLIENT}:{line_of(CLIENT, 'convolution')}"
    pair.check_adds(["the same call works"], in_last_lines=[line, "input 2x3x8x8, filter 4x3x3x3"])
