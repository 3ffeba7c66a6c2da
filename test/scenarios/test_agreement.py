"""`run`, `doctor` and `import` have different facts about a failure, and must not contradict each other."""

import functools
import json
import re
import subprocess

import pytest

from harness.jobs import program, simulated, supervised
from harness.paths import CUTRIAGE
from scenarios.table import SCENARIOS

FAILING = [row for row in SCENARIOS if row.incidents and not row.hides_failure]

# These hold for every job on the machine, so doctor has to find them too.
OF_THE_INSTALLATION = {
    "no-driver", "stub-driver", "no-device", "device-busy", "driver-too-old", "driver-mismatch",
    "fabric-not-ready", "toolkit-too-old-for-gpu", "gpu-too-old-for-toolkit",
}  # fmt: skip
OF_VERSIONS = {"driver-too-old", "toolkit-too-old-for-gpu", "gpu-too-old-for-toolkit"}


def answer(command, text=""):
    outcome = subprocess.run(command, input=text, capture_output=True, text=True, timeout=120, check=False)
    return json.loads(outcome.stdout)


@functools.lru_cache(maxsize=None)
def failed_checks(sim):
    checks = answer(simulated([CUTRIAGE, "doctor", "--json"], sim))["checks"]
    return [check for check in checks if not check["passed"]]


def leads(text):
    return {lead["cause"]: lead for lead in answer([CUTRIAGE, "import", "-", "--json"], text)["leads"]}


def versions_text(sim):
    """What a user would add to a report about this machine."""
    forms = {
        "--gpu": "compute capability: {}",
        "--cuda": "Runtime API Version: {}",
        "--cudnn": "cuDNN Version: {}",
        "--driver": "Driver API Version: {}",
    }
    flags = re.findall(r"(--\w+) (\S+)", sim)
    return "".join(f"\n{forms[flag].format(value)}" for flag, value in flags if flag in forms)


def as_a_framework_says(call):
    return f"RuntimeError: {call['status_name']} when calling `{call['api']}(...)`"


def watch(site, command, sim, options=()):
    """What the job printed, and the first incident."""
    outcome = site.run(simulated(supervised(program(command), "--quiet", *options), sim))
    return outcome.stdout, site.incidents()[0]


def contradictions(printed, incident, sim):
    cause, call = incident["cause"], incident["call"]
    doctors = {check["cause"] for check in failed_checks(sim)}
    if cause not in doctors and (cause in OF_THE_INSTALLATION or (doctors and incident["class"] == "driver")):
        yield f"run says {cause}, and doctor {doctors}"

    # A call that succeeded, or never returned, leaves no error text. A job may print one that offers no lead.
    errors = [as_a_framework_says(call)] if call["status"] else []
    if leads(printed):
        errors.append(printed)
    for error in errors:
        alone, with_versions = set(leads(error)), set(leads(error + versions_text(sim)))
        if cause != "unknown" and cause not in alone & with_versions:
            yield f"run says {cause}, and import of {error!r} says {alone}, or with versions {with_versions}"
        if not doctors & OF_VERSIONS <= with_versions:
            yield f"doctor says {doctors}, and import of {error!r} with versions says {with_versions}"


@pytest.mark.parametrize("scenario", FAILING, ids=lambda row: row.name)
def test_over_the_scenarios(scenario, site):
    printed, incident = watch(site, scenario.command, scenario.sim, scenario.options)
    assert list(contradictions(printed, incident, scenario.sim)) == []


@pytest.mark.parametrize(
    ("command", "sim", "cause"),
    [
        ("gemm", "--fail cuInit:803", "driver-mismatch"),
        ("gemm", "--fail cuInit:802", "fabric-not-ready"),
        ("gemm", "--fail cuDevicePrimaryCtxRetain:46", "device-busy"),
        ("gemm", "--cuda 12.4 --driver 11.8", "driver-too-old"),
        ("gemm", "--gpu sm_70 --cuda 13.0 --fail cublasSgemm_v2:8", "gpu-too-old-for-toolkit"),
        (
            "job blas + kernel name=label + gemm",
            "--cuda 9.0 --cudnn 7 --gpu sm_86 --fault mark_label:700 --fail cublasSgemm:EXECUTION_FAILED",
            "earlier-memory-fault",
        ),
        ("gemm", "--fail cudaMalloc:801", "feature-unsupported"),
        ("gemm", "--fail cudaMalloc:101", "bad-argument"),
    ],
)
def test_over_other_machines(site, command, sim, cause):
    printed, incident = watch(site, command, sim)
    assert incident["cause"] == cause
    assert list(contradictions(printed, incident, sim)) == []


@pytest.mark.parametrize(
    ("command", "sim", "needs"),
    [
        ("gemm", "--gpu sm_86 --cuda 10.2 --cudnn 8.0 --fail cublasSgemm_v2:13", "CUDA 11.1 or later"),
        ("gemm", "--gpu sm_89 --cuda 10.0 --cudnn 8.0 --fail cublasSgemm_v2:13", "CUDA 11.8 or later"),
        (
            "conv",
            "--gpu sm_70 --cuda 12.9 --cudnn 9.11 --fail cudnnConvolutionForward:5000",
            "cuDNN 9.10 or earlier",
        ),
    ],
)
def test_all_three_name_the_same_release(site, command, sim, needs):
    _, incident = watch(site, command, sim)
    lead = leads(as_a_framework_says(incident["call"]) + versions_text(sim))[incident["cause"]]
    assert needs in lead["because"]
    assert any(needs in note["text"] for note in incident["evidence"])
    assert any(needs in check["text"] for check in failed_checks(sim))
