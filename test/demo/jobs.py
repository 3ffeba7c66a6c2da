"""The demo's jobs: jobs.py NAME.

Each makes the calls of the scenario that has its name. They go through ctypes, so that the demo needs none of
NVIDIA's headers or compilers.
"""

from __future__ import annotations

import ctypes
import os
import sys
from contextlib import suppress
from ctypes import CDLL, byref, c_float, c_size_t, c_void_p
from typing import Any

MIB = 1 << 20
HOST_TO_DEVICE = 1
AS_IT_IS, TRANSPOSED = 0, 1
F32, NCHW, CORRELATION, DEFAULT_ALGORITHM = 0, 0, 1, -1
ONE, ZERO = byref(c_float(1)), byref(c_float(0))


def exit_on_failure(status: int, function: Any, _arguments: object) -> None:
    if status != 0:
        sys.exit(f"{function.__name__} failed with status {status}")


class Checked(CDLL):
    """Statuses are checked after each call, and not around it, so that a report shows the caller's line."""

    def __getitem__(self, name: str) -> Any:
        function: Any = super().__getitem__(name)
        function.errcheck = exit_on_failure
        return function


runtime, cublas, cudnn = Checked("libcudart.so"), Checked("libcublas.so"), Checked("libcudnn.so")


def create(function: Any, *arguments: object) -> c_void_p:
    made = c_void_p()
    function(byref(made), *arguments)
    return made


def upload(data: bytes) -> c_void_p:
    device = create(runtime.cudaMalloc, c_size_t(len(data)))
    runtime.cudaMemcpy(device, data, c_size_t(len(data)), HOST_TO_DEVICE)
    return device


def ones(count: int) -> c_void_p:
    return upload(bytes(c_float(1)) * count)


def batch_of(elements: int, batch: int) -> c_void_p:
    first = ones(elements * batch).value or 0
    step = elements * ctypes.sizeof(c_float)
    return upload(bytes((c_void_p * batch)(*range(first, first + batch * step, step))))


def fill_gpu() -> None:
    free, total = c_size_t(), c_size_t()
    runtime.cudaMemGetInfo(byref(free), byref(total))
    runtime.cudaMalloc(byref(c_void_p()), c_size_t(free.value // (2 * MIB) * 2 * MIB))


def dense_layer() -> None:
    m, n, k = 10, 30, 64
    a, b, c = ones(m * k), ones(k * n), ones(m * n)
    handle = create(cublas.cublasCreate_v2)
    cublas.cublasSgemm_v2(handle, AS_IT_IS, AS_IT_IS, m, n, k, ONE, a, m, b, k, ZERO, c, m)


def gradient_beside_a_neighbour() -> None:
    """Like TensorFlow, it tries the product even if the handle could not be made."""
    begin, done = os.pipe(), os.pipe()
    if os.fork() == 0:
        os.close(begin[1])
        os.read(begin[0], 1)
        fill_gpu()
        os.write(done[1], b".")
        os.read(begin[0], 1)
        os._exit(0)
    os.close(done[1])
    m, n, k = 5, 1001, 10
    a, b, c = ones(m * k), ones(n * k), ones(m * n)
    os.write(begin[1], b".")
    os.read(done[0], 1)
    handle = c_void_p()
    with suppress(SystemExit):
        cublas.cublasCreate_v2(byref(handle))
    cublas.cublasSgemm_v2(handle, AS_IT_IS, TRANSPOSED, m, n, k, ONE, a, m, b, n, ZERO, c, m)


def tensor(*sizes: int) -> tuple[c_void_p, c_void_p]:
    descriptor = create(cudnn.cudnnCreateTensorDescriptor)
    cudnn.cudnnSetTensor4dDescriptor(descriptor, NCHW, F32, *sizes)
    return descriptor, ones(sizes[0] * sizes[1] * sizes[2] * sizes[3])


def convolution_on_a_full_gpu() -> None:
    filters = create(cudnn.cudnnCreateFilterDescriptor), ones(32 * 11 * 11)
    cudnn.cudnnSetFilter4dDescriptor(filters[0], F32, NCHW, 32, 1, 11, 11)
    layer = create(cudnn.cudnnCreateConvolutionDescriptor)
    cudnn.cudnnSetConvolution2dDescriptor(layer, 5, 5, 2, 2, 1, 1, CORRELATION, F32)
    phases = [(tensor(batch, 1, 161, 80), tensor(batch, 32, 81, 40)) for batch in (1, 4)]
    handle = create(cudnn.cudnnCreate)
    for x, y in phases:
        arguments = (*x, *filters, layer, 0, None, c_size_t(0), ZERO, *y)
        cudnn.cudnnConvolutionForward(handle, ONE, *arguments)
        fill_gpu()


def training_with_a_bad_label() -> None:
    driver = Checked("libcuda.so.1")
    images = bytes(c_float(1)) * 16 * 48
    inputs, weights, outputs = upload(images), ones(20 * 48), ones(20 * 16)
    module = create(driver.cuModuleLoadData, b"kernels")
    mark_label = create(driver.cuModuleGetFunction, module, b"mark_label")
    handle = create(cublas.cublasCreate_v2)
    for step in range(400):
        runtime.cudaMemcpy(inputs, images, c_size_t(len(images)), HOST_TO_DEVICE)
        operands = (ONE, weights, 20, inputs, 48, ZERO, outputs, 20)
        cublas.cublasSgemm_v2(handle, AS_IT_IS, AS_IT_IS, 20, 16, 48, *operands)
        if step == 300:
            driver.cuLaunchKernel(mark_label, 1, 1, 1, 1, 1, 1, 0, None, None, None)


def large_batch() -> None:
    m, n, k, batch = 96, 12, 12, 147456
    a, b, c = batch_of(m * k, batch), batch_of(k * n, batch), batch_of(m * n, batch)
    operands = (ONE, a, F32, m, b, F32, k, ZERO, c, F32, m, batch, F32, DEFAULT_ALGORITHM)
    handle = create(cublas.cublasCreate_v2)
    cublas.cublasGemmBatchedEx(handle, AS_IT_IS, AS_IT_IS, m, n, k, *operands)


JOBS = {
    "tf-dense": dense_layer,
    "mlnet-gradient-other-process": gradient_beside_a_neighbour,
    "paddle-conv-full-gpu": convolution_on_a_full_gpu,
    "darknet-copy": training_with_a_bad_label,
    "tf-batched": large_batch,
}

if __name__ == "__main__":
    JOBS[sys.argv[1]]()
