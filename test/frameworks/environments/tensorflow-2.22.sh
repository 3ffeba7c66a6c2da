# shellcheck shell=bash disable=SC2034  # read by scripts/framework-env
packages=('python=3.12' pip)
# It cannot be imported with NumPy 2.6.
wheels=('tensorflow==2.22.0' 'numpy<2.6')
gigabytes=4
