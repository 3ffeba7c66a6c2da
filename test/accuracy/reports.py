"""Public bug reports whose cause was confirmed in their threads, recreated from the conditions they give.
A name is the project and the number of its issue."""

from accuracy.model import Case

OWN, OTHER = "held-by-this-process", "held-by-other-process"
OLD_TOOLKIT, MIXED, DEFECT = "toolkit-too-old-for-gpu", "mixed-libraries", "known-library-defect"
CONV = "cudnnConvolutionForward"
F16 = "gemm api=ex type=f16 transa=t m=4096 n=14 k=4096"

REPORTS = [
    Case("tensorflow-11812", OTHER, "gemm when=later errors=ignore + blas errors=ignore + go + sync",
         "--memory 8G --other-process 8150M"),
    Case("tensorflow-24496", OWN, "fill leave=400 + dnn", "--memory 8G --fail cudnnCreate:INTERNAL_ERROR"),
    Case("deeplabcut-1299", OWN, "fill leave=250 + dnn",
         "--memory 8G --cuda 10.0 --cudnn 7 --gpu sm_75 --fail cudnnCreate:NOT_INITIALIZED"),
    Case("jax-13504", OWN, "allocate mib=60000 + fill leave=30 + blas", "--memory 80G"),
    Case("lm-evaluation-harness-1689", OWN, "fill leave=8 pieces=600 + blas",
         "--fail cublasCreate:NOT_INITIALIZED"),
    Case("ik-llama-2288", OWN, "blas + gemm when=later + go + fill leave=2 pieces=200 + go",
         "--memory 24G --gpu sm_86 --fail cublasSgemm:INVALID_VALUE@2"),
    Case("chainer-3922", "workspace-too-small",
         "dnn + conv x=32x96x27x27 w=256x96x5x5 pad=2 algo=7 workspace=8388608",
         "--cuda 9.0 --cudnn 7.0 --gpu sm_70"),
    Case("pytorch-stoi-4", "host-pointer", "blas + gemm b=host",
         "--cuda 10.2 --cudnn 7 --gpu sm_70 --fail cublasSgemm:EXECUTION_FAILED"),
    Case("llama-cpp-4638", "wrong-device", "stream + copy from=peer async=yes",
         "--cuda 12.1 --gpus 2 --fail cudaMemcpyAsync:INVALID_VALUE"),
    Case("fil-backend-63", "buffer-too-short", "stream + copy kind=d2h bytes=512000 from=short async=yes"),
    Case("pytorch-192061", "freed-buffer",
         "stream + lt + matmul workspace=1048576 scratch=kept when=later + capture + go + end-capture"
         " + free + launch-graph + sync",
         "--gpu sm_90 --fault simulated_cublas_gemm:700", role="victim"),
    Case("keras-yolo3-332", OLD_TOOLKIT, "blas + gemm",
         "--cuda 9.0 --cudnn 7.4 --gpu sm_75 --fail cublasSgemm:EXECUTION_FAILED"),
    Case("tensorflow-25403", OLD_TOOLKIT, "blas + gemm + gemm m=128 n=10 k=784",
         "--cuda 9.2 --cudnn 7 --gpu sm_75 --fail cublasSgemm:EXECUTION_FAILED@2"),
    Case("3dctn-2", OLD_TOOLKIT, "dnn + conv + normalise",
         "--cuda 10.1 --cudnn 7 --gpu sm_86 --fail cudnnBatchNormalizationForwardInference:EXECUTION_FAILED"),
    Case("onnxruntime-26181", "no-kernel-image", "kernel",
         "--cuda 12.8 --gpu sm_120 --fail cuLaunchKernel:209"),
    Case("qanet-5", "driver-too-old", "dnn", "--cuda 9.1 --cudnn 7.0 --gpu sm_61 --driver 9.0"),
    Case("numba-8985", "stub-driver", "driver", "--cuda 12.1 --fail cuInit:34"),
    Case("pytorch-170676", MIXED, f"blas + {F16}", "--gpu sm_89 --fail cublasGemmEx:INVALID_VALUE",
         foreign="libcublasLt.so.13=12.9"),
    Case("vllm-35608", MIXED, "blas + gemm api=ex type=f16", "--cuda 12.8 --fail cublasGemmEx:INVALID_VALUE",
         foreign="libcublas.so.13=12.1"),
    Case("py-faster-rcnn-892", MIXED, "allocate + blas",
         "--cuda 10.0 --cudnn 7.4 --gpu sm_70 --driver 10.1 --fail cublasCreate:NOT_INITIALIZED",
         foreign="libcublas.so.13=10.1"),
    Case("pytorch-188892", MIXED, "dnn + conv", f"--fail {CONV}:1002"),
    Case("darknet-6919", MIXED, "blas + kernel",
         "--cuda 10.1 --cudnn 7 --gpu sm_70 --fail __cudaLaunchKernel:INVALID_VALUE"
         " --fail cudaLaunchKernel:INVALID_VALUE", foreign="libcudart.so.13=10.0"),
    Case("pytorch-52263", DEFECT, "dnn + conv",
         f"--cuda 11.1 --cudnn 8.0.5 --gpu sm_75 --fail {CONV}:INTERNAL_ERROR"),
    Case("fastdeploy-1327", DEFECT, "dnn + conv algo=1 workspace=1048576",
         f"--cuda 11.8 --cudnn 8 --fail {CONV}:NOT_SUPPORTED"),
    Case("mask-rcnn-258", "watchdog-timeout",
         "dnn + conv when=later + kernel name=label + sync errors=ignore + go",
         "--cuda 9.0 --cudnn 7 --gpu sm_61 --fault mark_label:702"),
    Case("vllm-5222", "hardware-fault", "kernel + copy kind=d2h", "--fault clip:214"),
    Case("gpu-burn-1", "hardware-fault", "blas + gemm + sync + copy kind=d2h",
         "--cuda 9.1 --cudnn 7 --gpu sm_60 --fail cuMemcpyDtoH:999 --fail cuStreamQuery:999"
         " --fail cuMemGetInfo:999 --fail nvmlDeviceGetHandleByUUID:15"),
    Case("pointcnn-212", "batch-limit", "blas + gemm api=pointers m=96 n=12 k=12 batch=147456",
         "--cuda 9.2 --cudnn 7 --gpu sm_70 --memory 32G --batch-limit 65535"),
    Case("pytorch-11065", "size-limit", "dnn + conv x=1024x3x224x224 w=64x3x3x3 pad=1",
         f"--cuda 9.0 --cudnn 7 --gpu sm_70 --memory 32G --fail {CONV}:NOT_SUPPORTED"),
    Case("pytorch-17897", "size-limit", "blas + gemm api=gemv m=65133 n=1 k=35783 + sync",
         "--cuda 9.2 --cudnn 7 --gpu sm_70 --fault simulated_cublas_gemm:700", role="victim"),
    Case("tensorflow-54463", DEFECT, "blas + gemm api=gemv m=1638400 n=1 k=3",
         "--cuda 11.2 --cudnn 8 --fail cublasSgemv:NOT_SUPPORTED"),
    Case("pytorch-64920", "bad-argument", "blas + gemm m=64 n=16 k=128 ldb=127", "--cuda 11.1 --cudnn 8"),
    Case("mineru-1508", "type-unsupported", "blas + gemm api=strided type=bf16 batch=8",
         "--cuda 12.1 --gpu sm_52 --fail cublasGemmStridedBatchedEx:NOT_SUPPORTED"),
    Case("pytorch-108411", "type-unsupported", "lt + matmul type=fp8 out=f16 transa=t m=16 n=16 k=16",
         "--cuda 12.1"),
    Case("cuda-library-samples-242", "layout-unsupported", "lt + matmul type=fp8 out=f16",
         "--cuda 12.2 --gpu sm_89"),
    Case("ctranslate2-1865", "misaligned", "blas + gemm api=ex type=i8 out=i32 transa=t m=51866 n=24 k=1280",
         "--cuda 12.8 --gpu sm_120 --fail cublasGemmEx:NOT_SUPPORTED"),
    Case("onnxruntime-15981", "misaligned", "blas + gemm api=pointers batch=12 compute=77 a=+2 + sync",
         "--cuda 11.8 --cudnn 8 --gpu sm_86", role="victim"),
    Case("pytorch-1406", "conv-shape-mismatch", "dnn + conv x=3x3x7x7 w=10x1x3x3 stride=3"),
    Case("pytorch-15446", "conv-shape-mismatch", "dnn + conv x=1x1x2x2 w=2x1x3x3"),
    Case("chainer-3874", "algorithm-unsupported",
         "dnn + conv x=2x3x4x3 w=2x3x3x3 dilation=2 pad=2 gradient=data algo=1 workspace=1048576",
         "--cuda 9.0 --cudnn 7 --gpu sm_61"),
    Case("transformers-12935", "earlier-assert", "kernel name=label + blas",
         "--cuda 10.2 --cudnn 7 --gpu sm_70 --fault mark_label:710 --fail cublasCreate:ALLOC_FAILED",
         role="victim"),
    Case("darknet-4655", "earlier-memory-fault", "blas + gemm + kernel name=label + copy kind=d2h",
         "--cuda 10.1 --cudnn 7.6.0 --gpu sm_75 --fault mark_label:700", role="victim"),
    Case("paddleocr-2329", "used-after-fork", "allocate + fork + allocate"),
    Case("pytorch-99397", "capture-violation",
         "stream + gemm m=32 n=32 k=32 when=later + capture + blas + go"),
    # The race is the job's own logic, but no cause names it: what the call was given is a mismatch.
    Case("onnxruntime-3828", "conv-shape-mismatch", "dnn + conv when=later + reshape-input + go"),
    Case("pytorch-1504", "no-device", "dnn", "--cuda 9.0 --cudnn 7 --gpu sm_61", visible="[0]"),
]  # fmt: skip

# darknet-6919: the 10.0 runtime reads the injected status as one that mixed toolkits cannot cause.
# fastdeploy-1327: the report names no release, so no table of defects can hold it.
# Any other miss fails `make accuracy`.
KNOWN_MISSES = {"darknet-6919", "fastdeploy-1327"}

NOT_RECREATED = {
    "jax-16901": "the framework refuses an old cuDNN by itself, and no library call fails",
    "synchformer-9": "the simulated cuDNN has no parts to lose; test_endings.py has it on NVIDIA's own",
    "ultralytics-7716": "the machine cannot be suspended; the rule is tested on stored facts",
}
