"""Writes the ONNX file of a pretrained model from Hugging Face: pretrained.py NAME FILE."""

import shutil
import sys
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import hf_hub_download


class Cached(torch.nn.Module):  # type: ignore[misc]
    """A language model that takes its keys and values, and gives them back longer."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Any, mask: Any, positions: Any, past: list[Any]) -> tuple[Any, ...]:
        cache = transformers.DynamicCache()
        for layer, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
            cache.update(keys, values, layer)
        result = self.model(ids, mask, positions, past_key_values=cache, use_cache=True)
        return result.logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))


def export_decoder(repository: str, path: Path) -> None:
    model = transformers.AutoModelForCausalLM.from_pretrained(repository, dtype=torch.float32)
    config = model.config
    names = [f"{i}.{kind}" for i in range(config.num_hidden_layers) for kind in ("key", "value")]
    past = [torch.zeros(1, config.num_key_value_heads, 5, config.head_dim) for _ in names]
    ids, mask = torch.arange(5, 8)[None], torch.ones(1, 8, dtype=torch.long)
    length, seen = (torch.export.Dim(name, max=4096) for name in ("length", "past"))
    axes = ({1: length}, {1: torch.export.Dim.DYNAMIC}, {1: length}, [{2: seen}] * len(names))
    torch.onnx.export(
        Cached(model).eval(),
        (ids, mask, ids.clone(), past),
        path,
        input_names=["input_ids", "attention_mask", "position_ids", *(f"past.{x}" for x in names)],
        output_names=["logits", *(f"present.{x}" for x in names)],
        dynamic_shapes=axes,
        external_data=False,
        verbose=False,
    )


def main() -> None:
    name, path = sys.argv[1], Path(sys.argv[2])
    unfinished = path.with_suffix(".part")
    if name == "minilm":
        shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), unfinished)
    else:
        export_decoder("HuggingFaceTB/SmolLM2-135M-Instruct", unfinished)
    unfinished.rename(path)


if __name__ == "__main__":
    main()
