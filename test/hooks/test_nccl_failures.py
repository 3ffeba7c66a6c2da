"""The causes of NCCL's failures in one process. Its words are those of release 2.28."""

import re
import shlex
import tarfile

import pytest

from abi.headers import MORE_LIBRARIES
from harness.jobs import preloaded, program, simulated
from harness.paths import ROOT
from harness.screen import layout_faults, unwrapped

CLOSED = "socketProgress: Connection closed by remote peer gpu-17.example.org<40211>"
NO_SEGMENT = "Error while creating shared memory segment /dev/shm/nccl-AbC (size 9637888)"


@pytest.fixture
def first_incident(site):
    def run(steps, flags="", ranks=1):
        command = preloaded(program(f"collectives ranks={ranks} {steps}"))
        assert site.run(simulated(command, f"--gpus {ranks} {flags}")).status == 1
        assert list(layout_faults(site.read("report"))) == []
        return site.incidents("--all")[0]

    return run


def failing(function, status, words):
    return f"--fail {function}:{status} --nccl-says {shlex.quote(words)}"


def verdict(incident):
    return incident["cause"], incident["confidence"], incident["advice"][0]["id"]


@pytest.mark.parametrize(
    ("status", "words", "expected"),
    [
        ("RemoteError", CLOSED, ("communication-failure", "likely", "check-network")),
        ("SystemError", "Call to ibv_reg_mr failed", ("communication-failure", "possible", "check-network")),
        ("SystemError", NO_SEGMENT, ("communication-failure", "likely", "more-shared-memory")),
        ("SystemError", "Error: failed to extend /dev/shm/nccl-AbC to 9637892 bytes",
         ("communication-failure", "likely", "more-shared-memory")),
        ("8", "timed out", ("communication-failure", "possible", "check-network")),
        ("InternalError", "Unknown transport", ("library-failure", "possible", "nccl-debug")),
        ("InternalError", "Bootstrap : no socket interface found",
         ("communication-failure", "confirmed", "name-interface")),
        ("InvalidUsage", "Mismatched NCCL version detected : rank 1 version 22703 rank 0 version 22809",
         ("mixed-libraries", "confirmed", "one-nccl")),
        ("InvalidUsage",
         "NET/Socket : peer 192.0.2.7<4100> message truncated : receiving 8 bytes instead of 4",
         ("collective-mismatch", "likely", "same-collectives")),
        ("UnhandledCudaError", "Cuda failure 2 'out of memory'",
         ("out-of-memory", "possible", "room-for-nccl")),
        ("UnhandledCudaError", "Failed to CUDA calloc 10485760 bytes",
         ("out-of-memory", "possible", "room-for-nccl")),
        ("UnhandledCudaError", "Cuda failure 'CUDA driver version is insufficient for CUDA runtime version'",
         ("driver-too-old", "likely", "older-nccl")),
        ("UnhandledCudaError", "Cuda failure 'no kernel image is available for execution on the device'",
         ("no-kernel-image", "likely", "other-nccl")),
        ("UnhandledCudaError", "Cuda failure 217 'peer access is not supported between these two devices'",
         ("feature-unsupported", "likely", "no-peer-access")),
    ],
)  # fmt: skip
def test_a_status_and_its_words_name_the_cause(first_incident, site, status, words, expected):
    incident = first_incident("init all-reduce", failing("ncclAllReduce", status, words))
    assert verdict(incident) == expected
    assert [message["text"] for message in incident["vendor_messages"]] == [words]
    assert f"NCCL's last error: {words}" in unwrapped(site.read("report"))


def test_words_that_cannot_go_with_the_status_are_of_an_earlier_call(first_incident):
    incident = first_incident("init all-reduce", failing("ncclAllReduce", "RemoteError", NO_SEGMENT))
    assert verdict(incident) == ("communication-failure", "likely", "check-network")


def test_a_cuda_failure_with_no_reason_is_unknown(first_incident):
    flags = failing("ncclCommInitRank", "UnhandledCudaError", "Cuda failure 999 'unknown error'")
    assert first_incident("init", flags)["cause"] == "unknown"


def test_two_ranks_on_one_gpu(first_incident):
    assert verdict(first_incident("device=0 init", ranks=2)) == ("bad-argument", "confirmed", "one-gpu-each")


def test_a_root_that_is_no_member(first_incident):
    incident = first_incident("init root=5 broadcast")
    assert verdict(incident)[:2] == ("bad-argument", "likely")
    assert "invalid root 5" in incident["vendor_messages"][0]["text"]


def test_no_room_for_nccls_buffers(first_incident):
    incident = first_incident("init", "--memory 4G --other-process 3770M")
    assert (incident["call"]["api"], incident["cause"]) == ("ncclCommInitRank", "held-by-other-process")


def test_a_collective_after_a_kernels_fault_is_a_victim(first_incident):
    incident = first_incident("init 9xall-reduce", "--lag 1 --fault ncclDevKernel_Read:700")
    assert (incident["call"]["api"], incident["cause"]) == ("ncclAllReduce", "earlier-memory-fault")
    assert incident["role"] == "victim"
    assert "ncclAllReduce" in [call["api"] for call in incident["suspects"]]


@pytest.mark.parametrize("peer", ["gpu-17.example.org", "192.0.2.7", "fe80::1%ib0"])
def test_a_bundle_hides_a_peer(first_incident, site, peer):
    first_incident("init all-reduce", failing("ncclAllReduce", "RemoteError", f"closed by {peer}<40211>"))
    site.read("bundle", "--output", "out.tar.gz")
    with tarfile.open(site.folder / "out.tar.gz") as bundle:
        stored = b"".join(bundle.extractfile(member).read() for member in bundle if member.isfile())
    assert peer.encode() not in stored
    (incident,) = site.incidents("out.tar.gz")
    assert re.fullmatch(r"closed by host\d+<40211>", incident["vendor_messages"][0]["text"])
    assert incident["call"]["collective"]["kind"] == "all-reduce"


def test_nvidias_own_library_has_the_words_that_we_look_for():
    library = MORE_LIBRARIES / "lib/libnccl.so.2"
    if not library.exists():
        pytest.skip("this machine lacks NCCL: run `make test-more-libraries`")
    table = (ROOT / "verdict/tables/nccl_reasons.def").read_text()
    sought = re.findall(r'^REASON\(STATUS[^"]*"([^"]*)"', table, re.MULTILINE)
    stored = library.read_bytes()
    assert len(sought) > 10
    assert [words for words in sought if words.encode() not in stored] == []


def test_a_bundle_hides_any_network_address(first_incident, site):
    words = "localGid ::ffff:10.1.2.9 remoteGids fe80::a:b to 10.9.8.7:4000, vendor err 129."
    first_incident("init all-reduce", failing("ncclAllReduce", "RemoteError", words))
    site.read("bundle", "--output", "out.tar.gz")
    masked = site.incidents("out.tar.gz")[0]["vendor_messages"][0]["text"]
    assert re.sub(r"host\d+", "H", masked) == "localGid H remoteGids H to H:4000, vendor err 129."
