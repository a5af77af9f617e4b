"""The models that onnx_models.py compares, and their exports from PyTorch."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import nn

Tensors = dict[str, Any]

EXPORTERS = ("torchscript", "dynamo")
# The symbolic extents of each input.
IMAGE_AXES = {0: "batch"}
SEQUENCE_AXES = {0: "batch", 1: "length"}


@dataclass
class Model:
    # Random inputs for a batch size and a sequence length.
    inputs: Callable[[int, int], Tensors]
    # The PyTorch original, which takes those inputs in order and has one output.
    original: Callable[[], Any] | None = None
    axes: dict[int, str] = field(default_factory=lambda: SEQUENCE_AXES)
    # Without an original: the Hugging Face repository that has the ONNX file.
    repository: str = ""


def images(batch: int, _length: int) -> Tensors:
    return {"image": torch.randn(batch, 3, 64, 64)}


def tokens(batch: int, length: int) -> Tensors:
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[-1, -2:] = 0
    return {"input_ids": torch.randint(1000, 30000, (batch, length)), "attention_mask": mask}


def typed_tokens(batch: int, length: int) -> Tensors:
    return tokens(batch, length) | {"token_type_ids": torch.randint(2, (batch, length))}


def with_distinct_weights(model: Any) -> Any:
    """Fresh biases and scales are all alike, which no trained model's are."""
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.05 * torch.randn_like(parameter)
    return model


def resnet18() -> Any:
    import timm

    return timm.create_model("resnet18.a1_in1k", pretrained=True)


def mobilenet_v3() -> Any:
    import torchvision

    model = with_distinct_weights(torchvision.models.mobilenet_v3_small())
    # Without fitting statistics the activations would vanish.
    torch.optim.swa_utils.update_bn([images(16, 0)["image"]], model)
    return model


def vit() -> Any:
    import timm

    return with_distinct_weights(timm.create_model("vit_tiny_patch16_224", img_size=64, depth=4))


class Logits(nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Any, attention_mask: Any) -> Any:
        return self.model(input_ids, attention_mask=attention_mask, use_cache=False).logits


def distilgpt2() -> Any:
    import transformers

    return Logits(transformers.GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2"))


class Tagger(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(32, 64, num_layers=2, bidirectional=True, batch_first=True)
        self.head = nn.Linear(128, 10)

    def forward(self, features: Any) -> Any:
        return self.head(self.lstm(features)[0])


MODELS = {
    "minilm": Model(typed_tokens, repository="Xenova/all-MiniLM-L6-v2"),
    "resnet18": Model(images, resnet18, IMAGE_AXES),
    "mobilenetv3": Model(images, mobilenet_v3, IMAGE_AXES),
    "vit": Model(images, vit, IMAGE_AXES),
    "distilgpt2": Model(tokens, distilgpt2),
    "lstm": Model(lambda batch, length: {"features": torch.randn(batch, length, 32)}, Tagger),
}


def export(model: Model, original: Any, exporter: str, path: Path) -> None:
    """With the exporter's default settings, at sizes that the comparison does not use."""
    inputs = model.inputs(2, 5)
    if exporter == "dynamo":
        symbols = {axis: torch.export.Dim(name, max=1024) for axis, name in model.axes.items()}
        options: dict[str, Any] = {"dynamic_shapes": [symbols] * len(inputs), "verbose": False}
    else:
        options = {"dynamic_axes": dict.fromkeys([*inputs, "output"], model.axes)}
    # The file gets its name last, so that an export that was cut short is not taken for cached.
    unfinished = path.with_suffix(".part")
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            original,
            tuple(inputs.values()),
            unfinished,
            input_names=list(inputs),
            output_names=["output"],
            dynamo=exporter == "dynamo",
            external_data=False,
            **options,
        )
    unfinished.rename(path)
