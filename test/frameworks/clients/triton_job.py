"""Kernels that Triton compiles, written by hand and by torch.compile.

The simulator runs no kernel, so each one here would leave its tensor as it is.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl
from common import array, run

BLOCK = 256


@triton.jit  # type: ignore[untyped-decorator]
def clamp_negatives(values: tl.tensor, count: tl.tensor, block: tl.constexpr) -> None:
    places = tl.program_id(0) * block + tl.arange(0, block)
    loaded = tl.load(values + places, mask=places < count)
    tl.store(values + places, tl.maximum(loaded, 0.0), mask=places < count)


def written() -> tuple[Any, Any]:
    values = np.abs(array(1000))
    tensor = torch.from_numpy(values).cuda()
    clamp_negatives[(triton.cdiv(len(values), BLOCK),)](tensor, len(values), BLOCK)
    return tensor.cpu().numpy(), values


def layer(inputs: Any, weights: Any) -> Any:
    return torch.relu(inputs @ weights)


def compiled(*, autotunes: bool = False, graphs: bool = False) -> tuple[Any, Any]:
    """With graphs, the first call warms up, the second captures and the third replays."""
    inputs, weights = np.abs(array(30, 64)), np.abs(array(64, 10))
    options = {"triton.autotune_pointwise": autotunes, "triton.cudagraphs": graphs}
    function = torch.compile(layer, options=options)
    tensors = torch.from_numpy(inputs).cuda(), torch.from_numpy(weights).cuda()
    for tensor in tensors:
        torch._dynamo.mark_static_address(tensor)  # or a kernel would copy it into the graph
    results = [function(*tensors).cpu().numpy() for _ in range(3)]
    return results[-1], inputs @ weights


if __name__ == "__main__":
    run(
        {
            "written": written,
            "compiled": compiled,
            "autotuned": lambda: compiled(autotunes=True),
            "graphed": lambda: compiled(graphs=True),
        }
    )
