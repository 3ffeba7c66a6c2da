"""Every function that the product hooks or calls, against its prototype."""

import re
from dataclasses import replace

import pytest

from abi.derive import needed_slots
from abi.headers import CUDA_11, CUDA_12, CUDNN_7, CUDNN_8, CURRENT, NEWEST_NCCL, NVML, split_parameters
from abi.rows import ALL_ROWS, CPUS, DERIVED_ROWS, ROWS, faults_of
from harness.paths import ROOT

# Older forms that the driver still exports. The headers keep only their pointer types.
POINTER_TYPES = {
    "cuGetProcAddress": "PFN_cuGetProcAddress_v11030",
    "cuStreamBeginCapture": "PFN_cuStreamBeginCapture_v10000",
    "cuStreamBeginCapture_ptsz": "PFN_cuStreamBeginCapture_v10000_ptsz",
    "cuDevicePrimaryCtxRelease": "PFN_cuDevicePrimaryCtxRelease_v7000",
    "cuGraphExecUpdate": "PFN_cuGraphExecUpdate_v10020",
    "cuDeviceGetUuid": "PFN_cuDeviceGetUuid_v9020",
}
# The launch of CUDA 9 and 10.0, whose headers no registry has.
IN_NO_HEADER = {"cudaConfigureCall", "cudaLaunch", "cudaLaunch_ptsz"}
ONLY_IN_CUDNN_7 = {
    "cudnnGetConvolutionForwardAlgorithm",
    "cudnnGetConvolutionBackwardDataAlgorithm",
    "cudnnGetConvolutionBackwardFilterAlgorithm",
    "cudnnSetRNNDescriptor",
}
ELEMENTS = {"F16": "__half", "F32": "float", "F64": "double", "C32": "cuComplex", "C64": "cuDoubleComplex"}
OF_MORE_LIBRARIES = {row.name for row in ROWS if row.library in ("CUSOLVER", "NCCL")}
NEW_IN_NCCL = re.compile(r"nccl((?!Comm)\w+Config|CommGrow|\w*Signal)")
NEWEST_DERIVED = 13000
STUB_TWINS = {"__cudaLaunchKernel_ptsz": "__cudaLaunchKernel"}


def prototype(release, name):
    return release.prototypes.get(name) or release.prototypes.get({**POINTER_TYPES, **STUB_TWINS}.get(name))


def declared_rows(release):
    return [(row, found) for row in ROWS if (found := prototype(release, row.name))]


def test_rows_match_their_prototypes(release):
    rows = declared_rows(release)
    assert len(rows) > 100 * len(CPUS)
    assert [fault for row, found in rows for fault in faults_of(row, release.cuda_major, *found)] == []


def test_every_row_has_a_prototype():
    releases = (CURRENT, CUDA_12, CUDNN_8)
    missing = {row.name for row in ROWS if not any(prototype(release, row.name) for release in releases)}
    if CURRENT.cuda_major < 13:
        pytest.skip("the toolkit is older than the newest rows")
    assert missing == IN_NO_HEADER | ONLY_IN_CUDNN_7 | OF_MORE_LIBRARIES


def test_the_rows_of_more_libraries(more_libraries):
    rows = [(row, found) for row, found in declared_rows(more_libraries) if row.name in OF_MORE_LIBRARIES]
    assert {row.name for row, _ in rows} >= {
        name for name in OF_MORE_LIBRARIES if not NEW_IN_NCCL.fullmatch(name)
    }
    assert [fault for row, found in rows for fault in faults_of(row, more_libraries.cuda_major, *found)] == []


@pytest.mark.parametrize("nccl", [NEWEST_NCCL], indirect=True, ids=["newest"])
def test_nccls_rows(nccl):
    rows = declared_rows(nccl)
    assert {row.name for row, _ in rows} >= {row.name for row in ROWS if row.library == "NCCL"}
    assert [fault for row, found in rows for fault in faults_of(row, nccl.cuda_major, *found)] == []


def test_each_of_nccls_functions_that_takes_a_stream_has_a_row(nccl):
    queueing = {
        name
        for name, (_, parameters) in nccl.prototypes.items()
        if name.startswith("nccl") and any("cudaStream_t" in parameter.text for parameter in parameters)
    }
    assert len(queueing) > 8
    assert queueing - {row.name for row in ROWS if row.function_class == "COLLECTIVE"} == set()


@pytest.mark.parametrize("release", [CUDNN_7], indirect=True, ids=["cudnn7"])
def test_the_oldest_rows_have_a_prototype(release):
    assert set(release.prototypes) >= ONLY_IN_CUDNN_7


def test_no_function_has_two_rows():
    assert len({(row.name, row.cpu) for row in ALL_ROWS}) == len(ALL_ROWS)


