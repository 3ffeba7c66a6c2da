"""The command line: run, report and log."""

import fcntl
import os
import shlex
import signal
import subprocess
import sys
import time
import unicodedata
from contextlib import suppress
from pathlib import Path

import pytest

from harness.jobs import preloaded, program, simulated, supervised
from harness.paths import CUTRIAGE, SHIM
from harness.process import PATIENCE_SECONDS, Outcome, finish
from harness.screen import rows

SGEMM = "cublasSgemm_v2"
HOSTILE = 'evil\x1b[2J\x07\r\nforged\u009b"\\%s%n'


@pytest.mark.parametrize(
    ("command", "mentions"),
    [
        ("", "run report log"),
        ("run", "--dir --quiet --timeout"),
        ("report", "--json --all"),
        ("log", "--failed --last"),
    ],
)
def test_help(site, command, mentions):
    outcome = site.cutriage(*command.split(), "--help")
    assert (outcome.status, outcome.stderr) == (0, "")
    assert all(word in outcome.stdout for word in mentions.split())


@pytest.mark.parametrize(
    "line",
    [
        "",
        "frobnicate",
        "--frobnicate",
        "run",
        "run --",
        "run --frobnicate -- true",
        "run --timeout soon -- true",
        "run --timeout -1 -- true",
        "report --frobnicate",
        "log --last",
        "log --last many",
        "log --last -1",
    ],
)
def test_bad_usage(steps, site, line):
    steps("start")
    outcome = site.cutriage(*line.split())
    assert (outcome.status, outcome.stdout) == (2, "")
    assert outcome.stderr


@pytest.mark.parametrize("status", [0, 1, 2, 77, 255])
def test_run_passes_on_the_exit_status_and_output(site, status):
    outcome = site.run(supervised(["sh", "-c", f'echo "$0" "$1"; exit {status}', "--help", "a b"]))
    assert outcome.result == (status, "--help a b\n")


def test_run_passes_on_its_input(site):
    assert site.run(["sh", "-c", 'echo in | "$0" run -- cat', str(CUTRIAGE)]) == Outcome(0, "in\n", "")


def test_run_names_a_job_that_does_not_exist(site):
    outcome = site.run(supervised(["no-such-job"]))
    assert outcome.status != 0
    assert "no-such-job" in outcome.stderr


def test_run_keeps_an_existing_preload(site):
    outcome = site.run(supervised(["printenv", "LD_PRELOAD"]), LD_PRELOAD="libm.so.6")
    assert set(outcome.stdout.replace(":", " ").split()) == {str(SHIM.resolve()), "libm.so.6"}


@pytest.mark.parametrize(
    "number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1], ids=lambda s: s.name
)
def test_run_passes_on_a_signal(site, number):
    script = f"trap 'exit 42' {number.value}; echo ready; while :; do sleep 0.05; done"
    # A shell cannot trap a signal that whatever started the tests ignores.
    with site.start(["env", "--default-signal", *supervised(["sh", "-c", script])]) as process:
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(number)
        assert finish(process).status == 42


# A real-time signal is queued, so that a second one cannot hide behind the first.
COUNTS_SIGNALS = """
import os, signal, sys
wanted = {signal.SIGRTMIN, signal.SIGRTMIN + 1}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
if sys.argv[1:]:
    os.setpgid(0, 0)
print("ready", flush=True)
while signal.sigwait(wanted) == signal.SIGRTMIN:
    print("got one", flush=True)
"""


def wait_for_witness(run, other_than=None):
    while True:
        for child in Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split():
            with suppress(OSError):
                if child != other_than and Path(f"/proc/{child}/comm").read_text() == "cat\n":
                    return child
        time.sleep(0.01)


@pytest.mark.parametrize("own_group", [[], ["own-group"]], ids=["same group", "own group"])
def test_the_job_gets_each_signal_once(site, own_group):
    with site.start(supervised([sys.executable, "-c", COUNTS_SIGNALS, *own_group])) as process:
        assert process.stdout.readline() == b"ready\n"
        witness = None
        for send in (os.killpg, os.kill, os.killpg):
            if send is os.killpg:
                witness = wait_for_witness(process, witness)
            send(process.pid, signal.SIGRTMIN)
            assert process.stdout.readline() == b"got one\n"
        process.send_signal(signal.SIGRTMIN + 1)
        assert finish(process).result == (0, "")


def test_signals_that_come_as_the_job_ends_do_not_change_its_status(site):
    script = "trap 'exit 42' TERM; trap '' USR1; kill -USR1 0; kill -TERM 0; exit 1"
    for _ in range(10):
        outcome = site.run(["env", "--default-signal", *supervised(["sh", "-c", script])])
        assert (outcome.status, "exited with status 42" in outcome.stderr) == (42, True)


def test_run_passes_on_the_status_though_nobody_reads_its_stderr(site):
    ours, theirs = os.pipe()
    os.write(theirs, bytes(fcntl.fcntl(theirs, fcntl.F_GETPIPE_SZ)))
    command = supervised(["sh", "-c", "exit 3"], "--timeout", "0.2")
    ended = subprocess.run(command, cwd=site.folder, stderr=theirs, timeout=PATIENCE_SECONDS, check=False)
    os.close(ours)
    os.close(theirs)
    assert ended.returncode == 3


def test_run_says_when_the_job_recovered_from_what_was_printed(site):
    for nth, recovers in ((1, True), (2, False)):
        job = supervised(program("steps start gemm=4 gemm=4"))
        outcome = site.run(simulated(job, f"--fail cublasSgemm:EXECUTION_FAILED@{nth}"))
        assert (outcome.status, "followed by a success" in outcome.stderr) == (0, recovers)


