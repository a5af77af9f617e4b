"""Rows of the Markdown tables. A ratio is the median of the rounds' ratios."""

import statistics
from collections.abc import Iterator

import workloads
from measure import Result, Results, op_bytes
from workloads import Model

Row = list[str]

MODEL_HEADER = [
    *["Workload", "Engine", "ms", "Speed-up (range)", "Target", "Of FMA peak"],
    *["First result, ms", "Peak MiB"],
]
OP_HEADER = [
    "Op",
    "Layout",
    "ms",
    "Copy, ms",
    "GB/s",
    "Of copy bandwidth",
    "Times a copy",
    "Target",
]
SCALING_HEADER = ["What", "From, ms", "To, ms", "Ratio", "Target"]


def table(header: Row, rows: list[Row]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def with_range(ratios: list[float]) -> str:
    return f"**{statistics.median(ratios):.2f}** ({min(ratios):.2f} to {max(ratios):.2f})"


def verdict(text: str, met: bool) -> str:
    return text if met else f"{text} **missed**"


def model_rows(model: Model, results: Results, flops: int, peak_gflops: float) -> Iterator[Row]:
    peers = {name: result for name, result in results.items() if not name.startswith("Pullback")}
    fastest = min(peers.values(), key=lambda result: result.ms)
    for name, result in results.items():
        ratios = fastest.times_as_long_as(result)
        ratio = statistics.median(ratios)
        speed_up, target = f"{ratio:.2f}", ""
        start, memory = figure(result.start_ms), figure(result.peak_mib)
        if name not in peers:
            speed_up = with_range(ratios)
            target = verdict(f"{model.target}", ratio >= model.target)
            if model.training:
                memory = against_pytorch(result, peers)
            else:
                start = verdict(start, result.start_ms <= fastest.start_ms)
        share = f"{flops / result.ms / 1e6 / peak_gflops:.0%}"
        if model.training and model.is_real:
            share = ""  # PyTorch counts the gradient of a grouped convolution as if it were dense.
        yield [model.name, name, figure(result.ms), speed_up, target, share, start, memory]


def against_pytorch(result: Result, peers: Results) -> str:
    least = min(peer.peak_mib for name, peer in peers.items() if name.startswith("PyTorch"))
    share = result.peak_mib / least
    text = f"{figure(result.peak_mib)} ({share:.0%} of PyTorch)"
    return verdict(text, share <= workloads.MEMORY_TARGET)


def op_rows(op: str, results: Results) -> Iterator[Row]:
    copy = results["copy"]
    for layout in workloads.LAYOUTS:
        result = results[layout]
        ratio = statistics.median(result.times_as_long_as(copy))
        times = [figure(result.ms), figure(copy.ms), figure(op_bytes(op) / result.ms / 1e6)]
        target = verdict(f"{workloads.OP_TARGET}", ratio <= workloads.OP_TARGET)
        yield [op, layout, *times, f"{1 / ratio:.0%}", f"{ratio:.2f}", target]


def change_row(what: str, times: tuple[float, float], limit: float | None = None) -> Row:
    ratio = times[1] / times[0]
    target = verdict(f"{limit}", ratio <= limit) if limit else ""
    return [what, *map(figure, times), figure(ratio), target]


def preparation_row(model: Model, ms: float) -> Row:
    limit = workloads.PREPARE_TARGET_MS
    target = verdict(f"{limit} ms", ms <= limit)
    return [f"{model.name}: load and prepare a training step", "", figure(ms), "", target]
