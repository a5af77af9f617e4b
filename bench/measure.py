"""The measurements. Machines drift, so whatever is compared runs in turn, for several rounds."""

import math
import statistics
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import partial

import workloads
from protocol import Engine, EngineError, Message
from setting import Setting
from workloads import Model

Launch = Callable[[], AbstractContextManager[Engine]]

# Outputs and first losses differ by rounding alone. Adam then moves each weight by about the
# learning rate, whatever the size of its gradient, which magnifies the rounding of tiny gradients.
TOLERANCE = 1e-4
LATER_STEPS_TOLERANCE = 1e-3
# Times that a process can give only once are the median of so many processes.
LAUNCHES = 3


@dataclass
class Result:
    """Of one engine."""

    rounds_ms: list[float]
    peak_mib: float
    start_ms: float
    """From the model's file to the first result."""
    values: list[float]

    @property
    def ms(self) -> float:
        return statistics.median(self.rounds_ms)

    def times_as_long_as(self, other: "Result") -> list[float]:
        return [a / b for a, b in zip(self.rounds_ms, other.rounds_ms, strict=True)]


Results = dict[str, Result]


def in_turn(launches: Mapping[str, Launch], rounds: int, seconds: float) -> Results:
    with ExitStack() as stack:
        engines = {name: stack.enter_context(launch()) for name, launch in launches.items()}
        times = [{n: e.median_ms(seconds) for n, e in engines.items()} for _ in range(rounds)]
        return {
            name: Result(
                [row[name] for row in times],
                engine.peak_mib(),
                engine.answer.get("start_ms", 0),
                engine.answer.get("values", []),
            )
            for name, engine in engines.items()
        }


def median_answer(launch: Launch, keys: list[str]) -> Message:
    answers = []
    for _ in range(LAUNCHES):
        with launch() as engine:
            answers.append(engine.answer)
    return {key: statistics.median(answer[key] for answer in answers) for key in keys}


def check_values(results: Results, name: str, what: str, first: float, later: float) -> None:
    """Against the first engine, relative to its largest value, within those tolerances."""
    reference, expected = next(iter(results.items()))
    scale = max(map(abs, expected.values))
    for index, (a, b) in enumerate(zip(expected.values, results[name].values, strict=True)):
        if not abs(a - b) <= (later if index > 0 else first) * scale:
            raise EngineError(f"{what} {index} is {b} in {name} but {a} in {reference}")


def check_agreement(model: Model, results: Results) -> None:
    what, later = ("loss", LATER_STEPS_TOLERANCE) if model.training else ("output", TOLERANCE)
    for name in list(results)[1:]:
        check_values(results, name, what, TOLERANCE, later)


def check_close(results: Results, tolerance: float) -> None:
    check_values(results, "Pullback", "value", tolerance, tolerance)


def training_launches(setting: Setting, model: Model) -> dict[str, Launch]:
    job = setting.job(model)
    launches: dict[str, Launch] = {}
    for mode in setting.torch_modes(model):
        variant = setting.fastest_torch(model, mode)
        launches[f"PyTorch ({', '.join(variant.values())})"] = partial(
            setting.torch, model, variant
        )
    if not model.is_real:
        built = setting.build(model, [*model.shape])
        launches["JAX"] = partial(setting.jax, model)
        launches["Pullback (C++)"] = partial(setting.pullback, "train", model=built, **job)
    exported = setting.file(model, "onnx")
    launches["Pullback (ONNX)"] = partial(setting.pullback, "train", model=exported, **job)
    return launches


def inference_launches(setting: Setting, model: Model) -> dict[str, Launch]:
    job = {"model": setting.file(model, "onnx"), **setting.job(model)}
    return {
        "ONNX Runtime": lambda: setting.peer("onnxruntime", **job),
        "OpenVINO": lambda: setting.peer("openvino", **job),
        "Pullback (ONNX)": lambda: setting.pullback("infer", **job),
    }


def compare_engines(setting: Setting, model: Model) -> Results:
    setting.export(model)
    launches = (training_launches if model.training else inference_launches)(setting, model)
    results = in_turn(launches, setting.rounds, setting.seconds)
    check_agreement(model, results)
    if not model.training and not model.is_real:
        for name, launch in launches.items():
            results[name].start_ms = median_answer(launch, ["start_ms"])["start_ms"]
    return results


def op_bytes(op: str) -> int:
    return round(workloads.OP_PASSES[op] * 4 * math.prod(workloads.OP_SHAPE))


def compare_with_copy(setting: Setting, op: str) -> Results:
    def launch(layout: str) -> Launch:
        return lambda: setting.pullback("op", op=op, layout=layout, shape=workloads.OP_SHAPE)

    launches = {layout: launch(layout) for layout in workloads.LAYOUTS}
    launches["copy"] = lambda: setting.pullback("copy", bytes=op_bytes(op) // 2)
    return in_turn(launches, setting.rounds, setting.seconds / 4)


def batch_growth(setting: Setting, model: Model) -> tuple[float, float]:
    """The times of a training step on the batch and on ten times the batch."""
    setting.export(model)
    built = setting.build(model, ["batch", *model.shape[1:]], "any-shape.safetensors")

    def launch(copies: int) -> Launch:
        return lambda: setting.pullback("train", model=built, copies=copies, **setting.job(model))

    results = in_turn({"one": launch(1), "ten": launch(10)}, 1, setting.seconds)
    return results["one"].ms, results["ten"].ms


def node_growth(setting: Setting) -> dict[str, tuple[float, float]]:
    """The time of each phase for a graph and for one of ten times as many nodes."""
    phases = ["build", "differentiate", "plan"]

    def times(count: int) -> Message:
        return median_answer(lambda: setting.pullback("nodes", count=count), phases)

    small, large = times(workloads.NODES), times(10 * workloads.NODES)
    return {phase: (small[phase], large[phase]) for phase in phases}


def preparation_ms(setting: Setting, model: Model) -> float:
    """How much longer loading, planning and the first step take than a later step."""
    setting.export(model)
    job = {"model": setting.build(model, [*model.shape]), **setting.job(model)}
    result = in_turn({"": lambda: setting.pullback("train", **job)}, 1, setting.seconds)[""]
    return result.start_ms - result.ms


def replanning(setting: Setting, model: Model) -> tuple[float, float]:
    """How much longer the first inference takes than a later one, for one shape and the next."""
    setting.export(model)
    shapes = workloads.REPLANS[model.name]
    symbolic: list[int | str] = [a if a == b else "extent" for a, b in zip(*shapes, strict=True)]
    built = setting.build(model, symbolic, "any-shape.safetensors")
    keys = ["first", "second"]
    times = median_answer(lambda: setting.pullback("replan", model=built, shapes=shapes), keys)
    return times["first"], times["second"]
