"""The emitted programs, built against NVIDIA's headers and run on the simulated device."""

import re
import subprocess

import pytest

from harness.jobs import program as job
from harness.jobs import supervised
from harness.paths import TOOLKIT
from replay.specs import BACKEND, CONV, SOUND

LIBRARIES = [f"-L{TOOLKIT}/lib", "-lcublas", "-lcublasLt", "-lcudnn"]
STRICT = ["-Wall", "-Wextra", "-Werror", "-isystem", f"{TOOLKIT}/include"]
COMPILERS = {
    "gcc": ["gcc", *STRICT, "repro.c", "-Wl,--as-needed,--allow-shlib-undefined", *LIBRARIES, "-lcudart"],
    "nvcc": [
        TOOLKIT / "bin/nvcc",
        *[
            "-Wno-deprecated-gpu-targets",
            "--no-device-link",
            "-cudart",
            "shared",
            "-Xcompiler",
            "-Wall,-Werror",
        ],
        *["repro.c", *LIBRARIES, "-Xlinker", "--allow-shlib-undefined"],
    ],
}


def build(site, source, compiler="gcc"):
    (site.folder / "repro.c").write_text(source)
    subprocess.run([*COMPILERS[compiler], "-o", "repro"], cwd=site.folder, check=True)
    return [str(site.folder / "repro")]


@pytest.mark.parametrize(("spec", "api"), SOUND.items())
def test_the_program_fails_exactly_when_the_call_does(site, bench, spec, api):
    source = site.read("replay", "--emit-c", spec)
    program = build(site, source)
    assert source.count("\n") < 200
    assert bench.run(program).result == (0, "the call succeeded\n")
    assert bench.run(program, f"--fail {api}:1").result == (1, f"{api} failed: status 1\n")
    if not spec.startswith("copy"):
        assert bench.run(program, f"--corrupt {api}").stdout.startswith("wrong result")


@pytest.mark.parametrize("spec", BACKEND)
def test_a_backend_call_is_replayed_and_emitted_as_one(site, bench, spec):
    api = "cudnnBackendExecute"
    assert bench.replay(spec)["gpu"]["comparison"]["outcome"] == "agrees"
    program = build(site, site.read("replay", "--emit-c", spec))
    assert bench.run(program).result == (0, "the call succeeded\n")
    assert bench.run(program, f"--fail {api}:1").result == (1, f"{api} failed: status 1\n")
    assert bench.run(program, f"--corrupt {api}").stdout.startswith("wrong result")


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_shrunk_program_shows_the_limit(site, bench, compiler):
    line = "replay --shrink --emit-c gemm m=9 n=2 k=2 batch=300 batching=pointers"
    outcome = bench.cutriage(line, "--batch-limit 99")
    program = build(site, outcome.stdout, compiler)
    assert outcome.stdout.count("\n") < 80
    assert (outcome.status, "batch=99 works" in outcome.stderr) == (1, True)
    assert [bench.run(program, sim).status for sim in ("--batch-limit 99", "--batch-limit 100", "")] == [
        1,
        0,
        0,
    ]


def test_a_fault_that_shows_only_at_the_synchronisation(site, bench):
    program = build(site, site.read("replay", "--emit-c", CONV))
    assert bench.run(program, "--fault simulated_cudnn_convolve:700").status == 1


KINDS = ["all", "last-batch", "dropped-k", "transposed", "lost-bias", "nan"]
FAULTY = {
    "gemm m=20 n=20 k=40": "cublasSgemm",
    "gemm m=5 n=6 k=40 batch=3 batching=pointers type=bf16": "cublasGemmBatchedEx",
    "gemm m=16 n=9 k=40 batch=2 type=f16 bias=f16": "cublasLtMatmul",
    f"{CONV} bias=f32": "cudnnConvolutionBiasActivationForward",
    f"{CONV} dir=backward-data stride=2 pad=1": "cudnnConvolutionBackwardData",
}


