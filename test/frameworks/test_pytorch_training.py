"""For each common failure of a training job, the first run tells something that the traceback does not."""

import pytest

from frameworks.beside import compare, line_of
from harness.screen import rows

ENVIRONMENT = "pytorch"
CLIENT = "pytorch_training.py"
SIM_FLAGS = "--cuda 12.9 --cudnn 9"
each_model = pytest.mark.parametrize("model", ["transformer", "cnn"])


def place(mark):
    return f"{CLIENT}:{line_of(CLIENT, mark)}"


def check_traceback_lacks(pair, mark):
    assert f"line {line_of(CLIENT, mark)}," not in pair.theirs


def suspect_lines(site):
    return [call["source"]["line"] for call in site.incidents()[0]["suspects"] if call["source"]]


@pytest.mark.parametrize("lag", ["", "--lag 20"])
@pytest.mark.parametrize(
    ("model", "kernel", "mark"),
    [("transformer", "vectorized_gather", "lookup"), ("cnn", "nll_loss_forward", "loss")],
)
def test_an_assert(job, site, model, kernel, mark, lag):
    pair = compare(job(model), f"--fault {kernel}:710@3 {lag}")
    pair.check_adds([place(mark)], in_last_lines=[place(mark)])
    check_traceback_lacks(pair, mark)
    assert suspect_lines(site)[0] == line_of(CLIENT, mark)


@pytest.mark.parametrize(
    ("model", "kernel", "mark"),
    [("transformer", "vectorized_gather", "lookup"), ("cnn", "max_pool_forward", "pool")],
)
def test_an_illegal_address(job, site, model, kernel, mark):
    pair = compare(job(model), f"--fault {kernel}:700@3")
    check_traceback_lacks(pair, mark)
    assert line_of(CLIENT, mark) in suspect_lines(site)
    offered = " ".join(rows(pair.last_lines + "\n", "perhaps at") + rows(pair.last_lines + "\n", "or at"))
    assert str(line_of(CLIENT, mark)) in offered
    assert "likely at" not in pair.ours


@each_model
def test_a_leak(job, model):
    held = f"GiB is held by {place('leak')}"
    compare(job(model, "leak"), "--memory 2G").check_adds([held, "as in a leak"], in_last_lines=[held])


@each_model
def test_fragmentation(job, model):
    pair = compare(job(model, "fragment"), "--memory 2300M")
    pair.check_adds([f"tensors made at {place('pins')} keep"], in_last_lines=["fragmented-memory"])
    check_traceback_lacks(pair, "pins")


@each_model
def test_a_product_in_the_backward_pass(job, site, model):
    forward = job(model).succeed(shim=True)
    calls = site.log()
    products = [call for call in calls if call["api"] == "cublasSgemm_v2"]
    first = next(number for number, call in enumerate(products, 1) if call["thread"] != calls[0]["thread"])
    assert len(forward.calls("cublasSgemm_v2")) == len(products)
    pair = compare(job(model), f"--fail cublasSgemm:EXECUTION_FAILED@{first}+")
    pair.check_adds(["the same call works"], in_last_lines=["operation AddmmBackward0", "n=8 k=50"])
    assert place("backward") in pair.last_lines


def test_a_convolution_in_the_backward_pass(job):
    pair = compare(job("cnn"), "--fail cudnnBackendExecute:EXECUTION_FAILED@3+")
    facts = [
        "CUDNN_STATUS_EXECUTION_FAILED",
        "operation ConvolutionBackward0",
        "input 8x8x7x7, filter 8x8x3x3",
    ]
    pair.check_adds(["the same call works"], in_last_lines=facts)
    assert place("backward") in pair.last_lines
