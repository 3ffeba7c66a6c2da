"""The quick part of `make accuracy`: the jobs that need no other toolkit. Each must be right."""

import re
from dataclasses import replace

import pytest

from accuracy.measure import GROUPS, Result, measure
from accuracy.model import CLASS_OF, HEALTHY
from accuracy.run import regressions
from harness.jobs import preloaded, program, simulated, supervised
from harness.screen import rows, unwrapped
from scenarios.check import offer_faults

CASES = [case for group in GROUPS.values() for case in group]
QUICK = [case for case in CASES if "--cud" not in case.sim and "--hang" not in case.sim and not case.foreign]


@pytest.mark.parametrize("case", QUICK, ids=lambda case: case.name)
def test_the_verdict_is_right_and_survives_withheld_facts(case, site):
    result = measure(case, site)
    assert result.cause == case.cause, result.printed
    assert result.role_is_right, result.printed
    assert not result.withheld_faults
    assert not list(offer_faults(site, result.printed))


ENDS_ON_A_FAILED_PROBE = {"cpu-only", "cpu-only-after-a-null-free", "autotuning-that-ends-on-a-refusal"}


@pytest.mark.parametrize("ending", ["abort", "exit"])
@pytest.mark.parametrize(
    "case", [case for case in QUICK if case.cause == HEALTHY], ids=lambda case: case.name
)
def test_a_healthy_job_that_dies_of_something_else_gets_no_verdict(case, site, ending):
    job = program(f"job {case.steps} + {ending}")
    outcome = site.run(simulated(supervised(job), case.sim))
    assert ("killed by SIGABRT" if ending == "abort" else "exited with status 1") in outcome.stderr
    assert not re.search(r"(possible|likely|confirmed)\]", outcome.stderr)
    # Where the last GPU call was a probe that failed, that is told, and not blamed.
    incidents = site.incidents()
    assert [incident["probe"] for incident in incidents] == [True] * len(incidents)
    assert bool(incidents) == (case.name in ENDS_ON_A_FAILED_PROBE) == bool(rows(outcome.stderr, "note"))
    assert outcome.stderr.count("cutriage:") == 1 + (bool(incidents) and ending == "exit")


def test_every_cause_has_a_job():
    # The first is tested on NVIDIA's own libraries.
    assert set(CLASS_OF) - {case.cause for case in CASES} == {"no-driver"}
    assert len({case.name for case in CASES}) == len(CASES)


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ("free what=+64", "64 bytes into a block"),
        ("free what=pinned", "cudaFreeHost"),
        ("allocate + free what=last + free what=last", "had freed already"),
        ("allocate mib=-2000", "32-bit int"),
        ("select gpu=3", "CUDA_VISIBLE_DEVICES"),
        ("blas + gemm api=pointers batch=4 arrays=host + sync", "the array of pointers to A"),
        ("blas + gemm a=+2 + sync", "byte offset"),
    ],
)
def test_the_words_fit_the_mistake(site, steps, words):
    assert words in unwrapped(site.run(simulated(supervised(program(f"job {steps}")))).stderr)


def test_a_sweep_that_ends_on_a_refusal_counts_as_recovered_unless_the_same_algorithm_had_worked(site):
    site.run(simulated(preloaded(program("job dnn + conv + conv algo=3 errors=ignore"))))
    assert site.incidents() == []
    job = preloaded(program("job dnn + conv + conv errors=ignore"))
    assert (
        "NOT_SUPPORTED" in site.run(simulated(job, "--fail cudnnConvolutionForward:NOT_SUPPORTED@2")).stderr
    )
    assert len(site.incidents()) == 1


def test_a_job_that_keeps_asking_for_a_refused_algorithm_is_told(site):
    job = preloaded(program("job dnn + conv + conv algo=3 errors=ignore when=later + go + go + go + go"))
    assert "algorithm-unsupported" in site.run(simulated(job)).stderr


def test_a_refusal_that_the_job_outlived_says_so(site):
    job = supervised(program("job dnn + conv algo=3 errors=ignore + blas + gemm + abort"))
    assert "may have been harmless" in site.run(simulated(job)).stderr


@pytest.mark.parametrize(
    ("options", "cause", "words"),
    [
        ("fuse=yes last=compare", "algorithm-unsupported", "offered no engine"),
        ("fuse=yes pack=short", "bad-argument", "the graph needs the bias"),
        ("workspace=null", "workspace-too-small", "the plan needs"),
    ],
)
def test_mistakes_with_the_backend(site, options, cause, words):
    outcome = site.run(simulated(supervised(program(f"graph {options}"))))
    first = site.incidents()[0]
    assert (first["cause"], first["call"]["x"]) == (cause, [2, 8, 8, 8])
    assert words in unwrapped(outcome.stderr)
    site.read("bundle", "-o", "bundle.tgz")
    assert site.incidents("bundle.tgz")[0]["evidence"] == first["evidence"]


def test_a_heuristic_of_cublaslt_that_offers_nothing(site):
    outcome = site.run(simulated(supervised(program("matmul type=fp8 alignment=4")), "--gpu sm_90"))
    [incident] = site.incidents()
    assert (incident["cause"], incident["call"]["m"]) == ("algorithm-unsupported", 48)
    assert "offered no algorithm" in outcome.stderr


def test_one_new_miss_is_a_regression_and_a_known_one_is_not():
    by_name = {case.name: case for case in CASES}
    victim = by_name["freed-input"]
    right = Result(victim, "", victim.cause, role="victim")
    assert regressions([right, Result(by_name["darknet-6919"], "", "unknown")]) == []
    assert regressions([replace(right, cause="unknown")]) == ["freed-input"]
    assert regressions([replace(right, role="culprit")]) == ["freed-input"]


@pytest.mark.parametrize(
    ("steps", "failure"),
    [
        ("blas + gemm a=nan", "cublasSgemm_v2:EXECUTION_FAILED"),
        ("blas + gemm a=huge b=huge", "cublasSgemm_v2:EXECUTION_FAILED"),
        ("dnn + conv a=nan", "cudnnConvolutionForward:INTERNAL_ERROR"),
    ],
)
def test_numbers_that_are_not_finite_leave_a_call_sound(site, steps, failure):
    site.run(simulated(supervised(program(f"job {steps}")), f"--fail {failure}"))
    [incident] = site.incidents()
    assert (incident["cause"], incident["reference"]["outcome"]) == ("library-failure", "non-finite")


def test_a_full_gpu_with_no_listed_process_points_to_another_container(site):
    said = site.run(simulated(supervised(program("job allocate")), "--hidden-process 16G")).stderr
    assert "held-by-other-process, likely" in said
    assert "another container" in unwrapped(said)
