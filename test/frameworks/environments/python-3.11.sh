# shellcheck shell=bash disable=SC2034  # read by scripts/framework-env
packages=('python=3.11' greenlet)
gigabytes=1
