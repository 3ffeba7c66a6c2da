"""What can be told of the scripts without PyTorch. test/frameworks runs them."""

import ast

import pytest

from harness.jobs import program, supervised
from replay.specs import BACKEND, CONV, SOUND


def comment_of(source):
    head = source.partition("\nimport" if source.startswith("#") else "*/")[0]
    return " ".join(word for word in head.split() if word not in ("#", "*"))


@pytest.mark.parametrize("spec", [*SOUND, *BACKEND])
def test_a_call_becomes_a_script_or_is_refused_with_the_reason(site, spec):
    outcome = site.cutriage("replay", "--emit-python", spec)
    lacks = {"=-": "negative strides", "batching=pointers type=i8": "8-bit", "padend": "both ends"}
    reasons = [reason for feature, reason in lacks.items() if feature in spec]
    if reasons:
        assert outcome.result == (2, "")
        assert reasons[0] in outcome.stderr
    else:
        assert outcome.status == 0, outcome.stderr
        ast.parse(outcome.stdout)
        assert "has not been made on a GPU" in comment_of(outcome.stdout)


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("gemm m=4 n=4 k=4 batch=3 batching=pointers", "arrays of pointers"),
        ("gemm m=4 n=4 k=4 type=f16 algo=3", "the algorithm"),
        (f"{CONV} api=backend algo=1", "the engine"),
        ("copy width=10 height=4 srcpitch=16 kind=d2d", "rows with gaps"),
    ],
)
def test_the_script_says_what_pytorch_cannot_ask_for(site, spec, words):
    assert words in comment_of(site.read("replay", "--emit-python", spec))


@pytest.mark.parametrize("option", ["--emit-c", "--emit-python"])
@pytest.mark.parametrize(("more", "where"), [("", "in a job"), ("--shrink", "in a replay")])
def test_both_programs_say_what_was_seen_and_with_what(site, bench, option, more, where):
    sim = "--cuda 12.9 --gpu sm_70 --batch-limit 100"
    bench.run(supervised(program("gemm batch=300")), sim)
    comment = comment_of(bench.cutriage(f"replay cutriage-logs {option} {more}", sim).stdout)
    for words in (where, "CUBLAS_STATUS_NOT_SUPPORTED (15)", "V100", "sm_70", "cuBLAS 12.9"):
        assert words in comment
    assert "libcublas" not in comment


@pytest.mark.parametrize("option", ["--emit-c", "--emit-python"])
def test_a_name_from_the_log_stays_in_the_comment(site, bench, option):
    bench.run(supervised(program("gemm")), "--fail cublasSgemm_v2:13")
    (facts,) = site.logs.glob("*/1/facts")
    facts.chmod(0o600)
    facts.write_text(facts.read_text().replace("A100", "A100%0Aescaped()*/escaped();\\"))
    source = site.read("replay", "cutriage-logs", option)
    assert source.count("escaped()") == comment_of(source).count("escaped()") == 2
    assert all(line[:2] in ("# ", " *") for line in source.splitlines() if "escaped()" in line)
