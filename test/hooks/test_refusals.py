"""A refusal is given with its numbers. The real cuDNN refuses the descriptors; the rest is simulated."""

import pytest

from harness.jobs import simulated, supervised
from hooks.jobs import NO_DEVICE, client


def refused(site, case, sim="", **variables):
    """The verdict, and its evidence by id."""
    site.run(simulated(supervised(client("refusals", "--device", case)), sim), **variables)
    return only_verdict(site)


def only_verdict(site, *arguments):
    (incident,) = site.incidents(*arguments)
    evidence = {note["id"]: note["text"] for note in incident["evidence"]}
    return (incident["cause"], incident["confidence"]), evidence


@pytest.mark.parametrize(
    ("sizes", "sim", "confidence", "note", "words"),
    [
        ({"GRID": "0"}, "", "confirmed", "launch-empty", "grid is 0x1x1"),
        ({"GRID": "4x70000"}, "", "confirmed", "launch-too-large", "its y must be from 1 to 65535"),
        ({"BLOCK": "1x1x65"}, "", "confirmed", "launch-too-large", "its z must be from 1 to 64"),
        ({"BLOCK": "64x32"}, "", "confirmed", "launch-too-large", "2048 threads"),
        ({"SHARED": "131072"}, "--gpu sm_86", "confirmed", "shared-memory-limit", "at most 99"),
        ({"SHARED": "131072"}, "--gpu sm_90", "likely", "shared-memory-opt-in", "128 KiB"),
        ({"BLOCK": "1024"}, "--fail cuLaunchKernel:701", "likely", "launch-resources", "1024 threads"),
        ({"GRID": "7x3"}, "--fail cuLaunchKernel:1", "possible", "launch-refused", "7x3x1"),
    ],
)
def test_a_launch_is_set_against_the_limits(site, sizes, sim, confidence, note, words):
    verdict, evidence = refused(site, "launch", sim, **sizes)
    assert verdict == ("bad-argument", confidence)
    assert words in evidence[note]


def test_a_kernel_may_raise_its_shared_memory(site):
    outcome = site.run(simulated(supervised(client("refusals", "launch+raised"))), SHARED="131072")
    assert (outcome.status, outcome.stderr) == (0, "")


FUNCTIONS = {
    "add": "cudnnAddTensor",
    "softmax": "cudnnSoftmaxForward",
    "pooling": "cudnnPoolingForward",
    "normalise": "cudnnBatchNormalizationForwardInference",
}


@pytest.mark.parametrize(
    ("case", "first", "second", "misfit"),
    [
        ("add", "2x8x5x5", "2x8x1x5", "dimension 2 of a must be 1"),
        ("add", "1x8x1x1", "2x8x5x5", None),
        ("softmax", "2x10x1x1", "1x10x1x1", "dimension 0 of y must be 2"),
        ("pooling", "2x8x6x6", "2x4x3x3", "dimension 1 of y must be 8"),
        ("pooling", "2x8x6x6", "2x8x3x3", None),
        ("normalise", "2x8x6x6", "1x1x1x1", "dimension 1 of bnScaleBiasMeanVar must be 8"),
        ("normalise", "2x8x6x6", "1x8x1x1", None),
    ],
)
def test_tensors_are_given_and_blamed_only_if_they_do_not_fit(site, case, first, second, misfit):
    verdict, evidence = refused(site, case, f"--fail {FUNCTIONS[case]}:BAD_PARAM", FIRST=first, SECOND=second)
    assert f"f32 {first}, " in evidence["tensors"]
    assert evidence["tensors"].endswith(second)
    if misfit:
        assert verdict == ("bad-argument", "confirmed")
        assert evidence["tensor-shapes"].endswith(misfit)
    else:
        assert verdict == ("unknown", "possible")


def test_tensors_keep_their_layout_in_a_bundle(site):
    found = refused(site, "add+nhwc", "--fail cudnnAddTensor:BAD_PARAM", FIRST="2x8x5x5", SECOND="2x8x1x5")
    assert "2x8x5x5 with strides 200x1x40x8" in found[1]["tensors"]
    site.read("bundle", "-o", "bundle.tar.gz")
    assert only_verdict(site, "bundle.tar.gz") == found


@pytest.mark.parametrize(
    ("case", "sizes", "words"),
    [
        ("tensor", {"DIMS": "2x3x-8x8"}, "a dimension is -8"),
        ("tensor", {"STRIDES": "1x-4"}, "a stride of the tensor is -4"),
        ("convolution", {"STRIDES": "1x0"}, "the stride is 0"),
        ("convolution", {"DILATIONS": "0"}, "the dilation is 0"),
        ("convolution", {"PAD_END": "-1"}, "the padding at the end is -1"),
    ],
)
def test_a_backend_descriptor_is_judged_as_a_legacy_one(site, case, sizes, words):
    assert site.run(supervised(client("refusals", case)), **NO_DEVICE, **sizes).status == 1
    verdict, evidence = only_verdict(site)
    assert verdict == ("bad-argument", "confirmed")
    assert words in evidence["descriptor-value"]


def test_a_refused_list_is_not_blamed_for_what_is_still_to_be_set(site):
    _, evidence = refused(site, "convolution", "--fail cudnnBackendSetAttribute:BAD_PARAM@4")
    assert "descriptor-value" not in evidence


@pytest.mark.parametrize(("hang", "is_healthy"), [("", True), ("--hang tile_sum", False)])
def test_health_is_asked_of_the_threads_own_default_stream(site, hang, is_healthy):
    site.environment["CUTRIAGE_TIMEOUT"] = "5"
    _, evidence = refused(site, "per-thread", f"--fail cudnnAddTensor:EXECUTION_FAILED {hang}")
    ruled_out = [note["id"] for note in site.incidents()[0]["ruled_out"]]
    assert ("context-healthy" in ruled_out) == is_healthy
    assert ("stream-busy" in evidence) != is_healthy
