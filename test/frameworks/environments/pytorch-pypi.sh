# shellcheck shell=bash disable=SC2034  # read by scripts/framework-env
# What `pip install torch` gives. The wheel pins Triton and each of NVIDIA's libraries.
packages=('python=3.12' pip)
wheels=('torch==2.10.0' 'numpy==2.3.5')
gigabytes=12

# The wheel's RPATH beats LD_LIBRARY_PATH, so the libraries that the simulator replaces must be out of the way.
finish() {
    mv lib/python3.12/site-packages/nvidia/{cuda_runtime,cublas,cudnn}/lib/*.so.* vendor/
}
