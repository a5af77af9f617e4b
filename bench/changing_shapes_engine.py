"""The work of changing_shapes.cpp in ONNX Runtime."""

from typing import Any

import numpy
import onnxruntime

import protocol


def counting(first: int, count: int) -> Any:
    return numpy.arange(first, first + count, dtype=numpy.int64)[None]


def serve_requests(session: Any) -> list[float]:
    firsts = []
    for request in range(200):
        ids = counting(2000 + request, 5 + request * 37 % 64)
        feeds = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        firsts.append(float(session.run(None, feeds)[0].flat[0]))
    return firsts


def decode(session: Any) -> list[float]:
    inputs = session.get_inputs()
    names = [each.name for each in inputs]
    past = [numpy.zeros((1, x.shape[1], 0, x.shape[3]), numpy.float32) for x in inputs[3:]]
    ids, seen = counting(2000, 32), 0
    tokens: list[float] = []
    while len(tokens) <= 48:
        mask = numpy.ones((1, seen + ids.size), numpy.int64)
        values = [ids, mask, counting(seen, ids.size), *past]
        logits, *past = session.run(None, dict(zip(names, values, strict=True)))
        token = int(logits[0, -1].argmax())
        tokens.append(token)
        ids, seen = counting(token, 1), seen + ids.size
    return tokens


def main() -> None:
    job = protocol.read_job()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = job["threads"]
    session = onnxruntime.InferenceSession(job["model"], options, ["CPUExecutionProvider"])
    work = {"requests": serve_requests, "decoding": decode}[job["case"]]
    protocol.serve({"values": work(session)}, lambda: work(session))


if __name__ == "__main__":
    main()
