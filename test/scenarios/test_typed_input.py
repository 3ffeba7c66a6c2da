"""Input as people type it gives the clean result, or a message that names the cause."""

import json
import os
import subprocess

import pytest

from harness.jobs import preloaded, program, simulated, supervised
from harness.paths import CUTRIAGE

FAILING = program("gemm m=10 lda=4")
OFF = ["0", "false", "False", "NO", "off", '"false"', "0\r", ""]
ON = ["1", "true", "Yes", "ON", "2", " 1 "]


@pytest.mark.parametrize("value", OFF + ON)
def test_a_switch_is_read_alike_by_the_library_and_by_run(site, value):
    for wrap in (preloaded, supervised):
        outcome = site.run(simulated(wrap(FAILING)), CUTRIAGE_QUIET=value)
        assert ("bad-argument" in outcome.stderr) == (value in OFF)
        assert "CUTRIAGE_QUIET" not in outcome.stderr


@pytest.mark.parametrize(("value", "is_saved"), [("false", False), ("off", False), ("true", True)])
def test_data_is_saved_only_when_asked_for(site, value, is_saved):
    site.run(simulated(preloaded(program("gemm")), "--fail cublasSgemm_v2:13"), CUTRIAGE_SAVE_DATA=value)
    assert any(site.logs.rglob("*.npy")) == is_saved


@pytest.mark.parametrize(("value", "role"), [("false", "victim"), ("on", "culprit")])
def test_a_mode_follows_the_word(site, value, role):
    job = simulated(preloaded(program("train steps=3 bad_label=2")), "--fault mark_label:700")
    site.run(job, CUTRIAGE_SYNC=value)
    assert site.incidents()[0]["role"] == role


@pytest.mark.parametrize(
    ("name", "value", "fate"),
    [("QUIET", "flase", "taken as on"), ("TIMEOUT", "soon", "ignored"), ("KEEP", "1,5G", "ignored")],
)
def test_the_library_names_a_value_that_it_cannot_read(site, name, value, fate):
    outcome = site.run(simulated(preloaded(program("gemm"))), **{f"CUTRIAGE_{name}": value})
    (line,) = outcome.stderr.splitlines()
    assert outcome.status == 0
    assert line.startswith(f"cutriage: CUTRIAGE_{name} ")
    assert line.endswith(f'not "{value}"; it is {fate}')


@pytest.mark.parametrize("typed", ["~/logs", "logs\r"])
def test_the_log_folder_is_the_one_that_was_meant(site, typed):
    for wrap in (preloaded, supervised):
        site.run(simulated(wrap(FAILING)), CUTRIAGE_DIR=typed, HOME=str(site.folder))
    assert len(site.incidents("logs")) == 2


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run --dir -- echo ran", "--dir needs a value"),
        ("run --job --marks echo ran", "--job needs a value"),
        ("run --quiet=false echo ran", "takes no value"),
        ("run --timeout 30x echo ran", "--timeout"),
        ("report --job --json", "--job needs a value"),
        ("replay gemm m=1 n=1 k=1 --emit-c --emit-python", "not both"),
    ],
)
def test_an_option_without_its_value_runs_nothing(site, line, words):
    outcome = site.cutriage(*line.split())
    assert outcome.result == (2, "")
    assert words in outcome.stderr
    assert site.files() == []


@pytest.mark.parametrize(
    "words",
    [
        ["sh", "job.sh", "a b"],
        ["job.sh", "a b"],
        ["--marks", "sh", "job.sh", "a b"],
        ["run", "job.sh", "a b"],
        ["run", "--", "sh job.sh 'a b'"],
        ["run", "X=1", "sh", "job.sh", "a b"],
        ["run", "runnable", "a b"],
    ],
)
def test_the_suggested_command_runs_the_job(site, words):
    for name, mode in (("job.sh", 0o644), ("runnable", 0o755)):
        (site.folder / name).write_text('#!/bin/sh\necho "ran with $1"\n')
        (site.folder / name).chmod(mode)
    outcome = site.cutriage(*words)
    assert (outcome.status != 0, outcome.stdout) == (True, "")
    assert paste(site, outcome.stderr.splitlines()[-1]).result == (0, "ran with a b\n")


def paste(site, command):
    return site.run(["bash", "-c", command], PATH=f"{CUTRIAGE.parent}:{os.environ['PATH']}")


@pytest.mark.parametrize("folder", ["my logs é", "it's $HOME", "a\tb\x1b[0m", "-x"])
def test_a_printed_command_can_be_pasted_whatever_the_folder(site, folder):
    outcome = site.run(simulated(supervised(FAILING, f"--dir={folder}", "--record-only")))
    text = outcome.stderr + site.read("report", f"./{folder}")
    commands = [line[line.index("cutriage re") :] for line in text.splitlines() if "cutriage re" in line]
    assert {command.split()[1] for command in commands} == {"report", "replay"}
    for command in commands:
        assert "bad-argument" in paste(site, command).stdout, command


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["out of memory"], "cudaErrorMemoryAllocation"),
        (["illegal", "memory", "access"], "cudaErrorIllegalAddress"),
        (["RuntimeError: CUDA error: device-side assert triggered"], "cudaErrorAssert"),
        (["CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"], "CUBLAS_STATUS_ALLOC_FAILED"),
        (["Blas GEMM launch failed"], "leads"),
        (["Xid", "79"], "Xid 79"),
    ],
)
def test_explain_takes_a_message(site, words, expected):
    assert expected in site.read("explain", *words)


@pytest.mark.parametrize("words", ["invalid", "no such thing", "", "e"])
def test_explain_does_not_guess(site, words):
    assert site.cutriage("explain", words).result == (2, "")


def imported(site, *options):
    command = [CUTRIAGE, "import", "--json", *options]
    text = "CUDA error: no kernel image is available for execution on the device\n"
    return json.loads(subprocess.check_output(command, input=text, text=True, cwd=site.folder))


@pytest.mark.parametrize(
    ("option", "clean", "others"),
    [
        ("--cuda", "11.8", ["cu118", "2.1.0+cu118", "cuda118"]),
        ("--cuda", "9.2", ["cu92"]),
        ("--gpu", "sm_90", ["sm_90a", "compute_90", "9.0+PTX", "SM90"]),
    ],
)
def test_import_reads_its_input_and_versions_as_tools_print_them(site, option, clean, others):
    expected = imported(site, "-", option, clean)
    assert expected != imported(site)
    for typed in others:
        assert imported(site, option, typed) == expected, typed
