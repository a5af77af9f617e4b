#!/usr/bin/env python3
"""Measures Pullback beside its peers, on Linux, and prints tables.

The first run installs the peers, exports the models and tries PyTorch's variants, which takes a
while. All of that is kept in the directory. The exit status is 1 if an engine failed or if the
engines computed different numbers.
"""

import argparse
import dataclasses
import json
import os
import subprocess
import sys
from pathlib import Path

import changing_shapes
import derivatives
import few_bits
import measure
import report
import workloads
from protocol import EngineError, Message
from report import Row
from setting import ROOT, Setting, build_engine, install_peers, note
from workloads import MODELS, Model

MODEL_GROUPS = ["training", "inference", "real-training", "real-inference"]
GROUPS = {
    "derivatives": list(derivatives.CASES),
    **{
        group: [name for name, model in MODELS.items() if model.group == group]
        for group in MODEL_GROUPS
    },
    "shapes": list(changing_shapes.CASES),
    "few-bits": list(few_bits.TARGETS),
    "ops": list(workloads.OP_PASSES),
    "scaling": ["batch", "nodes", "prepare", "replan"],
}
HEADERS = {
    "derivatives": derivatives.HEADER,
    **dict.fromkeys(MODEL_GROUPS, report.MODEL_HEADER),
    "shapes": changing_shapes.HEADER,
    "few-bits": few_bits.HEADER,
    "ops": report.OP_HEADER,
    "scaling": report.SCALING_HEADER,
}


def measure_scaling(setting: Setting, name: str) -> tuple[object, list[Row]]:
    if name == "prepare":
        model = MODELS[workloads.PREPARED_MODEL]
        ms = measure.preparation_ms(setting, model)
        return ms, [report.preparation_row(model, ms)]
    if name == "batch":
        times = {
            f"{model}: ten times the batch": measure.batch_growth(setting, MODELS[model])
            for model in GROUPS["training"]
        }
    elif name == "nodes":
        sizes = f"{workloads.NODES:,} to {10 * workloads.NODES:,} nodes"
        times = {f"{phase}: {sizes}": pair for phase, pair in measure.node_growth(setting).items()}
    else:
        times = {
            f"{model}: plan for {[*a]}, then for {[*b]}": measure.replanning(setting, MODELS[model])
            for model, (a, b) in workloads.REPLANS.items()
        }
    limit = None if name == "replan" else workloads.GROWTH_TARGET
    return times, [report.change_row(what, pair, limit) for what, pair in times.items()]


def measure_one(setting: Setting, name: str, peak_gflops: float) -> tuple[object, list[Row]]:
    if name in derivatives.CASES:
        results = derivatives.compare(setting, name)
        return results, list(derivatives.rows(name, results))
    if name in changing_shapes.CASES:
        results = changing_shapes.compare(setting, name)
        return results, [changing_shapes.row(name, results)]
    if name in few_bits.TARGETS:
        results = few_bits.compare(setting, name)
        return results, list(few_bits.rows(name, results))
    if name in MODELS:
        model = MODELS[name]
        results = measure.compare_engines(setting, model)
        flops = int(setting.file(model, "flops").read_text())
        return results, list(report.model_rows(model, results, flops, peak_gflops))
    if name in workloads.OP_PASSES:
        results = measure.compare_with_copy(setting, name)
        return results, list(report.op_rows(name, results))
    return measure_scaling(setting, name)


def warm_up(setting: Setting, model: Model) -> None:
    setting.export(model)
    if model.training:
        for mode in setting.torch_modes(model):
            setting.fastest_torch(model, mode)
    if model.training and not model.is_real:
        with setting.jax(model):
            pass


def benchmark(setting: Setting, selection: set[str], output: Path) -> bool:
    """Prints the tables, and tells whether everything could be measured."""
    peak_gflops = setting.ask("peak")["gflops"]
    processor = Path("/proc/cpuinfo").read_text().partition("model name\t: ")[2].split("\n")[0]
    print(f"{processor}, {setting.threads} threads, FMA peak {peak_gflops:.0f} GFLOP/s")
    saved: Message = {"processor": processor, "threads": setting.threads, "gflops": peak_gflops}
    complete = True
    for group, names in GROUPS.items():
        rows: list[Row] = []
        for name in (name for name in names if selection & {name, group}):
            note(f"measuring {name}")
            try:
                saved[name], new_rows = measure_one(setting, name, peak_gflops)
            except EngineError as error:
                note(f"{name}: {error}")
                complete = False
                continue
            rows += new_rows
            output.write_text(json.dumps(saved, indent=1, default=dataclasses.asdict))
        if rows:
            print(f"\n### {group.capitalize()}\n\n{report.table(HEADERS[group], rows)}", flush=True)
    return complete


def main() -> None:
    names = [*GROUPS, *(name for names in GROUPS.values() for name in names)]
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("selection", nargs="*", metavar="NAME", help=f"any of: {', '.join(names)} (default: all)")
    add("--directory", type=Path, default=ROOT / "build/bench", help="for peers, models and caches")
    add("--python", type=Path, help="an interpreter that has bench/requirements.txt installed")
    add("--engine", type=Path, help="the built target bench_engine (default: build it)")
    add("--json", type=Path, help="where all figures go (default: results.json in the directory)")
    add("--threads", type=int, default=2)
    add("--rounds", type=int, default=5)
    add("--seconds", type=float, default=0.4, help="an engine's turn in a round")
    add("--eager-only", action="store_true", help="spare the minutes that torch.compile takes")
    add("--warm-up", action="store_true", help="only export, choose variants and fill the caches")
    options = parser.parse_args()
    selection = set(options.selection or GROUPS)
    if unknown := selection - set(names):
        parser.error(f"unknown: {', '.join(sorted(unknown))}. Choose from: {', '.join(names)}.")
    if not 1 <= options.threads <= (processors := len(os.sched_getaffinity(0))):
        parser.error(f"--threads must be from 1 to {processors}, the processors available.")
    if options.rounds < 1 or not options.seconds > 0:
        parser.error("--rounds and --seconds must be positive.")

    directory = options.directory.resolve()
    python = (options.python or install_peers(directory)).absolute()
    engine = (options.engine or build_engine()).absolute()
    timing = (options.threads, options.rounds, options.seconds)
    setting = Setting(directory, python, engine, *timing, options.eager_only)
    setting.enter()
    if options.warm_up:
        for name, model in MODELS.items():
            if selection & {name, model.group}:
                warm_up(setting, model)
    elif not benchmark(setting, selection, options.json or directory / "results.json"):
        sys.exit(1)


if __name__ == "__main__":
    try:
        main()
    except (EngineError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"{sys.argv[0]}: {error}")
