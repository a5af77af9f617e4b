#!/usr/bin/env python3
"""Writes tests/fixtures/exporters: small models as PyTorch exports them, and as it trains them.

Needs: pip install torch transformers onnx onnxscript safetensors

MODEL.EXPORT.onnx is an export of the untrained model. MODEL.safetensors has a batch and its target,
the number of weights, the loss of each step of SGD on that batch, and the output before and after.
"""

import argparse
import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional

EXPORTS: dict[str, dict[str, Any]] = {
    "torchscript": {"dynamo": False},
    "torchscript-unfolded": {"dynamo": False, "do_constant_folding": False},
    "dynamo": {"external_data": False, "verbose": False},
    "dynamo-unfolded": {"external_data": False, "verbose": False, "optimize": False},
}
# tests/onnx/exporters_test.cpp trains with the same numbers.
STEPS, LEARNING_RATE, WEIGHT_DECAY = 5, 0.1, 0.05


class Net(nn.Module):
    """A function of the module and its input. Tensors among the members become buffers."""

    def __init__(self, function: Callable[[Any, Any], Any], **members: Any) -> None:
        super().__init__()
        self.function = function
        for name, member in members.items():
            if isinstance(member, nn.Module | nn.Parameter):
                setattr(self, name, member)
            else:
                self.register_buffer(name, member)

    def forward(self, x: Any) -> Any:
        return self.function(self, x)


def weight(*shape: int) -> Any:
    return nn.Parameter(torch.randn(shape) / 2)


def zero_bias(layer: Any) -> Any:
    nn.init.zeros_(layer.bias)
    return layer


def tied() -> Any:
    """The head is the embedding, one layer runs twice, and fresh biases and norms are equal."""
    net = Net(
        lambda m, x: m.head(m.last(m.out(m.norm(m.layer(m.norm(m.layer(m.embed(x)))))))),
        embed=nn.Embedding(7, 4),
        layer=zero_bias(nn.Linear(4, 4)),
        norm=nn.LayerNorm(4),
        out=zero_bias(nn.Linear(4, 4)),
        last=nn.LayerNorm(4),
        head=nn.Linear(4, 7, bias=False),
    )
    net.head.weight = net.embed.weight
    return net


def albert() -> Any:
    from transformers import AlbertConfig, AlbertModel

    config = AlbertConfig(
        vocab_size=7,
        embedding_size=4,
        hidden_size=8,
        intermediate_size=12,
        num_attention_heads=2,
        num_hidden_layers=3,
        max_position_embeddings=3,
        type_vocab_size=1,
        pad_token_id=None,
        bos_token_id=None,
        eos_token_id=None,
        initializer_range=0.3,
    )
    return Net(lambda m, x: m.albert(x)[0], albert=AlbertModel(config, add_pooling_layer=False))


def clones() -> Any:
    """The layers start as copies of one, and train apart."""
    layer = nn.TransformerEncoderLayer(4, 2, 6, dropout=0)
    return Net(lambda m, x: m.b(m.a(x)), a=layer, b=copy.deepcopy(layer))


def fresh() -> Any:
    """Exporters merge or drop weights that are all 0 or all 1, and fold the token's copies."""

    def block() -> Any:
        return Net(
            lambda m, x: x + m.norm(m.conv(x)) * m.gain.view(1, 3, 1),
            gain=nn.Parameter(torch.full((3,), 0.5)),
            conv=zero_bias(nn.Conv1d(3, 3, 1)),
            norm=nn.GroupNorm(1, 3),
        )

    def forward(m: Any, x: Any) -> Any:
        x = torch.cat([m.token.expand(2, -1, -1), m.b(m.a(x))], 1)
        return m.out(m.lstm(x)[0][:, -1])

    return Net(
        forward,
        token=weight(1, 1, 4),
        a=block(),
        b=block(),
        lstm=nn.LSTM(4, 3, batch_first=True),
        out=zero_bias(nn.Linear(3, 2)),
    )


def wide_lstm() -> Any:
    """Too large for the dynamo exporter to fold, so that each gate is a slice of the weight."""
    return Net(lambda m, x: m.lstm(x)[0][..., :2], lstm=nn.LSTM(4, 46, batch_first=True))


def sliced() -> Any:
    """Parts of one weight, and a weight that is read whole and in part."""

    def forward(m: Any, x: Any) -> Any:
        x = (x @ m.pair[:4]).tanh() @ m.pair[4:] @ m.whole
        return functional.linear(x, m.whole[1:3])

    return Net(forward, pair=weight(8, 4), whole=weight(4, 4))


