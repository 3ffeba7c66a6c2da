"""Under --marks, the addresses that a kernel was given are looked up in the ledger."""

import struct
import subprocess
import tarfile

import pytest

from harness.jobs import program, simulated, supervised
from harness.paths import TOOLKIT

SECRET = struct.pack("<Q", 0x5EC2E75EC2E7)
FAULT = "--fault read_:700 --fault probe:700"


def run(site, line, *options, sim=""):
    site.run(simulated(supervised(program(f"pointers {line}"), *options), f"{FAULT} {sim}"))
    return site.incidents()[0]


def evidence(incident):
    return {note["id"]: note["text"] for note in incident["evidence"]}


def compiled(site, parameters, *flags):
    source = f'struct Big {{ char bytes[5000]; }}; extern "C" __global__ void probe({parameters}) {{}}'
    (site.folder / "probe.cu").write_text(source)
    command = [TOOLKIT / "bin/nvcc", "-Wno-deprecated-gpu-targets", *flags, "probe.cu", "-o", "image"]
    subprocess.run(command, cwd=site.folder, check=True)
    return "image=image"


@pytest.mark.parametrize("sim", ["", "--lag 2"])
@pytest.mark.parametrize("how", ["", "graph=yes", "in=pair", "in=pair graph=yes"])
def test_a_freed_table_is_the_cause(site, how, sim):
    incident = run(site, f"table=freed {how}", "--marks", sim=sim)
    assert (incident["cause"], incident["confidence"]) == ("freed-buffer", "likely")
    assert "read_" in incident["suspects"][0]["kernel"]
    place = 1 if "pair" in how else 3
    assert f"parameter {place} points into a block of 64 MiB" in evidence(incident)["parameter-freed"]


@pytest.mark.parametrize("how", ["driver", "buffer"])
def test_the_driver_s_launches_are_read_too(site, how):
    image = compiled(site, "float *rows, float *table", "-cubin")
    incident = run(site, f"table=freed by={how} {image}", "--marks")
    assert (incident["cause"], incident["suspects"][0]["kernel"]) == ("freed-buffer", "probe")


def test_a_table_on_another_gpu(site):
    incident = run(site, "table=other-gpu", "--marks", sim="--gpus 2")
    assert (incident["cause"], incident["confidence"]) == ("wrong-device", "likely")


def test_a_word_in_a_large_struct_is_only_a_lead(site):
    incident = run(site, "table=freed in=batch", "--marks")
    assert incident["cause"] == "earlier-memory-fault"
    assert "a word inside parameter 1" in evidence(incident)["parameter-lead"]


@pytest.mark.parametrize("how", ["", "graph=yes", "in=batch"])
def test_sound_pointers_are_not_blamed(site, how):
    incident = run(site, how, "--marks")
    assert incident["cause"] == "earlier-memory-fault"
    assert not {"parameter-lead", "freed-since-capture"} & set(evidence(incident))


@pytest.mark.parametrize(("options", "sim"), [([], ""), (["--marks"], "--cuda 12.2")])
def test_without_sizes_the_blocks_freed_since_a_capture_are_cited(site, options, sim):
    incident = run(site, "table=freed graph=yes", *options, sim=sim)
    assert incident["cause"] == "earlier-memory-fault"
    assert "64 MiB" in evidence(incident)["freed-since-capture"]


@pytest.mark.parametrize("how", ["", "graph=yes", "in=batch"])
def test_a_bundle_has_the_verdict_and_no_parameters(site, how):
    incident = run(site, f"table=freed {how}", "--marks")
    site.read("bundle", "-o", "it.tar.gz")
    bundled = site.incidents("it.tar.gz")[0]
    assert [bundled[key] for key in ("cause", "confidence", "evidence")] == [
        incident[key] for key in ("cause", "confidence", "evidence")
    ]
    with tarfile.open(site.folder / "it.tar.gz") as archive:
        stored = b"".join(archive.extractfile(member).read() for member in archive if member.isfile())
    assert SECRET[:6] not in stored
    assert str(0x5EC2E75EC2E7).encode() not in stored


@pytest.mark.parametrize("sim", ["", "--fail cuFuncGetParamInfo:999"])
def test_asking_leaves_the_last_error_and_a_capture_alone(site, sim):
    outcome = site.run(simulated(supervised(program("pointers graph=yes"), "--marks"), sim))
    assert (outcome.status, outcome.stdout, outcome.stderr) == (0, "last error 0\n", "")


def test_the_driver_is_not_asked_by_default(site):
    hang = "--hang cuFuncGetParamInfo --hang cudaGetFuncBySymbol"
    assert site.run(simulated(supervised(program("pointers")), hang)).status == 0


@pytest.mark.parametrize(
    ("flags", "last", "expected"),
    [
        ("-cubin", "double2 d", "32+16"),
        ("-cubin", "Big d", "28+5000"),
        ("-ptx", "double2 d", "32+16"),
        ("-fatbin -Xfatbin -compress-all", "double2 d", "32+16"),
        ("-fatbin -Xfatbin -compress-all --compress-mode=speed", "double2 d", "32+16"),
        ("-fatbin -gencode arch=compute_80,code=compute_80", "Big d", "28+5000"),
    ],
)
def test_the_simulator_has_the_sizes_from_each_kind_of_image(site, flags, last, expected):
    image = compiled(site, f"char a, float *b, int3 c, {last}", *flags.split())
    outcome = site.run(simulated(program(f"pointers sizes=yes {image}")))
    assert outcome.stdout.split() == ["0+1", "8+8", "16+12", expected]
