"""`import` reads the logs that NVIDIA's real libraries write, here with no device."""

import json
import subprocess
from pathlib import Path

import pytest

from harness.paths import TOOLKIT
from postmortem.test_import import PASTED, causes, imported

LOGGING = {
    "cublas": {"CUBLAS_LOGINFO_DBG": "1", "CUBLAS_LOGDEST_DBG": "stdout"},
    "cublaslt": {"CUBLASLT_LOG_LEVEL": "5"},
    "cudnn": {"CUDNN_LOGLEVEL_DBG": "3", "CUDNN_LOGDEST_DBG": "stdout"},
}
BATCHED = "gemm m=16 n=24 k=32 batch=5 type=bf16 typec=f32 transa=t strideb=0"
FUSED = "gemm m=64 n=40 k=24 type=f32 scale=f32 transa=t lda=32 bias=f32 activation=relu math=tf32"
GEOMETRY = "w=16x8x3x5 pad=1x2 stride=2x1 type=f16"
CALLS = {
    "cublas": [
        ("failed", "cublasDgemm_v2", "gemm m=8 n=9 k=10 type=f64 lda=7 transb=t"),
        ("logged", "cublasGemmStridedBatchedEx", BATCHED),
        ("logged", "cublasSgemv_v2", "gemm m=20 n=1 k=30 type=f32 vector=yes transa=t lda=32 incc=2"),
    ],
    "cublaslt": [("logged", "cublasLtMatmulAlgoGetHeuristic", FUSED)],
    "cudnn": [
        ("failed", "cudnnGetConvolution2dForwardOutputDim", f"conv x=2x16x6x20 {GEOMETRY} layout=nhwc"),
        (
            "logged",
            "cudnnConvolutionBackwardData",
            f"conv x=2x8x12x20 {GEOMETRY} dir=backward-data layout=nhwc algo=1 workspace=4096",
        ),
    ],
}


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    program = tmp_path_factory.mktemp("logs") / "vendor_logs"
    source, libraries = Path(__file__).with_name("vendor_logs.c"), TOOLKIT / "lib64"
    linking = [f"-L{libraries}", "-lcublas", "-lcublasLt", "-lcudnn"]
    subprocess.run(["cc", f"-I{TOOLKIT}/include", source, *linking, "-o", program], check=True)
    return {
        name: subprocess.check_output([program, name], env={"LD_LIBRARY_PATH": libraries, **env}, text=True)
        for name, env in LOGGING.items()
    }


def calls(document):
    return [(call["standing"], call["api"], call["spec"]) for call in document["calls"]]


@pytest.mark.parametrize("library", CALLS)
def test_a_log_gives_its_calls(logs, library):
    assert calls(imported(logs[library])) == CALLS[library]
    for way in ("UTF-16 from PowerShell", "torch ranks", "Docker's JSON lines", "cut at 120"):
        assert calls(imported(PASTED[way](logs[library]))) == CALLS[library], way


def test_a_logged_call_that_breaks_a_rule_is_the_failure(logs):
    assert causes(imported(logs["cublas"]))[0] == "bad-argument"
    document = imported(logs["cudnn"])
    assert document["calls"][0]["status_name"] == "CUDNN_STATUS_BAD_PARAM"
    assert (causes(document)[0], document["stack"]["cudnn"][:2]) == ("conv-shape-mismatch", "9.")


def test_a_sound_log_gives_no_lead(logs):
    assert causes(imported(logs["cublaslt"])) == []


@pytest.mark.parametrize("files", [("log", "error"), ("error", "log")])
def test_an_error_takes_the_sizes_of_the_last_logged_call(logs, site, files):
    (site.folder / "log").write_text(logs["cublaslt"])
    (site.folder / "error").write_text("CUDA error: CUBLAS_STATUS_NOT_SUPPORTED")
    document = json.loads(site.cutriage("import", "--json", *files).stdout)
    assert calls(document) == [("failed", "cublasLtMatmulAlgoGetHeuristic", FUSED)]


def test_an_error_of_another_function_does_not(logs):
    document = imported(logs["cublas"] + "CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasStrsm(handle)`")
    assert [call["api"] for call in document["shapeless"]] == ["cublasStrsm"]


def lt_line(a, b, d):
    layouts = {"A": a, "B": b, "C": d, "D": d}
    operands = " ".join(f"{name}=0X7F00 {name}desc=[type={layout}]" for name, layout in layouts.items())
    options = "computeDesc=[computeType=COMPUTE_32F scaleType=R_32F transb=OP_T]"
    return f"[2026-01-02 03:04:05][cublasLt][9][Trace][cublasLtMatmul] {operands} {options} workSpace=0X0\n"


def test_an_error_in_the_cublaslt_log_takes_its_calls_sizes():
    batch = "batchCount=2 stridedBatchOffset=1000"
    text = lt_line(
        *(f"R_16F rows={rows} cols={cols} ld=32 {batch}" for rows, cols in ((8, 24), (16, 24), (8, 16)))
    )
    (call,) = imported(text + "[2026-01-02 03:04:05][cublasLt][9][Error][cublasLtMatmul] No.")["calls"]
    assert (call["standing"], call["m"], call["n"], call["k"], call["batch"]) == ("failed", 8, 16, 24, 2)


def test_a_long_log_keeps_its_latest_calls():
    def product(m):
        return lt_line(
            f"R_32F rows={m} cols=4 ld={m}", "R_32F rows=2 cols=4 ld=2", f"R_32F rows={m} cols=2 ld={m}"
        )

    document = imported("".join(map(product, [*range(1, 100), 50])))
    assert [call["m"] for call in document["calls"]] == [50, *range(99, 50, -1), *range(49, 35, -1)]


def test_cudnns_search_for_an_engine_is_no_failure():
    text = """W! CuDNN (v90100 70) function cudnnBackendFinalize() called:
w!     Info: Traceback contains 2 message(s)
w!         Warning: CUDNN_STATUS_NOT_SUPPORTED; Reason: one
w!         Warning: CUDNN_STATUS_NOT_SUPPORTED_LAYOUT; Reason: two
w! Time: 2026-01-02T03:04:05
I! CuDNN (v90100 70) function cudnnGetErrorString() called:
i!     status: type=int; val=CUDNN_STATUS_BAD_PARAM (2000);
"""
    assert [call["standing"] for call in imported(text)["shapeless"]] == ["retried"]
