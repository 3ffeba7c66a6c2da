"""PyPI's torch wheel, which is what `pip install torch` gives, with its Triton and torch.compile."""

from dataclasses import replace

import pytest

from frameworks.job import python_client, verdict
from frameworks.test_pytorch import CALLS
from harness.paths import ROOT

ENVIRONMENT = "pytorch-pypi"
CLIENT = "pytorch_job.py"
SIM_FLAGS = "--cuda 12.8 --cudnn 9.10"
LAYER = ("cublasSgemm_v2", {"m": 10, "n": 30, "k": 64, "batch": 1})
# An operation, its kernel, and the function that launches it.
KERNELS = [
    ("written", "clamp_negatives", "cuLaunchKernelEx"),
    ("compiled", "triton_poi_fused_relu_0", "cuLaunchKernel"),
]


@pytest.fixture(scope="module")
def compiler_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("compiled")


@pytest.fixture
def triton_job(job, environment, compiler_cache):
    def make(*operations):
        plain = job(
            TRITON_LIBCUDA_PATH=str(ROOT / "build" / "sim" / "driver"),
            TRITON_CACHE_DIR=str(compiler_cache / "triton"),
            TORCHINDUCTOR_CACHE_DIR=str(compiler_cache / "inductor"),
        )
        return replace(plain, command=python_client(environment, "triton_job.py", *operations))

    return make


def test_results_are_unchanged_and_calls_are_logged(job):
    operations = (row[0] for row in CALLS)
    job(*operations, "kernel").check_unchanged_and_logged(row[1:] for row in CALLS)


def test_failed_product(job):
    job("matmul").check_library_failure(LAYER[0], "EXECUTION_FAILED", LAYER[1])


def test_out_of_memory(job):
    incident = job("too-large").first_incident("--memory 2G")
    assert verdict(incident) == ("cudaMalloc", "memory", "out-of-memory")


def test_compiled_kernels_are_logged_by_name(triton_job, site):
    job = triton_job("written", "compiled", "graphed")
    job.succeed(shim=False)  # the first compilation times its choices, so its calls differ from run to run
    job.check_unchanged_and_logged([LAYER])
    calls = site.log()
    launches = {(call["kernel"], call["api"]) for call in calls if call.get("kernel")}
    assert launches >= {(kernel, api) for _, kernel, api in KERNELS}
    assert "cudaGraphLaunch" in {call["api"] for call in calls}


def test_autotuning_is_silent(triton_job, site):
    assert "cutriage:" not in triton_job("autotuned").succeed(shim=True).outcome.stderr
    assert site.incidents() == []


def test_modes_change_no_result(triton_job):
    triton_job("written", "compiled", "graphed").check_modes()


@pytest.mark.parametrize(("operation", "kernel"), [row[:2] for row in KERNELS])
def test_a_compiled_kernel_that_faults_is_named(triton_job, operation, kernel):
    triton_job(operation).check_kernel_fault(kernel)


def test_modes_find_a_compiled_kernel_that_faults(triton_job):
    triton_job("compiled").check_kernel_is_pinpointed("triton_poi_fused_relu_0")


def test_failed_product_in_a_compiled_function(triton_job):
    triton_job("compiled").check_library_failure(LAYER[0], "EXECUTION_FAILED", LAYER[1])
