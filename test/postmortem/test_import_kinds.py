"""`import` reads what is no framework's error: programs' own checks, tools' reports, and prose."""

# ruff: noqa: E501
import pytest

from postmortem.import_samples import MESSAGES, SANITIZER
from postmortem.test_import import PASTED, causes, imported, leads

GDB = """Thread 1 "job" received signal SIGSEGV, Segmentation fault.
#0  0x00007f0000a01230 in ?? () from /usr/lib/libcuda.so.1
#1  0x00007f0000b04560 in ?? () from /opt/cuda/lib64/libcudnn_cnn.so.9
#2  0x00007f0000c07890 in cudnnConvolutionForward () from /opt/cuda/lib64/libcudnn.so.9
#3  0x0000000000401111 in main () at job.c:9
"""


@pytest.mark.parametrize(("text", "cause", "reason"), MESSAGES, ids=range(len(MESSAGES)))
def test_a_message_gives_its_lead(text, cause, reason):
    for way in ("CR", "UTF-16 from PowerShell", "torch ranks", "cut at 80", "notebook"):
        first = imported(PASTED[way](text))["leads"][0]
        assert first["cause"] == cause, way
        assert reason in first["because"].replace(" ", ""), way


@pytest.mark.parametrize(
    ("detail", "second"),
    [
        ("Access at 0x7f0400 is out of bounds\n========= and is 9 bytes after the nearest allocation at 0x7f0000 of size 1,016 bytes", ["buffer-too-short"]),
        ("Access at 0x7f0400 is out of bounds\n========= and is 90,000 bytes after the nearest allocation at 0x7e0000 of size 16 bytes", []),
        ("Address 0x7f0403 is misaligned", ["misaligned"]),
        ("Address 0x00000010 is out of bounds", ["null-pointer"]),
    ],
)  # fmt: skip
def test_the_sanitizers_address_narrows_the_fault(detail, second):
    assert causes(imported(SANITIZER.format("f(int)+0x10", detail))) == ["earlier-memory-fault", *second]


@pytest.mark.parametrize(
    ("text", "status", "api"),
    [
        ("GPUassert: invalid argument main.cpp 40", "cudaErrorInvalidValue", None),
        ("fatal: out of memory in solver.cu at line 12", "cudaErrorMemoryAllocation", None),
        ("[error] cudaMemcpy(to, from, n, kind) returned: invalid argument", "cudaErrorInvalidValue", "cudaMemcpy"),
        ("thrust::system_error: parallel_for failed: cudaErrorInvalidDevice: invalid device ordinal", "cudaErrorInvalidDevice", None),
        ('CUDA error at a.cu:7 code=700(cudaErrorIllegalAddress) "cudaDeviceSynchronize()"', "cudaErrorIllegalAddress", "cudaDeviceSynchronize"),
        ("Error Code 1: Cuda Runtime (misaligned address)", "cudaErrorMisalignedAddress", None),
        ("CUDA error: Illegal address in cuMemcpyDtoH(to, from, size), line 9", "cudaErrorIllegalAddress", "cuMemcpyDtoH"),
        ("CUDA error at cuCtxCreate: Out of memory", "cudaErrorMemoryAllocation", "cuCtxCreate"),
        ("the cuda loop stopped with ErrorLaunchTimeout: see the manual", "cudaErrorLaunchTimeout", None),
        ("[700] Call to cuMemAlloc results in CUDA_ERROR_ILLEGAL_ADDRESS", "cudaErrorIllegalAddress", "cuMemAlloc"),
        ("CUDA error executing cudaMemcpyAsync(a, b): invalid argument", "cudaErrorInvalidValue", "cudaMemcpyAsync"),
        ("cublas gemm wrapper failed: an internal operation failed", "CUBLAS_STATUS_INTERNAL_ERROR", None),
        ("CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate twice", "CUBLAS_STATUS_ALLOC_FAILED", "cublasCreate"),
        ("RuntimeError: cuFFT error: CUFFT_INTERNAL_ERROR", "CUFFT_INTERNAL_ERROR", None),
        ("cufftPlan1d returned 2", "CUFFT_ALLOC_FAILED", "cufftPlan1d"),
        ("cusparseCreate failed: CUSPARSE_STATUS_NOT_INITIALIZED", "CUSPARSE_STATUS_NOT_INITIALIZED", "cusparseCreate"),
        ("CUDA error: 719", "cudaErrorLaunchFailure", None),
        ("CUDA failure, error code 209 in layer", "cudaErrorNoKernelImageForDevice", None),
        ("cublasSgemm(h, f(a), b) failed with status 13", "CUBLAS_STATUS_EXECUTION_FAILED", "cublasSgemm"),
        ("cuCtxCreate returned 101", "cudaErrorInvalidDevice", "cuCtxCreate"),
        ("cudaGetDeviceCount returned 35\n-> CUDA driver version is insufficient for CUDA runtime version", "cudaErrorInsufficientDriver", "cudaGetDeviceCount"),
        ("cudnnCreate failed: CUDNN_STATUS_NOT_INITIALIZED", "CUDNN_STATUS_NOT_INITIALIZED", "cudnnCreate"),
        ('========= Program hit cudaErrorInvalidValue (error 1) due to "invalid argument" on CUDA API call to cudaMemset.', "cudaErrorInvalidValue", "cudaMemset"),
        ("cusolver error: CUSOLVER_STATUS_EXECUTION_FAILED, when calling `cusolverDnSgesvd(handle)`", "CUSOLVER_STATUS_EXECUTION_FAILED", "cusolverDnSgesvd"),
        ("INTERNAL: cuSolver has not been initialized", "CUSOLVER_STATUS_NOT_INITIALIZED", None),
    ],
)  # fmt: skip
def test_a_status_in_a_programs_own_words(text, status, api):
    document = imported(text)
    assert [(call["status_name"], call["api"]) for call in document["shapeless"]] == [(status, api)]
    assert document["leads"]


