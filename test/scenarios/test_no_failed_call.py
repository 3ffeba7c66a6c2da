"""Errors that reach a job although none of its own calls was seen to fail."""

import pytest

from harness.jobs import machine_has_driver, preloaded, program, simulated, supervised
from harness.paths import TOOLKIT
from harness.screen import rows

ABSENT = "libcurand.so.99"


def causes(site):
    return [incident["cause"] for incident in site.incidents()]


@pytest.mark.parametrize("line", ["start seek exit=1", "seek exit=1", "start gemm seek allocate sync exit=1"])
def test_a_job_that_gives_up_for_want_of_a_library(steps, site, line):
    outcome = steps(line, SOUGHT=f"{ABSENT}:libcurand.so.98")
    assert causes(site) == ["missing-sublibrary"]
    assert ABSENT in outcome.stderr
    assert "never returned" not in outcome.stderr


@pytest.mark.parametrize(
    ("sought", "told"),
    [("libcusolver.so.99", "does load here"), ("libnvrtc.so.99", "cannot open shared object")],
)
def test_the_loaders_reason_and_another_release_are_named(steps, site, sought, told):
    (site.folder / "empty.c").write_text("int nothing;")
    assert site.run(["cc", "-shared", "empty.c", "-o", "libcusolver.so.11"]).status == 0
    assert told in steps("seek exit=1", SOUGHT=sought, LD_LIBRARY_PATH=str(site.folder)).stderr
    assert causes(site) == ["missing-sublibrary"]


@pytest.mark.parametrize(
    ("line", "sought"),
    [
        ("start seek exit=0", ABSENT),
        ("start seek gemm exit=1", ABSENT),
        ("start seek fork exit=1 exit=0", ABSENT),
        ("start seek exit=1", "libcublas.so.99:libcublas.so.13"),
        ("start seek exit=1", "libnot-cuda.so.1:libnvinfer.so.99"),
    ],
)
def test_a_miss_that_did_not_matter_is_no_incident(steps, site, line, sought):
    assert "cutriage:" not in steps(line, SOUGHT=sought).stderr
    assert site.incidents("--all") == []


def test_a_library_that_loaded_and_was_closed_was_not_missed(steps, site):
    (site.folder / "empty.c").write_text("int nothing;")
    assert site.run(["cc", "-shared", "empty.c", "-o", ABSENT]).status == 0
    assert "cutriage:" not in steps("start seek exit=1", SOUGHT=f"./{ABSENT}").stderr


def test_a_later_failure_speaks_for_itself(steps, site):
    steps("start seek bad-gemm=4 exit=1", SOUGHT=ABSENT)
    assert causes(site) == ["bad-argument"]


@pytest.mark.skipif(machine_has_driver(), reason="it needs a machine without a driver")
@pytest.mark.parametrize("name", ["runtime-static", "runtime"])
def test_nvidias_runtime_finds_no_driver(site, name):
    libraries = {"LD_LIBRARY_PATH": str(TOOLKIT / "lib")}
    plain = site.run(program(name), **libraries)
    assert site.run(preloaded(program(name)), **libraries).result == plain.result
    assert causes(site) == ["no-driver"]


def test_an_error_that_only_the_check_shows_is_told_at_once(steps, site):
    outcome = steps("start clip last-error raise=9", "--fail cudaGetLastError:NO_KERNEL_IMAGE_FOR_DEVICE")
    assert "no-kernel-image" in outcome.stderr
    assert "unseen-origin" in [note["id"] for note in site.incidents()[0]["evidence"]]


@pytest.mark.parametrize(
    ("line", "flags"),
    [("start allocate=99999 last-error", ""), ("last-error", "--fail cudaGetLastError:NO_DEVICE")],
)
def test_clearing_a_known_error_or_finding_no_gpu_prints_nothing(steps, line, flags):
    assert steps(line, flags).stderr == ""


def test_a_failed_job_without_an_incident_gets_the_gpu_and_the_versions(site):
    outcome = site.run(simulated(supervised(program("steps start exit=1")), "--gpu sm_86 --cudnn 9.10.1"))
    (line,) = rows(outcome.stderr, "versions")
    assert all(part in line for part in ("sm_86", "cuDNN 9.10.1", "cuBLAS 13."))


def test_run_does_not_deny_a_failure_that_it_lists(site):
    flags = "--fail cudaMemcpyAsync:PEER_ACCESS_ALREADY_ENABLED"
    outcome = site.run(simulated(supervised(program("steps start async-copy exit=1")), flags))
    assert "gave errors" in outcome.stderr
    assert "(failed)" in rows(site.read("report"), "last calls")[0]
    assert "no failure" not in outcome.stderr
