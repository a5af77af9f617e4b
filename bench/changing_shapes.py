"""The table of work whose shapes change from run to run."""

import statistics
from functools import partial
from pathlib import Path

from measure import TOLERANCE, Launch, Results, check_close, in_turn
from report import Row, figure, verdict, with_range
from setting import ROOT, Setting, call, note

HEADER = ["Work", "ONNX Runtime, ms", "Pullback, ms", "Speed-up (range)", "Target", "Peak MiB"]
# The model, the target, and how far results may differ. Tokens must be the same.
CASES = {"requests": ("minilm", 1.2, TOLERANCE), "decoding": ("smollm2", 1.05, 0)}


def fetched(setting: Setting, model: str) -> Path:
    folder = setting.directory / "models" / model
    path = folder / ("onnx/model.onnx" if model == "minilm" else "model.onnx")
    if not path.exists():
        note(f"{model}: fetching")
        if model == "minilm":
            wanted = ["Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"]
            call(setting.python.with_name("hf"), "download", *wanted, "--local-dir", folder)
        else:
            call(setting.python, ROOT / "scripts/smollm2.py", "export", folder)
    return path


def compare(setting: Setting, name: str) -> Results:
    model, _, tolerance = CASES[name]
    path = fetched(setting, model)
    launches: dict[str, Launch] = {
        "ONNX Runtime": partial(setting.peer, "changing_shapes", case=name, model=path),
        "Pullback": partial(setting.pullback, "changing_shapes", case=name, model=path),
    }
    results = in_turn(launches, setting.rounds, setting.seconds)
    check_close(results, tolerance)
    return results


def row(name: str, results: Results) -> Row:
    peer, ours = results.values()
    ratios = peer.times_as_long_as(ours)
    ratio, target = statistics.median(ratios), CASES[name][1]
    speed_up = with_range(ratios)
    memory = f"{figure(ours.peak_mib)} ({figure(peer.peak_mib)})"
    met = verdict(f"{target}", ratio >= target)
    return [name, figure(peer.ms), figure(ours.ms), speed_up, met, memory]
