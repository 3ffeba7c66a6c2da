"""Uses the mock of PyTorch's allocator in one way, by name. Tests find a line by the comment at its end."""

import ctypes
import os
import sys
import threading
from ctypes import byref, c_float, c_int, c_size_t, c_uint64, c_void_p
from functools import partial
from pathlib import Path
from typing import Any

MIB = 1 << 20
TOO_MUCH = 4096 * MIB


class Pool:
    """Its members are C functions, so a tensor's line is their caller's. `new` gives None if it fails."""

    def __init__(self, kind: str = "new", gpu: int = 0, mode: int = os.RTLD_LOCAL) -> None:
        libc = ctypes.CDLL(None)
        libc.dlopen.restype = c_void_p
        path = str(Path(os.environ["MOCKS"]) / f"libc10_cuda-{kind}.so")
        # ctypes itself would never bind lazily.
        self.library = ctypes.CDLL(path, handle=libc.dlopen(path.encode(), os.RTLD_LAZY | mode))
        self.new = self.bind("pool_allocate", gpu, c_size_t, result=c_void_p)
        self.free = self.bind("pool_free", gpu, c_void_p)
        self.empty_cache = self.bind("pool_empty_cache", gpu)
        self.allocated = self.bind("pool_allocated", gpu, result=c_size_t)
        self.set_limit = self.bind("pool_set_limit", gpu, c_size_t)
        self.skip_next_report = self.bind("pool_skip_next_report", gpu)
        self.churn = self.bind("pool_churn", gpu, c_int)
        self.hoard = self.bind("pool_hoard", gpu, c_size_t)

    def bind(self, name: str, gpu: int, *arguments: type, result: type | None = None) -> Any:
        return partial(ctypes.CFUNCTYPE(result, c_int, *arguments)((name, self.library)), gpu)

    def tell(self) -> None:
        self.library.profiler_sum.restype = c_uint64
        print(self.allocated(), self.library.profiler_reports(), self.library.profiler_sum(), flush=True)


class Blas:
    def __init__(self) -> None:
        self.library, self.handle = ctypes.CDLL("libcublas.so.13"), c_void_p()
        if self.library.cublasCreate_v2(byref(self.handle)):
            sys.exit(1)

    def multiply(self, a: int, b: int, c: int, n: int = 64) -> None:
        one, zero = byref(c_float(1)), byref(c_float(0))
        left, right, result = map(c_void_p, (a, b, c))
        if self.library.cublasSgemm_v2(self.handle, 0, 0, n, n, n, one, left, n, right, n, zero, result, n):
            sys.exit(1)


def cudart() -> ctypes.CDLL:
    return ctypes.CDLL("libcudart.so.13")


def give_up(pool: Pool, size: int = TOO_MUCH) -> None:
    pool.new(size)  # gives up
    pool.tell()
    sys.exit(1)


def holders(kind: str = "new") -> None:
    pool = Pool(kind)
    for _ in range(3):
        pool.new(200 * MIB)  # weights
    pool.library.pool_report_cpu_tensor(c_size_t(MIB))
    pool.new(1000)  # bias
    pool.churn(10_000)
    pool.new(100 * MIB)  # batch
    give_up(pool, 600 * MIB)


def two_copies(scope: str) -> None:
    first, second = Pool(mode=getattr(os, scope)), Pool("twin")
    first.new(200 * MIB)  # first copy
    second.new(300 * MIB)  # second copy
    first.tell()
    give_up(second)


def leak() -> None:
    pool = Pool()
    pool.new(100 * MIB)
    while True:
        scratch = pool.new(MIB)
        if not pool.new(2 * MIB):  # leaks
            sys.exit(1)
        pool.free(scratch)


def forward(pool: Pool, layers: int) -> None:
    for _ in range(layers):
        scratch = pool.new(MIB)
        if not pool.new(10 * MIB):  # activations
            sys.exit(1)
        pool.free(scratch)


def deep_model() -> None:
    forward(Pool(), 1000)


