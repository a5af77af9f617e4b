"""The table of derivatives: its cases, their peers and targets, and its rows."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from measure import Launch, Results, in_turn
from protocol import EngineError
from report import Row, figure, verdict, with_range
from setting import Setting

HEADER = [
    "Case",
    "Peer",
    "Peer, ms",
    "Pullback, ms",
    "Speed-up (range)",
    "Target",
    "Set-up, ms (peer's)",
]


@dataclass(frozen=True)
class Case:
    targets: dict[str, float]
    """By peer."""
    one_thread: bool = False
    jax_modes: tuple[str, ...] = ("",)
    """JAX gets the faster of these."""
    tolerance: float = 1e-9
    set_up_share: float = math.inf
    """The target for the time to the first result, as a share of the peer's."""


BOTH_MODES = ("forward", "reverse")
CASES = {
    "jacobian-square": Case({"JAX": 1.5}, jax_modes=BOTH_MODES, tolerance=1e-4),
    "jacobian-tall": Case({"JAX": 1.5}, jax_modes=("forward",), tolerance=1e-4),
    "hessian": Case({"JAX": 1.5}, jax_modes=BOTH_MODES),
    "lennard-jones": Case({"JAX": 1.5}),
    "pendulum": Case({"JAX": 0.7, "CasADi": 1}),
    "heat": Case({"JAX": 1}, one_thread=True),
    "heat-gradient": Case({"JAX": 1.2}, one_thread=True),
    "cart-pole-jacobian": Case({"CasADi": 5}, one_thread=True, set_up_share=0.1),
    "cart-pole-hessian": Case({"CasADi": 5}, one_thread=True, set_up_share=0.1),
}


def compare(setting: Setting, name: str) -> Results:
    case = CASES[name]
    job = {"case": name, "threads": 1 if case.one_thread else setting.threads}
    launches: dict[str, Launch] = {"Pullback": partial(setting.pullback, "derivative", **job)}
    for mode in case.jax_modes if "JAX" in case.targets else []:
        launch = partial(setting.peer, "jax_derivatives", mode=mode, **job)
        launches[f"JAX {mode}".strip()] = launch
    if "CasADi" in case.targets:
        launches["CasADi"] = partial(setting.peer, "casadi", **job)
    results = in_turn(launches, setting.rounds, setting.seconds)

    ours = results["Pullback"].values
    bound = case.tolerance * max(map(abs, ours))
    for peer, result in results.items():
        if len(result.values) != len(ours):
            raise EngineError(f"{peer} gives {len(result.values)} values, and Pullback {len(ours)}")
        for index, (a, b) in enumerate(zip(ours, result.values, strict=True)):
            if not abs(a - b) <= bound:
                raise EngineError(f"value {index} is {b} in {peer} but {a} in Pullback")
        result.values = []
    return results


def rows(name: str, results: Results) -> Iterator[Row]:
    ours = results["Pullback"]
    for peer, target in CASES[name].targets.items():
        best = min((key for key in results if key.startswith(peer)), key=lambda k: results[k].ms)
        ratios = results[best].times_as_long_as(ours)
        ratio = statistics.median(ratios)
        speed_up = with_range(ratios)
        times = [figure(results[best].ms), figure(ours.ms)]
        set_up = f"{figure(ours.start_ms)} ({figure(results[best].start_ms)})"
        set_up = verdict(set_up, ours.start_ms <= CASES[name].set_up_share * results[best].start_ms)
        yield [name, best, *times, speed_up, verdict(f"{target}", ratio >= target), set_up]
