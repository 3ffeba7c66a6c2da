"""A tiny framework, which launches kernels by name through the driver."""

from __future__ import annotations

import ctypes

driver = ctypes.CDLL("libcuda.so.1")
context, module = ctypes.c_void_p(), ctypes.c_void_p()


def check(status: int) -> None:
    if status:
        raise RuntimeError(f"CUDA error {status}")


def launch(*names: str) -> None:
    for name in names:
        kernel = ctypes.c_void_p()
        check(driver.cuModuleGetFunction(ctypes.byref(kernel), module, name.encode()))
        check(driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None))


def wait() -> None:
    check(driver.cuCtxSynchronize())


check(driver.cuInit(0))
check(driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0))
check(driver.cuCtxSetCurrent(context))
check(driver.cuModuleLoadData(ctypes.byref(module), b"code"))
