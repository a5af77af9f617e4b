"""The table of work with weights of few bits, or with little memory."""

import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from changing_shapes import fetched
from measure import LATER_STEPS_TOLERANCE, Launch, Results, check_close, in_turn
from report import Row, figure, verdict, with_range
from setting import HERE, Setting, call, note
from workloads import MODELS

HEADER = ["Work", "Engine", "ms", "Speed-up (range)", "Target", "Peak MiB"]
# The float model, and the form that ONNX Runtime's quantiser gives it.
INT8 = {
    "int8-minilm": ("minilm-inference", "published"),
    "int8-distilbert": ("distilbert", "dynamic"),
    "int8-resnet50": ("resnet50", "QDQ"),
    "int8-resnet50-qlinear": ("resnet50", "QOperator"),
    "int8-mobilenet-v2": ("mobilenet-v2", "QDQ"),
}
TARGETS = {
    **dict.fromkeys(INT8, 1.2),
    "int4-decoding": 1.05,
    "lora": 1.5,
    "lora-int4": 1.2,
    "half-memory": 0.71,
}
# It rounds activations to bytes too, so it is shown, but the target is not against it.
BYSTANDER = "llama.cpp Q4_0"
MEMORY_TARGETS = {"lora": 0.5, "lora-int4": 0.25}
# A last bit can move an activation to the next of its 256 codes, which later layers carry on.
INT8_TOLERANCE = 0.1


def int8_launches(setting: Setting, name: str) -> dict[str, Launch]:
    source, form = INT8[name]
    stem = setting.directory / "models" / name
    job = {"model": Path(f"{stem}.onnx"), "batch": Path(f"{stem}.batch.safetensors")}
    if not job["batch"].exists():
        note(f"{name}: quantising")
        setting.export(MODELS[source])
        call(setting.python, HERE / "quantize.py", form, stem.with_name(source), stem)
    engines: dict[str, Launch] = {"ONNX Runtime": partial(setting.peer, "onnxruntime", **job)}
    if form != "QOperator":  # OpenVINO refuses that.
        engines["OpenVINO"] = partial(setting.peer, "openvino", **job)
    return engines | {"Pullback": partial(setting.pullback, "infer", **job)}


def in_int4(setting: Setting, source: Path, suffix: str) -> Path:
    path = source.with_suffix(f".int4.{suffix}")
    setting.ask("quantize", source=source, model=path)
    return path


def launches(setting: Setting, name: str) -> dict[str, Launch]:
    if name in INT8:
        return int8_launches(setting, name)
    if name == "half-memory":
        return {
            "no limit": partial(setting.pullback, "deep_encoder", share=1),
            "Pullback": partial(setting.pullback, "deep_encoder", share=0.5),
        }
    decoder = fetched(setting, "smollm2")
    if name == "int4-decoding":
        job = {"case": "decoding", "model": in_int4(setting, decoder, "onnx")}
        return {
            "ONNX Runtime": partial(setting.peer, "changing_shapes", **job),
            BYSTANDER: partial(setting.peer, "llama", model=decoder.with_name("q4_0.gguf")),
            "Pullback": partial(setting.pullback, "changing_shapes", **job),
        }
    whole = decoder.with_name("whole.onnx")
    model = in_int4(setting, whole, "safetensors") if name == "lora-int4" else whole
    return {
        "PEFT": partial(setting.peer, "peft"),
        "Pullback": partial(setting.pullback, "lora", model=model),
    }


def compare(setting: Setting, name: str) -> Results:
    results = in_turn(launches(setting, name), setting.rounds, setting.seconds)
    # From int4 it is another model than the peer's, and its loss is higher.
    tolerances = {"lora": LATER_STEPS_TOLERANCE, "lora-int4": 0.1}
    check_close(results, INT8_TOLERANCE if name in INT8 else tolerances.get(name, 0))
    return results


def rows(name: str, results: Results) -> Iterator[Row]:
    *peers, (_, ours) = results.items()
    for engine, result in peers:
        ratio = with_range(result.times_as_long_as(ours)) if engine == BYSTANDER else ""
        yield [name, engine, figure(result.ms), ratio, "", figure(result.peak_mib)]
    fastest = min(
        (result for engine, result in peers if engine != BYSTANDER), key=lambda result: result.ms
    )
    ratios = fastest.times_as_long_as(ours)
    target = verdict(f"{TARGETS[name]}", statistics.median(ratios) >= TARGETS[name])
    share = ours.peak_mib / fastest.peak_mib
    memory = verdict(
        f"{figure(ours.peak_mib)} ({share:.0%})", share <= MEMORY_TARGETS.get(name, share)
    )
    yield [name, "Pullback", figure(ours.ms), with_range(ratios), target, memory]
