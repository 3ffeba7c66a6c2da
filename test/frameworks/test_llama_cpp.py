import pytest

ENVIRONMENT = "llama.cpp"
CLIENT = "ggml_job.py"
SIM_FLAGS = "--cuda 12.9"
# The simulator cannot update a graph, and ggml would start a debugger when it aborts.
VARIABLES = {"GGML_CUDA_DISABLE_GRAPHS": "1", "GGML_NO_BACKTRACE": "1"}
MATMUL = ("cublasSgemm_v2", {"m": 10, "n": 30, "k": 64, "batch": 1})
COPY = ("cudaMemcpyAsync", {"bytes": 2560})


def test_results_are_unchanged_and_calls_are_logged(job):
    job("matmul", **VARIABLES).check_unchanged_and_logged([MATMUL, COPY])


@pytest.mark.parametrize(
    ("api", "expected", "status"), [(*MATMUL, "EXECUTION_FAILED"), (*COPY, "cudaErrorInvalidValue")]
)
def test_failed_call(job, api, expected, status):
    job("matmul", **VARIABLES).check_library_failure(api, status, expected)
