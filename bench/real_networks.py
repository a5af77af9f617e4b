"""Published architectures, as their own libraries build them. No kernel's time depends on the
weights, so they are random and only the configurations are fetched."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from workloads import CLASSES

TABLE_ROWS = {"recommender": 500_000, "small-recommender": 50_000}
REPOSITORIES = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "distilbert": "distilbert/distilbert-base-uncased",
    "whisper-tiny": "openai/whisper-tiny",
    "dinov2-small": "facebook/dinov2-small",
}
LEAST_VOCABULARY = 30_000


class Transformer(nn.Module):
    """The last states of an encoder, or the scores of a linear head on their mean."""

    def __init__(self, network: str, has_head: bool) -> None:
        super().__init__()
        import transformers

        config = transformers.AutoConfig.from_pretrained(REPOSITORIES[network])
        for name in config.to_dict():
            if "dropout" in name:
                setattr(config, name, 0.0)
        model: Any = transformers.AutoModel.from_config(config)
        model.pooler = None
        self.encoder = model.encoder if config.is_encoder_decoder else model
        self.head = nn.Linear(config.hidden_size, CLASSES) if has_head else None

    def forward(self, x: Tensor) -> Tensor:
        mask = {} if x.is_floating_point() else {"attention_mask": x != 0}
        states = self.encoder(x, **mask).last_hidden_state
        return states if self.head is None else self.head(states.mean(1))


class Recommender(nn.Module):
    def __init__(self, rows: int, is_sparse: bool) -> None:
        super().__init__()
        self.table = nn.Embedding(rows, 32, sparse=is_sparse)
        self.layers = nn.Sequential(nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, CLASSES))

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(self.table(x).flatten(1))


def from_torchvision(name: str, training: bool) -> nn.Module:
    # Importing it costs memory, which the other workloads should not be charged.
    import torchvision

    network = torchvision.models.get_model(name, **({"num_classes": CLASSES} if training else {}))
    # Engines draw different masks, so their losses could not be compared.
    for module in network.modules():
        if isinstance(module, nn.Dropout | torchvision.ops.StochasticDepth):
            module.p = 0.0
    return network


def build(network: str, training: bool, is_sparse: bool = False) -> nn.Module:
    if network in REPOSITORIES:
        return Transformer(network, training)
    if network in TABLE_ROWS:
        return Recommender(TABLE_ROWS[network], is_sparse)
    return from_torchvision(network.replace("-", "_"), training)


def sampler(network: str, rank: int) -> Callable[[tuple[int, ...]], Tensor]:
    """Makes inputs: a matrix holds ids, for the networks that are built here."""
    if rank != 2 or network not in REPOSITORIES | TABLE_ROWS:
        return lambda shape: torch.randn(shape)
    return lambda shape: torch.randint(1, TABLE_ROWS.get(network, LEAST_VOCABULARY), shape)
