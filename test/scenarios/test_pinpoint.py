import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness.jobs import preloaded, program, simulated, supervised
from harness.process import finish
from harness.screen import rows, unwrapped
from scenarios.pinpointing import FOLLOW_LABEL, THOUSAND

HANGS = "--hang never_end"


def run(site, line, *options, sim="", **variables):
    return site.run(simulated(supervised(program(line), *options), sim), **variables)


def launches(site):
    return [call for call in site.log() if "kernel" in call]


def advice(incident):
    return {note["id"]: note["text"] for note in incident["advice"]}


def row(outcome, label):
    (text,) = rows(outcome.stderr, label)
    return text


@pytest.mark.parametrize("guilty", [0, 617, 999])
def test_marks_single_out_one_launch_among_its_namesakes(site, guilty):
    name = "clip_activations" if guilty % 3 else "decay_weights"
    nth = sum(bool(i % 3) == bool(guilty % 3) for i in range(guilty + 1))
    outcome = run(site, THOUSAND, "--marks", sim=f"--fault {name}:ILLEGAL_ADDRESS@{nth}")
    (incident,) = site.incidents()
    kernels = launches(site)
    assert incident["suspects"][0]["seq"] == kernels[guilty]["seq"]
    busy = [stream for stream in incident["streams"] if stream["running"]]
    assert [stream["running"]["seq"] for stream in busy] == [call["seq"] for call in kernels[guilty:][:4]]
    assert busy[0]["waiting"] == (999 - guilty) // 4
    assert (busy[0]["finished"] or {}).get("seq") == (kernels[guilty - 4]["seq"] if guilty else None)
    assert name in outcome.stderr.partition("\n  ")[2].splitlines()[0]
    assert f"running {name} (call {kernels[guilty]['seq']})" in unwrapped(site.read("report"))


def test_sync_singles_out_the_same_launch_and_changes_no_status(site):
    outcome = run(site, THOUSAND, "--sync", sim="--fault decay_weights:ILLEGAL_ADDRESS@201")
    (incident,) = site.incidents()
    assert (incident["role"], incident["call"]["seq"]) == ("culprit", launches(site)[600]["seq"])
    assert launches(site)[600]["status"] == 0
    assert outcome.stderr.count("can hide a race") == 1


def test_sync_blames_a_library_call_for_its_own_kernel(site):
    run(site, "gemm", "--sync", sim="--fault simulated_cublas_gemm:ILLEGAL_ADDRESS")
    (first,) = site.incidents()
    assert (first["call"]["api"], first["cause"], first["role"]) == (
        "cublasSgemm_v2",
        "earlier-memory-fault",
        "culprit",
    )


def test_sync_needs_no_helper(site):
    outcome = run(site, f"{THOUSAND} fault=5", "--sync", "--record-only")
    assert "CUDA_ERROR_ILLEGAL_ADDRESS (700)" in outcome.stderr
    (incident,) = site.incidents()
    assert (incident["cause"], incident["role"]) == ("earlier-memory-fault", "culprit")
    assert "main" in [frame["function"] for frame in incident["host_stack"]]


@pytest.mark.parametrize("variable", ["CUTRIAGE_MARKS", "CUTRIAGE_SYNC"])
def test_a_hung_kernel_is_named_while_the_job_lives_and_after_a_kill(site, wait_until, variable):
    def names_it():
        incidents = site.incidents() if any(site.logs.glob("*/thread-0")) else []
        running = [
            stream["running"] for found in incidents for stream in found["streams"] if stream["running"]
        ]
        return [call["kernel_demangled"] for call in running] == ["never_end()"]

    with site.start(simulated(preloaded(program(f"{THOUSAND} hang=402")), HANGS), **{variable: "1"}) as job:
        wait_until(names_it)
        assert f"cuda-gdb -p {job.pid}" in site.read("report")
        job.send_signal(signal.SIGKILL)
        finish(job)
    assert names_it()
    site.read("bundle", "-o", "hung.tar.gz")
    (incident,) = site.incidents("hung.tar.gz")
    assert incident["streams"][0]["running"]["seq"] == launches(site)[402]["seq"]
    assert incident["streams"][0]["running"] in [incident["call"], *incident["suspects"][:1]]


def test_unfinished_work_is_reported_when_no_call_is_stuck(site):
    run(site, "steps start clip sync decay clip raise=9", "--marks", sim="--hang decay_weights")
    (incident,) = site.incidents()
    assert "decay_weights" in incident["call"]["kernel"]
    assert incident["cause"] == "unknown"


@pytest.mark.parametrize("wait", ["copy", "each"])
@pytest.mark.parametrize("guilty", [2, 501, 502])
def test_marks_name_the_kernel_however_the_job_waits(site, wait, guilty):
    run(site, f"{THOUSAND} fault={guilty} wait={wait}", "--marks")
    (incident,) = site.incidents()
    assert incident["suspects"][0]["kernel"] == FOLLOW_LABEL


