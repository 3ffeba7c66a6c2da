"""cuBLASLt. With no device a null handle fails the call, but its descriptors are real."""

import pytest

from hooks.jobs import addresses, facts, heap_growth, passed, run_real, specs

SIZES = "gemm m=32 n=16 k=64"
PLAIN = f"{SIZES} type=f32 scale=f32"
SPECS = {
    "plain": PLAIN,
    "transa": f"{PLAIN} transa=t",
    "row-major-b": f"{PLAIN} orderb=row ldb=64",
    "batch": f"{SIZES} batch=3 type=f32 scale=f32 stridea=4096 strideb=0 stridec=4096",
    "batch+pointers": f"{SIZES} batch=3 type=f32 scale=f32 batching=pointers",
    "tf32": f"{PLAIN} math=tf32",
    "workspace": f"{PLAIN} workspace=1024",
    "device-scalars": f"{PLAIN} scalars=device",
    "relu": f"{PLAIN} activation=relu",
    "half+bias": f"{SIZES} type=f16 scale=f32 bias=f16",
    "half+gelu-bias+float-bias": f"{SIZES} type=f16 scale=f32 bias=f32 activation=gelu",
    "fp8+transa+bias+scales": f"{SIZES} type=f8e4m3 typec=f32 scale=f32 transa=t bias=bf16",
    "own-c": f"{PLAIN} addend=f32",
    "wide-c": f"{PLAIN} addend=f32 ldaddend=48",
    "no-c": PLAIN,
    "on-stack+transa": f"{PLAIN} transa=t",
}
REASONS = {
    "tiled": "tiled-layout",
    "aux": "auxiliary-output",
    "gradient": "gradient-epilogue",
    "vector-alpha": "vector-alpha",
    "block-scales": "block-scales",
    "scales": "scales-without-fp8",
    "short-b": "mismatched-layouts",
    "short-c+own-c": "mismatched-layouts",
    "null-layout": "null-descriptor",
    "fp4": "unknown-type",
    "new-epilogue": "unknown-epilogue",
    "tiled+new-epilogue": "unknown-epilogue",
    "on-stack+overwritten": "unknown-descriptor",
    "on-stack+vanished": "unknown-descriptor",
}


# One process makes all the calls, so two shapes with one key would show.
def test_each_call_is_logged_with_its_own_shape(site):
    run_real(site, "lt", *SPECS)
    assert specs(site, "cublasLtMatmul") == list(SPECS.values())


def test_what_the_model_lacks_is_named_and_keeps_its_sizes(site):
    run_real(site, "lt", *REASONS)
    calls = site.calls("cublasLtMatmul")
    assert [call["spec"].partition(" unmodelled=")[2] for call in calls] == list(REASONS.values())
    assert {(call["m"], call["n"]) for call in calls} == {(32, 16)}


def test_every_pointer_is_found(site):
    run_real(site, "lt", "fp8+bias+scales+own-c")
    scales = ("SCALE_A", "SCALE_B", "SCALE_C", "SCALE_ADDEND")
    assert addresses(site).items() >= passed("A", "B", "C", "WORKSPACE", "ADDEND", "BIAS", *scales).items()


def test_pointers_that_the_call_does_not_use_are_left_out(site):
    run_real(site, "lt", "plain")
    assert addresses(site).keys().isdisjoint({"ADDEND", "BIAS", "SCALE_A"})


def test_a_failed_query_is_quiet_and_has_the_shape(site):
    run_real(site, "lt", "heuristic+transa")
    assert specs(site, "cublasLtMatmulAlgoGetHeuristic") == [SPECS["transa"]]
    assert facts(site)["quiet"] == "1"


def test_a_refused_value_is_not_read(site):
    assert run_real(site, "lt", "wild-value") == ["7"]


@pytest.mark.parametrize("case", ["batch+bias", "on-stack"])
def test_memory_stays_flat(site, case):
    assert heap_growth(site, "lt", case) < 4096
