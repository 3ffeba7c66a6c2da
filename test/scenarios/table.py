"""Every scenario, a row each. model.py describes the columns, and each program its arguments."""

from scenarios.entry_points import ENTRY_POINTS
from scenarios.model import (
    ANY_CONFIDENCE,
    AT_LEAST_LIKELY,
    AT_MOST_LIKELY,
    CONFIRMED,
    INJECTED,
    LIKELY,
    OTHER_VERSIONS,
    POSSIBLE,
    Incident,
    Scenario,
)
from scenarios.pinpointing import PINPOINTING
from scenarios.verified import VERIFIED

SGEMM = "cublasSgemm_v2"
BATCHED = "cublasGemmBatchedEx"
CONV = "cudnnConvolutionForward"

MLNET = "gemm m=5 n=1001 k=10 transb=t"
MLNET_SHAPE = {"m": 5, "n": 1001, "k": 10}
PADDLE = "conv-dlopen cudnn=7 x=4x1x161x80 w=32x1x11x11 pad=5 stride=2 train=3"
PADDLE_VERSIONS = "--cuda 10.0 --cudnn 7.5 --gpu sm_75"
PADDLE_CALL = {"x": [4, 1, 161, 80], "w": [32, 1, 11, 11], "y": [4, 32, 81, 40], "status": 8}

# TensorFlow swaps the operands, so the m and n of these calls are the n and m of the reports.
FOUNDING = [
    Scenario(
        "tf-dense",
        "gemm m=10 n=30 k=64",
        [
            Incident(
                "driver/toolkit-too-old-for-gpu", AT_MOST_LIKELY, SGEMM,
                {"m": 10, "n": 30, "k": 64, "status": 13}, reference="ok", data="job",
            )
        ],
        sim=f"--cuda 9.0 --cudnn 7 --gpu sm_86 --fail {SGEMM}:13",
        not_on_gpu=OTHER_VERSIONS,
        story="TensorFlow 1.8 on an RTX 3060: 'Blas GEMM launch failed' for a small dense layer",
    ),
    Scenario(
        "mlnet-gradient-other-process",
        f"{MLNET} full=neighbour",
        [
            Incident("memory/held-by-other-process", AT_LEAST_LIKELY, "cublasCreate_v2", reference="not-run"),
            Incident(
                "memory/held-by-other-process", AT_LEAST_LIKELY, SGEMM, MLNET_SHAPE,
                role="victim", reference="ok", data="job",
            ),
        ],
        story="TensorFlow inside .NET: a gradient's GEMM fails. Here another process has filled the GPU",
    ),
    Scenario(
        "mlnet-gradient-own-pool",
        f"{MLNET} full=self",
        [
            Incident("memory/held-by-this-process", AT_LEAST_LIKELY, "cublasCreate_v2", reference="not-run"),
            Incident(
                "memory/held-by-this-process", AT_LEAST_LIKELY, SGEMM, MLNET_SHAPE,
                role="victim", reference="ok", data="job",
            ),
        ],
    ),
    Scenario(
        "paddle-conv-full-gpu",
        f"{PADDLE} full=self",
        [
            Incident(
                "memory/held-by-this-process", ANY_CONFIDENCE, CONV,
                PADDLE_CALL, reference="ok", data="job",
            )
        ],
        sim=PADDLE_VERSIONS,
        not_on_gpu=OTHER_VERSIONS,
        story="Paddle 1.8: training works, and the test phase's first convolution gives EXECUTION_FAILED",
    ),
    Scenario(
        "paddle-conv-empty-gpu",
        PADDLE,
        [Incident("driver/library-failure", POSSIBLE, CONV, PADDLE_CALL, reference="ok", data="job")],
        sim=f"{PADDLE_VERSIONS} --fail {CONV}:8@4",
        not_on_gpu=INJECTED,
    ),
    Scenario(
        "darknet-copy",
        "train steps=400 bad_label=300",
        [
            Incident(
                "memory/earlier-memory-fault", AT_LEAST_LIKELY, "cudaMemcpy", {"bytes": 3072, "status": 700},
                role="victim", reference="unreadable", suspects=["mark_label"],
            )
        ],
        sim="--fault mark_label:700",
        story="darknet: a host-to-device copy fails after some hundred steps",
    ),
    Scenario(
        "tf-batched",
        "gemm m=96 n=12 k=12 batch=147456",
        [
            Incident(
                "unsupported-config/batch-limit", LIKELY, BATCHED,
                {"m": 96, "n": 12, "k": 12, "batch": 147456, "status": 15}, reference="ok", data="job",
            )
        ],
        sim="--cuda 9.1 --cudnn 7 --gpu sm_70 --batch-limit 65535",
        not_on_gpu=OTHER_VERSIONS,
        story="TensorFlow 1.10: a batched GEMM gives NOT_SUPPORTED at a batch of 147456, and works at 49152",
    ),
]  # fmt: skip

