"""Three ranks that reach NCCL through ctypes, as vLLM does. One's all-reduce meets the others' barrier."""

import ctypes
import multiprocessing
import sys
from typing import Any

RANKS = 3
FLOAT32, SUM = 7, 0


class UniqueId(ctypes.Structure):
    _fields_ = (("data", ctypes.c_ubyte * 128),)


def work(rank: int, ids: Any) -> None:
    cuda, nccl = ctypes.CDLL("libcudart.so.13"), ctypes.CDLL("libnccl.so.2")
    communicator, value, shared = ctypes.c_void_p(), ctypes.c_void_p(), UniqueId()
    cuda.cudaSetDevice(rank)
    cuda.cudaMalloc(ctypes.byref(value), ctypes.c_size_t(4))
    if rank == 0:
        nccl.ncclGetUniqueId(ctypes.byref(shared))
        for _ in range(RANKS):
            ids.put(bytes(shared))
    nccl.ncclCommInitRank(ctypes.byref(communicator), RANKS, UniqueId.from_buffer_copy(ids.get()), rank)
    one_float = value, value, ctypes.c_size_t(1), FLOAT32, SUM, communicator, None
    nccl.ncclAllReduce(*one_float)
    if rank == 1:
        nccl.ncclAllReduce(*one_float)  # a loss
    else:
        nccl.ncclAllReduce(*one_float)  # a barrier
    sys.exit(cuda.cudaDeviceSynchronize())


def main() -> int:
    context = multiprocessing.get_context("spawn")
    ids = context.SimpleQueue()
    workers = [context.Process(target=work, args=(rank, ids)) for rank in range(RANKS)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    return any(worker.exitcode for worker in workers)


if __name__ == "__main__":
    sys.exit(main())