def test_killing_run_kills_the_job(site):
    with site.start(supervised(["sh", "-c", "echo ready; sleep 20 >&- 2>&-; echo survived"])) as process:
        assert process.stdout.readline() == b"ready\n"
        process.kill()
        assert process.stdout.read() == b""


@pytest.mark.parametrize("number", [signal.SIGABRT, signal.SIGSEGV, signal.SIGKILL], ids=lambda s: s.name)
def test_run_says_what_it_knows_after_a_signal(site, number):
    outcome = site.run(
        simulated(supervised(program(f"steps start gemm allocate=99999 raise={number.value}")))
    )
    assert outcome.status == 128 + number
    assert all(word in outcome.stderr for word in (number.name, "cudaMalloc", "out-of-memory"))
    assert SGEMM in rows(site.read("report"), "last calls")[0]


def test_the_last_calls_and_unused_libraries_are_left_to_report_after_a_failed_exit(site):
    outcome = site.run(simulated(supervised(program("steps start gemm async-copy exit=9"))))
    assert outcome.status == 9
    assert rows(outcome.stderr, "last calls") == rows(outcome.stderr, "caveats") == []
    (command,) = rows(outcome.stderr, "more")
    report = site.read(*shlex.split(command)[1:])
    assert f"{SGEMM}, cudaMemcpyAsync" in rows(report, "last calls")[0]
    assert "libcudnn" in rows(report, "caveats")[0]


def test_run_speaks_after_a_failed_exit_with_no_cuda_call(site):
    outcome = site.run(supervised(["false"]))
    assert outcome.status == 1
    assert outcome.stderr


def test_run_speaks_only_of_its_own_job(steps, site):
    steps("start allocate=99999 bad-gemm=4")
    outcome = site.run(simulated(supervised(program("steps start exit=1"))))
    assert not any(word in outcome.stderr for word in (SGEMM, "bad-argument", "out-of-memory"))


def test_run_takes_the_variables_as_options(site):
    job = program("steps start bad-gemm=4 exit=1")
    outcome = site.run(simulated(supervised(job, "--dir", "chosen", "--quiet", "--timeout", "30")))
    assert (outcome.status, outcome.stderr) == (1, "")
    assert len(site.incidents("chosen")) == 1
    assert not site.logs.exists()


def test_a_report_covers_every_process_with_the_first_cause_first(site):
    (steps,) = program("steps")
    script = '"$0" start bad-copy; cd /; "$0" start gemm; "$0" start bad-gemm=4'
    site.run(simulated(supervised(["sh", "-c", script, steps])))
    report = site.report()
    assert len({process["id"] for process in report["processes"]}) == 3
    assert len({process["job"] for process in report["processes"]}) == 1
    assert [incident["call"]["api"] for incident in report["incidents"]] == ["cudaMemcpy", SGEMM]


def test_the_text_forms_name_the_calls(steps, site):
    steps("start gemm=123 bad-gemm=456")
    assert all(word in site.read("report") for word in ("bad-argument", SGEMM, "456"))
    assert all(word in site.read("log") for word in (SGEMM, "123", "CUBLAS_STATUS_INVALID_VALUE"))


def test_log_filters(steps, site):
    steps("start bad-gemm=2 gemm=3 bad-gemm=4 gemm=5")
    assert [call["m"] for call in site.log("--last", "2")] == [4, 5]
    assert [call["m"] for call in site.log("--failed")] == [2, 4]
    assert [call["m"] for call in site.log("--failed", "--last", "1")] == [4]


def test_a_failed_write_is_not_success(steps, site):
    steps("start bad-gemm=4")
    assert site.run(["sh", "-c", '"$0" report --json >/dev/full', str(CUTRIAGE)]).status != 0


def assert_harmless(text):
    assert {character for character in text if unicodedata.category(character) in ("Cc", "Cs")} <= {"\n"}
    assert "\nforged" not in text


@pytest.mark.parametrize(
    "name", [HOSTILE, "evil\udcff\udcc0", "evil" * 5000], ids=["controls", "not UTF-8", "long"]
)
def test_a_hostile_kernel_name_cannot_reach_the_terminal(site, name):
    job = program("steps start sync named-kernel sync exit=1")
    outcome = site.run(simulated(supervised(job), "--fault evil:700"), KERNEL_NAME=name)
    (suspect,) = site.incidents()[0]["suspects"]
    assert suspect["kernel"].startswith("evil")
    assert site.calls("cudaLaunchKernel")[0]["kernel"] == suspect["kernel"]
    for text in (outcome.stderr, site.read("report"), site.read("log")):
        assert "evil" in text
        assert_harmless(text)


def test_a_hostile_path_cannot_reach_the_terminal(site):
    job = program("steps start bad-gemm=4")
    outcome = site.run(simulated(preloaded(job)), CUTRIAGE_DIR=HOSTILE)
    assert "bad-argument" in outcome.stderr
    assert len(site.incidents(HOSTILE)) == 1
    for text in (
        outcome.stderr,
        site.read("report", HOSTILE),
        site.cutriage("log", HOSTILE + "-absent").stderr,
    ):
        assert_harmless(text)


def test_run_counts_repeats_among_the_last_calls(site):
    outcome = site.run(simulated(supervised(program("steps start gemms=40 sync raise=11"))))
    assert f"cublasCreate_v2, {SGEMM} x40, cudaDeviceSynchronize" in rows(outcome.stderr, "last calls")[0]