def test_marks_hold_after_the_ring_has_wrapped(site):
    run(site, "streams kernels=10000 fault=9990", "--marks")
    (incident,) = site.incidents()
    assert incident["suspects"][0]["kernel"] == FOLLOW_LABEL


def test_marks_add_no_synchronisation(site):
    waits = ("cuStreamSynchronize", "cuStreamQuery", "cuEventSynchronize")
    outcome = run(site, THOUSAND, "--marks", sim=" ".join(f"--hang {name}" for name in waits))
    assert (outcome.status, outcome.stderr) == (0, "")


@pytest.mark.parametrize("function", ["cuStreamWriteValue32", "cuMemHostRegister"])
def test_a_driver_without_marks_is_mentioned_once(site, function):
    outcome = run(site, f"{THOUSAND} fault=3", "--marks", sim=f"--fail {function}:801")
    assert outcome.stderr.count(f"marks are off: {function}") == 1
    (incident,) = site.incidents()
    assert (incident["cause"], incident["streams"]) == ("earlier-memory-fault", [])


@pytest.mark.parametrize("variable", ["CUTRIAGE_MARKS", "CUTRIAGE_SYNC"])
def test_a_mode_leaves_the_process_as_it_was(steps, variable):
    line = (
        "start clip leave-dlerror errno bad-copy gemm=4 clip dlerror last-error signals threads=4 fork gemm=2"
    )
    steps(line, **{variable: "1"})


def test_the_host_stack_is_named_only_from_the_file_that_ran(site):
    job, *arguments = program(f"{THOUSAND} fault=7")
    copy = shutil.copy(job, site.folder)
    site.run(simulated(supervised([copy, *arguments], "--sync", "--record-only")))
    frames = site.incidents()[0]["host_stack"]
    (frame,) = (frame for frame in frames if frame["function"] == "main")
    assert frame["module"] == str(Path(copy).resolve())
    place = subprocess.run(["addr2line", "-e", copy, hex(frame["offset"])], capture_output=True, text=True)
    assert "streams.c:" in place.stdout
    os.utime(copy, (1, 1))
    assert "main" not in [frame["function"] for frame in site.incidents()[0]["host_stack"]]


def test_a_name_that_expands_without_end_is_cut_short(site):
    name = "_Z1f1AIiiE" + "".join(
        f"S_IS{digit}_S{digit}_E" for digit in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"
    )
    run(site, "steps start named-kernel", KERNEL_NAME=name)
    (call,) = launches(site)
    assert call["kernel"] == name
    assert call["kernel_demangled"].startswith("f(A<int, int>, A<A<int, int>, A<int, int> >")
    assert len(call["kernel_demangled"]) < 5000


def test_each_report_gives_the_next_command_in_full(site):
    job = ["env", "NOTE=it's $(a) secret", *program("streams kernels=20 fault=19")]
    first = shlex.split(row(site.run(simulated(supervised(job))), "next"))
    assert first == ["cutriage", "run", "--marks", "--", *job]
    second = shlex.split(row(site.run(simulated(supervised(job, "--marks"))), "next"))
    tool = "compute-sanitizer --tool memcheck --target-processes all --kernel-name"
    assert second == [*tool.split(), f"kne={FOLLOW_LABEL}", *job]
    assert not any(b"secret" in path.read_bytes() for path in site.files() if path.is_file())


@pytest.mark.parametrize(
    ("status", "options", "command"),
    [
        (710, [], "cutriage run --marks --"),
        (710, ["--marks"], "cuda-gdb -ex run --args"),
        (715, [], "cutriage run --sync --"),
        (715, ["--sync"], "--kernel-name kne=_Z13decay_weightsPfi"),
    ],
)
def test_advice_for_other_faults(site, status, options, command):
    run(site, "streams kernels=2", *options, sim=f"--fault decay_weights:{status}")
    assert any(text.endswith(command) for text in advice(site.incidents()[0]).values())


def test_an_odd_kernel_name_stays_out_of_commands(site):
    run(site, "steps start named-kernel sync", "--marks", sim="--fault odd:700", KERNEL_NAME="odd;name")
    assert advice(site.incidents()[0])["run-sanitizer"].endswith("--target-processes all")


def test_coredump_asks_the_driver_and_says_how_to_open_the_dump(site):
    driver = (
        '[ "$CUDA_ENABLE_COREDUMP_ON_EXCEPTION" = 1 ] && : >"${CUDA_COREDUMP_FILE/\\%h-\\%p/node-7}"; exit 1'
    )
    outcome = site.run(supervised(["bash", "-c", driver], "--coredump", "--dir", "a [b]"))
    (dump,) = (site.folder / "a [b]").iterdir()
    assert shlex.split(row(outcome, "core")) == ["cuda-gdb", "-ex", f"target cudacore {dump}"]
    assert site.run(supervised(["true"], "--coredump", "--dir", "100%")).status == 2