@pytest.mark.parametrize(
    ("spec", "kind"),
    [(spec, kind) for spec in FAULTY for kind in KINDS if kind != "lost-bias" or "bias" in spec],
)
def test_the_shrunk_program_shows_each_kind_of_wrong_result(site, bench, spec, kind):
    corrupt = f"--corrupt {FAULTY[spec]}:{kind}"
    outcome = bench.cutriage(f"replay --shrink --emit-c {spec}", corrupt)
    assert (outcome.status, "the program" in outcome.stderr) == (1, False)
    program = build(site, outcome.stdout)
    assert bench.run(program).result == (0, "the call succeeded\n")
    corrupted = bench.run(program, corrupt)
    assert (corrupted.status, corrupted.stdout[:12]) == (1, "wrong result")


@pytest.mark.parametrize(
    "spec",
    [
        "gemm m=3 n=4 k=5 type=c32 transa=c batch=2 stridec=-12",
        "gemm m=3 n=4 k=0 ldb=1",
        "gemm m=8 n=9 k=10 batch=3 stridec=8 ldc=24",
        "gemm m=16 n=16 k=64 type=i8 typec=i8 scale=f32 transa=t",
        "gemm m=16 n=16 k=32 type=f8e4m3 typec=f8e4m3 addend=bf16 transa=t",
        "conv x=2x4x5x6x7 w=6x2x2x3x2 groups=2 stride=2x1x3 pad=1x0x2 dilation=2x1x1 dir=backward-data",
        "conv x=2x4x9x8 w=8x2x3x3 groups=2 dir=backward-filter stride=2 pad=1 mode=convolution",
    ],
)
def test_the_program_computes_any_layout_and_type(site, bench, spec):
    source = site.read("replay", "--emit-c", spec)
    assert "check_result" in source
    assert bench.run(build(site, source), "--gpu sm_90").result == (0, "the call succeeded\n")


def test_a_sample_includes_the_number_that_the_replay_found_wrong(site, bench):
    corrupt = "--corrupt cublasSgemm:nan"
    replay = bench.replay("--emit-c gemm m=600 n=512 k=512", corrupt)
    assert "a sample" in replay["program"]
    row, column, cpu = re.search(r"row (\d+), column (\d+).* has (\S+)", replay["gpu"]["detail"]).groups()
    # The same value also shows that the program has the replay's operands.
    expected = f"wrong result: number {int(row) + 600 * int(column)} is nan, not {cpu}\n"
    assert bench.run(build(site, replay["program"]), corrupt).result == (1, expected)


@pytest.mark.parametrize(
    ("spec", "corrupt", "warning"),
    [
        ("copy bytes=100", "cudaMemcpy", "will not show that they are wrong"),
        ("gemm m=2 n=2 k=90000 type=f16", "cublasGemmEx:nan", "could overflow"),
    ],
)
def test_it_warns_where_the_program_checks_no_numbers(bench, spec, corrupt, warning):
    outcome = bench.cutriage(f"replay --json --emit-c {spec}", f"--corrupt {corrupt}")
    assert (outcome.status, warning in outcome.stderr) == (1, True)


def test_it_warns_where_no_replay_has_shown_the_jobs_wrong_result(site, bench):
    corrupt = "--corrupt cublasGemmStridedBatchedEx:transposed"
    bench.run(supervised(job("products m=9 n=7 k=5"), "--verify=1"), corrupt)
    untried = site.cutriage("replay", "--emit-c", "cutriage-logs")
    assert "may not show the failure: its operands are not the job's" in untried.stderr
    assert bench.run(build(site, untried.stdout), corrupt).status == 1
    healthy = bench.cutriage("replay --shrink --emit-c cutriage-logs")
    assert "may not show the failure: the replay worked" in healthy.stderr


@pytest.mark.parametrize("spec", [*(list(SOUND)[i] for i in (1, 3, 8, 11)), BACKEND[3]])
def test_it_is_c_plus_plus_too(site, spec):
    (site.folder / "repro.cc").write_text(site.read("replay", "--emit-c", spec))
    subprocess.run(["c++", *STRICT, "-fsyntax-only", "repro.cc"], cwd=site.folder, check=True)


def test_a_spec_cannot_end_the_comment(site):
    assert site.cutriage("replay", "--emit-c", "gemm m=1 n=1 k=1 unmodelled=*/").result == (2, "")
