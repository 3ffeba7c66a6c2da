"""A row in the table of libraries is enough to have a library's functions hooked, by either route."""

import re

import pytest

from harness.jobs import machine_has_driver, preloaded
from harness.paths import MORE_LIBRARIES
from loader.compare import BUILT, MOCKS

CALLS = {"cusolver": ("cusolverDnCreate", "libcusolver.so.12"), "nccl": ("ncclCommInitAll", "libnccl.so.2")}

each_library = pytest.mark.parametrize("library", CALLS)


@pytest.fixture(params=["linked", "looked-up"])
def start(request, site):
    """Gives the status that the job got, which the shim must not change."""

    def run(library, folder=MOCKS, **variables):
        site.environment.update(LD_LIBRARY_PATH=str(folder), **variables)
        job = [str(BUILT / f"starts-library-{request.param}"), library]
        plain, watched = site.run(job), site.run(preloaded(job))
        assert plain.status == 0, plain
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
    ("library", "name"), [("cusolver", "CUSOLVER_STATUS_ALLOC_FAILED"), ("nccl", "ncclSystemError")]
)
def test_a_status_is_named_by_the_librarys_own_family(start, site, library, name):
    assert start(library, MOCK_STATUS="2") == 2
    (incident,) = site.incidents()
    assert (incident["call"]["api"], incident["call"]["status_name"]) == (CALLS[library][0], name)


def test_work_in_progress_is_no_failure(start, site):
    assert start("nccl", MOCK_STATUS="7") == 7
    assert site.incidents() == []


@each_library
def test_the_report_says_that_most_of_the_library_is_not_watched(start, site, library):
    start(library)
    report = " ".join(site.read("report").split())
    assert re.search(rf"{CALLS[library][1]}[^:]*: loaded, but cutriage watches few", report)


@each_library
def test_nvidias_own_library_with_no_device(start, site, library):
    if not (MORE_LIBRARIES / "ready").exists():
        pytest.skip("this machine has no cuSOLVER and NCCL for CUDA 13: run `make test-more-libraries`")
    if machine_has_driver():
        pytest.skip("this machine has a driver")
    api, soname = CALLS[library]
    status = start(library, MORE_LIBRARIES / "lib", NCCL_SOCKET_IFNAME="lo")
    (call,) = site.calls(api)
    (process,) = site.report()["processes"]
    versions = {entry["soname"]: entry["version"] for entry in process["libraries"] if entry["hooked"]}
    assert status != 0
    assert (call["library"], call["status"]) == (soname, status)
    assert {incident["cause"] for incident in site.incidents()} == {"no-driver"}
    assert versions[soname].count(".") == 2
