#!/usr/bin/env python3
"""What comes before and after examples/fine_tune_resnet.cpp.

`download` saves the pretrained ResNet-18 as ONNX, and needs torch, timm and onnxscript.
`compare` runs the example's export in ONNX Runtime, and needs numpy, onnx and onnxruntime.
"""

import argparse
import sys
from pathlib import Path

# The logits are of the order of 10, and both sides compute in float32.
TOLERANCE = 1e-3


def download(path: Path) -> int:
    import timm
    import torch

    model = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    torch.onnx.export(
        model,
        (torch.zeros(2, 3, 224, 224),),
        path,
        input_names=["image"],
        output_names=["logits"],
        dynamic_shapes=({0: "batch", 2: "height", 3: "width"},),
        external_data=False,
        # Otherwise the batch norms are folded into the convolutions, and could not be trained.
        optimize=False,
        verbose=False,
    )
    return 0


def compare(path: Path) -> int:
    import numpy as np
    import onnx
    import onnxruntime
    from onnx_conformance import load_tensors

    onnx.checker.check_model(path, full_check=True)
    ours = load_tensors(path.with_suffix(".safetensors"))
    (logits,) = onnxruntime.InferenceSession(path).run(None, {"image": ours["image"]})
    difference = float(np.abs(logits - ours["logits"]).max())
    same = int((logits.argmax(1) == ours["logits"].argmax(1)).sum())
    print(f"largest difference in a logit: {difference:.1e}; same class: {same} of {len(logits)}")
    return int(not difference <= TOLERANCE)


def main() -> int:
    actions = {"download": download, "compare": compare}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=actions)
    parser.add_argument("model", type=Path, help="the .onnx file to write or to run")
    arguments = parser.parse_args()
    return actions[arguments.action](arguments.model)


if __name__ == "__main__":
    sys.exit(main())
