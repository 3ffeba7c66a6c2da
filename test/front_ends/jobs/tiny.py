"""A framework in miniature, which reaches the simulated device through ctypes and starts at once."""

from __future__ import annotations

from ctypes import CDLL, byref, c_float, c_size_t, c_void_p
from typing import Any

runtime, cublas, driver = CDLL("libcudart.so"), CDLL("libcublas.so"), CDLL("libcuda.so.1")


def call(function: Any, *arguments: object) -> None:
    status = function(*arguments)
    if status != 0:
        raise RuntimeError(f"{function.__name__} gave {status}")


def create(function: Any, *arguments: object) -> c_void_p:
    made = c_void_p()
    call(function, byref(made), *arguments)
    return made


def allocate(size: int) -> c_void_p:
    return create(runtime.cudaMalloc, c_size_t(size))


def exhaust() -> None:
    allocate(1 << 40)


def multiply(leading_dimension: int = 8) -> None:
    """It is refused if the leading dimension is under 8."""
    a, b, c = (allocate(4096) for _ in range(3))
    one, zero = byref(c_float(1)), byref(c_float(0))
    handle = create(cublas.cublasCreate_v2)
    call(cublas.cublasSgemm_v2, handle, 0, 0, 8, 6, 4, one, a, leading_dimension, b, 4, zero, c, 8)


def launch(name: str) -> None:
    allocate(16)
    kernel = create(driver.cuModuleGetFunction, create(driver.cuModuleLoadData, b"kernels"), name.encode())
    call(driver.cuLaunchKernel, kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None)
    call(runtime.cudaDeviceSynchronize)
