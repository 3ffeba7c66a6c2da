"""A row in the table of libraries is enough to have a library's functions hooked, by either route."""

import re

import pytest

from harness.jobs import machine_has_driver, preloaded
from harness.paths import MORE_LIBRARIES
from loader.compare import BUILT, MOCKS

CALLS = {
    "cusolver": ("cusolverDnCreate", "libcusolver.so.12"),
    "cusparse": ("cusparseCreate", "libcusparse.so.12"),
    "cufft": ("cufftPlan1d", "libcufft.so.12"),
    "nccl": ("ncclCommInitAll", "libnccl.so.2"),
}
# With derived rows. The last three pass arguments on the stack, in floating-point registers and as structs.
STATUS_ONLY = {
    "cusparse": "cusparseCreate",
    "cufft": "cufftPlan1d",
    "compress": "cusparseDnnz_compress",
    "complex": "cusolverSpCcsreigvsi",
    "struct": "cudaMallocMipmappedArray",
}

each_library = pytest.mark.parametrize("library", CALLS)


@pytest.fixture(params=["linked", "looked-up"])
def start(request, site):
    """Gives the status that the job got, which the shim must not change."""

    def run(library, folder=MOCKS, times=1, **variables):
        site.environment.update(LD_LIBRARY_PATH=str(folder), **variables)
        job = [str(BUILT / f"starts-library-{request.param}"), library, str(times)]
        plain, watched = site.run(job), site.run(preloaded(job))
        assert watched.result == plain.result
        return int(re.search(r"^status (\d+)", plain.stdout, re.M)[1])

    return run


def test_cusolvers_inner_calls_are_shown_before_it(start, site):
    start("cusolver")
    assert [call["api"] for call in site.log()] == ["cublasCreate_v2", "cublasSgemm_v2", "cusolverDnCreate"]


def test_nccls_inner_calls_are_hidden(start, site):
    start("nccl")
    assert [(call["api"], call["library"]) for call in site.log()] == [CALLS["nccl"]]


@pytest.mark.parametrize(
    ("library", "name"),
    [
        ("cusolver", "CUSOLVER_STATUS_ALLOC_FAILED"),
        ("cusparse", "CUSPARSE_STATUS_ALLOC_FAILED"),
        ("cufft", "CUFFT_ALLOC_FAILED"),
        ("nccl", "ncclSystemError"),
    ],
)
def test_a_status_is_named_by_the_librarys_own_family(start, site, library, name):
    assert start(library, MOCK_STATUS="2") == 2
    (incident,) = site.incidents()
    assert (incident["call"]["api"], incident["call"]["status_name"]) == (CALLS[library][0], name)


@pytest.mark.parametrize("call", STATUS_ONLY)
def test_a_derived_rows_successes_leave_no_trace(start, site, call):
    assert start(call, times=3) == 0
    assert not site.logs.exists()


@pytest.mark.parametrize("call", STATUS_ONLY)
def test_its_failures_are_seen_each_time(start, site, call):
    assert start(call, times=3, MOCK_STATUS="3") == 3
    (incident,) = site.incidents()
    assert (incident["call"]["api"], incident["count"]) == (STATUS_ONLY[call], 3)
    assert not incident["recovered"]


def test_they_do_not_count_against_a_job_that_ends_well(start, site):
    start("cufft", MOCK_STATUS="3", IGNORE_STATUS="1")
    assert [incident["recovered"] for incident in site.incidents("--all")] == [True]


def test_a_flood_of_them_does_not_flush_the_log(start, site):
    start("cufft", times=5000, MOCK_STATUS="3")
    assert len(site.log()) == 64


def test_work_in_progress_is_no_failure(start, site):
    assert start("nccl", MOCK_STATUS="7") == 7
    assert site.incidents() == []


ALL_REDUCE = {"kind": "all-reduce", "count": 5000000000, "type": "bfloat16", "op": "max"}


def test_a_rank_and_its_collective_are_read_past_an_id_that_is_passed_by_value(start, site):
    assert start("nccl-rank") == 0
    _, joined, reduced = site.log()
    assert joined["membership"] == {"rank": 2, "size": 3}
    assert (reduced["communicator"], reduced["stream"]) == (joined["communicator"], 2)
    assert reduced["collective"].items() >= {**ALL_REDUCE, "number": 1}.items()


def test_an_export_that_may_be_a_collective_is_noted(start, site):
    start("nccl-rank")
    (stored,) = site.logs.glob("*/collectives")
    assert b"ncclPermute" in stored.read_bytes()


@pytest.fixture
def real_libraries(tmp_path):
    if not (MORE_LIBRARIES / "ready").exists():
        pytest.skip("this machine lacks cuSOLVER or its like: run `make test-more-libraries`")
    if machine_has_driver():
        pytest.skip("this machine has a driver")
    # The linked program also needs the runtime, which these tests do not call.
    (tmp_path / "libcudart.so.12").symlink_to(MOCKS / "libcudart.so.12")
    return f"{MORE_LIBRARIES / 'lib'}:{tmp_path}"


def nccls_words(incident):
    (text,) = (message["text"] for message in incident["vendor_messages"] if message["id"] == "nccl")
    return text


def test_nvidias_own_nccl_with_no_device(start, site, real_libraries):
    assert start("nccl-rank", real_libraries, NCCL_SOCKET_IFNAME="lo") == 4
    made_id, joined, reduced = (call for call in site.log() if call["api"].startswith("nccl"))
    assert (made_id["status"], joined["status"], reduced["status"]) == (0, 1, 4)
    assert joined["membership"] == {"rank": 2, "size": 3}
    assert reduced["collective"].items() >= {**ALL_REDUCE, "number": None}.items()
    incidents = {incident["call"]["api"]: incident for incident in site.incidents()}
    assert incidents["ncclCommInitRank"]["cause"] == "no-driver"
    assert "comm argument is NULL" in nccls_words(incidents["ncclAllReduce"])
    # It exports nothing that may be a collective and that has no row.
    (stored,) = site.logs.glob("*/collectives")
    assert b"nccl" not in stored.read_bytes()


def test_nvidias_own_nccl_says_why_it_refused(start, site, real_libraries):
    assert start("nccl-group", real_libraries) == 5
    (incident,) = site.incidents()
    assert "not in a group call" in nccls_words(incident)


@each_library
def test_nvidias_own_library_with_no_device(start, site, library, real_libraries):
    api, soname = CALLS[library]
    status = start(library, real_libraries, NCCL_SOCKET_IFNAME="lo")
    (call,) = site.calls(api)
    (process,) = site.report()["processes"]
    versions = {entry["soname"]: entry["version"] for entry in process["libraries"] if entry["hooked"]}
    assert status != 0
    assert (call["library"], call["status"]) == (soname, status)
    assert {incident["cause"] for incident in site.incidents()} == {"no-driver"}
    assert versions[soname].count(".") == 2
