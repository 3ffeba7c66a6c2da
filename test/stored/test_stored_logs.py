"""Logs and bundles of every released format must open, whole, for ever. Never regenerate these files.

All come from the simulated device.
  format-1          two ranks. One recovers from a failed allocation, passes a bad leading dimension on two
                    threads, and ends on a kernel's fault. The other has a convolution fail
  format-N-history  a bundle of `history story=sides` as rank 0, and `history story=graph` as rank 1. From
                    format 2, rank 2 is `history story=sizes name=1500`
  format-N-traced   the folder that `history copies=4300` left under --trace
"""

import json
import struct
import tarfile
from pathlib import Path

import pytest

STORED = Path(__file__).parent
FORMAT_1 = STORED / "format-1.tar.gz"
VERSIONS = [1, 2]
# Places in a struct thread_header.
RING_FILE_SIZE, RING_SECTION_OFFSETS, RING_HAS_NEXT, RING_HEADER_SIZE = 12, (32, 48, 64), 120, 128


@pytest.fixture(params=["bundle", "folder"])
def stored(request, site):
    if request.param == "bundle":
        return FORMAT_1
    with tarfile.open(FORMAT_1) as archive:
        archive.extractall(site.folder)
    return site.folder / "cutriage-bundle"


def test_processes(site, stored):
    processes = site.report(stored)["processes"]
    assert [(each["rank"], each["exit_status"], each["lost"]) for each in processes] == [(0, 1, 0), (1, 1, 0)]
    assert sum(each["calls"] for each in processes) == len(site.log(stored)) == 30
    assert {"13.1.0", "9.19.0"} <= {entry["version"] for each in processes for entry in each["libraries"]}


def test_incidents(site, stored):
    incidents = {each["cause"]: each for each in site.incidents("--all", stored)}
    assert {
        cause: (each["call"]["api"], each["call"]["status"], each["count"], each["recovered"])
        for cause, each in incidents.items()
    } == {
        "out-of-memory": ("cudaMalloc", 2, 1, True),
        "bad-argument": ("cublasSgemm_v2", 7, 2, False),
        "earlier-memory-fault": ("cudaDeviceSynchronize", 700, 1, False),
        "library-failure": ("cudnnConvolutionForward", 5000, 1, False),
    }
    fault = incidents["earlier-memory-fault"]
    older, newer = (suspect["kernel"] for suspect in fault["suspects"][:2])
    assert "clip_activations" in older
    assert "mark_label" in newer
    assert [call["seq"] for call in fault["preceding"]] == [9, 12]
    assert incidents["library-failure"]["reference"]["outcome"] == "ok"


def test_shapes(site, stored):
    shapes = json.loads(site.read("shapes", "--json", stored))["shapes"]
    counts = {shape["spec"]: (shape["succeeded"], shape["failed"]) for shape in shapes}
    assert len(counts) == 9
    assert counts["gemm m=4 n=3 k=2 type=f32 lda=3"] == (0, 2)
    assert counts["conv x=2x3x8x8 w=4x3x3x3 pad=1x1 type=f32 algo=0"] == (0, 1)
    assert counts["copy bytes=262144 kind=h2d"] == (3, 0)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("bundled_again", [False, True], ids=["as stored", "bundled again"])
def test_side_operands_and_captured_calls(site, version, bundled_again):
    path = STORED / f"format-{version}-history.tar.gz"
    if bundled_again:
        site.read("bundle", "-o", "again.tar.gz", path)
        path = site.folder / "again.tar.gz"
    scalar, graph = sorted(site.incidents(path), key=lambda incident: incident["call"]["time"])[:2]
    assert (scalar["cause"], graph["cause"]) == ("freed-buffer", "freed-buffer")
    assert any("alpha is at the start of a block" in note["text"] for note in scalar["evidence"])
    product = graph["suspects"][0]
    assert (product["api"], product["m"], product["seq"]) == ("cublasSgemm_v2", 77777, 14)
    assert "kkkkkkkk_end" in [call.get("kernel") for call in graph["suspects"]]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_trace_and_shapes_that_the_dictionary_had_no_room_for(site, version):
    with tarfile.open(STORED / f"format-{version}-traced.tar.xz") as archive:
        archive.extractall(site.folder)
    assert [call["bytes"] for call in site.calls("cudaMemcpyAsync")] == [*range(1, 4301)]
    assert json.loads(site.read("shapes", "--json"))["uncounted"] > 2000

    site.read("bundle", "-o", "rings.tar.gz")
    sizes = [call["bytes"] for call in site.log("rings.tar.gz") if call["api"] == "cudaMemcpyAsync"]
    assert len(sizes) > 2000
    assert sizes == [*range(4301 - len(sizes), 4301)]


def test_launch_sizes_and_a_long_name(site):
    launches = [
        call for call in site.log(STORED / "format-2-history.tar.gz") if call["rank"] == 2 and "grid" in call
    ]
    assert {len(call["kernel"]) for call in launches} == {1500}
    assert [(call["grid"], call["block"], call["shared_bytes"]) for call in (launches[0], launches[-1])] == [
        ([1, 2, 3], [32, 4, 1], 256),
        ([1, 70000, 1], [100000, 1, 300], 2**33),
    ]


def test_format_1_has_no_launch_sizes(site):
    launches = [call for call in site.log(FORMAT_1) if call["kind"] == "launch"]
    assert {(call["grid"], call["block"], call["shared_bytes"]) for call in launches} == {(None, None, None)}


def test_rings_that_share_their_records_are_refused(site):
    """Thousands of such headers would make one table of a small file fill the reader's memory."""
    with tarfile.open(STORED / "format-2-history.tar.gz") as archive:
        archive.extractall(site.folder)
    path = min(site.folder.rglob("thread-0"), key=lambda path: len(path.parts))
    ring = path.read_bytes()
    header = bytearray(ring[:RING_HEADER_SIZE])
    for field in RING_SECTION_OFFSETS:
        struct.pack_into("<I", header, field, struct.unpack_from("<I", ring, field)[0] + RING_HEADER_SIZE)
    struct.pack_into("<I", header, RING_FILE_SIZE, RING_HEADER_SIZE)
    struct.pack_into("<I", header, RING_HAS_NEXT, 1)
    path.unlink()
    path.write_bytes(header + ring)
    outcome = site.cutriage("log", path.parent)
    assert outcome.status == 2
    assert "is damaged" in outcome.stderr
