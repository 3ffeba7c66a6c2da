"""The hook table, and what is wrong with a row given the function's prototype."""

from __future__ import annotations

import re
from dataclasses import dataclass

from abi.headers import Parameter, run
from harness.paths import ROOT

CPUS = ("x86_64", "aarch64")
INTEGER_REGISTERS = {"x86_64": 6, "aarch64": 8}
FORWARDED_FLOATS = {"x86_64": 3, "aarch64": 8}

# What the vendor calls the parameters that each role may stand for.
NAMES = {
    "a": r"sendbuff|buff|localbuff|A|Aarray|d?x|src\w*|devPtr|ptr|p|dptr|dstDevice|pitchedDevPtr"
    r"|h?[gG]raphExec|hGraph|graph|hEvent|event",
    "b": r"recvbuff|hGraphExec|B|Barray|x|xarray|d?w|dst\w*",
    "c": r"C|D|Carray|yarray|d?y",
    "workspace": r"work[sS]pace",
    "workspace_bytes": r"work[sS]paceSizeInBytes",
    "addend": r"C|z",
    "alpha": r"alpha1?",
    "beta": r"beta|alpha2",
    "handle": r"handle|lightHandle",
    "stream": r"h?[sS]tream(Id)?",
    "out": r"comm|newcomm|asyncError|handle|lightHandle|\w*Desc|descriptor|matLayout|devPtr|ptr|pHost|dptr|pp"
    r"|ph?Stream|pfn|funcPtr|hfunc|pKernel|pFunc|pctx|pdptr|ptr_out|ph?Graph(Exec)?",
    "object": r"\w*Desc|descriptor|matLayout|executionPlan|h?[sS]tream|f|func|hostFun|kernel|ctx",
    "name": r"symbol|name|deviceName",
    "parameters": r"config|p|pCopy|opList|algo",
    "setting": r"mode|mathType|groupCount|dev|device",
    "length": r"size|max_size|bytesize|sizeInBytes|width|WidthInBytes|count|N",
    "pitch_out": r"pitch|pPitch",
    "rows": r"rows|[hH]eight",
    "columns": r"cols",
    "transa": r"transa?",
    "stridea": r"strideA",
    "strideb": r"strideB|stridex",
    "stridec": r"strideC|stridey",
    "batch": r"batchCount",
    "typea": r"Atype",
    "typeb": r"Btype",
    "typec": r"Ctype",
    "compute": r"computeType",
    "bytes": r"ByteCount|count|width",
    "grid": r"gridDim",
    "block": r"blockDim",
    "shared": r"sharedMem",
    "grid_x": r"gridDimX",
    "shared_int": r"sharedMemBytes",
    "xdesc": r"d?xDesc|inputTensorDesc|srcDesc|gradDesc",
    "wdesc": r"d?wDesc|filterDesc|gradDesc",
    "ydesc": r"d?yDesc|destDesc|diffDesc",
    "zdesc": r"zDesc",
    "biasdesc": r"biasDesc",
    "convdesc": r"convDesc",
    "activationdesc": r"activationDesc",
    "type": r"datatype|type|(data|compute|scale|descriptor|attribute)Type",
    "rank": r"(my)?rank|nbDims|arrayLength",
    "dims": r"dimA|filterDimA",
    "strides": r"strideA|filterStrideA",
    "pads": r"padA",
    "dilations": r"dilationA",
    "dim0": r"n|k",
    "stride0": r"nStride|u",
    "pad0": r"pad_h",
    "dilation0": r"dilation_h",
    "attribute": r"attr|attributeName",
    "values": r"commIds|devlist|excludeRanksList|buf|arrayOfElements|message|args|kernelParams",
    "count": r"(send|recv)count|count|numOps|elementCount|requestedElementCount",
    "count_out": r"elementCount",
    "offered_out": r"returnAlgoCount",
    "alayout": r"Adesc",
    "blayout": r"Bdesc",
    "clayout": r"Cdesc",
    "dlayout": r"Ddesc",
    "pack": r"variantPack",
    "reduction": r"op",
    "root": r"root|peer",
    "ranks": r"nranks|ndev|excludeRanksCount",
    "colour": r"color",
    "id": r"commId",
    "sources": r"srcs",
    "destinations": r"dsts",
}
# Where these are passed by value, the log needs them. An IPC handle is no library's, and is opaque.
NEVER_SKIPPED = re.compile(r"\b(CUstream|cudaStream_t|cu(?!daIpc)\w+Handle_t) \w+$")


