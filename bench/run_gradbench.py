#!/usr/bin/env python3
"""Runs GradBench's evals on one thread, on Linux, and prints Markdown tables.

Each eval checks Pullback's results in its own way. The same inputs then go to GradBench's JAX and
hand-written entries or, where it has neither, to its finite differences. The first run fetches
GradBench, installs the peers and compiles them. The exit status is 1 if a result is wrong or a
tool fails.
"""

import argparse
import dataclasses
import json
import statistics
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from gradbench_tools import Suite, Tool, fetch
from protocol import EngineError, Message
from report import Row, figure, table, verdict
from setting import ROOT, build_engine, install_peers, note

# The arguments of each run of an eval. Without any, it takes its usual sizes.
SIZES = {
    "ba": {"small": ["--max 1"], "quick": ["--max 1", "--min 4 --max 4"]},
    "det": {"small": ["-l 5 6"], "quick": ["-l 5 8 10"]},
    "gmm": {"small": ["-d 2 10 -k 5"], "quick": ["-d 2 20 64 -k 5 50"]},
    "ht": {
        "small": ["--max 1 --model small", "--min 3 --max 3 --model small --variant simple"],
        "quick": ["--max 1", "--min 6 --max 6", "--min 9 --max 9"],
    },
    "kmeans": {"small": ["-k 10 -n 1000 -d 8"], "quick": ["-k 10 100 1000 -d 16"]},
    "llsq": {"small": ["-n 16 1024"], "quick": ["-n 16 128 1024 16392"]},
    "lse": {"small": ["-n 2500"], "quick": ["-n 2500 40000 640000"]},
    "lstm": {"small": ["-l 2 -c 1024"], "quick": ["-l 2 6 -c 1024 8192"]},
    "ode": {"small": ["-n 5 1000 -s 100"], "quick": ["-n 1000 10000 100000 -s 1 100"]},
    "particle": {},
    "saddle": {},
}
SECONDS = {"small": 0, "quick": 0.15, "usual": 1}
VALUES = {"objective", "primal", "cost"}
PEERS = {"jax": "JAX", "manual": "By hand", "finite": "Differences"}
# This gradient by hand is a closed form of the solution, and takes no steps at all.
NO_PEER = {("ode", "gradient", "manual")}
MEAN_TARGET, LEAST_TARGET = 1.2, 0.5


@dataclass
class Timing:
    """Of one function on one input."""

    eval: str
    function: str
    size: str
    ms: float
    prepare_ms: float
    peers_ms: dict[str, float]

    def speed_up(self, *peers: str) -> float | None:
        """Over the fastest of these peers, if any has run."""
        times = [self.peers_ms[peer] for peer in peers if peer in self.peers_ms]
        return min(times) / self.ms if times else None


def median_ms(response: Message, name: str = "evaluate") -> float:
    if not response["success"]:
        raise EngineError(response["error"])
    times: list[int] = [t["nanoseconds"] for t in response["timings"] if t["name"] == name]
    return statistics.median(times) / 1e6


def run_eval(
    suite: Suite, name: str, arguments: list[str], ours: Tool, peers: dict[str, Tool]
) -> list[Timing]:
    timings: list[Timing] = []
    with suite.process(suite.python, suite.package / f"evals/{name}/run.py", *arguments) as process:
        assert process.stdout
        for message in map(json.loads, process.stdout):
            if message["kind"] == "analysis" and not message["valid"]:
                raise EngineError(f"{timings[-1].function}, {timings[-1].size}: {message['error']}")
            response = ours(message)
            if message["kind"] == "evaluate":
                times = median_ms(response), median_ms(response, "prepare")
                function, size = message["function"], message["description"]
                others = {
                    peer: median_ms(tool(message))
                    for peer, tool in peers.items()
                    if (name, function, peer) not in NO_PEER
                }
                timings.append(Timing(name, function, size, *times, others))
            print(json.dumps(response), file=process.stdin, flush=True)
    if process.returncode != 0 or not timings:
        raise EngineError(f"the eval ended with status {process.returncode}")
    return timings


