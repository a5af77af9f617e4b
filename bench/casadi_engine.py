"""CasADi's side of the table of derivatives: SX expressions, run by its interpreter."""

import time
from typing import Any

import casadi
import numpy as np

from protocol import milliseconds_since, read_job, serve

# The symbols, an expression of them, and their values.
Case = tuple[list[Any], Any, list[Any]]


def pendulum() -> Case:
    dt = 0.002
    unknowns = casadi.SX.sym("unknowns", 4)
    q, v, gravity, damping = casadi.vertsplit(unknowns)

    def push(q: Any, v: Any) -> Any:
        return -gravity * casadi.sin(q) - damping * v

    for _ in range(5000):
        middle_q, middle_v = q + dt / 2 * v, v + dt / 2 * push(q, v)
        q, v = q + dt * middle_v, v + dt * push(middle_q, middle_v)
    return [unknowns], casadi.gradient(q * q + v * v, unknowns), [np.array([1, 0, 9.81, 0.1])]


def scattered(count: int) -> Any:
    i = np.arange(1.0, count + 1)
    return np.sin(0.37 * i * i)


def cart_pole(is_hessian: bool) -> Case:
    """As examples/cart_pole.hpp."""
    stages, duration, cart_mass, pole_mass, length, gravity = 1000, 2, 1, 0.3, 0.5, 9.81
    h = duration / stages

    def rates(state: Any, force: Any) -> Any:
        s, c = casadi.sin(state[1]), casadi.cos(state[1])
        mass = cart_mass + pole_mass * s**2
        push = length * pole_mass * s * state[3] ** 2 + force
        swing = -(push * c + (cart_mass + pole_mass) * gravity * s) / (length * mass)
        return casadi.vertcat(
            state[2], state[3], (push + pole_mass * gravity * c * s) / mass, swing
        )

    x, force = casadi.SX.sym("x", 4), casadi.SX.sym("force")
    k1 = rates(x, force)
    k2 = rates(x + h / 2 * k1, force)
    k3 = rates(x + h / 2 * k2, force)
    k4 = rates(x + h * k3, force)
    step = casadi.Function("step", [x, force], [x + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)])

    z = casadi.SX.sym("z", 5 * (stages + 1))
    times = casadi.reshape(z, 5, stages + 1)
    defects = casadi.vec(step.map(stages)(times[:4, :-1], times[4, :-1]) - times[:4, 1:])
    if not is_hessian:
        return [z], casadi.jacobian(defects, z), [scattered(z.numel())]
    multipliers = casadi.SX.sym("multipliers", 4 * stages)
    lagrangian = h * casadi.sumsqr(times[4, :]) + casadi.dot(multipliers, defects)
    lower = casadi.tril(casadi.hessian(lagrangian, z)[0])
    return [z, multipliers], lower, [scattered(z.numel()), scattered(multipliers.numel())]


def main() -> None:
    start = time.perf_counter()
    name = read_job()["case"]
    symbols, expression, values = pendulum() if name == "pendulum" else cart_pole("hessian" in name)
    # Buffers spare each call the conversion of its arguments and results.
    buffer, run = casadi.Function("f", symbols, [expression]).buffer()
    for index, value in enumerate(values):
        buffer.set_arg(index, memoryview(value))
    result = np.empty(expression.nnz())
    buffer.set_res(0, memoryview(result))
    run()
    start_ms = milliseconds_since(start)
    # The product with a vector does not depend on the order of the entries.
    matrix = casadi.DM(expression.sparsity(), result)
    product = casadi.mtimes(matrix, np.cos(np.arange(matrix.size2())))
    serve({"start_ms": start_ms, "values": product.full().ravel().tolist()}, run)


if __name__ == "__main__":
    main()
