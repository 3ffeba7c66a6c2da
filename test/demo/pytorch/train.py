"""A small language model. The simulated device is told to fail the token look-up of its third step."""

import torch
from torch import nn


class Model(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(128, 32)
        self.hidden = nn.Linear(32, 32)
        self.head = nn.Linear(32, 128)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        x = self.tokens(ids)
        return self.head(self.hidden(x).relu())


model = Model().cuda()
optimizer = torch.optim.AdamW(model.parameters())
for step in range(5):
    ids = torch.randint(128, (4, 16)).cuda()
    loss = model(ids).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    print(step, loss.item())
