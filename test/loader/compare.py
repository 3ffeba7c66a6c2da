"""Runs a client without the shim, with it preloaded, and with it attached by dlopen.

client/client.h describes the steps.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.jobs import Site
from harness.paths import BUILD, SHIM
from harness.process import Outcome

BUILT = BUILD / "test" / "loader"
MOCKS = BUILT / "mocks"
SHIMS = {"O0": BUILD / "O0" / SHIM.name, "O2": SHIM}

CUBLAS_11 = "libcublas.so.11"
CUBLAS_12 = "libcublas.so.12"
CUDNN = "libcudnn.so.9"
CUDART = "libcudart.so.12"
DRIVER = "libcuda.so.1"


# These give a call as Loader.logged does: entry point, library, and the size that its step gave it.


def gemm(m: int, library: str = CUBLAS_11) -> tuple[str, str, int]:
    return "cublasSgemm_v2", library, m


def conv(n: int) -> tuple[str, str, int]:
    return "cudnnConvolutionForward", CUDNN, n


def copy(size: int, api: str = "cuMemcpyHtoD_v2") -> tuple[str, str, int]:
    return api, DRIVER, size


def runtime_copy(size: int) -> tuple[str, str, int]:
    return "cudaMemcpy", CUDART, size


def size_of(call: Any) -> Any:
    return call.get("m") or call.get("bytes") or call.get("x", [None])[0]


def require_same_output(plain: Outcome, watched: Outcome, any_order: bool) -> None:
    assert (watched.status, watched.stderr) == (0, plain.stderr), watched
    expected, got = (sorted(run.stdout.splitlines()) if any_order else run.stdout for run in (plain, watched))
    assert got == expected, f"without the shim:\n{plain.stdout}\nwith it:\n{watched.stdout}"


class Loader:
    def __init__(self, site: Site, client_level: str, shim_level: str) -> None:
        self.site = site
        self.clients = BUILT / client_level
        self.shim = SHIMS[shim_level]
        self.search_path = [self.clients, MOCKS]

    def run(
        self,
        client: str,
        *steps: str,
        before: Sequence[str] = (),
        after: Sequence[str] = (),
        any_order: bool = False,
        **variables: str,
    ) -> str:
        """The client's output, which the shim must not change. `before` and `after` are other preloads."""
        variables["LD_LIBRARY_PATH"] = ":".join(map(str, self.search_path))
        command = [str(self.clients / client), *steps]
        plain, watched = (
            self.site.run(command, LD_PRELOAD=":".join(preloads), **variables)
            for preloads in ([*before, *after], [*before, str(self.shim), *after])
        )
        assert plain.status == 0, f"the client fails without the shim:\n{plain.stdout}{plain.stderr}"
        require_same_output(plain, watched, any_order)
        # Any other client starts with a vendor's library, after which it is too late to attach.
        if client == "host" and "plugin-11.so" not in after:
            logs = self.site.temporary / "attached"
            variables.update(
                ATTACH=str(self.shim), CUTRIAGE_DIR=str(logs), LD_PRELOAD=":".join([*before, *after])
            )
            require_same_output(plain, self.site.run(command, **variables), any_order)
            assert self.logged(logs) == self.logged(), (
                "the log differs when the library is opened with dlopen"
            )
        return watched.stdout

    def logged(self, logs: Path | None = None) -> list[tuple[str, str, int]]:
        logs = logs or self.site.logs
        calls = self.site.log(logs) if logs.exists() else []
        return [(call["api"], call["library"], size_of(call)) for call in calls if size_of(call)]

    def hooked(self) -> dict[str, bool]:
        """By file name, for each library that the report lists."""
        (process,) = self.site.report()["processes"]
        return {Path(library["path"]).name: library["hooked"] for library in process["libraries"]}
