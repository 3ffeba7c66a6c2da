"""Writes record/vendor/functions/derived/: a row for each function that returns a status, and that has no
row of its own. `make derive-functions` runs it."""

from __future__ import annotations

import re
from collections.abc import Iterable

from abi.headers import CUDA_11, CUDA_12, CUDNN_7, CUDNN_8, CURRENT, MORE, Release
from abi.rows import CPUS, FORWARDED_FLOATS, floats_of, slots_of, written_names
from harness.paths import ROOT

FOLDER = ROOT / "record/vendor/functions/derived"
RELEASES = (CURRENT, CUDA_12, CUDA_11, CUDNN_8, CUDNN_7, MORE)
LIBRARIES = {
    "DRIVER": r"cu[A-Z]",
    "CUDART": r"cuda[A-Z]",
    "CUBLAS": r"cublas(?!Lt)",
    "CUBLASLT": r"cublasLt",
    "CUDNN": r"cudnn",
    "CUSOLVER": r"cusolver",
    "CUSPARSE": r"cusparse",
    "CUFFT": r"cufft",
}
LEFT_OUT = {
    # These lead to the vendor's private interfaces, which we keep away from.
    "cuGetExportTable",
    "cudaGetExportTable",
    # These take more floating-point registers than a gate passes on.
    "cusolverSpDcsreigsHost",
    "cusolverSpZcsreigsHost",
}


def library_of(name: str) -> str | None:
    return next((library for library, prefix in LIBRARIES.items() if re.match(prefix, name)), None)


def needed_slots(releases: Iterable[Release], cpu: str) -> dict[str, int]:
    """By name, the most that any of the releases takes: a function ignores slots that it has no use for."""
    slots: dict[str, int] = {}
    for release in releases:
        for name, (result, parameters) in release.prototypes.items():
            if result == "void" or name in LEFT_OUT or not library_of(name):
                continue
            if floats_of(parameters, cpu) > FORWARDED_FLOATS[cpu]:
                raise AssertionError(f"{name} has more floating-point arguments than are forwarded")
            slots[name] = max(slots.get(name, 0), len(slots_of(parameters, cpu)))
    return slots


def as_written(counts: list[int]) -> str:
    return str(counts[0]) if len(set(counts)) == 1 else f"BY_CPU({', '.join(map(str, counts))})"


def main() -> None:
    by_cpu = [needed_slots(RELEASES, cpu) for cpu in CPUS]
    slots = {name: as_written([needed[name] for needed in by_cpu]) for name in by_cpu[0]}
    names = sorted(set(slots) - written_names())
    for library in LIBRARIES:
        rows = [
            f"DERIVED({name}, {library}, {slots[name]})\n" for name in names if library_of(name) == library
        ]
        header = "/* Written by `make derive-functions`. */\n"
        (FOLDER / f"{library.lower()}.def").write_text(header + "".join(rows))


if __name__ == "__main__":
    main()
