"""Calls CUDA from many kinds of Python stack, under any Python from 3.8.

Each copy has a size of its own. The job prints, as JSON, what sys._getframe saw at each size.
"""

from __future__ import annotations

import asyncio
import atexit
import ctypes
import itertools
import json
import os
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

LARGEST = 1 << 16

runtime = ctypes.CDLL("libcudart.so.13")
host = ctypes.create_string_buffer(LARGEST)
device = ctypes.c_void_p()
runtime.cudaMalloc(ctypes.byref(device), LARGEST)
sizes = itertools.count(1)
sizes_lock = threading.Lock()
seen: dict[int, list[tuple[str, int, str]]] = {}


def line_of(frame: Any) -> int:
    """Before 3.10 a traced frame keeps its old line after a throw. Setting its tracer renews the line."""
    if sys.version_info < (3, 10) and frame.f_trace:
        tracer, frame.f_trace = frame.f_trace, None
        frame.f_trace = tracer
    return frame.f_lineno or 0


def noted_size() -> ctypes.c_size_t:
    with sizes_lock:
        size = next(sizes)
    frames = seen[size] = []
    frame: Any = sys._getframe(1)
    while frame:
        frames.append((frame.f_code.co_filename, line_of(frame), frame.f_code.co_name))
        frame = frame.f_back
    return ctypes.c_size_t(size)


def copy(to: Any = device) -> int:
    return int(runtime.cudaMemcpy(to, host, noted_size(), 1))


def run_code(source: str, file: str, **names: Any) -> None:
    exec(compile(source, file, "exec"), {"copy": copy, **names})


def descend(depth: int, at_bottom: Callable[[], Any] = copy) -> Any:
    if depth % 5 == 4:
        return sum(map(descend, [depth - 1], [at_bottom]))  # through C
    if depth:
        return descend(depth - 1, at_bottom)
    return at_bottom()


class Thing:
    def __init__(self) -> None:
        copy()

    def __del__(self) -> None:
        copy()

    @property
    def size(self) -> int:
        return copy()

    def __getitem__(self, index: int) -> int:
        return copy()


def shapes_of_code() -> None:
    """Often enough for the interpreter to specialise the code."""
    for _ in range(70):
        thing = Thing()
        sorted([thing.size, thing[0]], key=lambda _: copy())
        assert [copy() for _ in range(2)] == [0, 0]
        try:
            raise KeyError(copy())
        except KeyError:
            copy()
        finally:
            del thing
    for depth in range(45):
        descend(depth)
    run_code(
        "copy()\n" + "\n" * 700 + "x = [\n" + "copy(),\n" * 300 + "]\nwhile not copy() and x: x = 0", "far.py"
    )


def threads() -> None:
    barrier = threading.Barrier(6)

    def work(number: int) -> None:
        barrier.wait()
        for turn in range(150):
            descend((number + turn) % 12)

    sys.setswitchinterval(1e-5)
    workers = [threading.Thread(target=work, args=(number,)) for number in range(6)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def generators() -> None:
    def inner() -> Iterator[int]:
        try:
            yield copy()
            yield copy()
        finally:
            copy()

    def outer() -> Iterator[int]:
        yield from inner()
        yield copy()

    for depth in range(40):
        suspended = outer()
        descend(depth % 7, suspended.__next__)
        next(suspended)
        del suspended
        sum(copy() for _ in outer())


def coroutines() -> None:
    async def numbers() -> AsyncIterator[int]:
        for _ in range(20):
            await asyncio.sleep(0)
            yield copy()

    async def task() -> None:
        async for _ in numbers():
            copy()

    async def main() -> None:
        await asyncio.gather(task(), task(), task())

    asyncio.run(main())


def greenlets() -> None:
    from greenlet import getcurrent, greenlet

    main = getcurrent()

    def pause() -> int:
        for _ in range(30):
            copy()
            main.switch()
        return 0

    others = [greenlet(lambda depth=depth: descend(depth, pause)) for depth in range(8)]
    while not all(other.dead for other in others):
        for other in others:
            other.switch()
            copy()
    greenlet(runtime.cudaDeviceSynchronize).switch()  # it has no frame at all


def made_at_run_time() -> None:
    """Each piece of code is freed before the next is made, so they share addresses."""
    for number in range(400):
        run_code("\n" * (number % 50) + "copy()", f"<cell {number}>")
        run_code("\n" * number + "copy()", "<string>")
        run_code(f"def step_{number}():\n    copy()\nstep_{number}()", "<string>")


def names() -> None:
    class Name(str):
        __slots__ = ()

    for file in ("café.py", "模型/训练.py", "🔥.py", "é" * 400 + ".py", Name("subclass.py"), ""):
        run_code("def größe():\n    copy()\ndef 训练():\n    größe()\n训练()", file)


def traced() -> None:
    def follow(*_: Any) -> Any:
        return follow

    sys.settrace(follow)
    generators()
    sys.settrace(None)


def forked() -> None:
    """The child cannot use CUDA, so its copies fail. It is the one that reports."""
    descend(2)
    seen.clear()
    child = os.fork()
    if child:
        os.waitpid(child, 0)
        os._exit(0)
    descend(2)


def subinterpreter() -> None:
    import importlib

    names = {12: "_xxsubinterpreters"}
    module = importlib.import_module(names.get(max(sys.version_info.minor, 12), "_interpreters"))
    other = module.create()
    copy()
    module.run_string(other, "import os")
    copy()
    module.destroy(other)
    copy()


def finalisation() -> None:
    """Daemon threads go on calling, from new code, while the interpreter ends."""

    def forever() -> None:
        for number in itertools.count():
            run_code("descend(9, wait)", f"<{number}>", descend=descend, wait=runtime.cudaDeviceSynchronize)

    for _ in range(4):
        threading.Thread(target=forever, daemon=True).start()
    # These run after Python has ended.
    ctypes.CDLL(None).on_exit(runtime.cudaDeviceSynchronize, None)
    time.sleep(0.02)
    atexit.register(copy)


def failure() -> None:
    descend(150, lambda: copy(None))


def flood() -> None:
    """More distinct stacks than can be kept, and then some that must still be."""
    copy()
    for number in range(int(os.environ["STACKS"])):
        code = compile("wait()", f"/made/at/run/time/{number:0100}.py", "eval")
        descend(12, lambda: eval(code, {"wait": runtime.cudaDeviceSynchronize}))  # noqa: B023
    made_at_run_time()
    failure()


atexit.register(lambda: print(json.dumps(seen), flush=True))
for scenario in sys.argv[1:]:
    globals()[scenario]()
