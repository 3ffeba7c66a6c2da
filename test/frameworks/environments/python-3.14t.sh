# shellcheck shell=bash disable=SC2034  # read by scripts/framework-env
packages=('python=3.14.*=*_cp314t' greenlet)
gigabytes=1