@pytest.mark.parametrize(
    ("text", "library", "api", "signal"),
    [
        (GDB, "libcudnn", "cudnnConvolutionForward", 11),
        ("[n1:5] Caught signal 8 (Floating point exception)\n 0 0x0000000000001000 __sigaction()\n 1 0x00000000000a2000 cublasLt_inner()\n 2 0x00000000000b3000 cublasLtMatmul()  ???:0", "libcublas", "cublasLtMatmul", 8),
        ("*** SIGSEGV (@0x0) received by PID 5\n    @     0x7f0000001000 (unknown)\n    @     0x7f0000002000 cublasSgemm_v2\n    @  0x401000 main", "libcublas", "cublasSgemm_v2", 11),
        ("Signal: Bus error (7)\nsignal 7\n[ 1] /opt/libcublas.so.12(+0x1234)[0x7f0000001234]", "libcublas", None, 7),
        ("traps: python[5] trap divide error ip:7f0001 sp:7ffc error:0 in libcublasLt.so.12[7f0000+1000]", "libcublas", None, 8),
    ],
)  # fmt: skip
def test_a_backtrace_through_a_library(text, library, api, signal):
    document = imported(text)
    (call,) = document["shapeless"]
    assert (call["library"], call["api"], call["signal"], call["returned"]) == (library, api, signal, False)
    assert "library-failure" in causes(document)


@pytest.mark.parametrize(
    "text",
    [
        "device cuda:0\nOSError: [Errno 22] Invalid argument",
        "cuda:1 ValueError: invalid argument",
        "/env/torch/cuda/__init__.py: unknown error",
        "with CUDA I never run out of memory",
        "CUDA error: not found any kernel",
        "r8169 eth0: RTL8168h, XID 48c, IRQ 51",
        "GeForce GTX 970\nnvcc fatal : Unsupported gpu architecture 'compute_30'",
        "cudaMalloc failed 3 times",
        "cudaMemGetInfo returned 2 GB",
        "job: a.cu:3: int main(): Assertion `argc > 1' failed.",
        "COMMIT /* xid=31 */, Xid = 48, SXid (PCI:0000:05:00.0): 79, XID 3100",
        "Segmentation fault\n\tlibcublas.so.12 => /opt/libcublas.so.12 (0x00007f0000000000)",
        "signal SIGSEGV\n#0  0x0000000000401111 in main () at job.c:9",
    ],
)
def test_a_likeness_tells_nothing(text):
    document = imported(text)
    assert document["shapeless"] == document["leads"] == []


@pytest.mark.parametrize(
    ("text", "stack"),
    [
        ("I have CUDA v11.2 with cuDNN: 8.1 on a V100, driver 460.32.03", {"cuda": "11.2", "cudnn": "8.1", "gpu": "V100", "driver": "460.32.03"}),
        ("- CUDA/cuDNN version: 10.1 / 7.6.5", {"cuda": "10.1", "cudnn": "7.6.5"}),
        ("**CUDA version**: 12.4, 8x H100", {"cuda": "12.4", "gpu": "H100"}),
        ("**NVIDIA GPU**: T4", {"gpu": "T4"}),
        ("`Driver Version: 535.54.03`, `CUDA Version: 12.2`", {"cuda": None, "driver_cuda": "12.2"}),
        ("CUDA Driver Version / Runtime Version  12.2 / 11.8\nCUDA Capability Major/Minor version number:  7.5", {"cuda": "11.8", "driver_cuda": "12.2", "capability": 75}),
        ("torch  2.1.0+cu118\nLoaded cuDNN version 8902", {"cuda": "11.8", "cudnn": "8.9.2"}),
        ("Successfully opened dynamic library cudart64_110.dll", {"cuda": "11"}),
        ("CUDA-version: 10010 (11020), cuDNN: 7.6.5\n0 : compute_capability = 750,", {"cuda": "10.1", "driver_cuda": "11.2", "cudnn": "7.6.5", "capability": 75}),
        ("cuda 10.0\nCUDA used to build PyTorch: 12.1", {"cuda": "12.1"}),
        ("cuda 10.0\nCuda compilation tools, release 11.8, V11.8.89", {"cuda": "11.8"}),
        ("Device 0: Mystery, compute capability 8.6, VMM: yes", {"capability": 86}),
        ("I tried CUDA 11.8 and CUDA 12.1, on an A100 and a V100", {"cuda": None, "gpu": None}),
        ("this requires CUDA 11.6; use CUDA 11.6 or later", {"cuda": None}),
        ("/usr/local/cuda10.0/lib, cuda:0, commit a100f, GPU-1-A100-3", {"cuda": None, "cudnn": None}),
    ],
)  # fmt: skip
def test_versions_in_prose(text, stack):
    found = imported(text)["stack"]
    assert {key: found[key] for key in stack} == stack


def test_a_version_in_prose_makes_no_lead_likely():
    document = imported("CUDA 9.2 on an RTX 3090\nCUBLAS_STATUS_EXECUTION_FAILED")
    assert leads(document)[0] == ("toolkit-too-old-for-gpu", "possible")


def test_a_traceback_through_the_fp8_product_gives_the_type():
    text = "  out = torch._scaled_mm(a, b)\nCUBLAS_STATUS_NOT_SUPPORTED when calling `cublasLtMatmulAlgoGetHeuristic(h)`"
    assert leads(imported(text, "--gpu", "A100"))[0] == ("type-unsupported", "likely")
    assert "type-unsupported" not in causes(imported(text, "--gpu", "H100"))
