"""cuDNN's backend API. The real library builds the plans, and a null handle fails their execution."""

import pytest

from harness.jobs import preloaded
from hooks.jobs import NO_DEVICE, addresses, client, facts, heap_growth, passed, run_real, specs

SIZES = "conv x=2x8x10x10 w=16x8x3x3"
PLAIN = f"{SIZES} type=f32 api=backend"
GROUPED = "conv x=2x8x10x10 w=16x4x3x3 groups=2 type=f32 api=backend"
FUSED = f"{SIZES} z=2x16x8x8 type=f32 api=backend bias=f32 activation=relu"
SPECS = {
    "plain": PLAIN,
    "chosen": f"{PLAIN} algo=0",
    "data": f"{PLAIN} dir=backward-data",
    "filter": f"{PLAIN} dir=backward-filter",
    "groups": GROUPED,
    "5d": PLAIN,
    "5d+groups": GROUPED,
    "nhwc+half": f"{SIZES} type=f16 api=backend layout=nhwc",
    "pad-end": f"{SIZES} padend=1x1 type=f32 api=backend",
    "flip": f"{PLAIN} mode=convolution",
    "add+bias+relu": FUSED,
    "add+bias+relu+shuffled": FUSED,
    "bias+relu+nhwc+half": f"{SIZES} type=f16 api=backend layout=nhwc bias=f16 activation=relu",
    "null-pack": f"{PLAIN} unmodelled=unknown-variant-pack",
    "null-plan": "other unmodelled=unknown-descriptor",
}
REFUSALS = {
    "wrong-y": f"{SIZES} y=2x16x9x9 type=f32 api=backend",
    "no-such-engine": f"{PLAIN} algo=9999",
    "no-such-engine+relu+clip": f"{PLAIN} algo=9999 unmodelled=fused-graph",
    "no-such-engine+scale+bias": f"{PLAIN} bias=f32 algo=9999",
    "no-such-engine+scale+on-device": f"{PLAIN} algo=9999 unmodelled=fused-graph",
    "no-such-engine+tanh": f"{PLAIN} algo=9999 unmodelled=fused-graph",
    "no-such-engine+alone+tanh": "other unmodelled=pointwise-graph",
}


# One process makes all the calls, so that addresses are reused, and two shapes with one key would show.
def test_each_execution_is_logged_with_its_own_shape(site):
    run_real(site, "backend", *SPECS)
    assert specs(site, "cudnnBackendExecute") == list(SPECS.values())


def test_a_plan_learns_what_the_job_asks_after_making_it(site):
    answers = run_real(site, "backend", "ask")[0].replace(" workspace=0", "")
    assert specs(site, "cudnnBackendExecute") == [f"{PLAIN} {answers}"]


def test_pointers_are_found_by_their_ids(site):
    run_real(site, "backend", "add+bias+relu")
    assert addresses(site).items() >= passed("A", "B", "C", "WORKSPACE", "ADDEND", "BIAS").items()


@pytest.mark.parametrize(
    ("case", "alpha", "beta"),
    [
        ("plain", "1", "0"),
        ("doubled", "2", "0"),
        ("add+bias+relu", "1", "1"),
        ("add+bias+relu+factors", "3", "0.5"),
    ],
)
def test_the_factors_of_a_graph_become_alpha_and_beta(site, case, alpha, beta):
    outcome = site.run(preloaded(client("backend", f"{case}+print-scalars")), **NO_DEVICE)
    assert outcome.stdout.split()[:2] == [alpha, beta]


def test_a_pointer_that_is_not_known_is_not_called_null(site):
    run_real(site, "backend", "null-pack")
    assert addresses(site).keys().isdisjoint({"A", "B", "C"})


@pytest.mark.parametrize("case", REFUSALS)
def test_a_refusal_to_finalise_is_quiet_and_has_the_shape(site, case):
    (status,) = run_real(site, "backend", case)
    assert specs(site, "cudnnBackendFinalize") == [REFUSALS[case]]
    assert (facts(site)["status"], facts(site)["quiet"]) == (status, "1")


def test_a_refused_value_does_not_crash(site):
    assert run_real(site, "backend", "wild-value") != ["0"]
    assert specs(site, "cudnnBackendSetAttribute") == ["other"]


def test_memory_stays_flat(site):
    assert heap_growth(site, "backend", "add+bias+relu") < 65536