DRIVER = [
    Scenario(
        "no-device",
        "devices",
        [
            Incident(
                "driver/no-device", AT_LEAST_LIKELY, "cudaGetDeviceCount",
                {"status": 100}, reference="not-run",
            )
        ],
        sim="--gpus 0",
        not_on_gpu=OTHER_VERSIONS,
    ),
    Scenario(
        "no-device-old-numbering",
        "gemm",
        [Incident("driver/no-device", AT_LEAST_LIKELY, "cudaMalloc", {"status": 38})],
        sim="--gpus 0 --cuda 9.0 --cudnn 7 --gpu sm_70",
        not_on_gpu=OTHER_VERSIONS,
    ),
    Scenario(
        "stub-driver",
        "gemm",
        [Incident("driver/stub-driver", AT_LEAST_LIKELY, "cudaMalloc", {"status": 34})],
        sim="--fail cuInit:34",
        not_on_gpu=OTHER_VERSIONS,
    ),
    Scenario(
        "toolkit-10-on-ampere",
        "conv",
        [
            Incident(
                "driver/toolkit-too-old-for-gpu", AT_MOST_LIKELY, CONV,
                {"x": [2, 3, 16, 16]}, reference="ok",
            )
        ],
        sim=f"--cuda 10.0 --cudnn 7 --gpu sm_80 --fail {CONV}:8",
        not_on_gpu=OTHER_VERSIONS,
    ),
    Scenario(
        "gemm-fails-on-a-sound-stack",
        "gemm m=33 n=17 k=9 transa=t lda=16",
        [
            Incident(
                "driver/library-failure", POSSIBLE, SGEMM,
                {"m": 33, "n": 17, "k": 9}, reference="ok", data="job",
            )
        ],
        sim=f"--fail {SGEMM}:13",
        not_on_gpu=INJECTED,
    ),
    Scenario(
        "conv-fails-on-a-sound-stack",
        "conv x=2x4x9x7 w=6x2x3x3 groups=2 pad=1",
        [
            Incident(
                "driver/library-failure", POSSIBLE, CONV,
                {"y": [2, 6, 9, 7], "status": 5000}, reference="ok",
            )
        ],
        sim=f"--fail {CONV}:5000",
        not_on_gpu=INJECTED,
    ),
]  # fmt: skip

MEMORY = [
    Scenario(
        "larger-than-the-gpu",
        "allocate percent=200",
        [Incident("memory/out-of-memory", AT_LEAST_LIKELY, "cudaMalloc", {"status": 2}, reference="not-run")],
    ),
    Scenario(
        "allocation-after-own-pool",
        "allocate percent=10 full=self",
        [Incident("memory/out-of-memory", AT_LEAST_LIKELY, "cudaMalloc", {"status": 2})],
    ),
    Scenario(
        "allocation-beside-other-process",
        "allocate percent=10 full=neighbour",
        [Incident("memory/held-by-other-process", AT_LEAST_LIKELY, "cudaMalloc", {"status": 2})],
    ),
    Scenario(
        "cudnn-handle-beside-other-process",
        "conv",
        [Incident("memory/held-by-other-process", AT_LEAST_LIKELY, "cudnnCreate", reference="not-run")],
        sim="--memory 4G --other-process 3780M",
        not_on_gpu=INJECTED,
    ),
    Scenario(
        "fault-met-by-a-sync",
        "steps start fault sync exit=1",
        [
            Incident(
                "memory/earlier-memory-fault", AT_LEAST_LIKELY, "cudaDeviceSynchronize", {"status": 700},
                role="victim", suspects=["mark_label"],
            )
        ],
        sim="--fault mark_label:700",
    ),
    Scenario(
        "fault-in-old-numbering",
        "train steps=5 bad_label=3",
        [
            Incident(
                "memory/earlier-memory-fault", AT_LEAST_LIKELY, "cudaMemcpy",
                {"status": 77, "status_name": "cudaErrorIllegalAddress"},
                role="victim", suspects=["mark_label"],
            )
        ],
        sim="--cuda 10.0 --cudnn 7 --gpu sm_70 --fault mark_label:700",
        not_on_gpu=OTHER_VERSIONS,
    ),
    Scenario(
        "misaligned-access-in-a-kernel",
        "train steps=5 bad_label=3",
        [
            Incident(
                "memory/earlier-memory-fault", AT_LEAST_LIKELY, "cudaMemcpy", {"status": 716},
                role="victim", suspects=["mark_label"],
            )
        ],
        sim="--fault mark_label:716",
        not_on_gpu=INJECTED,
    ),
]  # fmt: skip

