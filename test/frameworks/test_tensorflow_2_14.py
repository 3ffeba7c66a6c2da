import pytest

ENVIRONMENT = "tensorflow-2.14"
CLIENT = "tensorflow_job.py"
SIM_FLAGS = "--cuda 11.8 --cudnn 8"
# TensorFlow is row-major, so cuBLAS sees (30,64) x (64,10) with the operands swapped.
MATMUL = {"m": 10, "n": 30, "k": 64, "batch": 1}
CONVOLUTION = {"x": [2, 3, 8, 8], "w": [4, 3, 3, 3], "y": [2, 4, 6, 6]}
COPY = ("cuMemcpyHtoDAsync_v2", {"bytes": 4000})
CALLS = [
    ("matmul", "cublasSgemm_v2", MATMUL),
    ("batch", "cublasSgemmStridedBatched", {"m": 4, "n": 7, "k": 6, "batch": 5}),
    ("broadcast", "cublasGemmBatchedEx", {"m": 4, "n": 7, "k": 6, "batch": 6}),
    ("convolution", "cudnnBackendExecute", CONVOLUTION),
]
LEGACY = {"TF_CUDNN_USE_FRONTEND": "0"}


def test_results_are_unchanged_and_calls_are_logged(job):
    job("copy", *(row[0] for row in CALLS)).check_unchanged_and_logged([COPY, *(row[1:] for row in CALLS)])


def test_a_legacy_convolution_is_logged(job):
    job("convolution", **LEGACY).check_unchanged_and_logged([("cudnnConvolutionForward", CONVOLUTION)])


def test_modes_change_no_result(job):
    job("copy", *(row[0] for row in CALLS)).check_modes()


def test_modes_find_a_faulting_kernel(job):
    job("convolution").check_kernel_is_pinpointed("ShuffleInTensor3Simple")


@pytest.mark.parametrize(("operation", "api", "expected"), CALLS)
def test_failed_computation(job, operation, api, expected):
    job(operation).check_library_failure(api, "EXECUTION_FAILED", expected)


def test_failed_legacy_convolution(job):
    job("convolution", **LEGACY).check_library_failure(
        "cudnnConvolutionForward", "EXECUTION_FAILED", CONVOLUTION
    )


def test_failed_copy(job):
    api, expected = COPY
    job("copy").check_library_failure(api, "CUDA_ERROR_INVALID_VALUE", expected)
