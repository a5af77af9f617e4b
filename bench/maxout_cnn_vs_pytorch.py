#!/usr/bin/env python3
"""Times a training step of examples/maxout_cnn.json in Pullback and in PyTorch, in turn.

PyTorch (pip install torch) gets fused Adam and the fastest of its memory formats and of three ways
to write maxout. Machines drift, so the result is the median of the rounds' ratios.
"""

import argparse
import itertools
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

ROOT = Path(__file__).resolve().parent.parent
BATCH = 64

Step = Callable[[], None]
Maxout = Callable[[Tensor], Tensor]

MEMORY_FORMATS = {"NCHW": torch.contiguous_format, "NHWC": torch.channels_last}
MAXOUTS: dict[str, Maxout] = {
    "amax": lambda x: x.unflatten(1, (-1, 2)).amax(2),
    "max": lambda x: x.unflatten(1, (-1, 2)).max(2).values,
    "maximum": lambda x: torch.maximum(x[:, 0::2], x[:, 1::2]),
}


def pytorch_step(layout: str, maxout: Maxout, compiled: bool) -> Step:
    """One step of the same network: forward, cross-entropy, backward and Adam."""
    memory_format = MEMORY_FORMATS[layout]
    blocks = [
        nn.Sequential(nn.Conv2d(before, after, 3, padding=1, bias=False), nn.BatchNorm2d(after))
        for before, after in [(1, 64), (32, 128)]
    ]
    dense = nn.Linear(64 * 7 * 7, 10)
    layers = nn.ModuleList([*blocks, dense]).to(memory_format=memory_format)
    scale = nn.Parameter(torch.full((64, 1, 1), 0.5))
    bias = nn.Parameter(torch.full((64, 1, 1), -0.5))
    optimizer = torch.optim.Adam([*layers.parameters(), scale, bias], lr=0.001, fused=True)

    def loss(images: Tensor, labels: Tensor) -> Tensor:
        x = images / 255
        for block in blocks:
            x = functional.max_pool2d(maxout(block(x)), 2)
        return functional.cross_entropy(dense((x * scale + bias).flatten(1)), labels)

    # Each variant is compiled anew, rather than counted as a recompilation of the one before.
    torch.compiler.reset()
    forward = torch.compile(loss) if compiled else loss
    images = torch.randn(BATCH, 1, 28, 28).to(memory_format=memory_format)
    labels = torch.randint(10, (BATCH,))

    def step() -> None:
        optimizer.zero_grad()
        forward(images, labels).backward()
        optimizer.step()

    return step


def pytorch_ms(step: Step, runs: int) -> float:
    """The median time of a step, after a warm-up."""
    warm_up = 3
    times = []
    for _ in range(warm_up + runs):
        start = time.perf_counter()
        step()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[warm_up:])


def fastest_pytorch(also_compiled: bool, runs: int) -> tuple[str, Step]:
    """The variant that wins a trial, with its name."""
    modes = ["eager", "compiled"] if also_compiled else ["eager"]
    trials = {}
    for mode, layout, maxout in itertools.product(modes, MEMORY_FORMATS, MAXOUTS):
        step = pytorch_step(layout, MAXOUTS[maxout], mode == "compiled")
        name = f"{mode}, {layout}, {maxout}"
        trials[name] = (pytorch_ms(step, runs), step)
        print(f"PyTorch ({name}): {trials[name][0]:.1f} ms", flush=True)
    best = min(trials, key=lambda name: trials[name][0])
    return best, trials[best][1]


def pullback_ms(command: Path, threads: int, runs: int) -> float:
    """The median time of a step, as `pullback bench` measures it."""
    call = [str(command), "bench", str(ROOT / "examples/maxout_cnn.json"), "--json"]
    call += ["--train", "--loss", "cross-entropy", "--dim", f"batch={BATCH}"]
    call += ["--threads", str(threads), "--runs", str(runs)]
    return float(json.loads(subprocess.check_output(call))["median_ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pullback", type=Path, default=ROOT / "build/release/pullback")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--runs", type=int, default=20, help="steps per measurement")
    parser.add_argument("--compile", action="store_true", help="also try torch.compile (minutes)")
    options = parser.parse_args()
    if not options.pullback.is_file():
        parser.error(f"{options.pullback} is missing. Build it with scripts/demo.")
    if min(options.threads, options.rounds, options.runs) < 1:
        parser.error("--threads, --rounds and --runs must be at least 1.")

    torch.set_num_threads(options.threads)
    variant, step = fastest_pytorch(options.compile, options.runs)
    ratios = []
    for number in range(1, options.rounds + 1):
        ours = pullback_ms(options.pullback, options.threads, options.runs)
        theirs = pytorch_ms(step, options.runs)
        ratios.append(theirs / ours)
        print(f"round {number}: Pullback {ours:.1f} ms, PyTorch {theirs:.1f} ms", flush=True)
    print(
        f"Pullback is {statistics.median(ratios):.2f} times as fast as PyTorch {torch.__version__} "
        f"({variant}); the rounds gave {min(ratios):.2f} to {max(ratios):.2f}"
    )


if __name__ == "__main__":
    main()
