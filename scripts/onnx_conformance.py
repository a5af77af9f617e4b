#!/usr/bin/env python3
"""Runs ONNX's node cases through `pullback run`. Needs numpy and onnx.

A case is a folder with model.onnx and test_data_set_*/{input,output}_*.pb, as in
onnx/backend/test/data/node. Each one passes, is refused with a message, gives a wrong result, or
crashes. The exit status is 1 if any is wrong or crashes.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

Tensors = dict[str, Any]

ELEMENT_TYPES = {
    "BOOL": TensorProto.BOOL,
    "I8": TensorProto.INT8,
    "I16": TensorProto.INT16,
    "I32": TensorProto.INT32,
    "I64": TensorProto.INT64,
    "U8": TensorProto.UINT8,
    "U16": TensorProto.UINT16,
    "U32": TensorProto.UINT32,
    "U64": TensorProto.UINT64,
    "F16": TensorProto.FLOAT16,
    "BF16": TensorProto.BFLOAT16,
    "F32": TensorProto.FLOAT,
    "F64": TensorProto.DOUBLE,
}
DTYPES = {name: helper.tensor_dtype_to_np_dtype(code) for name, code in ELEMENT_TYPES.items()}
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}

# Those of ONNX's own runner, which gives bfloat16 two units in the last place.
RTOL, BFLOAT16_RTOL, ATOL = 1e-3, 2**-6, 1e-7


# The safetensors package cannot give bfloat16 to NumPy, so the format is spelled out here.
def save_tensors(tensors: Tensors, path: Path) -> None:
    header, data = {}, b""
    for name, value in tensors.items():
        header[name] = {
            "dtype": DTYPE_NAMES[value.dtype],
            "shape": value.shape,
            "data_offsets": [len(data), len(data) + value.nbytes],
        }
        data += value.tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def load_tensors(path: Path) -> Tensors:
    raw = path.read_bytes()
    start = 8 + int.from_bytes(raw[:8], "little")
    tensors = {}
    for name, entry in json.loads(raw[8:start]).items():
        if name != "__metadata__":
            data = raw[start:][slice(*entry["data_offsets"])]
            tensors[name] = np.frombuffer(data, DTYPES[entry["dtype"]]).reshape(entry["shape"])
    return tensors


def read_data(folder: Path, kind: str, values: list[onnx.ValueInfoProto]) -> Tensors:
    """The tensors of a data set, without those that Pullback has no dtype for."""
    return {
        value.name: numpy_helper.to_array(onnx.load_tensor(folder / f"{kind}_{i}.pb"))
        for i, value in enumerate(values)
        if value.type.tensor_type.elem_type in ELEMENT_TYPES.values()
    }


def difference(actual: Any, expected: Any) -> str:
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"{actual.dtype}{list(actual.shape)} for {expected.dtype}{list(expected.shape)}"
    if expected.dtype.kind in "biu":
        agree = actual == expected
    else:
        rtol = BFLOAT16_RTOL if expected.dtype == DTYPES["BF16"] else RTOL
        agree = np.isclose(actual.astype(float), expected.astype(float), rtol, ATOL, True)
    if agree.all():
        return ""
    first = np.flatnonzero(~agree)[0]
    return (
        f"{np.sum(~agree)} of {agree.size} differ, "
        f"first {actual.flat[first]} for {expected.flat[first]}"
    )


def run_case(command: Path, case: Path, scratch: Path) -> tuple[str, str]:
    """The verdict, and what to say about it."""
    model = case / "model.onnx"
    graph = onnx.load(model, load_external_data=False).graph
    stored = {tensor.name for tensor in graph.initializer}
    fed = [value for value in graph.input if value.name not in stored]
    inputs, outputs = scratch / "inputs.safetensors", scratch / "outputs.safetensors"
    data_sets = sorted(case.glob("test_data_set_*"))
    if not data_sets:
        sys.exit(f"{case} has no test_data_set_* folder.")
    for data in data_sets:
        save_tensors(read_data(data, "input", fed), inputs)
        outputs.unlink(missing_ok=True)
        call = [command, "run", model, "-o", outputs, *(["-i", inputs] if fed else [])]
        try:
            done = subprocess.run(list(map(str, call)), capture_output=True, text=True, timeout=60)
        except subprocess.TimeoutExpired:
            return "crash", "no result within a minute"
        message = done.stderr.strip().replace(f"{model}: ", "")
        if done.returncode == 1 and message:
            return "refused", message
        if done.returncode != 0:
            return "crash", f"exit status {done.returncode}: {message}"
        actual, expected = load_tensors(outputs), read_data(data, "output", list(graph.output))
        if actual.keys() != expected.keys():
            return "wrong", f"outputs {sorted(actual)} for {sorted(expected)}"
        for name, value in expected.items():
            if problem := difference(actual[name], value):
                return "wrong", f"{name}: {problem}"
    return "pass", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="a folder with cases, at any depth")
    parser.add_argument("filter", nargs="?", default="", help="a regular expression for names")
    built = Path(__file__).parent.parent / "build/release/pullback"
    parser.add_argument("--command", type=Path, default=built, help="the pullback program")
    arguments = parser.parse_args()
    cases = sorted(model.parent for model in arguments.cases.rglob("model.onnx"))
    cases = [case for case in cases if re.search(arguments.filter, case.name)]
    if not cases:
        parser.error(f"no case in {arguments.cases} matches.")
    if not arguments.command.is_file():
        parser.error(f"{arguments.command} does not exist. Build it, or give --command.")

    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for case in cases:
            verdict, detail = run_case(arguments.command.absolute(), case, Path(scratch))
            counts[verdict] += 1
            if verdict != "pass":
                print(f"{verdict:8}{case.name}: {detail}", flush=True)
    print(
        f"{counts['pass']} of {len(cases)} pass ({counts['pass'] / len(cases):.1%}), "
        f"{counts['refused']} refused, {counts['wrong']} wrong, {counts['crash']} crash"
    )
    return 1 if counts["wrong"] or counts["crash"] else 0


if __name__ == "__main__":
    sys.exit(main())
