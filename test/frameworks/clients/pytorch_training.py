"""Trains a small transformer or a small CNN: pytorch_training.py MODEL [HABIT]

A habit is a mistake that real jobs make. The tests find lines by the words after `#`.
"""

from __future__ import annotations

import sys

import torch
from torch import Tensor, nn

MIB = 1 << 20
CLASSES = 50
BATCH = 8
STEPS = 4


class Transformer(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(CLASSES, 32)
        self.positions = nn.Parameter(torch.zeros(16, 32))
        self.block = nn.TransformerEncoderLayer(32, 4, 64, batch_first=True)
        self.head = nn.Linear(32, CLASSES)

    def forward(self, ids: Tensor) -> Tensor:
        x = self.tokens(ids)  # lookup
        x = self.block(x + self.positions)
        return self.head(x[:, -1])

    @staticmethod
    def sample() -> Tensor:
        return torch.randint(CLASSES, (BATCH, 16))


class Cnn(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Conv2d(3, 8, 3)
        self.second = nn.Conv2d(8, 8, 3)
        self.head = nn.Linear(8 * 5 * 5, CLASSES)

    def forward(self, images: Tensor) -> Tensor:
        x = self.first(images).relu()
        x = nn.functional.max_pool2d(x, 2)  # pool
        x = self.second(x).relu()
        return self.head(x.flatten(1))

    @staticmethod
    def sample() -> Tensor:
        return torch.randn(BATCH, 3, 16, 16)


def pin_small_parts_of_large_blocks() -> list[Tensor]:
    """Leaves most of the pool free, in holes."""
    large = [torch.empty(200 * MIB, dtype=torch.uint8, device="cuda") for _ in range(7)]
    large.clear()
    large = [torch.empty(180 * MIB, dtype=torch.uint8, device="cuda") for _ in range(7)]
    return [torch.empty(19 * MIB, dtype=torch.uint8, device="cuda") for _ in large]  # pins


def train(model: Transformer | Cnn, habit: str) -> None:
    optimizer = torch.optim.AdamW(model.parameters())
    history = []
    for _ in range(1000 if habit == "leak" else STEPS):
        inputs, labels = model.sample().cuda(), torch.randint(CLASSES, (BATCH,)).cuda()
        scores = model(inputs)
        loss = nn.functional.cross_entropy(scores, labels)  # loss
        optimizer.zero_grad()
        loss.backward()  # backward
        optimizer.step()
        if habit == "leak":
            history.append(scores.detach().repeat(1, 50_000))  # leak
        print(loss.item(), flush=True)  # print
    if habit == "fragment":
        history += pin_small_parts_of_large_blocks()
        history.append(torch.empty(900 * MIB, dtype=torch.uint8, device="cuda"))  # large


torch.manual_seed(1)
network: Transformer | Cnn = Transformer() if sys.argv[1] == "transformer" else Cnn()
train(network.cuda(), "".join(sys.argv[2:]))
