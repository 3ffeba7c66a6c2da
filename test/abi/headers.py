"""Asks the compiler what a release's headers declare."""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness.paths import BUILD, MORE_LIBRARIES, ROOT, TOOLKIT

CUDA = ("cuda.h", "cudaTypedefs.h", "cuda_runtime_api.h", "cublas_v2.h", "cublasLt.h", "cublasXt.h")
MORE_HEADERS = ("cusolverDn.h", "cusolverSp.h", "cusolverRf.h", "cusparse.h", "cufftXt.h", "nccl.h")
# What nvcc puts around its launch stubs. These cannot be included alone, so they are read as text.
STUB_HEADERS = ("crt/host_runtime.h", "crt/device_functions.h")
# The switches that select a function's other symbols.
OTHER_NAMES = ("-DCUDA_API_PER_THREAD_DEFAULT_STREAM", "-DNVML_NO_UNVERSIONED_FUNC_DEFS")
RESULTS = (
    "CUresult|cudaError_t|cublasStatus_t|cudnnStatus_t|nvmlReturn_t|"
    "cusolverStatus_t|cusparseStatus_t|cufftResult|ncclResult_t|void"
)
PARAMETERS = r"\(((?:[^()]|\([^()]*\))*)\)"
ATTRIBUTE = r'__attribute__ ?\(\((?:"[^"]*"|[^()"]|\((?:"[^"]*"|[^()"])*\))*\)\)'
PROTOTYPE = re.compile(rf"\b({RESULTS}) ((?:cu|__cuda|nvml|nccl)\w+) ?{PARAMETERS} ?;")
POINTER_TYPE = re.compile(rf"typedef (CUresult) \( ?\* ?(PFN_\w+)\) ?{PARAMETERS}")
# cudaTypedefs.h describes these too, but keeps them from the compiler.
OLD_POINTER_TYPE = (
    r"typedef .*PFN_(?:cuStreamBeginCapture_v10000|cuDevicePrimaryCtxRelease_v7000|cuDeviceGetUuid_v9020).*;"
)

MEASURE = """
#include <cstdio>
#include <type_traits>
template <class T> void measure(void (*)(T))
{
    using namespace std;
    char kind = 'i';
    if (is_pointer<T>())
        kind = 'p';
    else if (is_floating_point<T>())
        kind = 'f';
    else if (is_class<T>() || is_union<T>())
        kind = 's';
    std::printf("%c %zu\\n", kind, sizeof(T));
}
"""


@dataclass(frozen=True)
class Parameter:
    text: str
    kind: str  # pointer, integer, floating or struct, by its first letter
    size: int

    @property
    def name(self) -> str:
        return str(re.findall(r"\w+", self.text.split("[")[0])[-1])


def run(*command: str | Path, source: str = "") -> str:
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    if done.returncode:
        raise AssertionError(f"{command[0]} failed:\n{done.stderr[-4000:]}")
    return done.stdout


def split_parameters(text: str) -> list[str]:
    without_defaults = (re.split(r"=|__dv\(", part)[0].strip() for part in re.split(r",(?![^()]*\))", text))
    return [part for part in without_defaults if part not in ("", "void")]


@dataclass(frozen=True)
class Release:
    name: str
    folder: Path
    headers: tuple[str, ...]

    @property
    def source(self) -> str:
        return "".join(f"#include <{header}>\n" for header in self.headers)

    def compiler(self, *flags: str | Path, source: str) -> str:
        folders = ("-I", ROOT, "-isystem", self.folder, "-idirafter", TOOLKIT / "include")
        return run("c++", "-w", *folders, *flags, "-x", "c++", "-", source=self.source + source)

    def output(self, statements: Iterable[str], preamble: str = "") -> list[str]:
        with tempfile.TemporaryDirectory() as folder:
            source = f"{MEASURE}{preamble}\nint main() {{\n" + "\n".join(statements) + "\n}"
            self.compiler("-o", f"{folder}/program", source=source)
            return run(f"{folder}/program").splitlines()

    def evaluate(self, expressions: Iterable[str], preamble: str = "") -> dict[str, int]:
        wanted = list(expressions)
        lines = self.output((f'std::printf("%lld\\n", (long long)({item}));' for item in wanted), preamble)
        return dict(zip(wanted, map(int, lines)))

    def measure(self, declarations: Iterable[str], preamble: str = "") -> dict[str, Parameter]:
        wanted = sorted(set(declarations))
        lines = self.output((f"measure((void (*)({item}))0);" for item in wanted), preamble)
        return {text: Parameter(text, line[0], int(line[2:])) for text, line in zip(wanted, lines)}

    @cached_property
    def text(self) -> str:
        parts = [self.compiler("-E", "-P", *flags, source="") for flags in ((), OTHER_NAMES)]
        if "cudaTypedefs.h" in self.headers:
            parts += [(self.folder / header).read_text().replace("CUDARTAPI", "") for header in STUB_HEADERS]
            parts += re.findall(
                OLD_POINTER_TYPE, (self.folder / "cudaTypedefs.h").read_text().replace("CUDAAPI", "")
            )
        return " ".join(re.sub(ATTRIBUTE, "", " ".join(parts)).split())

    @cached_property
    def cuda_major(self) -> int:
        return self.evaluate(["CUDART_VERSION"])["CUDART_VERSION"] // 1000

    @cached_property
    def prototypes(self) -> dict[str, tuple[str, list[Parameter]]]:
        """The result's type and the parameters, by the symbol's name."""
        found: dict[str, tuple[str, list[str]]] = {}
        for result, name, parameters in PROTOTYPE.findall(self.text) + POINTER_TYPE.findall(self.text):
            found.setdefault(name, (result, split_parameters(parameters)))
        measured = self.measure(text for _, texts in found.values() for text in texts)
        return {name: (result, [measured[text] for text in texts]) for name, (result, texts) in found.items()}

    def constants(self, names: Iterable[str]) -> dict[str, int]:
        """The values of those enumerators and macros that this release has."""
        words = set(re.findall(r"\w+", self.text))
        words.update(re.findall(r"#define (\w+) +[0-9]", self.compiler("-E", "-dM", source="")))
        return self.evaluate(name for name in names if name in words)


def fetched(name: str, *headers: str) -> Release:
    return Release(name, BUILD / "headers" / name, headers)


CURRENT = Release("toolkit", TOOLKIT / "include", (*CUDA, "cudnn.h"))
CUDA_12 = fetched("cuda12", *CUDA)
CUDA_11 = fetched("cuda11", "cuda.h", "cuda_runtime_api.h")
CUDNN_8 = fetched("cudnn8", "cudnn.h")
CUDNN_7 = fetched("cudnn7", "cudnn.h")
MORE = Release("more_libraries", MORE_LIBRARIES / "include", MORE_HEADERS)
NVML = fetched("nvml", "nvml.h")
NEWEST_NCCL = fetched("nccl", "nccl.h")
