"""Paddle has a static runtime, which cannot compute on the simulated device."""

import pytest

ENVIRONMENT = "paddle"
CLIENT = "paddle_job.py"
FIRST_FAILURE = {"stub-driver": "cuGetProcAddress", "no-device": "cuInit"}


def test_the_static_runtime_is_seen_through_the_driver(doomed_job):
    job = doomed_job("matmul")
    incident = job.first_incident("there is no GPU detected", is_probe=True)
    assert incident["call"]["api"] == FIRST_FAILURE[job.cause]


@pytest.mark.parametrize(("library", "api"), [("cublas", "cublasCreate_v2"), ("cudnn", "cudnnCreate")])
def test_its_own_loader_reaches_the_hooks(doomed_job, site, library, api):
    incident = doomed_job(library).first_incident(f"{library.upper()} error(1)")
    assert incident["call"]["api"] == api
    assert [call["status"] for call in site.calls(api)] == [1] * 5