@dataclass(frozen=True)
class Row:
    name: str
    library: str
    function_class: str
    action: str
    handler: str
    variant: str
    flags: str
    signature: str
    cpu: str

    def words(self, major: int) -> list[str]:
        """One for each slot."""
        words = []
        for word in self.signature.split():
            if word.startswith("_<"):
                words += ["_"] * (major < int(word[2:]))
            else:
                words += ["_"] * int(word[1:] or 1) if word.startswith("_") else [word]
        return words


def expand(path: str, macro: str, cpu: str = CPUS[0]) -> list[list[str]]:
    """The arguments of each use of a macro in one of the product's tables."""
    source = f'#define {macro}(...) $ROW __VA_ARGS__\n#include "{path}"'
    text = run("cc", "-E", "-P", "-undef", f"-D__{cpu}__", "-I", ROOT, "-x", "c", "-", source=source)
    return [
        [re.sub(r'" *"|"', "", field.strip()) for field in use.split(",")] for use in text.split("$ROW")[1:]
    ]


# Each function has a row for each processor.
ALL_ROWS = [
    Row(*[*fields, cpu]) for cpu in CPUS for fields in expand("record/vendor/functions.def", "HOOK", cpu)
]
ROWS = [row for row in ALL_ROWS if row.flags != "DERIVED_ROW"]
DERIVED_ROWS = [row for row in ALL_ROWS if row.flags == "DERIVED_ROW"]
WIDTHS = {word: width for _, word, width, _ in expand("record/vendor/roles.def", "ROLE")}


def written_names() -> set[str]:
    return {row.name for row in ROWS}


def floats_of(parameters: list[Parameter], cpu: str) -> int:
    """How many floating-point registers they take. aarch64 gives one to each part of a complex number."""
    floating = [parameter for parameter in parameters if is_floating(parameter)]
    if cpu == "aarch64":
        return sum(2 if parameter.kind == "s" else 1 for parameter in floating)
    return sum((parameter.size + 7) // 8 for parameter in floating)


def is_floating(parameter: Parameter) -> bool:
    return parameter.kind == "f" or (parameter.kind == "s" and "Complex" in parameter.text)


def slots_of(parameters: list[Parameter], cpu: str) -> list[Parameter | None]:
    """The parameter that starts in each register and stack slot, by the processor's calling convention."""
    registers: list[Parameter | None] = []
    stack: list[Parameter | None] = []
    for parameter in (parameter for parameter in parameters if not is_floating(parameter)):
        slots = [parameter, *[None] * ((parameter.size - 1) // 8)]
        if cpu == "aarch64" and len(slots) > 2:
            slots = [parameter]  # the address of a copy
        fits = len(slots) <= 2 and len(registers) + len(slots) <= INTEGER_REGISTERS[cpu]
        # aarch64 does not go back to a register that an earlier parameter had no use for.
        if fits and not (cpu == "aarch64" and stack):
            registers += slots
        else:
            stack += slots
    if stack:
        registers += [None] * (INTEGER_REGISTERS[cpu] - len(registers))
    return registers + stack


def role_faults(row: Row, word: str, parameter: Parameter | None) -> list[str]:
    if word == "_":
        needed = parameter and (row.handler == "gemm" or NEVER_SKIPPED.search(parameter.text))
        return [f"skips {parameter}"] if needed else []
    if not parameter:
        return [f"no parameter starts at {word}"]
    if word.startswith("@"):
        is_tensor = re.fullmatch(r"(const )?cudnnTensorDescriptor_t \w+", parameter.text)
        return [] if is_tensor else [f"{word} is {parameter}"]
    faults = []
    width = {"INT": 4, "WORD": 8, "SIZE": 8 if row.flags == "WIDE" else 4}[WIDTHS[word]]
    if min(parameter.size, 8) != width:
        faults.append(f"{word} has {width} bytes, but is {parameter}")
    # The launch stubs' declarations leave their parameters unnamed.
    if not re.fullmatch(NAMES.get(word, word), parameter.name) and not row.name.startswith("__cuda"):
        faults.append(f"{word} is {parameter}")
    return faults


def faults_of(row: Row, major: int, result: str, parameters: list[Parameter]) -> list[str]:
    words, slots = row.words(major), slots_of(parameters, row.cpu)
    faults = []
    if len(words) != len(slots):
        faults.append(f"{len(words)} slots, but the function has {len(slots)}")
    if floats_of(parameters, row.cpu) > FORWARDED_FLOATS[row.cpu]:
        faults.append("more floating-point arguments than are forwarded")
    if result == "void" and row.function_class != "BOOKKEEPING":
        faults.append("it returns no status")
    for word, parameter in zip(words, slots):
        faults += role_faults(row, word, parameter)
    return [f"{row.name} on {row.cpu}: {fault}" for fault in faults]
