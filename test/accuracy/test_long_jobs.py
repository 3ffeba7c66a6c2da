"""After a ring wraps or the dictionary fills, a bug gets the same cause, or a caveat and less confidence."""

import pytest

from harness.jobs import program, simulated, supervised

PAST_THE_RING = 5000
PAST_THE_DICTIONARY = PAST_THE_LEDGER = 9000
FAULT = "--fault mark_label:700"
LARGE = "m=1024 n=1 k=1024"


def first_incident(site, steps, flags=""):
    site.run(simulated(supervised(program(f"job {steps}")), flags))
    return site.incidents()[0]


def evidence(incident):
    return {note["id"] for note in incident["evidence"]}


@pytest.mark.parametrize("steps", [3, PAST_THE_RING])
def test_a_finished_threads_product_is_not_blamed_when_the_wait_for_it_is_lost(site, steps):
    incident = first_incident(
        site,
        f"blas + gemm thread=own + sync + stream + kernel repeat={steps} wait=yes + kernel name=label + sync",
        FAULT,
    )
    assert (incident["cause"], incident["confidence"]) == ("earlier-memory-fault", "confirmed")
    assert "mark_label" in incident["suspects"][0]["kernel"]
    assert "older-work-lost" not in evidence(incident)


def test_nor_when_the_ledger_has_forgotten_its_operand(site):
    steps = f"blas + gemm a=kept thread=own + sync + free + stream + scratch repeat={PAST_THE_LEDGER}"
    incident = first_incident(site, f"{steps} + kernel name=label + sync", FAULT)
    assert incident["cause"] == "earlier-memory-fault"
    assert "mark_label" in incident["suspects"][0]["kernel"]


def test_a_guilty_call_that_has_left_the_ring_leaves_a_caveat(site):
    steps = f"blas + gemm {LARGE} a=freed + kernel repeat={PAST_THE_RING} errors=ignore + sync"
    incident = first_incident(site, steps)
    assert (incident["cause"], incident["confidence"]) == ("earlier-memory-fault", "likely")
    assert "older-work-lost" in evidence(incident)


def test_a_bad_operand_from_before_the_gap_is_only_possible(site):
    steps = f"blas + gemm {LARGE} a=null thread=own + stream + kernel repeat={PAST_THE_RING} when=later"
    incident = first_incident(site, f"{steps} + capture + go + end-capture + sync")
    assert (incident["cause"], incident["confidence"]) == ("null-pointer", "possible")
    assert "suspects-are-old" in evidence(incident)


def test_a_freed_operand_is_found_with_a_full_dictionary(site):
    shapes = f"narrowing-gemm m=1 k=1 n={PAST_THE_DICTIONARY} repeat={PAST_THE_DICTIONARY}"
    incident = first_incident(site, f"blas + {shapes} + sync + gemm {LARGE} a=freed + sync")
    assert (incident["cause"], incident["confidence"]) == ("freed-buffer", "likely")


def test_a_batch_that_worked_long_ago_still_counts(site):
    product = "gemm api=strided m=4 n=4 k=4"
    steps = f"blas + {product} batch=8 + kernel repeat={PAST_THE_RING} + sync + {product} batch=16"
    incident = first_incident(site, steps, "--batch-limit 10")
    assert (incident["cause"], incident["confidence"]) == ("batch-limit", "likely")
    assert "smaller-batch-worked" in evidence(incident)