def kept_outputs() -> None:
    pool = Pool()
    while True:
        pool.new(MIB)
        forward(pool, 4)


def loading() -> None:
    pool = Pool()
    while pool.new(20 * MIB):
        pass
    sys.exit(1)


def scatter(pool: Pool) -> None:
    for large in [pool.new(200 * MIB) for _ in range(3)]:
        pool.free(large)
    temporary = [pool.new(190 * MIB) for _ in range(3)]
    for _ in range(3):
        pool.new(10 * MIB)  # pins
    for tensor in temporary:
        pool.free(tensor)


def fragments(missed: str = "") -> None:
    pool = Pool()
    scatter(pool)
    if missed:
        pool.skip_next_report()
        pool.new(512)
    give_up(pool, 500 * MIB)


def missed() -> None:
    pool = Pool()
    pool.new(200 * MIB)
    pool.skip_next_report()
    pool.new(400 * MIB)
    give_up(pool, 600 * MIB)


def limited() -> None:
    pool = Pool()
    pool.set_limit(300 * MIB)
    pool.new(200 * MIB)  # under the limit
    give_up(pool, 150 * MIB)


def compute_on(pool: Pool) -> None:
    Blas().multiply(*(pool.new(MIB) for _ in range(3)))
    sys.exit(1)


def cache_emptied() -> None:
    pool = Pool()
    pool.free(pool.new(500 * MIB))
    pool.new(600 * MIB)
    compute_on(pool)


def caught() -> None:
    pool = Pool()
    pool.new(TOO_MUCH)
    compute_on(pool)


def search() -> None:
    """More failures of one size than the shim saves in full, and then one with other holders."""
    pool = Pool()
    for _ in range(20):
        pool.new(TOO_MUCH)
    pool.new(300 * MIB)  # made last
    give_up(pool)


def starve_library() -> None:
    pool = Pool()
    pool.new(400 * MIB)  # model
    pool.free(pool.new(300 * MIB))
    Blas()


def outside() -> None:
    pool = Pool()
    pool.new(20 * MIB)
    cudart().cudaMalloc(byref(c_void_p()), c_size_t(600 * MIB))
    give_up(pool, 500 * MIB)


def plain(*libraries: str) -> None:
    for library in libraries:
        ctypes.CDLL(library)
    while not cudart().cudaMalloc(byref(c_void_p()), c_size_t(100 * MIB)):  # calls CUDA
        pass
    sys.exit(1)


def hoard() -> None:
    pool = Pool()
    pool.hoard(200_000)
    pool.new(300 * MIB)  # large
    pool.churn(5000)
    give_up(pool)


def threads() -> None:
    """The other GPU's thread is still at work while the failure is saved."""
    pools = [Pool(gpu=0), Pool(gpu=1)]
    pools[1].new(50 * MIB)
    threading.Thread(target=pools[1].churn, args=(1 << 30,), daemon=True).start()
    pools[0].new(300 * MIB)  # on GPU 0
    pools[0].churn(50_000)
    pools[0].new(TOO_MUCH)
    os._exit(1)


def fork() -> None:
    pool = Pool()
    tensor = pool.new(300 * MIB)  # before the fork
    if not os.fork():
        pool.free(tensor)
        pool.churn(5000)
        os._exit(0)
    print(os.wait()[1])
    give_up(pool)


def operands(mistake: str) -> None:
    pool, blas = Pool(), Blas()
    a, b = pool.new(16384), pool.new(16384)
    c = pool.new(8192 if mistake == "short" else 16384 + 100)  # result
    if mistake in ("freed", "released"):
        pool.free(c)  # frees
    if mistake == "released":
        pool.free(a)
        pool.free(b)
        a = b = pool.new(30 * MIB)
        pool.empty_cache()
    if mistake == "view":
        c += 512
    blas.multiply(a, b, c)
    if mistake == "freed-later":
        pool.free(c)
        pool.new(512)
    sys.exit(cudart().cudaDeviceSynchronize() != 0)


def late(shim: str) -> None:
    ctypes.CDLL(shim, os.RTLD_GLOBAL)
    holders()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
