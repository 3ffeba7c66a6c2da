"""`replay SPEC`, on the simulated device and with no GPU."""

import json

import pytest

from replay.specs import CONV, SOUND


@pytest.mark.parametrize(("spec", "api"), SOUND.items())
def test_a_sound_call_agrees_with_the_cpu(bench, spec, api):
    replay = bench.replay(spec)
    comparison = replay["gpu"]["comparison"]
    assert (replay["call"]["api"], replay["call"]["status"]) == (api, 0)
    assert (replay["class"], replay["cause"], replay["reference"]["outcome"]) == (None, None, "ok")
    assert (comparison["outcome"], comparison["share"]) == ("agrees", 1)


@pytest.mark.parametrize("spec", [*list(SOUND)[:5], *list(SOUND)[8:14:2], *list(SOUND)[-2:]])
def test_wrong_numbers_are_found(bench, spec):
    replay = bench.replay(spec, f"--corrupt {SOUND[spec].removesuffix('_v2')}")
    assert (replay["class"], replay["cause"]) == ("driver", "wrong-result")
    assert replay["gpu"]["comparison"]["wrong"] > 0


@pytest.mark.parametrize("kind", ["last-batch", "dropped-k", "transposed", "lost-bias", "nan"])
@pytest.mark.parametrize(
    ("spec", "api"),
    [
        ("gemm m=16 n=16 k=200 batch=5 type=f16 bias=f16", "cublasLtMatmul"),
        ("conv x=3x4x8x8 w=8x4x3x3 bias=f32", "cudnnConvolutionBiasActivationForward"),
    ],
)
def test_subtler_errors_are_found_too(bench, spec, api, kind):
    assert bench.replay(spec, f"--corrupt {api}:{kind}")["cause"] == "wrong-result"


def test_a_bound_that_would_pass_anything_is_not_called_agreement(bench):
    replay = bench.replay("gemm m=4 n=4 k=4000 type=f16 compute=f16")
    assert replay["gpu"]["comparison"]["outcome"] == "inconclusive"


@pytest.mark.parametrize("sim", ["--cuda 9.2 --cudnn 7 --gpu sm_70", "--cuda 11.8 --cudnn 8"])
@pytest.mark.parametrize("spec", ["gemm m=8 n=8 k=8 type=f16", CONV])
def test_old_releases(bench, sim, spec):
    assert bench.replay(spec, sim)["gpu"]["comparison"]["outcome"] == "agrees"


@pytest.mark.parametrize(
    ("spec", "sim", "cause", "confidence", "cure"),
    [
        ("gemm m=20 n=12 k=12 batch=9", "--batch-limit 8", "batch-limit", "confirmed", "batch"),
        ("gemm m=20 n=12 k=12 batch=9", "--batch-limit 1", "batch-limit", "confirmed", "batch"),
        ("gemm m=8 n=8 k=8 algo=50", "", "algorithm-unsupported", "confirmed", "algorithm"),
        ("gemm m=8 n=8 k=8 type=bf16", "--gpu sm_70 --cuda 12.4", "type-unsupported", "confirmed", "type"),
        (f"{CONV} algo=1", "", "workspace-too-small", "confirmed", "workspace"),
        (f"{CONV} algo=6 stride=2", "--cudnn 8", "algorithm-unsupported", "confirmed", "algorithm"),
        ("gemm m=8 n=8 k=8", "--fail cublasSgemm:EXECUTION_FAILED", "library-failure", "likely", None),
        ("gemm m=8 n=8 k=8", "--fault simulated_cublas_gemm:700", "library-failure", "likely", None),
        ("gemm m=8 n=8 k=8 type=f64", "--fail cublasDgemm:13", "library-failure", "confirmed", "type"),
        (
            "gemm m=8 n=8 k=8",
            "--cuda 9.0 --gpu sm_86 --fail cublasSgemm:EXECUTION_FAILED",
            "toolkit-too-old-for-gpu",
            "likely",
            None,
        ),
    ],
)
def test_experiments_find_the_cause(bench, spec, sim, cause, confidence, cure):
    replay = bench.replay(spec, sim)
    cures = [item["change"] for item in replay["experiments"] if item["outcome"] == "worked"]
    assert (replay["cause"], replay["confidence"]) == (cause, confidence)
    assert cure in cures if cure else cures == []


