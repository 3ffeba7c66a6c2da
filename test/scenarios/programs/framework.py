#!/usr/bin/env python3
"""A product and a convolution in a real framework: framework torch|jax|cupy|paddle [WORD]...

`exit-1` ends it with that status. PyTorch also takes `too-large`, `attention`, `compiled` and `bad-index`.

Inputs are small whole numbers and results are rounded, so the output does not depend on the algorithm.
"""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from typing import Any, NoReturn

CANNOT_RUN = 77


def cannot_run(reason: str) -> NoReturn:
    print(reason)
    sys.exit(CANNOT_RUN)


def load(name: str) -> Any:
    if not importlib.util.find_spec(name.partition(".")[0]):
        cannot_run(f"{name} is not installed for {sys.executable}")
    return importlib.import_module(name)


def operands() -> list[Any]:
    numpy = load("numpy")
    random = numpy.random.default_rng(1)
    shapes = (96, 64), (64, 48), (2, 8, 16, 16), (16, 8, 3, 3)
    return [random.integers(-3, 4, shape).astype("float32") for shape in shapes]


def attend(torch: Any) -> None:
    attention = importlib.import_module("torch.nn.attention")
    heads = torch.ones(2, 4, 128, 64, device="cuda", dtype=torch.float16, requires_grad=True)
    torch.nn.functional.scaled_dot_product_attention(heads, heads, heads).sum().backward()
    if torch.cuda.get_device_capability() >= (8, 0) and "SIM_RUN" not in os.environ:
        with attention.sdpa_kernel(attention.SDPBackend.CUDNN_ATTENTION):
            torch.nn.functional.scaled_dot_product_attention(heads, heads, heads)


def step_with_a_bad_index(torch: Any, table: Any) -> None:
    """The warm-up loads each kernel, which would otherwise wait for the faulting one."""
    for last_id in (1, len(table)):
        ids = torch.tensor([0] * 63 + [last_id]).cuda()
        hidden = torch.nn.functional.embedding(ids, table)
        for _ in range(100):
            hidden = torch.relu(hidden @ table[:64])
        hidden.cpu()


def run_torch(torch: Any) -> Iterator[Any]:
    if not torch.version.cuda:
        cannot_run("this PyTorch was built without CUDA")
    a, b, x, w = (torch.from_numpy(array).cuda() for array in operands())
    if "too-large" in sys.argv:
        torch.empty(1 << 40, device="cuda")
    if "attention" in sys.argv:
        attend(torch)
    if "compiled" in sys.argv:
        load("triton")
        torch.compile(lambda left, right: torch.relu(left @ right))(a, b)
    if "bad-index" in sys.argv:
        step_with_a_bad_index(torch, a)
    yield (a @ b).cpu().numpy()
    yield torch.nn.functional.conv2d(x, w).cpu().numpy()


def run_jax(jax: Any) -> Iterator[Any]:
    if not importlib.util.find_spec("jax_plugins"):
        cannot_run("this JAX has no GPU plug-in")
    a, b, x, w = (jax.device_put(array, jax.devices("cuda")[0]) for array in operands())
    yield jax.device_get(a @ b)
    yield jax.device_get(jax.lax.conv(x, w, (1, 1), "VALID"))


def run_cupy(cupy: Any) -> Iterator[Any]:
    a, b = map(cupy.asarray, operands()[:2])
    yield (a @ b).get()


def run_paddle(paddle: Any) -> Iterator[Any]:
    if not paddle.is_compiled_with_cuda():
        cannot_run("this Paddle was built without CUDA")
    paddle.set_device("gpu")
    a, b, x, w = map(paddle.to_tensor, operands())
    yield paddle.matmul(a, b).numpy()
    yield paddle.nn.functional.conv2d(x, w).numpy()


def main() -> None:
    # Left to itself, XLA writes a kernel of its own for a small product.
    os.environ["XLA_FLAGS"] = os.environ.get("XLA_FLAGS", "") + " --xla_gpu_enable_triton_gemm=false"
    name = sys.argv[1]
    run = {"torch": run_torch, "jax": run_jax, "cupy": run_cupy, "paddle": run_paddle}[name]
    for result in run(load(name)):
        print(
            result.shape, sum(round(value) * (i % 13 + 1) for i, value in enumerate(result.ravel().tolist()))
        )
    if "exit-1" in sys.argv:
        print("done")
        sys.exit(1)


if __name__ == "__main__":
    main()