def measure(suite: Suite, name: str, options: argparse.Namespace) -> list[Timing]:
    with ExitStack() as stack:
        ours = stack.enter_context(suite.served(options.engine, *["--profile"] * options.profile))
        # Most evals take the right answers from the hand-written entry.
        tool = "manual" if suite.implements("manual", name) else "finite"
        peers = {tool: suite.compiled(tool, name)}
        if options.alone:
            peers.clear()
        elif suite.implements("jax", name):
            peers["jax"] = stack.enter_context(suite.jax())
        repeats = ["--min-runs", "3", "--min-seconds", str(SECONDS[options.sizes])]
        runs = [[*run.split(), *repeats] for run in SIZES[name].get(options.sizes, [""])]
        return [timing for run in runs for timing in run_eval(suite, name, run, ours, peers)]


def optional(value: float | None) -> str:
    return "" if value is None else figure(value)


def mean_of(ratios: list[float | None]) -> float | None:
    known = [ratio for ratio in ratios if ratio is not None]
    return statistics.geometric_mean(known) if known else None


def detail_row(t: Timing) -> Row:
    peers = [optional(t.peers_ms.get(peer)) for peer in PEERS]
    speed_up = optional(t.speed_up(*PEERS))
    return [t.eval, t.function, t.size, figure(t.ms), *peers, speed_up, figure(t.prepare_ms)]


def summary_rows(timings: list[Timing]) -> list[Row]:
    """Each eval counts once. The targets are for derivatives, over the better exact peer."""
    means: dict[str, list[float | None]] = {}
    for name in dict.fromkeys(t.eval for t in timings):
        values = [t for t in timings if t.eval == name and t.function in VALUES]
        slopes = [t for t in timings if t.eval == name and t.function not in VALUES]
        means[name] = [mean_of([t.speed_up(peer) for t in slopes]) for peer in PEERS]
        means[name] += [
            mean_of([t.speed_up("jax", "manual") for t in ts]) for ts in (slopes, values)
        ]
    overall = [mean_of(list(column)) for column in zip(*means.values(), strict=True)]
    rows = []
    for name, (*peers, better, value) in [*means.items(), ("**geometric mean**", overall)]:
        target = LEAST_TARGET if name in means else MEAN_TARGET
        met = "" if better is None else verdict(f"{target}", better >= target)
        rows.append([name, *map(optional, [*peers, better]), met, optional(value)])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("selection", nargs="*", metavar="EVAL", help=f"any of: {', '.join(SIZES)} (default: all)")
    add("--sizes", choices=SECONDS, default="usual", help="quick takes minutes; small only checks")
    add("--alone", action="store_true", help="check and time Pullback, but no peer")
    add("--profile", action="store_true", help="show each plan, and where its time goes")
    add("--gradbench", type=Path, help="a checkout of GradBench (default: fetch it)")
    add("--directory", type=Path, default=ROOT / "build/bench", help="for peers and results")
    add("--python", type=Path, help="an interpreter that has bench/requirements.txt installed")
    add("--engine", type=Path, help="the built target bench_gradbench (default: build it)")
    options = parser.parse_args()
    if unknown := set(options.selection) - set(SIZES):
        parser.error(f"unknown: {', '.join(sorted(unknown))}. Choose from: {', '.join(SIZES)}.")

    directory = options.directory.resolve()
    checkout = (options.gradbench or fetch(directory / "gradbench-checkout")).resolve()
    python = (options.python or install_peers(directory)).absolute()
    options.engine = (options.engine or build_engine("gradbench")).absolute()
    suite = Suite(checkout, directory / "gradbench", python)
    suite.enter()

    timings: list[Timing] = []
    complete = True
    for name in options.selection or SIZES:
        note(f"measuring {name}")
        try:
            timings += measure(suite, name, options)
        except (EngineError, subprocess.CalledProcessError) as error:
            note(f"{name}: {error}")
            complete = False
    (directory / "gradbench.json").write_text(json.dumps(timings, default=dataclasses.asdict))
    header = ["Eval", "Function", "Size", "Pullback", *PEERS.values(), "Speed-up", "Set-up"]
    print(f"### Times in ms\n\n{table(header, [detail_row(t) for t in timings])}")
    if timings and not options.alone:
        header = ["Eval", *PEERS.values(), "The better", "Target", "Values, over the better"]
        print(f"\n### Speed-ups of derivatives\n\n{table(header, summary_rows(timings))}")
    sys.exit(0 if complete else 1)


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"{sys.argv[0]}: {error}")