def joined() -> Any:
    """A weight that is read alone, and joined to another."""
    return Net(
        lambda m, x: functional.linear(functional.linear(x, m.b), torch.cat([m.a, m.b])),
        a=weight(3, 4),
        b=weight(4, 4),
    )


def scaled_head() -> Any:
    return Net(
        lambda m, x: functional.linear(m.embed(x), m.embed.weight * 0.3), embed=nn.Embedding(7, 4)
    )


def logit_scale() -> Any:
    return Net(
        lambda m, x: m.layer(x) * m.logit_scale.exp(),
        logit_scale=nn.Parameter(torch.tensor(math.log(2))),
        layer=nn.Linear(4, 2),
    )


def buffers() -> Any:
    angles = torch.arange(5.0)[:, None] * torch.tensor([1, 0.01])
    return Net(
        lambda m, x: m.layer((x - m.mean) / m.std.view(1, 3, 1) + m.table[:, :3]),
        table=torch.stack([angles.sin(), angles.cos()], -1).view(1, 5, 4),
        mean=torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1),
        std=torch.tensor([0.229, 0.224, 0.225]) * 4,
        layer=nn.Linear(4, 2),
    )


def batch_norm() -> Any:
    return nn.Sequential(
        nn.Conv1d(3, 3, 2, bias=False), nn.BatchNorm1d(3), nn.Tanh(), nn.Conv1d(3, 2, 1)
    )


def masked() -> Any:
    return Net(
        lambda m, x: functional.linear(x, m.w * m.causal),
        w=weight(4, 4),
        causal=torch.ones(4, 4).tril(),
    )


def scaled() -> Any:
    return Net(
        lambda m, x: functional.conv1d(x, m.weight * 0.25, m.bias),
        weight=weight(2, 3, 2),
        bias=weight(2),
    )


def weight_norm() -> Any:
    return nn.Sequential(nn.utils.parametrizations.weight_norm(nn.Linear(4, 2)))


def unit_gain() -> Any:
    """The dynamo exporter drops a product with 1."""
    return Net(
        lambda m, x: (m.layer(x) * m.gain).tanh(),
        gain=nn.Parameter(torch.tensor(1.0)),
        layer=nn.Linear(4, 2),
    )


@dataclass
class Case:
    build: Callable[[], Any]
    takes_tokens: bool = False
    exports: tuple[str, ...] = tuple(EXPORTS)


DEFAULTS = ("torchscript", "dynamo")
CASES = [
    Case(tied, takes_tokens=True),
    Case(albert, takes_tokens=True, exports=DEFAULTS),
    Case(clones, exports=DEFAULTS),
    Case(fresh, exports=DEFAULTS),
    Case(wide_lstm, exports=("dynamo",)),
    Case(sliced, exports=DEFAULTS),
    Case(joined, exports=DEFAULTS),
    Case(scaled_head, takes_tokens=True),
    Case(logit_scale),
    Case(buffers),
    Case(batch_norm),
    Case(masked),
    Case(scaled),
    Case(weight_norm),
    Case(unit_gain),
]


def export(model: Any, x: Any, path: Path, options: dict[str, Any]) -> None:
    torch.onnx.export(model.eval(), (x,), path, input_names=["x"], **options)
    # Stack traces hold the paths of the machine that ran the export.
    proto = onnx.load(path)
    for node in proto.graph.node:
        for entry in [each for each in node.metadata_props if each.key.endswith("stack_trace")]:
            node.metadata_props.remove(entry)
    onnx.save(proto, path)


def train(model: Any, x: Any) -> dict[str, Any]:
    before = model.eval()(x).detach()
    target = torch.randn(before.shape)
    optimizer = torch.optim.SGD(model.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    losses = []
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss = functional.mse_loss(model.train()(x), target)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return {
        "x": x,
        "target": target,
        "weights": torch.tensor(sum(each.numel() for each in model.parameters())),
        "losses": torch.tensor(losses),
        "before": before.contiguous(),
        "after": model.eval()(x).detach().contiguous(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="by default all")
    chosen = parser.parse_args().models
    folder = Path(__file__).parent.parent / "tests/fixtures/exporters"
    folder.mkdir(exist_ok=True)
    for case in CASES:
        name = case.build.__name__
        if chosen and name not in chosen:
            continue
        torch.manual_seed(0)
        model = case.build()
        x = torch.randint(7, (2, 3)) if case.takes_tokens else torch.randn(2, 3, 4)
        for kind in case.exports:
            export(model, x, folder / f"{name}.{kind}.onnx", EXPORTS[kind])
        save_file(train(model, x), folder / f"{name}.safetensors")


if __name__ == "__main__":
    main()