BAD_ARGUMENT = "unsupported-config/bad-argument"
SHAPE_MISMATCH = "unsupported-config/conv-shape-mismatch"
UNSUPPORTED_CONFIG = [
    Scenario(
        "lda-too-small",
        "gemm m=10 n=30 k=64 lda=9",
        [
            Incident(
                BAD_ARGUMENT, CONFIRMED, SGEMM,
                {"m": 10, "n": 30, "k": 64, "status": 7}, reference="invalid",
            )
        ],
    ),
    Scenario(
        "ldb-of-the-untransposed-matrix",
        "gemm m=4 n=30 k=6 transb=t ldb=6",
        [Incident(BAD_ARGUMENT, CONFIRMED, SGEMM, {"m": 4, "n": 30, "k": 6}, reference="invalid")],
    ),
    Scenario(
        "negative-size",
        "gemm m=4 n=-3 k=6",
        [Incident(BAD_ARGUMENT, CONFIRMED, SGEMM, {"n": -3}, reference="invalid")],
    ),
    Scenario(
        "ldc-too-small-in-a-batch",
        "gemm m=12 n=96 k=12 ldc=8 batch=50",
        [Incident(BAD_ARGUMENT, CONFIRMED, BATCHED, {"m": 12, "batch": 50}, reference="invalid")],
    ),
    Scenario(
        "bad-argument-on-an-old-toolkit",
        "gemm m=10 n=30 k=64 lda=9",
        [Incident(BAD_ARGUMENT, CONFIRMED, SGEMM, reference="invalid")],
        sim="--cuda 9.0 --cudnn 7 --gpu sm_86",
        not_on_gpu=OTHER_VERSIONS,
    ),
    Scenario(
        "no-such-copy-kind",
        "steps start bad-copy=64 exit=1",
        [Incident(BAD_ARGUMENT, CONFIRMED, "cudaMemcpy", {"bytes": 64, "status": 21}, reference="invalid")],
    ),
    Scenario(
        "no-memory-pools",
        "job stream + blas + gemm a=pooled",
        [Incident("unsupported-config/feature-unsupported", LIKELY, "cudaMallocAsync", {"status": 801})],
        sim="--fail cudaMallocAsync:801",
        not_on_gpu=OTHER_VERSIONS,
    ),
    Scenario(
        "channels-disagree",
        "conv x=2x3x16x16 w=4x5x3x3",
        [
            Incident(
                SHAPE_MISMATCH, CONFIRMED, CONV,
                {"x": [2, 3, 16, 16], "w": [4, 5, 3, 3]}, reference="invalid",
            )
        ],
    ),
    Scenario(
        "output-ignores-the-stride",
        "conv-dlopen x=2x3x16x16 w=4x3x3x3 stride=2 y=2x4x14x14",
        [Incident(SHAPE_MISMATCH, CONFIRMED, CONV, {"y": [2, 4, 14, 14]}, reference="invalid")],
    ),
    Scenario(
        "refusal-that-the-job-ignores",
        "conv y=2x4x16x16 errors=ignore",
        [Incident(SHAPE_MISMATCH, CONFIRMED, CONV, {"y": [2, 4, 16, 16]}, reference="invalid")],
    ),
]  # fmt: skip

INCONCLUSIVE = [
    Scenario(
        "free-memory-cannot-be-read",
        "gemm m=10 n=30 k=64",
        [Incident("inconclusive/unknown", ANY_CONFIDENCE, SGEMM, {"m": 10, "status": 13}, role=None)],
        sim=f"--fail {SGEMM}:13 --fail cuMemGetInfo_v2:999 --fail nvmlInit_v2:9",
        not_on_gpu=INJECTED,
    ),
    Scenario(
        "nan-among-the-operands",
        "gemm poison=nan",
        [Incident("driver/library-failure", POSSIBLE, SGEMM, reference="non-finite")],
        sim=f"--fail {SGEMM}:13",
        not_on_gpu=INJECTED,
    ),
]  # fmt: skip

HEALTHY = [
    Scenario("healthy-gemm", "gemm m=10 n=30 k=64 transa=t ldc=16"),
    Scenario("healthy-empty-gemm", "gemm m=4 n=0 k=4"),
    Scenario("healthy-nan", "gemm poison=nan"),
    Scenario("healthy-batch-at-the-limit", "gemm m=12 n=96 k=12 batch=512", sim="--batch-limit 512"),
    Scenario("healthy-conv", "conv x=2x4x9x7 w=6x2x3x3 groups=2 pad=1 train=2"),
    Scenario("healthy-conv-by-dlopen", "conv-dlopen stride=2 train=2"),
    Scenario("healthy-training", "train steps=400"),
    Scenario("healthy-pool-that-backs-off", "allocate percent=300 retry=smaller"),
    Scenario("healthy-algorithm-fallback", "conv algo=3 fallback=0"),
    Scenario("healthy-threads", "steps threads=4"),
    Scenario("healthy-graph", "steps start begin-capture gemm=5 end-capture launch-graph sync checksum=15"),
    Scenario("healthy-old-toolkit", "gemm", sim="--cuda 9.0 --cudnn 7 --gpu sm_86",
             not_on_gpu=OTHER_VERSIONS),
]  # fmt: skip

SCENARIOS = [
    *FOUNDING,
    *DRIVER,
    *MEMORY,
    *UNSUPPORTED_CONFIG,
    *INCONCLUSIVE,
    *HEALTHY,
    *ENTRY_POINTS,
    *PINPOINTING,
    *VERIFIED,
]