def test_a_full_gpu_is_not_blamed_on_the_call(bench):
    replay = bench.replay("gemm m=8 n=8 k=8", "--memory 1G --other-process 700M")
    assert (replay["cause"], replay["gpu"]["api"]) == ("held-by-other-process", "cublasCreate_v2")
    assert replay["experiments"] == []


def test_a_hang_is_survived(bench):
    replay = bench.replay("--timeout 0.5 gemm m=8 n=8 k=8", "--hang cublasSgemm")
    assert (replay["gpu"]["outcome"], replay["call"]["returned"]) == ("hung", False)


@pytest.mark.parametrize(("option", "sim"), [("", "--gpus 0"), ("--cpu", "--fail cublasSgemm:13")])
def test_without_a_gpu_the_cpu_answers(bench, option, sim):
    replay = bench.replay(f"{option} gemm m=96 n=12 k=12", sim)
    assert (replay["format"], replay["gpu"], replay["cause"]) == (1, None, None)
    assert (replay["reference"]["outcome"], replay["reference"]["data"]) == ("ok", "generated")
    assert "did not run on a GPU" in bench.cutriage(f"replay {option} gemm m=1 n=1 k=1", sim).stdout


def test_a_spec_may_be_one_argument_in_any_case(site):
    replay = json.loads(site.read("replay", "GEMM M=4 n=5 k=6", "--cpu", "--json"))
    assert replay["call"]["spec"] == "gemm m=4 n=5 k=6 type=f32"


@pytest.mark.parametrize("option", ["", "--cpu"])
@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("gemm m=10 n=3 k=4 lda=2", "bad-argument"),
        ("gemm m=-1 n=3 k=4", "bad-argument"),
        ("conv x=1x3x8x8 w=4x5x3x3", "conv-shape-mismatch"),
        ("copy width=10 height=2 srcpitch=4", "bad-argument"),
    ],
)
def test_an_invalid_spec_is_a_failure(bench, spec, cause, option):
    replay = bench.replay(f"{option} {spec}")
    assert (replay["reference"]["outcome"], replay["cause"]) == ("invalid", cause)
    assert replay["confidence"] == "confirmed"


def test_a_call_that_is_too_large_is_sampled_and_the_limit_stated(bench):
    replay = bench.replay("gemm m=2000000 n=2000000 k=2000000")
    assert (replay["reference"]["outcome"], replay["gpu"]["outcome"]) == ("ok", "not-run")
    assert replay["reference"]["share"] < 0.01
    assert "the limit is" in replay["gpu"]["detail"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "SPEC"),
        ("gemm m=1 n=1 k=1 bacth=2", "'batch'"),
        ("gemm", "'m'"),
        ("gem m=1", "gemm"),
        ("launch kernel=k", "only a GEMM"),
        ("gemm m=1 n=1 k=1 unmodelled=tiled-layout", "tiled-layout"),
        ("gemm m=4000000000 n=4000000000 k=4000000000", "2^63"),
        ("gemm m=1 n=1 k=1 --api cublasDgemm", "cublasDgemm"),
        ("gemm m=1 n=1 k=1 --cpu --shrink", "--shrink"),
        ("gemm m=1 n=1 k=1 --timeout soon", "seconds"),
        ("no/such/folder", "no/such/folder"),
    ],
)
def test_bad_input_gets_one_line(site, line, words):
    outcome = site.cutriage("replay", *line.split())
    assert outcome.result == (2, "")
    assert words in outcome.stderr
    assert outcome.stderr.count("\n") == 1