def test_a_function_has_the_same_roles_on_every_processor():
    roles = {(row.name, frozenset(row.words(0)) - {"_"}) for row in ROWS}
    assert len(roles) * len(CPUS) == len(ROWS)


def assert_derived_rows_serve(release):
    for cpu in CPUS:
        needed = needed_slots([release], cpu)
        rows = [row for row in DERIVED_ROWS if row.cpu == cpu]
        assert len(needed) > 100
        assert set(needed) - {row.name for row in ALL_ROWS} == set(), "run `make derive-functions`"
        assert [row.name for row in rows if len(row.words(0)) < needed.get(row.name, 0)] == []


def test_every_function_with_a_status_has_a_row_that_passes_all_its_arguments_on(release):
    if release is CURRENT and CURRENT.evaluate(["CUDART_VERSION"])["CUDART_VERSION"] > NEWEST_DERIVED:
        pytest.skip("the toolkit is newer than the derived rows: run `make derive-functions`")
    assert_derived_rows_serve(release)


def test_so_does_every_function_of_cuda_11():
    assert_derived_rows_serve(CUDA_11)


def test_so_does_every_function_of_more_libraries(more_libraries):
    assert_derived_rows_serve(more_libraries)


def test_a_typed_gemm_names_the_type_of_its_alpha():
    typed = [(row, found) for row, found in declared_rows(CURRENT) if row.handler == "gemm"]
    assert typed
    for row, (_, parameters) in typed:
        alpha = next(parameter for parameter in parameters if parameter.name == "alpha")
        assert ELEMENTS.get(row.variant[len("TYPE_") :], "void") in re.findall(r"\w+", alpha.text), row.name


def test_a_per_thread_twin_is_hooked_wherever_there_is_one():
    names = {row.name for row in ROWS}
    twins = {name for name in CURRENT.prototypes if name.endswith(("_ptds", "_ptsz")) and name[:-5] in names}
    assert twins
    assert twins - names == set()


@pytest.mark.parametrize(
    ("signature", "complaint"),
    [
        ("b a bytes kind", "4 slots"),
        ("a b bytes kind stream", "b is"),
        ("b a kind bytes stream", "kind has 4 bytes"),
        ("b a bytes kind _", "skips"),
    ],
)
def test_a_wrong_row_is_caught(signature, complaint):
    row = replace(next(row for row in ROWS if row.name == "cudaMemcpyAsync"), signature=signature)
    assert complaint in "\n".join(faults_of(row, CURRENT.cuda_major, *CURRENT.prototypes[row.name]))


def passed_as(parameter):
    """Device addresses and handles are pointers on one side and 64-bit integers on the other."""
    return parameter.kind.replace("p", "i"), parameter.size


def assert_declared_alike(release, declarations, preamble):
    ours = {name: split_parameters(parameters) for name, parameters in declarations}
    assert ours
    measured = release.measure((text for texts in ours.values() for text in texts), preamble)
    for name, texts in ours.items():
        assert prototype(release, name), name
        theirs = prototype(release, name)[1]
        assert [passed_as(measured[text]) for text in texts] == list(map(passed_as, theirs)), name


@pytest.mark.parametrize("cuda", [CURRENT, CUDA_12], ids=lambda release: release.name)
def test_our_calls_to_the_driver(cuda):
    table = (ROOT / "shim/evidence/driver.def").read_text()
    assert_declared_alike(cuda, re.findall(r"^DRIVER_FUNCTION\((\w+),\s*\(([^)]*)\)", table, re.M), "")


def test_the_calls_that_a_replay_makes(release):
    table = (ROOT / "probes/replay/vendor.def").read_text()
    rows = re.findall(r"^\w+_FUNCTION\((?:[A-Z]+, )?(\w+), \(([^)]*)\)", table, re.M)
    assert len(rows) == len(re.findall(r"^\w+_FUNCTION\(", table, re.M))
    # cudnnGetVersion returns no status, and takes nothing.
    ours = [row for row in rows if row[0] != "cudnnGetVersion"]
    of_cudnn = [row for row in ours if row[0].startswith("cudnn")]
    wanted = ours if release is CURRENT else set(ours) - set(of_cudnn) if release is CUDA_12 else of_cudnn
    assert_declared_alike(release, wanted, "")


def test_our_calls_to_nvml():
    source = (ROOT / "probes/machine/nvml.c").read_text()
    calls = re.findall(r'"(nvml\w+)",\s*([^)]*)\)', source)
    assert {name for name, _ in calls} == set(re.findall(r'"(nvml[A-Z]\w+)"', source))
    assert_declared_alike(NVML, calls, "struct nvml_memory;")
