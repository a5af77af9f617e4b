#!/usr/bin/env python3
"""SmolLM2-135M-Instruct for the examples. It needs torch, transformers and onnxscript.

export FOLDER     writes model.onnx, which takes and gives its cache, whole.onnx, which has none,
                  and tokenizer.json
answer QUESTION   prints what examples/generate_text.cpp should
tokenize TEXT     writes TEXT.safetensors, in rows of 256 tokens, for `pullback train` and `eval`
compare FOLDER    repeats in PEFT what examples/adapt_to_text.cpp has left there; needs peft too
"""

import argparse
import shutil
import sys
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import hf_hub_download

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"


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


def load() -> Any:
    return transformers.AutoModelForCausalLM.from_pretrained(REPOSITORY, dtype=torch.float32)


def export(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(hf_hub_download(REPOSITORY, "tokenizer.json"), folder / "tokenizer.json")
    model = load()
    config = model.config
    names = [f"{i}.{kind}" for i in range(config.num_hidden_layers) for kind in ("key", "value")]
    past = [torch.zeros(1, config.num_key_value_heads, 5, config.head_dim) for _ in names]
    ids, mask = torch.arange(5, 8)[None], torch.ones(1, 8, dtype=torch.long)
    length, seen = (torch.export.Dim(name, max=4096) for name in ("length", "past"))
    axes = ({1: length}, {1: torch.export.Dim.DYNAMIC}, {1: length}, [{2: seen}] * len(names))
    unfinished = folder / "model.part"
    torch.onnx.export(
        Cached(model).eval(),
        (ids, mask, ids.clone(), past),
        unfinished,
        input_names=["input_ids", "attention_mask", "position_ids", *(f"past.{x}" for x in names)],
        output_names=["logits", *(f"present.{x}" for x in names)],
        dynamic_shapes=axes,
        external_data=False,
        verbose=False,
    )
    unfinished.rename(folder / "model.onnx")

    model.config.use_cache = False
    both = {0: "batch", 1: "length"}
    ids = torch.arange(10).reshape(2, 5)
    torch.onnx.export(
        model,
        (ids, torch.ones_like(ids)),
        unfinished,
        input_names=["input_ids", "attention_mask"],
        output_names=["logits"],
        dynamic_shapes=(both, both),
        external_data=False,
        verbose=False,
    )
    unfinished.rename(folder / "whole.onnx")


def answer(question: str) -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(REPOSITORY)
    chat = f"<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n"
    ids = tokenizer(chat, return_tensors="pt").input_ids
    tokens = load().generate(ids, max_new_tokens=200, do_sample=False)[0, ids.shape[1] :]
    print(tokenizer.decode(tokens, skip_special_tokens=True))


def tokenize(text: Path) -> None:
    from safetensors.torch import save_file

    tokenizer = transformers.AutoTokenizer.from_pretrained(REPOSITORY)
    ids = torch.tensor(tokenizer(text.read_text(encoding="utf-8-sig")).input_ids)
    labels = torch.nn.functional.pad(ids, (0, -len(ids) % 256), value=-100).reshape(-1, 256)
    mask = (labels >= 0).long()
    columns = {"input_ids": labels * mask, "attention_mask": mask, "labels": labels}
    save_file(columns, f"{text}.safetensors")


def compare(folder: Path) -> None:
    import peft
    from safetensors.torch import load_file

    record = load_file(folder / "record.safetensors")
    ids = record["ids"]
    model = peft.PeftModel.from_pretrained(load(), str(folder / "untrained"), is_trainable=True)
    optimizer = torch.optim.Adam([x for x in model.parameters() if x.requires_grad], 1e-3)
    losses = []
    for _ in record["losses"]:
        optimizer.zero_grad()
        loss = model(ids, labels=ids).loss
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    loss_gap = (torch.tensor(losses) - record["losses"]).abs().max()
    with torch.no_grad():
        logits = peft.PeftModel.from_pretrained(load(), str(folder / "adapter"))(ids).logits
    logit_gap = (logits[:, -1] - record["last_logits"]).abs().max()
    print(f"{len(losses)} losses differ by at most {loss_gap:.2g}, and logits by {logit_gap:.2g}")
    if not (loss_gap <= 1e-3 and logit_gap <= 1e-3):
        sys.exit(1)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=["export", "answer", "tokenize", "compare"])
    parser.add_argument("argument", metavar="FOLDER | QUESTION | TEXT")
    options = parser.parse_args()
    if options.action == "answer":
        answer(options.argument)
    else:
        actions = {"export": export, "tokenize": tokenize, "compare": compare}
        actions[options.action](Path(options.argument))


if __name__ == "__main__":
    main()
