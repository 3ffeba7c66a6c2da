"""The folder that goes to a GPU machine. The simulated device plays that machine."""

import subprocess
import sys

import pytest

from harness.jobs import machine_has_driver, program, simulated, supervised
from harness.paths import BUILD, ROOT, TOOLKIT
from scenarios.check import CANNOT_RUN
from scenarios.table import SCENARIOS

ROWS = {row.name: row for row in SCENARIOS}


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packed")
    subprocess.run([ROOT / "scripts" / "pack-gpu", BUILD, folder], check=True)
    return folder


def test_it_is_small_and_self_contained(packed):
    files = [path for path in packed.rglob("*") if not path.is_dir()]
    assert sum(path.stat().st_size for path in files) < 60 << 20
    assert not any(path.is_symlink() for path in files)


def test_it_runs_what_a_gpu_can_and_lists_the_rest(packed, site):
    outcome = site.run(simulated([str(packed / "run"), "darknet-copy", "tf-dense"], ROWS["darknet-copy"].sim))
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    assert "SIMULATED" in outcome.stdout.splitlines()[0]
    assert "skipped tf-dense" in outcome.stdout
    assert outcome.stdout.endswith("1 passed, 0 failed, 1 skipped\n")


def test_it_fails_when_a_scenario_does(packed, site):
    outcome = site.run(simulated([str(packed / "run"), "darknet-copy"]))
    assert outcome.status == 1
    assert outcome.stdout.endswith("0 passed, 1 failed, 0 skipped\n")


@pytest.mark.skipif(machine_has_driver(), reason="this machine has a driver")
def test_it_fails_when_there_is_no_gpu(packed, site):
    outcome = site.run([str(packed / "run")], LD_LIBRARY_PATH=str(TOOLKIT / "lib"))
    assert (outcome.status, outcome.stdout) == (1, "")
    assert "GPU" in outcome.stderr


def test_it_names_routes_and_skips_what_the_machine_lacks(packed, site):
    rows = ["runtime-entry-points", "runtime-static-copies", "healthy-lt-fp8"]
    outcome = site.run(simulated([str(packed / "run"), *rows], "--gpu sm_86"))
    assert "{'bytes': 116} came by cuMemcpyHtoD_v2" in outcome.stdout
    assert "skipped healthy-lt-fp8: FP8 needs sm_89" in outcome.stdout
    assert outcome.stdout.endswith("1 passed, 0 failed, 2 skipped\n")


def test_it_checks_replay_and_doctor(packed, site):
    command = [str(packed / "run"), "doctor", "replay-*"]
    assert site.run(simulated(command)).stdout.endswith("3 passed, 0 failed, 0 skipped\n")
    assert site.run(simulated(command, "--corrupt cublasSgemm")).stdout.endswith("2 failed, 0 skipped\n")


def test_it_runs_jobs_of_two_ranks_where_there_are_two_gpus(packed, site):
    command = [str(packed / "run"), "ranks-*"]
    outcome = site.run(simulated(command, "--gpus 2"))
    assert outcome.stdout.endswith("5 passed, 0 failed, 0 skipped\n"), outcome.stdout
    lines = site.run(simulated(command)).stdout.splitlines()
    assert "skipped ranks-healthy: this needs 2 GPUs, and the machine has 1" in lines
    assert lines[-1] == "0 passed, 0 failed, 5 skipped"


@pytest.mark.parametrize(
    ("question", "flags", "answer"),
    [
        ("small-operands", "", "host: the GEMM gives 0, and the synchronisation 700"),
        ("small-operands", "--hmm", "host: the GEMM gives 0, and the synchronisation 0"),
        ("after-a-fault", "--fault mark_label:700", "cuMemGetInfo_v2 gives 700"),
        ("marks", "", "and the capture ends with 0"),
        ("holders", "", "holder.pid"),
        ("core-dumps", "", "log_only: exit status 0; no dump"),
        ("dump-reader", "--fault mark_label:700", "'kernel': '_Z10mark_label"),
        ("first-calls", "", "launch: exit status 1"),
    ],
)
def test_it_prints_the_answer_to_a_question(packed, site, question, flags, answer):
    assert answer in site.run(simulated([str(packed / "run"), f"question-{question}"], flags)).stdout


def test_it_finds_the_libraries_in_a_python_environment(packed, site):
    search_path = site.run(simulated(["printenv", "SIM_LIBRARY_PATH"])).stdout.strip()
    driver, runtime, cudnn, *_ = search_path.split(":")
    for name, folder in {"cu13": runtime, "cudnn": cudnn}.items():
        (site.folder / "packages/nvidia" / name).mkdir(parents=True)
        (site.folder / "packages/nvidia" / name / "lib").symlink_to(folder)
    command = ["env", f"LD_LIBRARY_PATH={driver}", "PYTHONPATH=packages", str(packed / "run"), "healthy-conv"]
    assert site.run(simulated(command)).stdout.endswith("1 passed, 0 failed, 0 skipped\n")


def test_a_framework_that_is_not_installed_is_listed(packed, site):
    # Without -S the interpreter would find whatever this machine has installed.
    outcome = site.run(
        [sys.executable, "-S", str(packed / "build/test/scenarios/framework"), "torch"], PYTHONPATH=""
    )
    assert outcome.result == (CANNOT_RUN, f"torch is not installed for {sys.executable}\n")


def test_a_static_runtime_fails_alike_and_reaches_the_hooks(site):
    """It stops at the driver's private interface, which the simulated device lacks."""
    job = program("runtime-static")
    plain, watched = site.run(simulated(job)), site.run(simulated(supervised(job)))
    assert "cudaMalloc failed" in plain.stdout
    assert watched.result == plain.result
    assert len(site.calls("cuInit")) == 1
