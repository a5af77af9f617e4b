"""The networks in PyTorch. Their weights, by these names, are those of every other engine."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

import real_networks
from workloads import CLASSES

Maxout = Callable[[Tensor], Tensor]

# PyTorch has no maxout, and these spellings differ widely in speed.
MAXOUTS: dict[str, Maxout] = {
    "amax": lambda x: x.unflatten(1, (-1, 2)).amax(2),
    "max": lambda x: x.unflatten(1, (-1, 2)).max(2).values,
    "maximum": lambda x: torch.maximum(x[:, 0::2], x[:, 1::2]),
}


class Mlp(nn.Module):
    def __init__(self, widths: list[int], activation: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.hidden = nn.ModuleList(map(nn.Linear, widths, widths[1:]))
        self.dense = nn.Linear(widths[-1], CLASSES)
        self.activation = activation

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.hidden:
            x = self.activation(layer(x))
        return self.dense(x)


class ConvNorm(nn.Module):
    def __init__(self, before: int, after: int, kernel: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2d(before, after, kernel, stride, kernel // 2, bias=False)
        self.norm = nn.BatchNorm2d(after)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.conv(x))


class MaxoutCnn(nn.Module):
    def __init__(self, maxout: Maxout) -> None:
        super().__init__()
        self.blocks = nn.ModuleList([ConvNorm(1, 64), ConvNorm(32, 128)])
        self.scale = nn.Parameter(torch.full((64, 1, 1), 0.5))
        self.shift = nn.Parameter(torch.full((64, 1, 1), -0.5))
        self.dense = nn.Linear(64 * 7 * 7, CLASSES)
        self.maxout = maxout

    def forward(self, x: Tensor) -> Tensor:
        for block in self.blocks:
            x = functional.max_pool2d(self.maxout(block(x)), 2)
        return self.dense((x * self.scale + self.shift).flatten(1))


class Residual(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        stride = after // before
        self.first = ConvNorm(before, after, stride=stride)
        self.second = ConvNorm(after, after)
        self.shortcut = nn.Identity() if stride == 1 else ConvNorm(before, after, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.second(torch.relu(self.first(x))) + self.shortcut(x))


class ResNet18(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
        self.stem = ConvNorm(3, 64)
        self.blocks = nn.Sequential(*map(Residual, widths, widths[1:]))
        self.dense = nn.Linear(512, CLASSES)

    def forward(self, x: Tensor) -> Tensor:
        x = self.blocks(torch.relu(self.stem(x)))
        return self.dense(functional.adaptive_avg_pool2d(x, 1).flatten(1))


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(self.layer() for _ in range(4)))
        self.dense = nn.Linear(256, CLASSES)

    @staticmethod
    def layer() -> nn.Module:
        return nn.TransformerEncoderLayer(
            256, 4, 1024, dropout=0, activation="gelu", batch_first=True, norm_first=True
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.dense(self.layers(x).mean(1))


class Lstm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(64, 128, batch_first=True)
        self.dense = nn.Linear(128, CLASSES)

    def forward(self, x: Tensor) -> Tensor:
        return self.dense(self.lstm(x)[0][:, -1])


def build(network: str, training: bool, maxout: str = "amax", is_sparse: bool = False) -> nn.Module:
    builders: dict[str, Callable[[], nn.Module]] = {
        "tiny-mlp": lambda: Mlp([32, 64, 64], torch.tanh),
        "mlp": lambda: Mlp([784, 512, 256], torch.relu),
        "maxout-cnn": lambda: MaxoutCnn(MAXOUTS[maxout]),
        "resnet18-32": ResNet18,
        "encoder": Encoder,
        "lstm": Lstm,
    }
    torch.manual_seed(0)
    if network in builders:
        return builders[network]()
    return real_networks.build(network, training, is_sparse)
