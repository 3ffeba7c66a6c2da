"""A launch-bound step of PyTorch: 250 operations on tensors so small that all the time is the host's.

For each line on its input it runs some steps, and prints the least CPU time that one took, in nanoseconds.
"""

import sys
import time

import torch

STEPS_A_TURN = 20
LAYERS = 50

features = torch.ones(4, 4, device="cuda")
weights = torch.ones(4, 4, device="cuda")
bias = torch.ones(4, device="cuda")


def step() -> None:
    for _ in range(LAYERS):
        hidden = torch.nn.functional.linear(features, weights, bias)
        hidden = hidden.relu() + features
        torch.matmul(hidden.softmax(0), weights)
    torch.cuda.synchronize()


def timed_step() -> int:
    began = time.thread_time_ns()
    step()
    return time.thread_time_ns() - began


for _ in sys.stdin:
    print(min(timed_step() for _ in range(STEPS_A_TURN)), flush=True)
