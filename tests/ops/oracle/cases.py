"""Records what PyTorch, NumPy or SciPy compute, as expected values for the op tests.

Each script beside this one writes one file of ../expected/. They need torch and scipy; the tests
read only the files.
"""

import json
import math
from pathlib import Path

import torch


def encode(tensor):
    if tensor is None:
        return None
    tensor = torch.as_tensor(tensor).detach()
    values = tensor.flatten().tolist()
    if tensor.is_floating_point():
        values = [float(f"{v:.12g}") if math.isfinite(v) else str(v) for v in values]
    dtype = str(tensor.dtype).removeprefix("torch.")
    return {"dtype": dtype, "shape": list(tensor.shape), "data": values}


class Cases:
    def __init__(self, name):
        self.path = Path(__file__).parent.parent / "expected" / f"{name}.json"
        self.random = torch.Generator().manual_seed(0)
        self.cases = []

    def floats(self, *shape, low=-2.0, high=2.0):
        """float64 with three decimals, so that the file is short and exact."""
        unit = torch.rand(shape, generator=self.random, dtype=torch.float64)
        return (low + (high - low) * unit).round(decimals=3)

    def integers(self, *shape, low, high, dtype=torch.int64):
        return torch.randint(low, high + 1, shape, generator=self.random).to(dtype)

    def add(self, op, reference, *inputs, gradients=True, **attrs):
        """Records reference(*inputs), and its gradients for random cotangents if torch has them."""
        inputs = [x if x is None else torch.as_tensor(x).detach().clone() for x in inputs]
        wrt = [x for x in inputs if gradients and x is not None and x.is_floating_point()]
        for x in wrt:
            x.requires_grad_()
        results = reference(*inputs)
        outputs = list(results) if isinstance(results, (tuple, list)) else [results]
        case = {"op": op, "attrs": attrs, "inputs": [encode(x) for x in inputs]}
        case["outputs"] = [encode(y) for y in outputs]
        seeds = [
            self.floats(*y.shape) if getattr(y, "requires_grad", False) else None for y in outputs
        ]
        if any(seed is not None for seed in seeds):
            sum(
                (y * seed).sum() for y, seed in zip(outputs, seeds, strict=True) if seed is not None
            ).backward()
            case["cotangents"] = [encode(seed) for seed in seeds]
            case["gradients"] = [encode(None if x is None else x.grad) for x in inputs]
        self.cases.append(case)

    def write(self):
        lines = [json.dumps(case, separators=(",", ":")) for case in self.cases]
        self.path.write_text("[\n" + ",\n".join(lines) + "\n]\n")
