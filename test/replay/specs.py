"""Sound calls that between them use every part of the replay, with the entry point that each should get."""

CONV = "conv x=2x4x9x8 w=8x4x3x3"
GROUPED = "conv x=2x4x9x8 w=8x2x3x3 groups=2"

SOUND = {
    "gemm m=33 n=7 k=19 transa=t lda=25": "cublasSgemm_v2",
    "gemm m=5 n=4 k=3 type=c64 transb=c scalars=device": "cublasZgemm_v2",
    "gemm m=8 n=8 k=8 batch=3 type=f16 compute=f16": "cublasHgemmStridedBatched",
    "gemm m=5 n=3 k=7 batch=1500 batching=pointers type=f64": "cublasDgemmBatched",
    "gemm m=9 n=5 k=300 type=bf16": "cublasGemmEx",
    "gemm m=8 n=5 k=12 batch=4 batching=pointers type=i8 typec=i32": "cublasGemmBatchedEx",
    "gemm m=6 n=5 k=4 batch=3 stridea=0 strideb=-20 math=fast-f16": "cublasGemmStridedBatchedEx",
    "gemm m=6 n=1 k=9 vector=yes transa=t incb=-2 incc=3 math=tf32": "cublasSgemv_v2",
    "gemm m=16 n=9 k=8 batch=2 type=f16 bias=f16 activation=gelu addend=f16 workspace=1024": "cublasLtMatmul",
    "gemm m=6 n=9 k=8 ordera=row orderb=row orderc=row transb=t": "cublasLtMatmul",
    f"{CONV} pad=1 stride=2x1 mode=convolution": "cudnnConvolutionForward",
    f"{GROUPED} dir=backward-data layout=nhwc type=f16": "cudnnConvolutionBackwardData",
    f"{CONV} dir=backward-filter dilation=2 type=f64": "cudnnConvolutionBackwardFilter",
    f"{CONV} bias=f32 activation=relu z=2x8x7x6": "cudnnConvolutionBiasActivationForward",
    f"{CONV} activation=relu": "cudnnConvolutionBiasActivationForward",
    "conv x=2x3x20 w=4x3x5": "cudnnConvolutionForward",
    "copy bytes=5000000 kind=d2h": "cudaMemcpy",
    "copy bytes=100 kind=h2h": "cudaMemcpy",
    "copy bytes=100 kind=peer": "cudaMemcpyPeer",
    "copy width=10 height=4 srcpitch=16 kind=d2d": "cudaMemcpy2D",
    "copy width=10 height=4 depth=3 dstpitch=32 dstrows=5": "cudaMemcpy3D",
}

BACKEND = [
    f"{CONV} api=backend pad=1 padend=0x2 stride=2x1 mode=convolution",
    f"{GROUPED} api=backend algo=0 dir=backward-data layout=nhwc type=f16",
    f"{CONV} api=backend algo=1 dir=backward-filter dilation=2 type=f64",
    f"{CONV} api=backend layout=nhwc bias=f32 activation=gelu z=2x8x7x6",
    f"{CONV} api=backend activation=relu z=1x8x7x6",
]
