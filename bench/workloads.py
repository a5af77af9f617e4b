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
    is_real: bool = False
    """Nothing was tuned for it, and it has no version in JAX or in C++."""
    is_lazy: bool = False
    """Its optimiser is lazy Adam."""

    @property
    def group(self) -> str:
        return ("real-" if self.is_real else "") + ("training" if self.training else "inference")

    @property
    def learning_rate(self) -> float:
        """In a deep network, one ReLU that rounding flips changes the gradient by 1 or 2%. Longer
        steps would carry that into the losses that are compared."""
        return 1e-6 if self.is_real else 1e-3

    def file(self, directory: Path, suffix: str) -> Path:
        return directory / "models" / f"{self.name}.{suffix}"


IMAGE = (1, 3, 224, 224)
MODELS = {
    model.name: model
    for model in [
        Model("tiny-mlp", "tiny-mlp", (32, 32), True, 4),
        Model("mlp", "mlp", (128, 784), True, 1.3),
        Model("maxout-cnn", "maxout-cnn", (64, 1, 28, 28), True, 2.5),
        Model("resnet18-32", "resnet18-32", (16, 3, 32, 32), True, 1.5),
        Model("encoder", "encoder", (8, 128, 256), True, 1.3),
        Model("lstm", "lstm", (32, 64, 64), True, 1.5),
        Model("resnet50", "resnet50", IMAGE, False, 1.1),
        Model("mobilenet-v2", "mobilenet-v2", IMAGE, False, 1.1),
        Model("encoder-inference", "encoder", (1, 128, 256), False, 1.3),
        Model("minilm-inference", "minilm", (8, 64), False, 1.3, True),
        Model("whisper-tiny", "whisper-tiny", (1, 80, 3000), False, 1.3, True),
        Model("efficientnet-b0", "efficientnet-b0", IMAGE, False, 1.3, True),
        Model("resnext50", "resnext50-32x4d", IMAGE, False, 1.3, True),
        Model("distilbert", "distilbert", (1, 128), False, 1.1, True),
        Model("dinov2-small", "dinov2-small", IMAGE, False, 1.1, True),
        Model("convnext-tiny", "convnext-tiny", IMAGE, False, 1.1, True),
        Model("densenet121", "densenet121", IMAGE, False, 1.1, True),
        Model("mobilenet-v3", "mobilenet-v3-large", IMAGE, False, 1.1, True),
        Model("regnet-y", "regnet-y-800mf", IMAGE, False, 1.1, True),
        Model("minilm-training", "minilm", (8, 64), True, 1.7, True),
        Model("recommender", "recommender", (256, 8), True, 2.97, True),
        Model("efficientnet-training", "efficientnet-b0", (8, 3, 96, 96), True, 1.5, True),
        Model("resnext-training", "resnext50-32x4d", (8, 3, 96, 96), True, 1.5, True),
        Model("shufflenet-training", "shufflenet-v2-x1-0", (8, 3, 96, 96), True, 1.5, True),
        Model("lazy-recommender", "recommender", (256, 8), True, 1, True, True),
        Model("lazy-small-recommender", "small-recommender", (256, 8), True, 1, True, True),
    ]
}

CLASSES = 10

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
