"""Error texts written for these tests after each framework's format, with what they must import to."""

# ruff: noqa: E501
from __future__ import annotations

from typing import NamedTuple


class Sample(NamedTuple):
    text: str
    specs: tuple[str, ...] = ()
    status: str | None = None  # of the first failure
    api: str | None = None
    lead: str | None = None  # the first


LT = "when calling cublasLtMatmul with transpose_mat1 1 transpose_mat2 0 m 3072 n 514 k 768"
REFUSED_ALLOCATION = "E cuda_driver.cc:9] failed to allocate 7.50GiB (8053063680 bytes) from device: CUDA_ERROR_OUT_OF_MEMORY: out of memory\n"
FAILED_PLAN = "conv.py:4: UserWarning: Plan failed with a cudnnException: CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR: cudnnFinalize Descriptor Failed cudnn_status: CUDNN_STATUS_NOT_SUPPORTED (Triggered internally at c.cpp:9.)\n"
UNLOADED = "W dso_loader.cc:6] Could not load dynamic library '{0}'; dlerror: {0}: cannot open shared object file: No such file or directory\n"
DEVICE_COUNT = "Unexpected error from cudaGetDeviceCount(). Did you run some cuda functions before calling NumCudaDevices() that might have already set an error? "
SAMPLES = {
    "tf-gemm": Sample(
        """2021-04-01 08:00:00.5: I gpu_device.cc:1] name: GeForce RTX 3080 major: 8 minor: 6 memoryClockRate
2021-04-01 08:00:00.6: I dso_loader.cc:48] Successfully opened dynamic library libcudart.so.10.1
2021-04-01 08:00:01.1: E cuda_blas.cc:9] failed to run cuBLAS routine cublasSgemm_v2: CUBLAS_STATUS_EXECUTION_FAILED
InternalError: Blas GEMM launch failed : a.shape=(200, 784), b.shape=(784, 128), m=200, n=128, k=784
2 root error(s) found.""",
        ("gemm m=128 n=200 k=784 type=f32",),
        "CUBLAS_STATUS_EXECUTION_FAILED",
        "cublasSgemm_v2",
        "toolkit-too-old-for-gpu",
    ),
    "tf-transposed": Sample(
        """E cuda_blas.cc:238] failed to create cublas handle: CUBLAS_STATUS_ALLOC_FAILED
Blas GEMM launch failed : a.shape=(32, 700), b.shape=(32, 17), m=700, n=17, k=32""",
        ("gemm m=17 n=700 k=32 type=f32 transb=t",),
        lead="held-by-other-process",
    ),
    "tf-square": Sample(
        """Blas GEMM launch failed : a.shape=(50, 64), b.shape=(64, 64), m=50, n=64, k=64
[[Node: g/MatMul = MatMul[T=DT_HALF, transpose_a=false, transpose_b=true, _device="/gpu:0"](a, b)]]""",
        ("gemm m=64 n=50 k=64 type=f16 transa=t",),
    ),
    "tf-batched": Sample(
        """failed to run cuBLAS routine cublasGemmBatchedEx: CUBLAS_STATUS_NOT_SUPPORTED
Blas xGEMMBatched launch failed : a.shape=[262144,8,16], b.shape=[262144,16,40], m=8, n=40, k=16, batch_size=262144""",
        ("gemm m=40 n=8 k=16 batch=262144 type=f32 batching=pointers",),
        "CUBLAS_STATUS_NOT_SUPPORTED",
        "cublasGemmBatchedEx",
        "batch-limit",
    ),
    "tf-batch-of-one": Sample(
        "Blas xGEMM launch failed : a.shape=[1,20,30], b.shape=[1,30,40], m=20, n=40, k=30 [Op:MatMul]",
        ("gemm m=40 n=20 k=30 type=f32",),
    ),
    "tf-gemv": Sample(
        """Blas xGEMV launch failed : a.shape=[1,2000000,4], b.shape=[1,4,1], m=2000000, n=1, k=4
nvidia-cublas-cu11==11.4.1.1043""",
        ("gemm m=2000000 n=1 k=4 type=f32 vector=yes transa=t",),
        lead="known-library-defect",
    ),
    "tf-old-gemv": Sample(
        "Blas GEMV launch failed:  m=12, n=900", ("gemm m=900 n=1 k=12 type=f32 vector=yes transa=t",)
    ),
    "tf-lowered": Sample(
        "Blas SGEMM launch failed : m=4096, n=32, k=64", ("gemm m=32 n=4096 k=64 type=f32",)
    ),
    "tf-conv": Sample(
        "cuDNN launch failure : input shape([8,3,60,80]) filter shape([5,7,3,16])",
        ("conv x=8x3x60x80 w=16x3x5x7 type=f32",),
    ),
    "tf-conv-gradient": Sample(
        "cuDNN Backward Filter function launch failure : input shape([8,60,80,3]) filter shape([5,7,3,16])",
        ("conv x=8x3x60x80 w=16x3x5x7 type=f32 dir=backward-filter layout=nhwc",),
    ),
    "tf-batch-norm": Sample(
        "cuDNN launch failure : input shape ([8,64,10,10])", lead="held-by-other-process"
    ),
    "tf-versions": Sample(
        "Loaded runtime CuDNN library: 8.1.0 but source was compiled with: 8.9.4.", lead="mixed-libraries"
    ),
    "torch-bf16": Sample(
        """RuntimeError: CUDA error: CUBLAS_STATUS_NOT_SUPPORTED when calling `cublasGemmEx( handle, opa, opb, m, n, k, &falpha, a, CUDA_R_16BF, lda)`
| NVIDIA-SMI 535.54.03    Driver Version: 535.54.03    CUDA Version: 12.2     |
|   0  Tesla T4            Off  | 00000000:00:04.0 Off |                    0 |""",
        status="CUBLAS_STATUS_NOT_SUPPORTED",
        api="cublasGemmEx",
        lead="type-unsupported",
    ),
    "torch-lt": Sample(
        f"CUDA error: CUBLAS_STATUS_INVALID_VALUE {LT} mat1_ld 700 mat2_ld 768 result_ld 3072 abcType 14 computeType 68 scaleType 0",
        ("gemm m=3072 n=514 k=768 type=bf16 scale=f32 transa=t lda=700",),
        "CUBLAS_STATUS_INVALID_VALUE",
        "cublasLtMatmul",
        "bad-argument",
    ),
    "torch-lt-warning": Sample(
        f"UserWarning: bgemm_internal_cublaslt error: CUBLAS_STATUS_NOT_SUPPORTED {LT} lda 768 ldb 768 ldc 3072 abType 2 cType 0 computeType 68 scaleType 0. Will attempt to recover",
        ("gemm m=3072 n=514 k=768 type=f16 typec=f32 scale=f32 transa=t",),
        "CUBLAS_STATUS_NOT_SUPPORTED",
        "cublasLtMatmul",
    ),
    "torch-conv": Sample(
        """RuntimeError: cuDNN error: CUDNN_STATUS_INTERNAL_ERROR
ConvolutionParams
    memory_format = Contiguous
    data_type = CUDNN_DATA_HALF
    padding = [1, 2, 0]
    stride = [2, 2, 0]
    dilation = [1, 1, 0]
    groups = 1
    deterministic = false
input: TensorDescriptor 0x55d0
    type = CUDNN_DATA_HALF
    nbDims = 4
    dimA = 2, 6, 20, 30,
    strideA = 3600, 600, 30, 1,
output: TensorDescriptor 0x55e0
    type = CUDNN_DATA_HALF
    nbDims = 4
    dimA = 2, 8, 10, 15,
    strideA = 1200, 150, 15, 1,
weight: FilterDescriptor 0x55f0
    type = CUDNN_DATA_HALF
    tensor_format = CUDNN_TENSOR_NCHW
    nbDims = 4
    dimA = 8, 6, 3, 5,
Pointer addresses:
    input: 0x7fa100
Backward data algorithm: 1""",
        ("conv x=2x6x20x30 w=8x6x3x5 pad=1x2 stride=2x2 type=f16 dir=backward-data algo=1",),
        "CUDNN_STATUS_INTERNAL_ERROR",
    ),
    "torch-mat": Sample("mat1 and mat2 shapes cannot be multiplied (8x10 and 12x4)", lead="bad-argument"),
    "torch-kernel": Sample(
        "Calculated padded input size per channel: (2 x 2). Kernel size: (3 x 3). Kernel size can't be greater",
        lead="conv-shape-mismatch",
    ),
    "torch-old": Sample(
        "cublas runtime error : resource allocation failed at /src/THCGeneral.cpp:250",
        status="CUBLAS_STATUS_ALLOC_FAILED",
    ),
    "torch-environment": Sample(
        """CUDA error: no kernel image is available for execution on the device
CUDA runtime version: 12.8.61
CUDA used to build PyTorch: 12.1
GPU 0: NVIDIA GeForce RTX 5070""",
        status="cudaErrorNoKernelImageForDevice",
        lead="toolkit-too-old-for-gpu",
    ),
    "paddle": Sample(
        """device: 0, GPU Compute Capability: 8.0, Driver API Version: 11.4, Runtime API Version: 12.0
OSError: (External) CUDNN error(1), CUDNN_STATUS_NOT_INITIALIZED. [Hint: none] (at gpu.cc:1) [operator < conv2d > error]""",
        status="CUDNN_STATUS_NOT_INITIALIZED",
        lead="driver-too-old",
    ),
    "paddle-cublas": Sample(
        "(External) CUBLAS error(13). [Hint: x]", status="CUBLAS_STATUS_EXECUTION_FAILED"
    ),
    "torch-channels": Sample(
        "Given groups=1, weight of size [8, 3, 5, 5], expected input[4, 30, 40] to have 3 channels",
        ("conv x=1x4x30x40 w=8x3x5x5 type=f32",),
        lead="conv-shape-mismatch",
    ),
    "paddle-versions": Sample(
        "Paddle is compiled with CUDNN 8.6, but CUDNN version in your machine is 8.2, which may cause",
        lead="mixed-libraries",
    ),
    "paddle-channels": Sample(
        "should be equal to filter's channels * groups for Op(Conv). But received: the input's channels is 4, the input's shape is [2, 4, 32, 32]; the filter's channels is 3, the filter's shape is [16, 3, 3, 3]; the groups is 1, the data_format is NCHW.",
        ("conv x=2x4x32x32 w=16x3x3x3 type=f32",),
        lead="conv-shape-mismatch",
    ),
    "darknet": Sample(
        """mini_batch = 4, batch = 64, time_steps = 1, train = 1
   0 conv     16       3 x 3/ 2    320 x 240 x   3 ->  160 x 120 x  16 0.017 BF
   1 conv     16/  16  3 x 3/ 1(2) 160 x 120 x  16 ->  160 x 120 x  16 0.006 BF
CUDA status Error: file: C:\\work\\dark_cuda.c : cuda_pull_array() : line: 9 : build time: May 1 2021 - 10:00:00
CUDA Error Prev: an illegal memory access was encountered: File exists""",
        (
            "conv x=4x3x240x320 w=16x3x3x3 pad=1x1 stride=2x2 type=f32",
            "conv x=4x16x120x160 w=16x1x3x3 pad=2x2 dilation=2x2 groups=16 type=f32",
        ),
        lead="earlier-memory-fault",
    ),
    "darknet-miscast": Sample(
        """CUDA status Error: file: ./src/gemm.c : gemm_ongpu() : line: 7 : build time: May 1 2021 - 10:00:00
CUDA Error: invalid argument
CUDA Error: invalid argument: Success""",
        status="CUBLAS_STATUS_NOT_INITIALIZED",
    ),
    "darknet-fork": Sample(
        "cuDNN current error: status=2000, CUDNN_STATUS_BAD_PARAM", status="CUDNN_STATUS_BAD_PARAM"
    ),
    "onnx": Sample(
        "Non-zero status code returned while running Conv node. Name:'Conv_7' Status Message: CUDNN failure 4: CUDNN_STATUS_INTERNAL_ERROR ; GPU=0 ; hostname=private ; expr=cudnnConvolutionForward(handle, x);",
        status="CUDNN_STATUS_INTERNAL_ERROR",
        api="cudnnConvolutionForward",
    ),
    "onnx-frontend": Sample(
        'Failed to initialize CUDNN Frontend, with the cudnn frontend json:\n{"context":{"io_data_type":"FLOAT"},"nodes":[{"dilation":[1,1],"inputs":{"W":"w","X":"x"},"outputs":{"Y":"y"},"post_padding":[1,1],"pre_padding":[1,1],"stride":[2,2],"tag":"CONV_FPROP"}],"tensors":{"w":{"data_type":"FLOAT","dim":[8,3,3,3],"name":"w","stride":[27,9,3,1]},"x":{"data_type":"FLOAT","dim":[1,3,10,20],"name":"x","stride":[600,200,20,1]}}}',
        ("conv x=1x3x10x20 w=8x3x3x3 pad=1x1 stride=2x2 type=f32",),
    ),
    "xla": Sample(
        """%cudnn-conv.3 = (f32[4,14,10,16]{3,2,1,0}, u8[0]{0}) custom-call(f32[4,28,20,3]{3,2,1,0} %a, f32[5,3,3,16]{2,1,0,3} %b), window={size=5x3 stride=2x2 pad=2_2x1_1}, dim_labels=b01f_01io->b01f, custom_call_target="__cudnn$convForward"
Profiling failure on cuDNN engine 1: UNKNOWN: CUDNN_STATUS_EXECUTION_FAILED""",
        ("conv x=4x3x28x20 w=16x3x5x3 pad=2x1 stride=2x2 type=f32 layout=nhwc",),
        "CUDNN_STATUS_EXECUTION_FAILED",
    ),
    "xla-gradient": Sample(
        '%cudnn-conv-bw-filter = (f16[16,3,3,3]{3,2,1,0}, u8[0]{0}) custom-call(f16[4,3,9,9]{3,2,1,0} %x, f16[4,16,7,7]{3,2,1,0} %dy), window={size=3x3}, dim_labels=bf01_oi01->bf01, custom_call_target="__cudnn$convBackwardFilter"',
        ("conv x=4x3x9x9 w=16x3x3x3 type=f16 dir=backward-filter",),
    ),
    "cupy": Sample(
        """CuDNNError: CUDNN_STATUS_BAD_PARAM
  func: cudnnConvolutionForward
  x: shape=(2, 5, 12, 12), dtype=float32, strides=(2880, 576, 48, 4)
  W: shape=(4, 3, 3, 3), dtype=float32, strides=(108, 36, 12, 4)
  b: None
  y: shape=(2, 4, 10, 10), dtype=float32, strides=(1600, 400, 40, 4)
  pad=(0, 0), stride=(1, 1), dilation=(1, 1), groups=1
  auto_tune=False, tensor_core='auto'
  d_layout=0, w_layout=0""",
        ("conv x=2x5x12x12 w=4x3x3x3 type=f32",),
        "CUDNN_STATUS_BAD_PARAM",
        "cudnnConvolutionForward",
        "conv-shape-mismatch",
    ),
    "cupy-runtime": Sample(
        "CUDARuntimeError: cudaErrorInsufficientDriver: CUDA driver version is insufficient for CUDA runtime version",
        status="cudaErrorInsufficientDriver",
        lead="driver-too-old",
    ),
    "llama-old": Sample(
        "cuBLAS error 15 at ggml-cuda.cu:7000: the requested functionality is not supported",
        status="CUBLAS_STATUS_NOT_SUPPORTED",
    ),
    "llama": Sample(
        """CUDA error: an unsupported value or parameter was passed to the function
  current device: 0, in function ggml_cuda_mul_mat at ggml-cuda.cu:1200
  cublasSgemm_v2(handle, CUBLAS_OP_T, CUBLAS_OP_N, ne01, ne11, ne10)""",
        status="CUBLAS_STATUS_INVALID_VALUE",
        api="cublasSgemm_v2",
    ),
    "dispatcher": Sample(
        "Unable to load any of {libcudnn_ops.so.9.1, libcudnn_ops.so}", lead="missing-sublibrary"
    ),
    "frontend": Sample("No valid execution plans built.", lead="algorithm-unsupported"),
    "xerbla": Sample(" ** On entry to SGEMM  parameter number 10 had an illegal value", lead="bad-argument"),
    "tf-allocation": Sample(REFUSED_ALLOCATION, status="cudaErrorMemoryAllocation", lead="out-of-memory"),
    "tf-allocation-after-fault": Sample(
        "failed to allocate 1.0K (1024 bytes) from device: CUDA_ERROR_ILLEGAL_ADDRESS",
        status="cudaErrorIllegalAddress",
        lead="earlier-memory-fault",
    ),
    "tf-no-algorithm": Sample("NotFoundError: No algorithm worked!", lead="held-by-this-process"),
    "tf-get-device": Sample(
        "InternalError: cudaGetDevice() failed. Status: initialization error",
        status="cudaErrorInitializationError",
        api="cudaGetDevice",
    ),
    "xla-no-cudnn": Sample(
        "FAILED_PRECONDITION: DNN library initialization failed.", lead="held-by-other-process"
    ),
    "torch-plan": Sample(FAILED_PLAN, status="CUDNN_STATUS_NOT_SUPPORTED"),
    "torch-get": Sample(
        "RuntimeError: GET was unable to find an engine to execute this computation", lead="mixed-libraries"
    ),
    "torch-find": Sample(
        "RuntimeError: FIND was unable to find an engine to execute this computation", lead="mixed-libraries"
    ),
    "torch-count": Sample(
        DEVICE_COUNT + "Error 802: system not yet initialized",
        status="cudaErrorSystemNotReady",
        api="cudaGetDeviceCount",
        lead="fabric-not-ready",
    ),
    "torch-unknown": Sample(
        "CUDA unknown error - this may be due to an incorrectly set up environment", status="cudaErrorUnknown"
    ),
    "torch-no-start": Sample(
        "CUDA driver initialization failed, you might not have a CUDA gpu.",
        status="cudaErrorInitializationError",
    ),
    "coded": Sample("Error 802: system not yet initialized", status="cudaErrorSystemNotReady"),
    "coded-in-other-words": Sample("CUDA error 802: not ready", status="cudaErrorSystemNotReady"),
    "triton": Sample("RuntimeError: Triton Error [CUDA]: invalid argument", status="cudaErrorInvalidValue"),
    "llama-allocation": Sample(
        "allocating 900.00 MiB on device 0: cudaMalloc failed: out of memory",
        status="cudaErrorMemoryAllocation",
        api="cudaMalloc",
    ),
    "onnx-allocation": Sample(
        "Failed to allocate memory for requested buffer of size 4096", lead="out-of-memory"
    ),
    "paddle-allocation": Sample(
        "Out of memory error on GPU 1. Cannot allocate 2.0GB memory on GPU 1", lead="out-of-memory"
    ),
    "paddle-hint": Sample(
        """OSError: (External) CUDA error(719), unspecified launch failure.
  [Hint: 'cudaErrorLaunchFailure'. A kernel stopped, perhaps over an invalid device pointer, and unlike cudaErrorAssert it says no more.] (at info.cc:2)""",
        status="cudaErrorLaunchFailure",
        lead="earlier-kernel-fault",
    ),
    "paddle-hint-alone": Sample(
        "(External) CUDA error(35). [Hint: 'cudaErrorInsufficientDriver'. This is no invalid device ordinal.] (at info.cc:2)",
        status="cudaErrorInsufficientDriver",
    ),
    "caffe": Sample(
        "F0101 mem.cpp:5] Check failed: error == cudaSuccess (2 vs. 0)  out of memory",
        status="cudaErrorMemoryAllocation",
        lead="out-of-memory",
    ),
    "caffe-old-number": Sample(
        "Check failed: error == cudaSuccess (11 vs. 0)  invalid argument", status="cudaErrorInvalidValue"
    ),
    "caffe-cublas": Sample(
        "Check failed: status == CUBLAS_STATUS_SUCCESS (13 vs. 0)  Unknown cublas status",
        status="CUBLAS_STATUS_EXECUTION_FAILED",
    ),
    "caffe-cudnn": Sample(
        "Check failed: status == CUDNN_STATUS_SUCCESS (3 vs. 0)  CUDNN_STATUS_BAD_PARAM",
        status="CUDNN_STATUS_BAD_PARAM",
    ),
    "unloaded-cudnn": Sample(UNLOADED.format("libcudnn.so.8"), lead="missing-sublibrary"),
    "unloaded-cublas": Sample(
        "Could not load dynamic library 'cublas64_11.dll'; dlerror: cublas64_11.dll not found",
        lead="missing-sublibrary",
    ),
    "unloaded-driver": Sample(
        UNLOADED.format("libcudart.so.11.0") + UNLOADED.format("libcuda.so.1"), lead="no-driver"
    ),
    "unloaded-windows-driver": Sample("Could not load dynamic library 'nvcuda.dll'", lead="no-driver"),
    "absent-driver": Sample("OSError: libcuda.so.1: cannot open shared object file", lead="no-driver"),
    "absent-cudnn": Sample(
        "ImportError: libcudnn.so.9: cannot open shared object file", lead="missing-sublibrary"
    ),
    "symbol": Sample(
        "OSError: /env/lib/libcublas.so.11: undefined symbol: cublasLtGetStatusString", lead="mixed-libraries"
    ),
    "symbol-of-framework": Sample(
        "ImportError: /env/libtorch_cuda.so: undefined symbol: cudaGraphDebugDotPrint, version libcudart.so.11.0",
        lead="mixed-libraries",
    ),
    "symbol-of-old-loader": Sample(
        "symbol f version libcublasLt.so.11 not defined in file libcublasLt.so.11 with link time reference",
        lead="mixed-libraries",
    ),
    "symbol-of-cudnn-part": Sample(
        "Could not load library libcudnn_cnn_train.so.8. Error: /opt/libcudnn_cnn_train.so.8: undefined symbol: _ZN5cudnn1fEv, version libcudnn_cnn_infer.so.8",
        lead="mixed-libraries",
    ),
    "cudnn-part": Sample(
        "Could not load library libcudnn_cnn_infer.so.8. Error: libnvrtc.so: cannot open shared object file",
        lead="missing-sublibrary",
    ),
}

