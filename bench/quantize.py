"""Writes an int8 model and its batch: quantize.py FORM SOURCE TARGET, without their suffixes."""

import shutil
import sys
from typing import Any

import onnx
from huggingface_hub import hf_hub_download
from onnxruntime import quantization
from safetensors.numpy import load_file, save_file


class OneBatch:
    def __init__(self, feeds: dict[str, Any]) -> None:
        self.batches = iter([feeds])

    def get_next(self) -> dict[str, Any] | None:
        return next(self.batches, None)


def main(form: str, source: str, target: str) -> None:
    x = load_file(f"{source}.batch.safetensors")["x"]
    feeds, path = {"x": x}, f"{target}.onnx"
    if form == "published":
        name = "onnx/model_quantized.onnx"
        shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", name), path)
        feeds = {"input_ids": x, "attention_mask": x * 0 + 1, "token_type_ids": x * 0}
    else:
        model = onnx.load(f"{source}.onnx")
        del model.graph.value_info[:]  # The quantiser transposes weights, and leaves these stale.
        if form == "dynamic":
            quantization.quantize_dynamic(model, path)
        else:
            style, bytes_ = quantization.QuantFormat[form], quantization.QuantType.QUInt8
            quantization.quantize_static(
                model, path, OneBatch(feeds), style, per_channel=True, activation_type=bytes_
            )
    save_file(feeds, f"{target}.batch.safetensors")


if __name__ == "__main__":
    main(*sys.argv[1:])
