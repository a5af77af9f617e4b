"""JAX's side of the table of derivatives. derivatives.cpp has the same cases."""

import itertools
import math
import os
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from protocol import milliseconds_since, read_job, serve

Case = tuple[Callable[..., Any], list[Any]]


def scattered(dtype: str, shape: list[int], scale: float) -> Any:
    i = np.arange(1.0, math.prod(shape) + 1)
    return jnp.asarray((scale * np.sin(0.37 * i * i)).reshape(shape).astype(dtype))


def network(dtype: str, widths: list[int], derive: Callable[..., Any]) -> Case:
    def apply(x: Any, layers: list[tuple[Any, Any]]) -> Any:
        for w, b in layers[:-1]:
            x = jnp.tanh(x @ w + b)
        return x @ layers[-1][0] + layers[-1][1]

    layers = [
        (scattered(dtype, [a, b], 1 / math.sqrt(a)), scattered(dtype, [b], 0.1))
        for a, b in itertools.pairwise(widths)
    ]
    return derive(apply), [scattered(dtype, widths[:1], 1), layers]


def lennard_jones() -> Case:
    def energy(x: Any) -> Any:
        squared = jnp.sum(jnp.square(x[:, None] - x), -1)
        sixth = (1 / jnp.where(jnp.eye(len(x), dtype=bool), 1, squared)) ** 3
        return 2 * jnp.sum(sixth * sixth - sixth)

    return jax.grad(energy), [scattered("float64", [200, 3], 10)]


def pendulum() -> Case:
    def loss(unknowns: Any) -> Any:
        dt = 0.002
        angle, speed, gravity, damping = unknowns

        def push(q: Any, v: Any) -> Any:
            return -gravity * jnp.sin(q) - damping * v

        def step(state: Any, _: None) -> Any:
            q, v = state
            middle_q, middle_v = q + dt / 2 * v, v + dt / 2 * push(q, v)
            return (q + dt * middle_v, v + dt * push(middle_q, middle_v)), None

        (q, v), _ = jax.lax.scan(step, (angle, speed), length=5000)
        return q * q + v * v

    return jax.grad(loss), [jnp.array([1.0, 0.0, 9.81, 0.1])]


def heat(derive: Callable[..., Any]) -> Case:
    def step(u: Any, _: None) -> Any:
        around = jnp.roll(u, 1, 0) + jnp.roll(u, -1, 0) + jnp.roll(u, 1, 1) + jnp.roll(u, -1, 1)
        return u + 0.1 * (around - 4 * u), None

    def energy(start: Any) -> Any:
        return jnp.sum(jnp.square(jax.lax.scan(step, start, length=1000)[0]))

    return derive(energy), [scattered("float64", [128, 128], 1)]


def main() -> None:
    job = read_job()
    # JAX takes its thread count from the affinity alone.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: job["threads"]])
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_enable_compilation_cache", False)
    mode = jax.jacrev if job.get("mode") == "reverse" else jax.jacfwd
    cases: dict[str, Callable[[], Case]] = {
        "jacobian-square": lambda: network("float32", [64, 256, 256, 64], mode),
        "jacobian-tall": lambda: network("float32", [6, 128, 128, 1000], mode),
        "hessian": lambda: network("float64", [48, 128, 128, 1], lambda f: mode(jax.jacrev(f))),
        "lennard-jones": lennard_jones,
        "pendulum": pendulum,
        "heat": lambda: heat(lambda energy: energy),
        "heat-gradient": lambda: heat(jax.grad),
    }
    function, arguments = cases[job["case"]]()
    start = time.perf_counter()
    compiled = jax.jit(function)
    first = compiled(*arguments).block_until_ready()
    answer = {"start_ms": milliseconds_since(start), "values": np.ravel(first).tolist()}
    serve(answer, lambda: compiled(*arguments).block_until_ready())


if __name__ == "__main__":
    main()
