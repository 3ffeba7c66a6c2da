"""A server on gevent, whose requests fail and are handled. Its greenlets share one stack, and overwrite each
other's outer frames."""

import ctypes

import gevent

cublas = ctypes.CDLL("libcublas.so.13")


def serve(request: int, depth: int) -> int:
    """Goes through C at each level, as callbacks do, so that the requests' stacks differ."""
    if depth:
        return sum(map(serve, [request], [depth - 1]))
    gevent.sleep(0)
    return int(cublas.cublasSgemm_v2(None, 0, 0, request + 2, 2, 2, None, None, 2, None, 2, None, None, 2))


def accept(request: int, depth: int) -> int:
    if depth:
        return sum(map(accept, [request], [depth - 1]))
    return int(gevent.spawn(serve, request, request).get())


for number in range(4):
    print("status", accept(number, 3 * number))
