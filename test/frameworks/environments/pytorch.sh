# shellcheck shell=bash disable=SC2034  # read by scripts/framework-env
packages=('pytorch=2.10.0=cuda129_mkl_py313*' 'python=3.13' ipykernel pytest)
omit=(cuda-{cuobjdump,nvcc-tools,nvdisasm,nvrtc,nvvm-tools} libcu{blas,dnn,dss,fft,rand,solver,sparse} libmagma
    libnvjitlink nccl triton)
gigabytes=6
cuda=12.9

finish() {
    local name
    for name in cudss.so.0 cufft.so.11 curand.so.10 cusparse.so.12 nccl.so.2; do
        placeholder "$name" lib/libtorch_{cuda,python}.so
    done
}
