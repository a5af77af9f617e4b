#!/usr/bin/env python3
"""Checks exports with onnx.checker, and runs them in ONNX Runtime against Pullback's results.

The exports are those of the test suite `export`: the samples of all ops with their gradients,
edge values in every dtype, and whole models. Needs numpy, onnx and onnxruntime. The exit status is
1 if an export is invalid, fails to run or gives another result.
"""

import argparse
import ctypes
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx.reference import ReferenceEvaluator
from onnx_conformance import load_tensors
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel

PASSED, NO_KERNEL = "passed", "valid, but ONNX Runtime has no kernel for a dtype"


def tolerance_of(path: Path) -> float:
    data = path.read_bytes()
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    return float(header["__metadata__"]["tolerance"])


# NumPy has no bfloat16 of its own, so ONNX Runtime takes and gives it as bits.
def to_runtime(value: Any) -> Any:
    if value.dtype.name != "bfloat16":
        return onnxruntime.OrtValue.ortvalue_from_numpy(value)
    return onnxruntime.OrtValue.ortvalue_from_numpy_with_onnx_type(
        value.view(np.uint16), onnx.TensorProto.BFLOAT16
    )


def from_runtime(value: Any, dtype: Any) -> Any:
    if value.element_type() != onnx.TensorProto.BFLOAT16:
        return value.numpy()
    data = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    return np.frombuffer(data, dtype).reshape(value.shape())


def compare(actual: Any, expected: Any, tolerance: float) -> None:
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        raise AssertionError(f"{actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}")
    if expected.dtype.kind in "biu":
        np.testing.assert_array_equal(actual, expected)
    else:
        np.testing.assert_allclose(
            actual.astype(np.float64), expected.astype(np.float64), tolerance, tolerance
        )


def has_double_dft(model: Path, tensors: dict[str, Any]) -> bool:
    """ONNX Runtime rounds a factor of it to float32, unless its length is a power of 2."""
    nodes = onnx.load(model).graph.node
    return tensors["output 0"].dtype == np.float64 and any(n.op_type == "DFT" for n in nodes)


def check(model: Path) -> tuple[str, str]:
    """The outcome, and what went wrong."""
    tensors = load_tensors(model.with_suffix(".safetensors"))
    tolerance = tolerance_of(model.with_suffix(".safetensors"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    stage = "invalid"
    try:
        onnx.checker.check_model(model, full_check=True)
        stage = "failed to run"
        session = onnxruntime.InferenceSession(model, options)
        feeds = {
            each.name: to_runtime(tensors[f"input {each.name}"]) for each in session.get_inputs()
        }
        results = session.run_with_ort_values(None, feeds)
        if has_double_dft(model, tensors):
            arrays = {name: value.numpy() for name, value in feeds.items()}
            results = [to_runtime(y) for y in ReferenceEvaluator(str(model)).run(None, arrays)]
        for index, result in enumerate(results):
            stage = "wrong"
            expected = tensors[f"output {index}"]
            compare(from_runtime(result, expected.dtype), expected, tolerance)
    except NoKernel as error:
        return NO_KERNEL, str(error)
    except Exception as error:  # The two libraries share no base class for errors.
        return stage, str(error)
    return PASSED, ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the cases that match")
    parser.add_argument("--tests", default="build/release/tests/test_export", help="the suite")
    parser.add_argument("--folder", type=Path, help="check exports that are saved here already")
    arguments = parser.parse_args()

    outcomes: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        if not arguments.folder:
            environment = os.environ | {"PULLBACK_EXPORTS": scratch}
            subprocess.run([arguments.tests, "*,[exhaustive]"], env=environment, check=True)
        for model in sorted(Path(arguments.folder or scratch).glob("*.onnx")):
            if not re.search(arguments.pattern, model.stem):
                continue
            outcome, reason = check(model)
            outcomes[outcome] += 1
            if outcome != PASSED:
                print(f"{model.stem}: {outcome}: {' '.join(reason.split())[:400]}", flush=True)
    for outcome, count in outcomes.most_common():
        print(f"{count:5} {outcome}")
    return int(not outcomes or bool(outcomes.keys() - {PASSED, NO_KERNEL}))


if __name__ == "__main__":
    sys.exit(main())
