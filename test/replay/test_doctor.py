import json
from pathlib import Path

import pytest

from harness.jobs import simulated
from harness.paths import CUTRIAGE, TOOLKIT

STUB = TOOLKIT / "lib" / "stubs" / "libcuda.so"


def failures(outcome):
    """The causes by check, after holding the exit status and the keys against them."""
    document = json.loads(outcome.stdout)
    failed = {check["id"]: check["cause"] for check in document["checks"] if not check["passed"]}
    assert (document["format"], outcome.status) == (1, bool(failed))
    assert all(check["text"] and (check["cause"] is None) == check["passed"] for check in document["checks"])
    return failed


@pytest.mark.parametrize(
    ("sim", "expected"),
    [
        ("--gpus 2", {}),
        ("--cuda 10.2 --cudnn 7 --gpu sm_70", {}),
        ("--gpus 0", {"driver": "no-device"}),
        ("--fail cuInit:803", {"driver": "driver-mismatch"}),
        ("--fail cuDevicePrimaryCtxRetain:46", {"gpu": "device-busy"}),
        ("--other-process 15G", {"memory": "held-by-other-process"}),
        ("--cuda 9.2 --gpu sm_86", {"toolkit-fits-gpu": "toolkit-too-old-for-gpu"}),
        ("--gpu sm_70 --cudnn 9.10", {"toolkit-fits-gpu": "gpu-too-old-for-toolkit"}),
        ("--gpu sm_70 --cuda 12.9 --cudnn 9.11", {"cudnn-fits-gpu": "gpu-too-old-for-toolkit"}),
        ("--gpu sm_86 --cuda 11.0 --cudnn 8", {}),
        ("--fail cuDevicePrimaryCtxRetain:2", {"gpu": "held-by-other-process"}),
        ("--fail cublasCreate_v2:3", {"cublas": "unknown"}),
        ("--corrupt cublasSgemm", {"cublas": "wrong-result"}),
        ("--fail cudnnConvolutionForward:EXECUTION_FAILED", {"cudnn": "library-failure"}),
        ("--hang cublasSgemm", {"cublas": "library-failure"}),
    ],
)
def test_on_the_simulated_device(bench, sim, expected):
    patience = "--timeout 2" if "--hang" in sim else ""
    assert failures(bench.cutriage(f"doctor --json {patience}", sim)) == expected


def test_a_driver_that_is_too_old(bench):
    assert set(failures(bench.cutriage("doctor --json", "--driver 12.4")).values()) == {"driver-too-old"}
    text = bench.cutriage("doctor", "--driver 12.4").stdout
    assert "driver-too-old" in text.splitlines()[0]
    assert "update the NVIDIA driver" in text


def test_a_library_that_does_not_load(site):
    for major in (7, 8, 9):
        (site.folder / f"libcudnn.so.{major}").write_bytes(b"not a library" * 100)
    path = f'LD_LIBRARY_PATH="{site.folder}:$LD_LIBRARY_PATH" exec "$0" doctor --json'
    outcome = site.run(simulated(["sh", "-c", path, str(CUTRIAGE)]))
    assert failures(outcome) == {"cudnn": "missing-sublibrary"}


@pytest.mark.parametrize("cause", ["no-driver", "stub-driver"])
def test_on_the_real_libraries(site, cause):
    site.environment["LD_LIBRARY_PATH"] = f"{site.folder}:{TOOLKIT / 'lib'}"
    if cause == "stub-driver":
        if not STUB.exists():
            pytest.skip("this toolkit has no stub of libcuda, as PyPI's has none")
        (site.folder / "libcuda.so.1").symlink_to(STUB)
    elif Path("/proc/driver/nvidia").exists():
        pytest.skip("this machine has a driver")
    outcome = site.cutriage("doctor", "--json")
    assert failures(outcome) == {"driver": cause}
    assert "libcublas.so" in outcome.stdout
    assert json.loads(site.read("replay", "--json", "gemm m=4 n=4 k=4"))["gpu"] is None
