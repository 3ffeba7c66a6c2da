"""Keeps every batch's output on the GPU, until that is full."""

import torch

weights = torch.ones(32 << 20, device="cuda")
outputs = []
for _ in range(1000):
    batch = torch.ones(8 << 20, device="cuda")
    outputs.append(batch * 2)
