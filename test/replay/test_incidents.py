"""`replay INCIDENT`, `run --replay` and saved operands."""

import json
import os
import shlex
import time
from pathlib import Path

import numpy as np
import pytest

from harness.jobs import program, simulated, supervised
from harness.process import PATIENCE_SECONDS

BATCH = program("gemm m=6 n=4 k=4 batch=70000")
FAILING = "--fail cublasSgemm:EXECUTION_FAILED"


def verdict(site):
    incident = site.incidents()[0]
    return incident["cause"], incident["confidence"]


def folder_of_incident(site):
    return site.folder / site.incidents()[0]["path"]


def test_the_offered_command_confirms_the_verdict(site, bench):
    job = bench.run(supervised(BATCH, "--dir", "it's logs"), "--batch-limit 500")
    site.environment["CUTRIAGE_DIR"] = "it's logs"
    offer = site.read("report").split("\n\n")[0].splitlines()[-1].split(maxsplit=2)
    assert (job.status, offer[:2], verdict(site)) == (1, ["replay", "cutriage"], ("batch-limit", "likely"))

    outcome = bench.cutriage(offer[2], "--batch-limit 500")
    assert outcome.status == 1
    assert "cublasGemmBatchedEx" in outcome.stdout
    assert verdict(site) == ("batch-limit", "confirmed")
    assert "works at batch=500 and fails at batch=501" in site.read("report")


def test_a_replay_that_works_takes_the_verdict_back(site, bench):
    bench.run(supervised(BATCH), "--batch-limit 500")
    assert bench.replay("cutriage-logs")["cause"] is None
    assert verdict(site) == ("unknown", "possible")


def test_but_not_on_another_gpu(site, bench):
    bench.run(supervised(BATCH), "--batch-limit 500")
    replay = bench.replay("cutriage-logs", "--gpu sm_90")
    assert "replay-difference" in [note["id"] for note in replay["remarks"]]
    assert verdict(site) == ("batch-limit", "likely")


@pytest.mark.parametrize(
    ("line", "sim", "opening"),
    [
        ("steps start fault copy", "--fault mark_label:700", "it only reported an earlier failure"),
        ("gemm", "--hang cublasSgemm", "does not explain why it never returned"),
    ],
)
def test_a_call_that_works_alone_does_not_clear_the_job(site, bench, line, sim, opening):
    bench.run(supervised(["timeout", "--signal=KILL", "3", *program(line)]), sim)
    outcome = bench.cutriage("replay cutriage-logs")
    text = " ".join(outcome.stdout.split())
    assert (outcome.status, opening in outcome.stdout.splitlines()[0]) == (0, True)
    assert "clears only this call" in text
    assert "its verdict stays" in text


def test_a_replay_without_a_gpu_changes_nothing(site, bench):
    bench.run(supervised(BATCH), "--batch-limit 500")
    facts = (folder_of_incident(site) / "facts").read_bytes()
    assert bench.replay("cutriage-logs", "--gpus 0")["gpu"] is None
    assert (folder_of_incident(site) / "facts").read_bytes() == facts


def test_the_jobs_own_library_is_used(bench):
    bench.run(supervised(program("gemm")), f"--cuda 11.8 {FAILING}")
    assert bench.replay("cutriage-logs")["gpu"]["library"]["version"].startswith("11.")


def test_the_jobs_alignment_is_kept(site, bench):
    bench.run(bench.job(8, 4), quirk="aligned")
    assert bench.replay("cutriage-logs", quirk="aligned")["cause"] == "misaligned"
    assert verdict(site) == ("misaligned", "confirmed")


def test_a_convolution_and_its_algorithm(site, bench):
    bench.run(supervised(program("conv x=2x3x16x16 w=4x3x5x5 algo=6")))
    assert bench.replay("cutriage-logs")["cause"] == "algorithm-unsupported"
    assert verdict(site) == ("algorithm-unsupported", "confirmed")


def test_a_backend_call_is_replayed_with_the_jobs_engine(site, bench):
    failing = "--fail cudnnBackendExecute:EXECUTION_FAILED"
    bench.run(supervised(program("graph fuse=yes engine=1")), failing)
    before, spec = verdict(site), site.incidents()[0]["call"]["spec"]
    assert {"api=backend", "algo=1"} <= set(spec.split())
    assert bench.replay("cutriage-logs")["gpu"]["comparison"]["outcome"] == "agrees"
    assert verdict(site) == before, "the engine's knobs may differ, so a replay that works clears nothing"
    for target in ("cutriage-logs", spec):
        assert bench.replay(target, failing)["gpu"]["outcome"] == "failed"


def test_an_engine_is_not_taken_for_a_legacy_algorithm(bench):
    said = bench.cutriage("replay conv x=2x4x9x8 w=8x4x3x3 api=backend algo=34").stdout
    assert "algorithm-unsupported" in said
    assert "works" in said.partition("with the engine that cuDNN suggests first")[2].splitlines()[0]
    assert "algorithm 34" not in said


@pytest.mark.parametrize("log", ["own", "bundle", "foreign", "writable", "misnamed"])
def test_a_library_is_loaded_only_from_a_log_that_can_be_trusted(site, bench, log):
    if log == "foreign" and os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    if log == "misnamed":
        (site.folder / "plugin.so").write_bytes((bench.quirky / "libcublas.so.13").read_bytes())
        (site.folder / "libcublas.so.13").symlink_to("plugin.so")
        bench.quirky = site.folder
    bench.run(bench.job(7, 0), quirk="multiple")
    (site.folder / "loaded").unlink()
    target = folder_of_incident(site)
    if log == "bundle":
        target = site.folder / "report.tar.gz"
        site.read("bundle", "-o", target)
    elif log == "foreign":
        os.chown(target / "process", 12345, 12345)
    elif log == "writable":
        target.chmod(0o777)
    replay = bench.replay(shlex.quote(str(target)), quirk="multiple", in_front=False)
    assert (site.folder / "loaded").exists() == (log == "own")
    assert replay["gpu"]["outcome"] == ("failed" if log == "own" else "worked")


