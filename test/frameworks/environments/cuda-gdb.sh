# shellcheck shell=bash disable=SC2034  # read by scripts/framework-env
# NVIDIA's debugger, which opens a core dump with no GPU, and the headers that describe a dump.
packages=('cuda-gdb=13.2')
gigabytes=1
simulated=false
