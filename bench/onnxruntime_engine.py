"""An inference in ONNX Runtime."""

import time

import onnxruntime
from safetensors.numpy import load_file

import protocol


def main() -> None:
    job = protocol.read_job()
    feeds = {name: x for name, x in load_file(job["batch"]).items() if name != "targets"}
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = job["threads"]

    start = time.perf_counter()
    session = onnxruntime.InferenceSession(job["model"], options, ["CPUExecutionProvider"])
    (logits,) = session.run(None, feeds)
    answer = {"start_ms": protocol.milliseconds_since(start), "values": logits.ravel().tolist()}
    protocol.serve(answer, lambda: session.run(None, feeds))


if __name__ == "__main__":
    main()
