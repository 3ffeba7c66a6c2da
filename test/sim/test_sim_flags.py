import json
import sys
from pathlib import Path

import pytest

from harness.jobs import simulated

HOLDERS = str(Path(__file__).parent / "clients" / "holders.py")
MIB = 1 << 20


@pytest.fixture
def smoke(site, client):
    def run(flags="", **variables):
        outcome = site.run(simulated([client("smoke")], flags), **variables)
        assert (outcome.status, outcome.stderr) == (0, "")
        return dict(line.split(" ", 1) for line in outcome.stdout.splitlines())

    return run


@pytest.mark.parametrize(
    ("flags", "versions"),
    [
        ("", "13000 13 91900"),
        ("--cuda 9.0 --cudnn 7 --gpu sm_86", "9000 9 7605"),
        ("--cuda 10.0 --cudnn 7.5", "10000 10 7500"),
        ("--cuda 11.8 --cudnn 8", "11080 11 8907"),
        ("--cuda 12.4 --driver 12.0", "12040 12 91900"),
    ],
)
def test_one_binary_computes_under_every_release(smoke, flags, versions):
    seen = smoke(flags)
    assert (seen["versions"], seen["product"], seen["sync"]) == (versions, "7 10 15 22", "0")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--gpu sm_75 --memory 1.5G", {"device": f"75 {1536 * MIB} 108 2048 65536 32"}),
        ("--driver 12.9", {"start": "35"}),
        ("--cuda 10.2 --driver 10.1", {"start": "35"}),
        ("--memory 1G --other-process 700M", {"cublas": "3", "cudnn": "4000", "gemm": "1"}),
        ("--memory 1G --hidden-process 1000M", {"cublas": "1", "cudnn": "1001"}),
        ("--fail cublasSgemm:EXECUTION_FAILED", {"gemm": "13", "sync": "0"}),
        ("--fail cudnnCreate:CUDNN_STATUS_NOT_SUPPORTED --cudnn 8", {"cudnn": "9"}),
        ("--fail cudaMemcpy:cudaErrorIllegalAddress@2", {"copy": "700 cudaErrorIllegalAddress", "sync": "0"}),
        ("--fail cudaMemcpy:ILLEGAL_ADDRESS@2 --cuda 9.2", {"copy": "77 cudaErrorIllegalAddress"}),
        ("--fail cuMemAlloc:CUDA_ERROR_OUT_OF_MEMORY@2", {"cublas": "3", "cudnn": "0"}),
        ("--fail cuMemAlloc:2@2+", {"cublas": "3", "cudnn": "4000"}),
        ("--fail cuLaunchKernel:209", {"gemm": "13", "launch": "209"}),
        ("--fault touch_buffer:719 --cuda 9.0", {"launch": "0", "sync": "4"}),
        ("--corrupt cublasSgemm", {"gemm": "0", "product": "15 21 31 45"}),
        ("--corrupt cublasSgemm:last-batch@1", {"product": "15 21 31 45"}),
        ("--corrupt cublasSgemm:dropped-k", {"product": "1 2 3 6"}),
        ("--corrupt cublasSgemm:transposed", {"product": "7 15 10 22"}),
        ("--corrupt cublasSgemm:nan", {"product": "7 10 nan 22"}),
    ],
)
def test_flag(smoke, flags, expected):
    seen = smoke(flags)
    assert {key: seen[key] for key in expected} == expected


@pytest.mark.parametrize("visible", ["", "junk", "1"])
def test_hidden_devices(smoke, visible):
    assert smoke(CUDA_VISIBLE_DEVICES=visible) == {"start": "100"}


@pytest.mark.parametrize(
    "flags",
    [
        "--what",
        "--cuda 8.0",
        "--cudnn 6",
        "--gpu 80",
        "--memory lots",
        "--other-process 17G",
        "--other-process 9G --hidden-process 9G",
        "--lag 0",
        "--gpus",
        "--fail cudaMalloc",
        "--fail cudaNothing:1",
        "--fail cudaMalloc:NOTHING",
        "--fail cudaMalloc:2@0",
        "--fault kernel:0",
        "--corrupt cublasSgemm:badly",
    ],
)
def test_bad_flag(site, flags):
    outcome = site.run(simulated(["echo", "ran"], flags))
    assert outcome.result == (2, "")
    assert outcome.stderr.startswith("sim-run: ")


def test_trace_holds_only_the_clients_calls(site, smoke):
    trace = site.folder / "trace"
    smoke("--fail cublasSgemm:13", SIM_TRACE=str(trace))
    lines = [json.loads(line) for line in trace.read_text().splitlines()]
    assert len({line.pop("pid") for line in lines}) == 1
    assert lines == [
        {"api": "cudaMemcpy", "status": 0, "bytes": 32},
        {"api": "cublasSgemm_v2", "status": 13, "m": 2, "n": 2, "k": 2, "batch": 1},
        {"api": "cudaMemcpy", "status": 0, "bytes": 16},
    ]


def test_nvml_sees_other_processes_until_they_die(site):
    outcome = site.run(simulated([sys.executable, HOLDERS], "--other-process 1G --hidden-process 2G"))
    assert outcome.status == 0, outcome.stderr
    context = 300 * MIB
    assert json.loads(outcome.stdout) == [
        {"other": 1024 * MIB, "child": 100 * MIB + context},
        {"other": 1024 * MIB},
    ]
