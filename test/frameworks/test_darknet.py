import numpy as np
import pytest

from frameworks.beside import compare
from frameworks.job import Job, shape, verdict

ENVIRONMENT = "darknet"
SIM_FLAGS = "--cuda 10.2 --cudnn 7 --gpu sm_75"  # cuDNN 7 is too old for any later GPU
CLASSES = 5
# Linear activations, because the simulator does not run darknet's activation kernel.
NETWORK = f"""
[net]
batch=1
width=8
height=8
channels=3
[convolutional]
filters=4
size=3
stride=1
pad=1
activation=linear
[connected]
output={CLASSES}
activation=linear
"""
WEIGHT_COUNT = 4 + 4 * 3 * 3 * 3 + CLASSES + CLASSES * 4 * 8 * 8
CONNECTED = {"m": CLASSES, "n": 1, "k": 256, "batch": 1}
UNFOLDED = {"m": 64, "n": 4, "k": 27, "batch": 1}
CONVOLUTION = {"x": [1, 3, 8, 8], "w": [4, 3, 3, 3], "y": [1, 4, 8, 8]}
both_builds = pytest.mark.parametrize("program", ["darknet", "darknet-cudnn"])


@pytest.fixture
def job(site, environment):
    random = np.random.default_rng(1)
    header = np.array([0, 2, 0, 0, 0], np.int32)  # format 0.2.0, and a 64-bit count of images seen
    weights = random.standard_normal(WEIGHT_COUNT, dtype=np.float32)
    (site.folder / "net.cfg").write_text(NETWORK.lstrip())
    (site.folder / "net.weights").write_bytes(header.tobytes() + weights.tobytes())
    (site.folder / "net.data").write_text("names=names\n")
    (site.folder / "names").write_text("".join(f"class{i}\n" for i in range(CLASSES)))
    (site.folder / "image.ppm").write_bytes(b"P6 8 8 255\n" + random.bytes(8 * 8 * 3))

    def make(program, *options):
        arguments = f"classifier predict net.data net.cfg net.weights image.ppm -t {CLASSES}".split()
        return Job(site, [str(environment / "bin" / program), *arguments, *options], flags=SIM_FLAGS)

    return make


def scores(run):
    pairs = (line.split("%: ") for line in run.outcome.stdout.splitlines())
    return {name: float(score) for score, name in pairs}


@pytest.mark.parametrize(
    ("program", "shapes"), [("darknet", [UNFOLDED, CONNECTED]), ("darknet-cudnn", [CONVOLUTION, CONNECTED])]
)
def test_agrees_with_its_own_cpu_code(job, program, shapes):
    on_device, on_cpu = job(program).succeed(shim=False), job("darknet", "-nogpu").succeed(shim=False)
    assert [shape(call) for call in on_device.served if "bytes" not in call] == shapes
    assert all("bytes" in call for call in on_cpu.served)
    assert len(scores(on_device)) == CLASSES
    assert scores(on_device) == pytest.approx(scores(on_cpu), abs=0.05)


@both_builds
def test_results_are_unchanged_and_calls_are_logged(job, program):
    job(program).check_unchanged_and_logged()


@pytest.mark.parametrize(("program", "first_gemm"), [("darknet", UNFOLDED), ("darknet-cudnn", CONNECTED)])
def test_failed_gemm(job, program, first_gemm):
    incident = job(program).first_incident("--fail cublasSgemm:EXECUTION_FAILED")
    assert verdict(incident) == ("cublasSgemm_v2", "driver", "library-failure")
    assert shape(incident["call"]) == first_gemm
    assert incident["reference"]["outcome"] == "ok"


@both_builds
def test_failed_copy(job, program):
    incident = job(program).first_incident("--fail cudaMemcpy:cudaErrorInvalidValue@3")
    assert verdict(incident) == ("cudaMemcpy", "driver", "library-failure")


@both_builds
def test_copy_after_a_kernel_fault(job, program):
    incident = job(program).first_incident("--fault add_bias_kernel:cudaErrorIllegalAddress@2")
    assert verdict(incident) == ("cudaMemcpy", "memory", "earlier-memory-fault")
    assert incident["role"] == "victim"
    assert any("add_bias_kernel" in call.get("kernel", "") for call in incident["suspects"])


def test_failed_convolution_that_darknet_ignores(job):
    incident = job("darknet-cudnn").first_incident("--fail cudnnConvolutionForward:EXECUTION_FAILED")
    assert verdict(incident) == ("cudnnConvolutionForward", "driver", "library-failure")
    assert shape(incident["call"]) == CONVOLUTION
    assert incident["reference"]["outcome"] == "ok"


def test_the_report_names_the_kernel_that_darknet_does_not(job):
    pair = compare(job("darknet"), "--fault add_bias_kernel:cudaErrorIllegalAddress@2")
    assert "check_error: Assertion" in pair.theirs
    pair.check_adds(["add_bias_kernel"], in_last_lines=["may not have finished"])
