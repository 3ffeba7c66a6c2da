import pytest

ENVIRONMENT = "cupy-12"
CLIENT = "cupy_job.py"
SIM_FLAGS = "--cuda 11.8 --cudnn 8"
CALLS = [
    ("matmul", "cublasGemmEx", {"m": 10, "n": 30, "k": 64, "batch": 1}),
    ("half", "cublasGemmEx", {"m": 8, "n": 16, "k": 32, "batch": 1}),
    ("batch", "cublasGemmStridedBatchedEx", {"m": 4, "n": 7, "k": 6, "batch": 5}),
    ("convolution", "cudnnConvolutionForward", {"x": [2, 3, 8, 8], "w": [4, 3, 3, 3], "y": [2, 4, 6, 6]}),
]


def test_results_are_unchanged_and_calls_are_logged(job):
    job("copy", "kernel", *(row[0] for row in CALLS)).check_unchanged_and_logged(row[1:] for row in CALLS)


@pytest.mark.parametrize(("operation", "api", "expected"), CALLS)
def test_failed_computation(job, operation, api, expected):
    job(operation).check_library_failure(api, "EXECUTION_FAILED", expected)


def test_failed_copy(job):
    job("copy").check_library_failure("cudaMemcpyAsync", "cudaErrorInvalidValue", {"bytes": 4000})


def test_copy_after_a_kernel_fault(job):
    job("kernel").check_kernel_fault("cupy_multiply")
