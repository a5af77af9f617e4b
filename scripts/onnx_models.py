#!/usr/bin/env python3
"""Compares real ONNX models under `pullback` with ONNX Runtime and PyTorch.

Needs: pip install torch torchvision timm transformers onnx onnxscript onnxruntime safetensors

It downloads three models from Hugging Face, and keeps its exports for the next run. The errors
are the largest difference in a tensor over its largest magnitude, at worst. The exit status is 1
if a check fails.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper
from onnx_model_zoo import EXPORTERS, MODELS, Model, Tensors, export
from safetensors.torch import load_file, save_file
from torch import nn

# Batch size and sequence length.
SIZES = ((1, 7), (3, 12))
OUTPUT_TOLERANCE, GRADIENT_TOLERANCE = 1e-4, 1e-3


class Failure(Exception):
    pass


@dataclass
class Pullback:
    program: Path
    scratch: Path

    def call(self, *arguments: str | Path) -> str:
        done = subprocess.run([self.program, *arguments], capture_output=True, text=True)
        if done.returncode != 0:
            raise Failure(f"pullback {arguments[0]}: {done.stdout}{done.stderr}".strip())
        return done.stdout

    def feed(self, command: str, model: Path, inputs: Tensors, *options: str | Path) -> None:
        fed = self.scratch / "inputs.safetensors"
        save_file(inputs, fed)
        self.call(command, model, "-i", fed, "--threads", str(torch.get_num_threads()), *options)

    def run(self, model: Path, inputs: Tensors) -> Tensors:
        results = self.scratch / "outputs.safetensors"
        self.feed("run", model, inputs, "-o", results)
        return dict(load_file(results))


def error(actual: Any, expected: Any, name: str, tolerance: float) -> float:
    if actual.shape != expected.shape:
        raise Failure(f"{name} has shape {list(actual.shape)}, not {list(expected.shape)}")
    relative = float((actual - expected).abs().max() / expected.abs().max())
    if not relative <= tolerance:
        raise Failure(f"{name} is off by {relative:.1e}")
    return relative


def imported_parameters(pullback: Pullback, path: Path) -> list[str]:
    """Their names. It also checks that all shapes follow from the inputs' own symbols."""
    table = pullback.call("summary", path).split("\n\n")[0].splitlines()[1:]
    rows = [re.split(r"\s{2,}", line.strip()) for line in table]

    def symbols(some: list[list[str]]) -> set[str]:
        return {name for row in some for name in re.findall(r"[A-Za-z_]\w*\b(?!\()", row[2])}

    declared, found = symbols([row for row in rows if row[-1] == "input"]), symbols(rows)
    if not declared or found != declared:
        raise Failure(f"the inputs have the symbols {declared}, and the model {found}")
    return [row[0] for row in rows if row[-1] == "parameter"]


def check_outputs(pullback: Pullback, path: Path, model: Model) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options)
    errors = []
    for size in SIZES:
        inputs = model.inputs(*size)
        actual = pullback.run(path, inputs)
        expected = session.run(None, {name: value.numpy() for name, value in inputs.items()})
        for output, value in zip(session.get_outputs(), expected, strict=True):
            wanted = torch.from_numpy(value)
            errors.append(error(actual[output.name], wanted, output.name, OUTPUT_TOLERANCE))
    return max(errors)


def stored_forms(original: Any) -> Iterator[Any]:
    """What an exporter may compute from the parameters and store in their place."""
    for parameter in original.parameters():
        yield parameter
        if parameter.ndim == 2:
            yield parameter.T
    for module in original.modules():
        for conv, norm in pairwise(module.children()):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                scale = norm.weight * torch.rsqrt(norm.running_var + norm.eps)
                yield conv.weight * scale[:, None, None, None]
                yield norm.bias - norm.running_mean * scale
        if isinstance(module, nn.LSTM):
            # ONNX has the gates in another order, and both directions in one tensor.
            parts = [
                [part.unflatten(0, (4, -1))[[0, 3, 1, 2]].flatten(0, 1) for part in direction]
                for direction in module.all_weights
            ]
            for layer in zip(parts[::2], parts[1::2], strict=True):
                w, r, input_bias, hidden_bias = map(torch.stack, zip(*layer, strict=True))
                yield from (w, r, torch.cat([input_bias, hidden_bias], 1))


def match_parameters(proto: Any, names: list[str], original: Any) -> Tensors:
    """Each imported parameter as a function of PyTorch's. A literal would have none."""
    forms = list(stored_forms(original))
    stored = {tensor.name: tensor for tensor in proto.graph.initializer}
    matched = {}
    for name in names:
        value = torch.tensor(numpy_helper.to_array(stored[name]))
        for form in forms:
            if form.shape == value.shape and torch.allclose(form, value, 1e-4, 1e-5):
                matched[name] = form
                break
        else:
            raise Failure(f'the parameter "{name}" is none of the original\'s')
    return matched