SANITIZER = """========= Invalid __global__ read of size 8 bytes
=========     at {}
=========     by thread (5,0,0) in block (2,0,0)
=========     {}
"""

DUMP = """[06:43:15.209195] coredump: Detected an exception of type CUDBG_EXCEPTION_{}
[06:43:15.209202] coredump:   - Device: 0
[06:43:15.209210] coredump:   - PC 0x7462c3bac310
{}
[06:43:15.806153] coredump: Writing ELF file to /tmp/dump.17
"""
FRAME = "[06:43:15.209486] coredump:   #{}\t0x7462c3bac620\t{}\n"

# The text, the first lead, and what its reason must say.
MESSAGES = [
    ("k.cu:4: void look_up(int *): block: [0,1,0], thread: [12,0,0] Assertion `row < rows` failed.", "earlier-assert", "row<rows"),
    ("Loss.cu:2: nll: block: [0,0,0], thread: [1,0,0] Assertion `t >= 0 && t < n_classes` failed.", "earlier-assert", "label"),
    (SANITIZER.format("0x1b0 in void blur<float>(float*, int)", "Address 0x7f10000200 is out of bounds"), "earlier-memory-fault", "kernelblurmake"),
    (SANITIZER.format("ns::blur(float *)+0x1b0 in /src/blur.cu:41", "Address 0x7f10000200 is out of bounds"), "earlier-memory-fault", "ns::blur(blur.cu:41)"),
    (DUMP.format("WARP_ILLEGAL_ADDRESS (14)", FRAME.format(0, "_Z4blurPfi")), "earlier-memory-fault", "kernelblur"),
    (DUMP.format("WARP_ASSERT (12)", FRAME.format(0, "__assertfail") + FRAME.format(1, "add_3")), "earlier-assert", "kerneladd_3failed"),
    (DUMP.format("WARP_HARDWARE_STACK_OVERFLOW (9)", ""), "earlier-kernel-fault", "akerneloverflowed"),
    ("========= Use-after-free on allocation of size 1,024 bytes at 0x7f1000", "freed-buffer", ""),
    ("========= Barrier error detected. Divergent thread(s) in warp", "earlier-kernel-fault", ""),
    ("NVRM: Xid (PCI:0000:af:00): 48, pid=9, An uncorrectable double bit error", "hardware-fault", "Xid48"),
    ("kernel: NVRM: Xid (0000:03:00): 31, Ch 00000003", "earlier-memory-fault", "Xid31"),
    ("dmesg shows XID 79 every night", "hardware-fault", "Xid79"),
    ("NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.", "no-driver", ""),
    ("Failed to initialize NVML: Driver/library version mismatch", "driver-mismatch", ""),
    ("Failed to initialize NVML: Unknown Error", "no-device", ""),
    ("nvml error: driver not loaded", "no-driver", ""),
    ("No devices were found", "no-device", ""),
    ("Unable to determine the device handle for GPU 0000:02:00.0: GPU is lost.", "hardware-fault", "lost"),
    ("Unable to determine the device handle for GPU0000:02:00.0: Unknown Error", "hardware-fault", "dmesg"),
    ("NVRM: API mismatch: the client has the version 550.1", "driver-mismatch", ""),
    ('could not select device driver "" with capabilities: [[gpu]].', "no-driver", "container"),
    ("requirement error: unsatisfied condition: cuda>=12.6, please update", "driver-too-old", "12.6"),
    ("nvcc fatal   : Unsupported gpu architecture 'compute_120'", "toolkit-too-old-for-gpu", "sm_120"),
    ("nvcc fatal   : Unsupported gpu architecture 'compute_35'", "gpu-too-old-for-toolkit", "sm_35"),
    ("ptxas fatal : Value 'sm_90a' is not defined for option 'gpu-name'", "toolkit-too-old-for-gpu", "sm_90"),
    ("nvrtc: error: invalid value for --gpu-architecture (-arch)", "toolkit-too-old-for-gpu", ""),
    ("ptxas fatal : Unsupported .version 8.5; current version is '8.1'", "mixed-libraries", "8.5"),
    ("ERROR: CUDA kernel mul_q has no device code compatible with CUDA arch 610.", "no-kernel-image", ""),
    ("error : Feature '.bf16' requires .target sm_80 or higher", "feature-unsupported", "sm_80"),
    ("RuntimeError: FlashAttention only supports Ampere GPUs or newer.", "feature-unsupported", "Ampere"),
    ("ValueError: Bfloat16 is only supported on GPUs with compute capability of at least 8.0.", "type-unsupported", ""),
    ("the library libcufft.so.11 was not found", "missing-sublibrary", "libcufft.so.11"),
    ("\tlibcudnn.so.8 => not found", "missing-sublibrary", "libcudnn.so.8"),
    ("FileNotFoundError: Could not find module 'cudart64_12.dll'", "missing-sublibrary", "cudart64_12.dll"),
    ("cublas64_11.dll was not found", "missing-sublibrary", "cublas64_11.dll"),
    ('LoadLibrary failed with error 126 "" when trying to load "C:\\ort\\onnxruntime_providers_cuda.dll"', "missing-sublibrary", "Windows"),
    ("libnvidia-ml.so.1: cannot open shared object file", "no-driver", ""),
    ("./job: /opt/libcublas.so: version `libcublas.so.12' not found (required by ./job)", "mixed-libraries", ""),
    ("ImportError: ext.so: undefined symbol: cublasLtMatmulAlgoInit", "mixed-libraries", "cublasLtMatmulAlgoInit"),
    ("ImportError: ext.so: undefined symbol: cuTensorMapEncodeTiled", "driver-too-old", "cuTensorMapEncodeTiled"),
    ("cudaMallocAsync(&p, n, stream) failed: operation not supported", "feature-unsupported", "pools"),
]  # fmt: skip
