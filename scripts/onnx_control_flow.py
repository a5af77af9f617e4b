#!/usr/bin/env python3
"""Compares PyTorch's loops and branches of changing shape, exported to ONNX, with the originals.

Needs: pip install torch torchvision timm transformers onnx onnxscript onnxruntime safetensors

Each model is scripted and exported once. Its output and its gradient are then checked for several
sizes, also after Pullback has exported it again. The exit status is 1 if a check fails.
"""

import argparse
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import torch
from onnx_models import GRADIENT_TOLERANCE, OUTPUT_TOLERANCE, Failure, Pullback, error
from torch import Tensor

SHAPES = ((4, 3), (1, 3), (23, 2), (5, 1))


def append_and_stack(x: Tensor) -> Tensor:
    state = torch.zeros_like(x[0])
    outputs = []
    for i in range(x.size(0)):
        state = torch.tanh(state + x[i])
        outputs.append(state)
    return torch.stack(outputs, 1)


def append_slices_and_join(x: Tensor) -> Tensor:
    outputs = [x[:1] * 2]
    for i in range(x.size(0)):
        outputs.append(torch.sin(x[i : i + 1]))
        outputs.append(x[i : i + 1] * x[0])
    return torch.cat(outputs, 0)


def read_the_last_item(x: Tensor) -> Tensor:
    outputs = [x[0]]
    for i in range(x.size(0)):
        outputs.append(torch.tanh(outputs[-1] * x[i]) + outputs[i // 2])
    return torch.stack(outputs)


def append_some(x: Tensor) -> Tensor:
    outputs = [x[0]]
    for i in range(x.size(0)):
        if bool(x[i].sum() > 0):
            outputs.append(x[i] * x[i])
    return torch.stack(outputs)


def concatenate(x: Tensor) -> Tensor:
    y = x[:1]
    for i in range(x.size(0)):
        y = torch.cat([y, torch.sin(x[i]).unsqueeze(0)])
    return y


def attend_to_the_past(x: Tensor) -> Tensor:
    past = x[:1]
    for i in range(x.size(0)):
        weights = torch.softmax(past @ x[i], 0)
        past = torch.cat([past, torch.tanh(weights @ past + x[i]).unsqueeze(0)])
    return past


def grow_until_large(x: Tensor) -> Tensor:
    y = x
    while bool((y * y).sum() < 300):
        y = torch.cat([y, torch.cos(y) + y.mean()], 1)
    return y


def shrink(x: Tensor) -> Tensor:
    y = x
    while y.size(0) > 1:
        y = torch.sin(y[1:]) + y[:-1]
    return y


def filter_repeatedly(x: Tensor) -> Tensor:
    y = x.reshape(-1)
    for _ in range(2):
        y = torch.sin(y[y >= y.mean()])
    return y


def branch_on_values(x: Tensor) -> Tensor:
    y = torch.cat([x, x * x]) if bool(x.sum() > 0) else x[:1, :1]
    return torch.tanh(y)


def branch_on_sizes(x: Tensor) -> Tensor:
    return torch.sin(x[2:] if x.size(0) > 2 else torch.cat([x, x], 1))


def squeeze_and_reduce(x: Tensor) -> Tensor:
    return torch.cumsum(x.squeeze(1), -1).reshape(-1) * x.sum()


def unbind(x: Tensor) -> Tensor:
    total = x[0]
    for row in x.unbind(0):
        total = torch.sin(total) * row
    return total


MODELS = [
    append_and_stack,
    append_slices_and_join,
    read_the_last_item,
    append_some,
    concatenate,
    attend_to_the_past,
    grow_until_large,
    shrink,
    filter_repeatedly,
    branch_on_values,
    branch_on_sizes,
    squeeze_and_reduce,
    unbind,
]


class Scripted(torch.nn.Module):  # type: ignore[misc]
    """An export keeps the function's control flow, where a trace would unroll it."""

    def __init__(self, function: Any) -> None:
        super().__init__()
        self.function = torch.jit.script_if_tracing(function)

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x)


def check(pullback: Pullback, model: Any) -> float:
    path, again = pullback.scratch / "model.onnx", pullback.scratch / "again.onnx"
    slopes = pullback.scratch / "slopes.safetensors"
    torch.onnx.export(
        Scripted(model),
        (torch.randn(SHAPES[0]),),
        path,
        input_names=["x"],
        output_names=["y"],
        dynamic_axes={"x": {0: "rows", 1: "columns"}},
        dynamo=False,
    )
    pullback.call("grad", path, "--of", "y", "--wrt", "x", "-o", slopes)
    pullback.call("convert", path, again)
    errors = []
    for shape in SHAPES:
        x = torch.randn(shape, requires_grad=True)
        y = model(x)
        (slope,) = torch.autograd.grad(y.sum(), x)
        for file in (path, again):
            ours = pullback.run(file, {"x": x.detach()})["y"]
            errors.append(error(ours, y.detach(), f"y of {file.name}", OUTPUT_TOLERANCE))
        ours = pullback.run(slopes, {"x": x.detach()})["grad/x"]
        errors.append(error(ours, slope, "the gradient", GRADIENT_TOLERANCE))
    return max(errors)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).parent.parent / "build/release/pullback"
    parser.add_argument("--command", type=Path, default=default)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        pullback = Pullback(arguments.command.absolute(), Path(scratch))
        for model in MODELS:
            torch.manual_seed(0)
            try:
                print(f"{model.__name__}: off by {check(pullback, model):.1e}")
            except Failure as failure:
                print(f"{model.__name__}: FAILED: {failure}")
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
