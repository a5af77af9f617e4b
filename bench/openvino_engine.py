"""An inference in OpenVINO."""

import time

import openvino
from safetensors.numpy import load_file

import protocol


def main() -> None:
    job = protocol.read_job()
    feeds = {name: x for name, x in load_file(job["batch"]).items() if name != "targets"}
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": job["threads"],
    }

    start = time.perf_counter()
    request = openvino.Core().compile_model(job["model"], "CPU", settings).create_infer_request()
    logits = request.infer(feeds)[0]
    answer = {"start_ms": protocol.milliseconds_since(start), "values": logits.ravel().tolist()}
    protocol.serve(answer, lambda: request.infer(feeds, share_inputs=True, share_outputs=True))


if __name__ == "__main__":
    main()