def save_gradient_model(pullback: Pullback, proto: Any, wrt: list[str]) -> Path:
    """A model of the gradients of sum(output * cotangent)."""
    graph = proto.graph
    graph.input.append(helper.make_value_info("cotangent", graph.output[0].type))
    graph.node.append(helper.make_node("Mul", ["output", "cotangent"], ["weighted"]))
    graph.output.append(helper.make_value_info("weighted", graph.output[0].type))
    weighted, path = pullback.scratch / "weighted.onnx", pullback.scratch / "gradients.safetensors"
    onnx.save(proto, weighted)
    pullback.call("grad", weighted, "--of", "weighted", "-o", path, *(f"--wrt={x}" for x in wrt))
    return path


def check_gradients(
    pullback: Pullback, path: Path, model: Model, original: Any, parameters: list[str]
) -> float:
    proto = onnx.load(path)
    matched = match_parameters(proto, parameters, original)
    fed = [name for name, value in model.inputs(*SIZES[0]).items() if value.is_floating_point()]
    gradient_model = save_gradient_model(pullback, proto, fed + parameters)
    errors = []
    for size in SIZES:
        inputs = model.inputs(*size)
        leaves = {name: inputs[name].requires_grad_() for name in fed}
        leaves |= dict(original.named_parameters())
        output = original(*inputs.values())
        cotangent = torch.randn(output.shape)
        expected = torch.autograd.grad(output, list(leaves.values()), cotangent)

        ours = pullback.run(gradient_model, inputs | {"cotangent": cotangent})
        # The chain rule takes the gradients of the stored forms back to PyTorch's parameters.
        forms = matched | {name: inputs[name] for name in fed}
        actual = torch.autograd.grad(
            list(forms.values()),
            list(leaves.values()),
            [ours[f"grad/{name}"] for name in forms],
            retain_graph=True,
            materialize_grads=True,
        )
        for name, got, wanted in zip(leaves, actual, expected, strict=True):
            errors.append(error(got, wanted, f"the gradient of {name}", GRADIENT_TOLERANCE))
    return max(errors)


def check(pullback: Pullback, path: Path, model: Model, original: Any) -> str:
    parameters = imported_parameters(pullback, path)
    report = f"outputs {check_outputs(pullback, path, model):.1e}"
    if original is not None:
        worst = check_gradients(pullback, path, model, original, parameters)
        report += f", gradients {worst:.1e}"
    # gradcheck widens the model to float64.
    inputs = model.inputs(*SIZES[0])
    pullback.feed("gradcheck", path, inputs, f"--wrt={parameters[0]}", "--elements=2")
    return f"{report}, {len(parameters)} parameter tensors, float64 works"


def files(name: str, exporters: list[str], cache: Path) -> Iterator[tuple[str, Path, Any]]:
    """The source, the ONNX file and the original, if any, of each form of a model."""
    model = MODELS[name]
    if model.original is None:
        yield "published", Path(hf_hub_download(model.repository, "onnx/model.onnx")), None
        return
    torch.manual_seed(0)
    original = model.original().eval()
    for exporter in exporters:
        path = cache / f"{name}.{exporter}.onnx"
        if not path.exists():
            export(model, original, exporter, path)
        yield exporter, path, original


def main() -> int:
    build = Path(__file__).parent.parent / "build"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=f"of {', '.join(MODELS)}; by default all")
    parser.add_argument("--exporter", choices=EXPORTERS, help="by default both")
    parser.add_argument("--command", type=Path, default=build / "release/pullback")
    parser.add_argument("--cache", type=Path, default=build / "onnx-models", help="for exports")
    arguments = parser.parse_args()
    if unknown := set(arguments.models) - MODELS.keys():
        parser.error(f"{', '.join(unknown)} is not among {', '.join(MODELS)}.")
    if not arguments.command.is_file():
        parser.error(f"{arguments.command} does not exist. Build it, or give --command.")
    arguments.cache.mkdir(parents=True, exist_ok=True)

    failed = False
    exporters = [arguments.exporter] if arguments.exporter else list(EXPORTERS)
    with tempfile.TemporaryDirectory() as scratch:
        pullback = Pullback(arguments.command.absolute(), Path(scratch))
        for name in arguments.models or MODELS:
            for source, path, original in files(name, exporters, arguments.cache):
                torch.manual_seed(1)
                try:
                    report = check(pullback, path, MODELS[name], original)
                except Failure as failure:
                    report, failed = f"FAILED: {failure}", True
                print(f"{name:12}{source:12}{report}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
