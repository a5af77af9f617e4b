#!/usr/bin/env python3
"""Compares imported Paddle models with Paddle's own outputs and gradients.

    scripts/paddle_models.py DIRECTORY [NAME...]    needs paddlepaddle and the pullback package
    scripts/paddle_models.py --fixtures             rewrites tests/fixtures/paddle

Beside each saved model, NAME.npz has its inputs, and for output I "output/I" and "cotangent/I", and
for each input and parameter X "grad/X".
"""

import argparse
import importlib
import sys
from pathlib import Path
from typing import Any

import numpy
import paddle
from paddle_networks import LARGE, SMALL, Case

FIXTURES = Path(__file__).resolve().parent.parent / "tests/fixtures/paddle"
TOLERANCE = 1e-4


def draw_inputs(case: Case, random: Any) -> dict[str, Any]:
    inputs = {}
    for i, extents in enumerate(case.inputs):
        shape = [extent or (5 if axis else 3) for axis, extent in enumerate(extents)]
        if i in case.integers:
            inputs["xyz"[i]] = random.integers(*case.integers[i], shape, endpoint=True)
        else:
            inputs["xyz"[i]] = random.standard_normal(shape, dtype=case.dtype)
    return inputs


def save(case: Case, stem: Path) -> None:
    paddle.seed(0)
    paddle.set_default_dtype(case.dtype)
    random = numpy.random.default_rng(0)
    with paddle.utils.unique_name.guard():
        model = case.build()
    if case.dtype != "float32":
        model.to(dtype=case.dtype)  # DenseNet's norms ignore the default.
    model.eval()
    for each in model.parameters():
        if each.ndim == 1:  # Zeros and ones would hide a vector that is read in another's place.
            each.set_value(each + paddle.uniform(each.shape, each.dtype, min=0, max=0.1))
    arrays = draw_inputs(case, random)
    inputs = {k: paddle.to_tensor(x, stop_gradient=x.dtype.kind == "i") for k, x in arrays.items()}
    for layer in model.sublayers():
        if isinstance(layer, paddle.nn.layer.rnn.RNNBase):
            layer.train()  # Only then does its kernel keep what the gradient needs.
    total = 0
    for i, y in enumerate(paddle.utils.flatten(model(*inputs.values()))):
        arrays[f"output/{i}"] = y.numpy()
        if y.is_floating_point():
            arrays[f"cotangent/{i}"] = random.standard_normal(y.shape, dtype=case.dtype)
            total += (y * paddle.to_tensor(arrays[f"cotangent/{i}"])).sum()
    paddle.autograd.backward([total])
    for name, x in (inputs | {each.name: each for each in model.parameters()}).items():
        if x.grad is not None:
            arrays[f"grad/{name}"] = x.grad.numpy()
    specs = [
        paddle.static.InputSpec(extents, x.dtype, name)
        for extents, (name, x) in zip(case.inputs, inputs.items(), strict=True)
    ]
    model.eval()
    paddle.jit.save(model, str(stem), input_spec=specs)
    (numpy.savez_compressed if case in SMALL.values() else numpy.savez)(
        stem.with_suffix(".npz"), **arrays
    )


def largest_errors(stem: Path) -> tuple[float, float]:
    """Of outputs and of gradients, relative to each one's size or a hundredth of the largest."""
    pb: Any = importlib.import_module("pullback")  # Its types exist only once it is built.
    graph = pb.load_model(stem.with_suffix(".json"))
    arrays = pb.load_tensors(stem.with_suffix(".npz"))
    outputs = {f"output/{i}": y for i, y in enumerate(graph.outputs())}
    seeds = {y: arrays.get(key.replace("output", "cotangent")) for key, y in outputs.items()}
    total = sum(pb.sum(y * graph.constant(seed)) for y, seed in seeds.items() if seed is not None)
    names = [key for key in arrays if key.startswith("grad/")]
    gradients = pb.grad(total, [graph[key.removeprefix("grad/")] for key in names])

    def error(variables: dict[str, Any]) -> float:
        feeds = {x: arrays[x.name] for x in graph.inputs()}
        results = pb.Interpreter(graph).run(list(variables.values()), feeds)
        pairs = [(x.astype(float), arrays[key]) for key, x in zip(variables, results, strict=True)]
        floor = max(abs(theirs).max() for _, theirs in pairs) / 100
        return float(numpy.max([abs(a - b).max() / max(abs(b).max(), floor) for a, b in pairs]))

    return error(outputs), error(dict(zip(names, gradients, strict=True)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, nargs="?")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--fixtures", action="store_true")
    arguments = parser.parse_args()
    if arguments.fixtures:
        for name, case in SMALL.items():
            save(case, FIXTURES / name)
        return 0
    if not arguments.directory:
        parser.error("give a directory, or --fixtures")
    cases, failures = SMALL | LARGE, 0
    for name in arguments.names or cases:
        stem = arguments.directory / name
        if not stem.with_suffix(".npz").exists():
            save(cases[name], stem)
        errors = largest_errors(stem)
        is_close = all(each <= TOLERANCE for each in errors)
        failures += not is_close
        print("{:22} outputs {:.1e}  gradients {:.1e}".format(name, *errors), is_close, flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
