"""NVIDIA's debugger opens the simulator's core dumps, and finds in them what cutriage does."""

import re

import pytest

from harness.jobs import program, simulated, supervised

ENVIRONMENT = "cuda-gdb"
JOB = "steps start clip=9 decay=300 decay=900 sync"


def numbers(label, text):
    return [int(number) for number in re.search(rf"{label} ?\((\d+),(\d+),(\d+)\)", text).groups()]


@pytest.mark.parametrize("sim", ["", "--cuda 11.8", "--cuda 12.6"])
@pytest.mark.parametrize(
    ("status", "exception"), [(700, "Warp Illegal Address"), (716, "Warp Misaligned Address")]
)
def test_it_agrees_with_cutriage(site, environment, sim, status, exception):
    site.run(simulated(supervised(program(JOB), "--coredump"), f"--fault decay_weights:{status}@2 {sim}"))
    ours = site.incidents()[0]["core_dump"]
    (dump,) = site.logs.glob("*.nvcudmp")
    orders = ["-ex", f"target cudacore {dump}", "-ex", "info cuda kernels"]
    outcome = site.run([str(environment / "bin" / "cuda-gdb"), "--batch", "-nx", *orders])
    assert (outcome.status, "Could not" in outcome.stderr) == (0, False), outcome.stderr
    theirs = outcome.stdout
    assert f"CUDA Exception: {exception}" in theirs
    assert re.search(rf"triggered at PC \S+ +decay_weights\(.*\(kernels.cu:{ours['line']}\)", theirs)
    assert numbers("block", theirs) == ours["block_index"]
    assert numbers("thread", theirs) == ours["thread_index"]
    sizes = re.findall(r"\((\d+),(\d+),(\d+)\)", theirs.splitlines()[-1])
    assert [[int(number) for number in size] for size in sizes] == [ours["grid"], ours["block"]]
