ENVIRONMENT = "jax"
CLIENT = "jax_job.py"
SIM_FLAGS = "--cuda 12.9 --cudnn 9"
VARIABLES = {
    "JAX_SKIP_CUDA_CONSTRAINTS_CHECK": "1",  # it asks for the versions of libraries that are not simulated
    "XLA_FLAGS": "--xla_gpu_enable_triton_gemm=false --xla_gpu_autotune_level=0",  # or it generates a kernel
}
API, MATMUL = "cublasLtMatmul", {"m": 10, "n": 30, "k": 64, "batch": 1}


def test_results_are_unchanged_and_calls_are_logged(job):
    job("copy", "matmul", **VARIABLES).check_unchanged_and_logged([(API, MATMUL)])


def test_failed_product(job):
    job("matmul", **VARIABLES).check_library_failure(API, "EXECUTION_FAILED", MATMUL)


def test_failed_copy(job):
    copy = job("copy", **VARIABLES)
    copy.check_library_failure("cuMemcpyHtoDAsync_v2", "CUDA_ERROR_INVALID_VALUE", {"bytes": 4000})
