"""CUTRIAGE_VERIFY beyond its verdicts, which verified.py has: what it counts, keeps and leaves alone."""

import json
import re
import shutil

import numpy
import pytest

from harness.jobs import preloaded, program, simulated, supervised
from harness.paths import CUTRIAGE, SHIM

STRIDED = "cublasGemmStridedBatchedEx"


@pytest.fixture
def verify(site):
    """Runs a job under --verify, and returns the counts that are not 0."""

    def run(line, sim="", options="--verify 2"):
        outcome = site.run(simulated(supervised(program(line), "--timeout=60", *options.split()), sim))
        assert outcome.status == 0, outcome.stderr
        (process,) = site.report()["processes"]
        return {name: count for name, count in (process["verify"] or {}).items() if count}

    return run


def evidence(incident):
    return {note["id"]: note["text"] for note in incident["evidence"]}


def test_only_the_first_calls_of_each_shape_are_checked(site, verify):
    assert verify("products shapes=3 repeat=5", f"--corrupt {STRIDED}@3") == {"agreed": 6}
    assert "6 calls agreed with the CPU reference" in site.read("report")
    assert [path.name for path in site.logs.glob("*/*") if path.is_dir()] == []


def test_it_is_off_by_default(site, verify):
    assert verify("products", f"--corrupt {STRIDED}", options="") == {}
    assert not re.search(r"^  verify", site.read("report"), re.MULTILINE)


def test_a_failed_call_uses_no_turn(verify):
    assert verify("steps start gemm=4 gemm=4 gemm=4", "--fail cublasSgemm:13@1") == {"agreed": 2}


def test_a_mismatch_has_its_place_values_and_bound_and_repeats_fold(site, verify):
    assert verify("products m=6 n=4 batch=3 repeat=3", f"--corrupt {STRIDED}:last-batch") == {"wrong": 2}
    (incident,) = site.incidents()
    assert (incident["count"], incident["recovered"]) == (2, False)
    found = re.fullmatch(
        r"C\[row 0, column 0\] of matrix 2 is (\S+), where the CPU has (\S+) and rounding explains (\S+)",
        evidence(incident)["wrong-number"],
    )
    gpu, cpu, bound = map(float, found.groups())
    assert gpu == pytest.approx(cpu + abs(cpu) + 1, abs=1e-5)
    assert 0 < bound < 0.01
    assert evidence(incident)["wrong-count"].startswith("24 of the 72 ")


def test_the_place_in_a_tensor_is_in_nchw_order_whatever_the_layout(site, verify):
    verify("graph", "--corrupt cudnnBackendExecute:nan")
    assert evidence(site.incidents()[0])["wrong-number"].startswith("y[1, 0, 3, 0] is nan")


def test_a_broken_library_leaves_room_for_other_incidents(site, verify):
    assert verify("products shapes=12", f"--corrupt {STRIDED}") == {"wrong": 12}
    assert len(site.incidents()) == 8


def test_only_the_first_overflow_is_an_incident(site, verify):
    assert verify("products type=f16 scale=300 k=128 shapes=3") == {"overflowed": 3}
    (incident,) = site.incidents()
    assert incident["call"]["seq"] == site.calls(STRIDED)[0]["seq"]


@pytest.mark.parametrize("batching", ["strided", "pointers"])
def test_an_output_too_large_to_keep_is_checked_at_both_ends(site, verify, batching):
    line = f"products m=256 n=256 k=1 batch=300 beta=4 batching={batching}"
    api = STRIDED if batching == "strided" else "cublasGemmBatchedEx"
    counts = verify(f"{line} repeat=2", f"--corrupt {api}:last-batch@2", "--verify 2 --timeout 15")
    assert counts == {"sample_agreed": 1, "wrong": 1}
    assert "of matrix 299 is" in evidence(site.incidents()[0])["wrong-number"]


@pytest.mark.parametrize(
    ("line", "sim", "options", "reason"),
    [
        ("products type=bf16 m=4 n=4 k=8192", "", "", "too_loose"),
        ("gemm m=1 n=1 poison=nan", "", "", "not_finite"),
        ("steps start begin-capture gemm=5 end-capture", "", "", "captured"),
        ("steps start gemm=4", "--fault simulated_cublas_gemm:700", "", "unreadable"),
        ("steps start gemm=4", "--hang simulated_cublas_gemm", "--timeout 0.4", "unreadable"),
        ("products beta=4", "--fail cuMemcpyDtoHAsync:1", "", "unreadable"),
        ("products", "", "--record-only", "unfinished"),
    ],
)
def test_a_call_that_was_not_verified_is_counted_and_said(site, verify, line, sim, options, reason):
    assert verify(line, sim, f"--verify 1 {options}") == {reason: 1}
    assert "1 call NOT verified: " in site.read("report")


@pytest.mark.parametrize(
    ("line", "sim", "is_tight"),
    [
        ("graph", "", False),
        ("graph notes=read", "", True),
        # The engine that comes second has the Winograd note.
        ("graph notes=read", "--fail cudnnBackendExecute:NOT_SUPPORTED@1", False),
    ],
)
def test_an_engine_may_be_winograd_unless_its_notes_say_otherwise(site, verify, line, sim, is_tight):
    assert verify(line, f"{sim} --corrupt cudnnBackendExecute") == {"wrong": 1}
    cpu, bound = re.search(r"has (\S+) .* (\S+)$", evidence(site.incidents()[0])["wrong-number"]).groups()
    assert (float(bound) < abs(float(cpu)) / 20) == is_tight


def test_without_the_helper_nothing_passes_as_verified(site):
    alone = site.folder / "alone"
    alone.mkdir()
    job = preloaded(program("products"), shutil.copy(SHIM, alone))
    assert site.run(simulated(job), CUTRIAGE_VERIFY="1").status == 0
    counts = site.report()["processes"][0]["verify"]
    assert (counts["agreed"], counts["unfinished"]) == (0, 1)


def test_a_wrong_result_replays_and_shrinks(site, verify):
    sim = f"--corrupt {STRIDED}:transposed"
    verify("products m=9 n=7 k=5 batch=2", sim)
    replay = site.run(
        simulated([str(CUTRIAGE), "replay", site.incidents()[0]["path"], "--shrink", "--json"], sim)
    )
    found = json.loads(replay.stdout)
    assert (replay.status, found["cause"]) == (1, "wrong-result")
    assert [found["smallest_failing"][size] for size in ("m", "n", "k", "batch")] == [2, 2, 1, 1]
    assert site.incidents()[0]["confidence"] == "confirmed"


def test_saved_data_has_the_output_as_it_was_before_the_call(site, verify):
    verify("products beta=4", f"--corrupt {STRIDED}", "--verify 1 --save-data")
    (saved,) = site.logs.glob("*/1/C.npy")
    assert 0.9 < abs(numpy.load(saved)).max() <= 1


@pytest.mark.parametrize("value", ["all", "-1", "1.5"])
def test_a_bad_count_is_refused(site, value):
    outcome = site.run(supervised(["echo", "ran"], f"--verify={value}"))
    assert outcome.result == (2, "")
    preload = site.run(simulated(preloaded(program("products"))), CUTRIAGE_VERIFY=value)
    assert (preload.status, preload.stderr.count("CUTRIAGE_VERIFY (--verify) takes")) == (0, 1)
