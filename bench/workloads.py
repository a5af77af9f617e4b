"""What is measured, and the target of each measurement."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Model:
    """A network with the shape of its input: one training step, or one inference."""

    name: str
    network: str
    shape: tuple[int, ...]
    training: bool
    target: float
    """How many times as fast as its fastest peer Pullback should be."""

    def file(self, directory: Path, suffix: str) -> Path:
        return directory / "models" / f"{self.name}.{suffix}"


MODELS = {
    model.name: model
    for model in [
        Model("tiny-mlp", "tiny-mlp", (32, 32), True, 4),
        Model("mlp", "mlp", (128, 784), True, 1.3),
        Model("maxout-cnn", "maxout-cnn", (64, 1, 28, 28), True, 2.5),
        Model("resnet18-32", "resnet18-32", (16, 3, 32, 32), True, 1.5),
        Model("encoder", "encoder", (8, 128, 256), True, 1.3),
        Model("lstm", "lstm", (32, 64, 64), True, 1.5),
        Model("resnet50", "resnet50", (1, 3, 224, 224), False, 1.1),
        Model("mobilenet-v2", "mobilenet-v2", (1, 3, 224, 224), False, 1.1),
        Model("encoder-inference", "encoder", (1, 128, 256), False, 1.3),
    ]
}

CLASSES = 10
LEARNING_RATE = 0.001

# Each runs on this float32 tensor, given as NCHW, in both layouts.
OP_SHAPE = (32, 64, 56, 56)
LAYOUTS = ["NCHW", "NHWC"]
# How many times each op must read or write a tensor of that size. A gradient is a pass of its own,
# as it is in a network, and statistics are complete before they are used.
OP_PASSES = {
    "permute": 2,
    "affine_channel": 2,
    "maxout": 1.5,
    "maxout + gradient": 1.5 + 2.5,
    "batch_norm": 2,
    "batch_norm training + gradient": (1 + 2) + (2 + 3),
}
OP_TARGET = 1.3

MEMORY_TARGET = 0.5
# Ten times the work may take this many times as long.
GROWTH_TARGET = 12
NODES = 10_000
PREPARED_MODEL = "resnet18-32"
PREPARE_TARGET_MS = 500
# Inference on one shape and then on another.
REPLANS = {
    "resnet18-32": ((1, 3, 32, 32), (2, 3, 32, 32)),
    "encoder": ((1, 128, 256), (1, 96, 256)),
}
