"""These run in the first guest of `make test-aarch64`."""

import json
import sys

import pytest

from aarch64.exchange import CASES
from demo.show import JOBS
from harness.jobs import preloaded, program, simulated, supervised
from harness.paths import CUTRIAGE, TOOLKIT

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "spec",
    [
        "gemm m=10 n=30 k=64",
        "gemm m=6 n=5 k=4 batch=3 type=f16",
        "gemm m=8 n=8 k=8 addend=f32",
        "conv x=2x3x8x8 w=4x3x3x3",
        "copy bytes=4096 kind=h2d",
    ],
)
def test_a_replay_gets_the_right_numbers(site, spec):
    outcome = site.run(simulated([str(CUTRIAGE), "replay", "--json", *spec.split()]))
    assert (outcome.status, json.loads(outcome.stdout)["cause"]) == (0, None)


def test_a_replay_confirms_a_verdict(site):
    job = supervised([sys.executable, str(JOBS), "tf-dense"])
    case = CASES["tf-dense"]
    assert site.run(simulated(job, case.sim)).status == 1
    (folder,) = site.logs.glob("*/1")
    outcome = site.run(simulated([str(CUTRIAGE), "replay", "--json", str(folder)], case.sim))
    assert (outcome.status, json.loads(outcome.stdout)["cause"]) == (1, case.incidents[0].cause)


@pytest.mark.parametrize("wrap", [preloaded, supervised])
def test_nvidias_runtime_with_no_driver(site, wrap):
    site.environment["LD_LIBRARY_PATH"] = str(TOOLKIT / "lib")
    plain, watched = site.run(program("devices")), site.run(wrap(program("devices")))
    (incident,) = site.incidents()
    assert (plain.status, watched.result) == (1, plain.result)
    assert "no-driver" in watched.stderr
    assert (incident["cause"], incident["call"]["library"]) == ("no-driver", "libcudart.so.13")
    assert "main" in [frame["function"] for frame in incident["host_stack"]]
