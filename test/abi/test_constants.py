"""Every number that the product takes from the vendor's enums."""

import re

import pytest

from abi.headers import CUDA_12, CUDNN_7, CUDNN_8, CURRENT, NEWEST_NCCL
from abi.rows import expand
from harness.paths import ROOT

# record/vendor/status.h's names, where they are not the driver's with another prefix.
STATUS_NAMES = {
    "SUCCESS": "CUDA_SUCCESS",
    "INVALID_CONFIGURATION": "cudaErrorInvalidConfiguration",
    "INVALID_PITCH": "cudaErrorInvalidPitchValue",
    "INVALID_DEVICE_POINTER": "cudaErrorInvalidDevicePointer",
    "INVALID_DIRECTION": "cudaErrorInvalidMemcpyDirection",
    "INSUFFICIENT_DRIVER": "cudaErrorInsufficientDriver",
    "NEEDS_NEWER_DRIVER": "cudaErrorCallRequiresNewerDriver",
    "DEVICES_UNAVAILABLE": "cudaErrorDevicesUnavailable",
    "INVALID_DEVICE_FUNCTION": "cudaErrorInvalidDeviceFunction",
    "NO_KERNEL_IMAGE": "cudaErrorNoKernelImageForDevice",
    "UNSUPPORTED_PTX": "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
    "DRIVER_MISMATCH": "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH",
    "COMPAT_NOT_SUPPORTED": "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE",
    "CAPTURE_FIRST": "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED",
    "CAPTURE_LAST": "CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD",
}


def enumerators(path):
    return {name: int(value) for name, value in re.findall(r"(\w+) = (-?\d+),", (ROOT / path).read_text())}


def abi_constants():
    headers = (ROOT / "record/vendor/abi").glob("*.h")
    return {name: value for header in headers for name, value in enumerators(header).items()}


def status_constants():
    codes = {name[len("CODE_") :]: value for name, value in enumerators("record/vendor/status.h").items()}
    del codes["NONE"]
    return {STATUS_NAMES.get(name, f"CUDA_ERROR_{name}"): value for name, value in codes.items()}


def status_tables():
    cuda = expand("record/vendor/statuses/cuda.def", "CUDA_STATUS")
    cublas = expand("record/vendor/statuses/cublas.def", "CUBLAS_STATUS")
    return {
        **{name: int(value) for value, _, *names, _ in cuda for name in names if name != "NULL"},
        **{f"CUBLAS_STATUS_{name}": int(value) for value, name, _ in cublas},
    }


TABLES = [abi_constants, status_constants, status_tables]


def test_constants_have_the_vendors_values(release):
    ours = {name: value for table in TABLES for name, value in table().items()}
    theirs = release.constants(ours)
    assert theirs
    assert {name: ours[name] for name in theirs} == theirs


@pytest.mark.parametrize("table", TABLES)
def test_every_constant_is_in_a_header(table):
    ours = set(table())
    if CURRENT.cuda_major < 13:
        pytest.skip("the toolkit is older than the newest constants")
    assert ours
    assert ours - set(CURRENT.constants(ours)) - set(CUDA_12.constants(ours)) == set()


@pytest.mark.parametrize("release", [CURRENT, CUDNN_8, CUDNN_7], indirect=True, ids=lambda item: item.name)
def test_cudnn_statuses_in_both_numberings(release):
    rows = expand("record/vendor/statuses/cudnn.def", "CUDNN_STATUS")
    is_new = release is CURRENT
    ours = {f"CUDNN_STATUS_{name}": int(value) for value, _, name, _ in rows if int(value) < 1000 or is_new}
    if is_new:
        ours.update({f"CUDNN_STATUS_{name}": int(code) for _, code, name, _ in rows})
    theirs = release.constants(ours)
    assert set(ours) - set(theirs) == ({"CUDNN_STATUS_VERSION_MISMATCH"} if release is CUDNN_7 else set())
    assert {name: ours[name] for name in theirs} == theirs


def test_the_statuses_of_more_libraries(more_libraries):
    families = [
        ("cusolver", "CUSOLVER_STATUS", "CUSOLVER_STATUS_"),
        ("cusparse", "CUSPARSE_STATUS", "CUSPARSE_STATUS_"),
        ("cufft", "CUFFT_STATUS", "CUFFT_"),
    ]
    for file, macro, prefix in families:
        rows = expand(f"record/vendor/statuses/{file}.def", macro)
        ours = {prefix + name: int(value) for value, name, *_ in rows}
        assert ours
        assert more_libraries.constants(ours) == ours


def test_nccls_constants(nccl):
    statuses = expand("record/vendor/statuses/nccl.def", "NCCL_STATUS")
    header = (ROOT / "record/vendor/abi/nccl.h").read_text()
    ours = {"nccl" + name: int(value) for value, name, _ in statuses}
    ours.update({name: int(value) for value, name in re.findall(r"X\((\d+), (nccl\w+)", header)})
    theirs = nccl.constants(ours)
    assert set(ours) - set(theirs) <= (set() if nccl is NEWEST_NCCL else {"ncclTimeout"})
    assert {name: ours[name] for name in theirs} == theirs

    names = {
        "NCCL_UNIQUE_ID_BYTES": "NCCL_UNIQUE_ID_BYTES",
        "NCCL_SPLIT_NOCOLOR": "NCCL_SPLIT_NOCOLOR",
        "NCCL_UNHANDLED_CUDA_ERROR": "ncclUnhandledCudaError",
        "NCCL_SYSTEM_ERROR": "ncclSystemError",
        "NCCL_INTERNAL_ERROR": "ncclInternalError",
        "NCCL_INVALID_ARGUMENT": "ncclInvalidArgument",
        "NCCL_INVALID_USAGE": "ncclInvalidUsage",
        "NCCL_IN_PROGRESS": "ncclInProgress",
        "NCCL_REDUCTION_COUNT": "ncclNumOps",
    }
    defined = {names[name]: int(value) for name, value in re.findall(r"#define (\w+) \(?(-?\d+)", header)}
    assert nccl.evaluate(names.values()) == defined


def test_values_that_the_model_shares_with_cuda():
    pairs = {
        "COPY_H2H": "cudaMemcpyHostToHost",
        "COPY_H2D": "cudaMemcpyHostToDevice",
        "COPY_D2H": "cudaMemcpyDeviceToHost",
        "COPY_D2D": "cudaMemcpyDeviceToDevice",
        "COPY_INFERRED": "cudaMemcpyDefault",
        "TENSOR_MAX_RANK": "CUDNN_DIM_MAX",
        "STREAM_LEGACY": "CU_STREAM_LEGACY",
        "STREAM_PER_THREAD": "CU_STREAM_PER_THREAD",
    }
    streams = re.findall(r"#define STREAM_.*\n", (ROOT / "record/log/format.h").read_text())
    values = CURRENT.evaluate([*pairs, *pairs.values()], '#include "record/call/call.h"\n' + "".join(streams))
    assert [values[ours] for ours in pairs] == [values[theirs] for theirs in pairs.values()]