def test_nothing_runs_on_the_gpu_beside_the_live_job(site, bench):
    with site.start(simulated(bench.job(8, 0, "ready"), FAILING)):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (site.folder / "ready").exists() and time.monotonic() < deadline:
            time.sleep(0.02)
        site.environment["SIM_TRACE"] = str(site.folder / "trace")
        replay = bench.replay("cutriage-logs", FAILING)
    assert (replay["gpu"], replay["reference"]["outcome"]) == (None, "ok")
    assert "still running" in replay["no_gpu"]
    assert not (site.folder / "trace").exists()


def test_logs_with_nothing_to_replay(site, bench):
    bench.run(supervised(program("gemm")))
    assert (site.cutriage("replay", "cutriage-logs").status, site.incidents()) == (2, [])
    bench.run(supervised(program("allocate")), "--fail cudaMalloc:2")
    assert "cannot replay cudaMalloc" in site.cutriage("replay", "cutriage-logs").stderr


def test_run_replays_once_the_job_has_ended(site, bench):
    plain = bench.run(BATCH, "--batch-limit 500")
    watched = bench.run(supervised(BATCH, "--replay"), "--batch-limit 500")
    assert watched.result == plain.result
    assert "is now batch-limit, confirmed" in watched.stderr
    as_json = bench.run(supervised(BATCH, "--replay", "--json"), "--batch-limit 500")
    assert json.loads(as_json.stderr.splitlines()[-1])["incidents"][0]["confidence"] == "confirmed"
    assert bench.run(supervised(program("gemm"), "--replay")).stderr == ""


def test_saved_operands_are_the_jobs(site, bench):
    bench.run(bench.job(4, 0, options=["--save-data"]), FAILING)
    arrays = {path.stem: np.load(path) for path in folder_of_incident(site).glob("*.npy")}
    assert set(arrays) == {"A", "B", "C", "alpha", "beta"}
    assert np.array_equal(arrays["A"], np.arange(4 * 7).reshape(4, 7)[:, :5])
    assert np.array_equal(arrays["B"], np.arange(5 * 3).reshape(3, 5).T)
    assert np.array_equal(arrays["C"], np.arange(4 * 3).reshape(3, 4).T)
    assert (arrays["alpha"], arrays["beta"], arrays["A"].dtype) == (2, 0.5, np.float32)

    replay = bench.replay("cutriage-logs")
    assert (replay["reference"]["data"], replay["gpu"]["comparison"]["outcome"]) == ("job", "agrees")


def test_rounding_in_real_data_is_no_wrong_result(site, bench):
    bench.run(bench.job(500, 0, options=["--save-data"]), FAILING)
    random = np.random.default_rng(1)
    for name in "ABC":
        path = folder_of_incident(site) / f"{name}.npy"
        np.save(path, random.standard_normal(np.load(path).shape).astype(np.float32))
    replay = bench.replay("cutriage-logs")
    assert (replay["reference"]["data"], replay["gpu"]["comparison"]["outcome"]) == ("job", "agrees")
    assert bench.replay("cutriage-logs", "--corrupt cublasSgemm")["cause"] == "wrong-result"


@pytest.mark.parametrize(
    ("line", "sim", "shapes"),
    [
        ("gemm m=3 n=5 k=7 batch=9", "--batch-limit 8", {"A": (9, 3, 7), "B": (9, 7, 5)}),
        (
            "conv x=2x3x9x8 w=4x3x3x3",
            "--fail cudnnConvolutionForward:5000",
            {"x": (2, 3, 9, 8), "w": (4, 3, 3, 3)},
        ),
    ],
)
def test_other_calls_are_saved_in_their_own_shapes(site, bench, line, sim, shapes):
    bench.run(supervised(program(line), "--save-data"), sim)
    found = {path.stem: np.load(path).shape for path in folder_of_incident(site).glob("*.npy")}
    assert found == {**shapes, "alpha": (), "beta": ()}
    assert bench.replay("cutriage-logs")["reference"]["data"] == "job"


def test_nothing_is_saved_unasked_or_past_the_limit(site, bench):
    bench.run(supervised(program("gemm")), FAILING)
    large = bench.run(supervised(program("gemm m=9000 n=1 k=9000"), "--save-data"), FAILING)
    assert "the limit is 256 MiB" in large.stderr
    assert list(Path(site.logs).rglob("*.npy")) == []


def test_a_damaged_operand_is_not_used(site, bench):
    bench.run(bench.job(4, 0, options=["--save-data"]), FAILING)
    os.truncate(folder_of_incident(site) / "B.npy", 140)
    replay = bench.replay("cutriage-logs")
    assert replay["reference"]["data"] == "generated"
    assert "B.npy" in replay["remarks"][0]["text"]


@pytest.mark.parametrize(("visible", "is_found"), [("0,1,2", True), ("0,2", False)])
def test_a_replay_tells_mig_slices_apart(site, bench, visible, is_found):
    slices = "--mig --gpus 3 --batch-limit 500"
    site.environment["CUDA_VISIBLE_DEVICES"] = "1"
    bench.run(supervised(BATCH), slices)
    site.environment["CUDA_VISIBLE_DEVICES"] = visible
    remarks = [note["id"] for note in bench.replay("cutriage-logs", slices)["remarks"]]
    assert ("replay-difference" not in remarks) == is_found
