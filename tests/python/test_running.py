"""Arrays, lifetimes, functions as bodies, threads and signals."""

import gc
import os
import signal
import threading
import weakref

import numpy as np
import pullback as pb
import pytest


def run(variable, feeds=None):
    return pb.Interpreter(variable.graph).run(variable, feeds)


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_arrays_pass_without_a_copy():
    graph = pb.Graph()
    x = graph.input("x", "float32", ["n"])
    total, large = pb.sum(x), np.ones(1_000_000, "float32")
    plan = pb.Interpreter(graph).prepare([x], [x + 1], dims={"n": large.size})
    out = np.empty_like(large)
    pb.set_limits(memory=pb.memory_in_use() + large.nbytes // 2)
    try:
        assert run(total, {x: large}) == run(total, {"x": OnlyDlpack(large)}) == large.size
        assert plan.run([large], [out])[0] is out
        with pytest.raises(pb.LimitError):
            run(total, {x: large.astype("float64")})
    finally:
        pb.set_limits()
    assert (out == 2).all()
    before = pb.memory_in_use()
    result = plan.run([large])[0]
    assert not result.flags.owndata and pb.memory_in_use() >= before + large.nbytes


def test_any_array_is_read_right_and_never_kept():
    graph = pb.Graph()
    x = graph.input("x", "int32", ["n", 2])
    a = np.arange(6, dtype="int32").reshape(3, 2)
    unaligned = np.frombuffer(b"x" + a.tobytes(), "int32", offset=1).reshape(3, 2)
    for form in [
        a.tolist(),
        np.asfortranarray(a),
        a.astype(">i4"),
        a.astype("float16"),
        unaligned,
        OnlyDlpack(a.T.copy().T),
    ]:
        np.testing.assert_array_equal(run(x, {x: form}), a, strict=True)
    assert run(x, {x: a[:0]}).shape == (0, 2)
    for wrong in [a + 0.5, a * 1j, np.ma.masked_equal(a, 1), a[0]]:
        with pytest.raises(pb.Error, match='"x"'):
            run(x, {x: wrong})
    stored, same = graph.state("s", a), run(x, {x: a})
    pb.Interpreter(graph).run([], {x: a}, {stored: x})
    a += 1
    stored.value[:] = 9
    assert stored.value[0, 0] == same[0, 0] == 0


def test_a_variable_keeps_its_graph_alive_and_no_longer():
    def build():
        graph = pb.Graph()
        with graph.scope("layer"):
            return pb.range(graph, 3) * graph.constant("c", 2), graph.parameter("w", np.ones(10**6))

    gc.collect()
    before = pb.memory_in_use()
    y, w = build()
    gc.collect()
    assert (run(y).tolist(), w.name) == ([0, 2, 4], "layer/w")
    del y, w
    assert pb.memory_in_use() == before
    array = np.ones(3)
    watch, data = weakref.ref(array), pb.Dataset({"x": array})
    del array
    assert watch() is not None
    del data
    assert watch() is None


def test_lambdas_are_bodies_of_one_variable_or_of_a_list():
    graph = pb.Graph()
    x, zero = graph.constant([1.0, 2, 3]), graph.constant(0.0)
    w = graph.parameter("w", 2.0)
    _, tripled = pb.while_loop([zero, w], lambda s: s[0] < 3, lambda s: [s[0] + 1, s[1] * w])
    last, totals = pb.scan(zero, x, lambda total, item: (total + item, total))
    for variable, expected in [
        (pb.vmap(x, lambda one: pb.grad(pb.square(w * one), w)), [4, 16, 36]),
        (pb.vmap([x, x], lambda xs: [xs[0] * xs[1]])[0], [1, 4, 9]),
        (pb.grad(tripled, w), 32),
        (last + totals, [6, 7, 9]),
        (pb.cond(w > 3, lambda: x, lambda: -x), [-1, -2, -3]),
        (pb.grad(pb.custom_gradient(x, pb.floor, lambda _, y, dy: dy * y), x), [1, 2, 3]),
        (pb.jvp(pb.custom_jvp(x, pb.floor, lambda _, y, dx: 2 * dx), x, x), [2, 4, 6]),
        (pb.hvp(pb.recompute(x, pb.square), x, x), [2, 4, 6]),
        (pb.grad(pb.find_root(lambda z: z * z - w, zero + 1), w), 8**-0.5),
        (pb.conjugate_gradient(lambda v: w * v, x), [0.5, 1, 1.5]),
        (pb.odeint(lambda y, t: -y, w, x)[2], 2 * np.exp(-2)),
        (pb.sparse_hessian(x**3, x)[0], [6, 12, 18]),
    ]:
        np.testing.assert_allclose(run(variable), expected, 1e-6)
    assert pb.gradcheck(tripled, order=2)
    count = len(graph.variables())
    with pytest.raises(ZeroDivisionError):
        pb.vmap(x, lambda one: one * 2 + 1 / 0)
    with pytest.raises(pb.Error, match="must return a variable"):
        pb.vmap(x, lambda one: 1)
    assert len(graph.variables()) == count


def test_another_thread_runs_meanwhile_and_can_end_a_run_with_sigint():
    graph = pb.Graph()
    end = graph.input("end", "float64", [])
    count = pb.while_loop(graph.constant(0.0), lambda i: i < end, lambda i: i + 1)
    interpreter = pb.Interpreter(graph)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        interpreter.run(count, {end: np.inf})
    signal.signal(signal.SIGINT, handler)
    assert interpreter.run(count, {end: 3}) == 3


def test_a_graph_draws_itself():
    graph = pb.Graph()
    graph.set_outputs([pb.relu(graph.input("größe", "float32", [2]))])
    assert graph._repr_svg_().startswith("<svg") and "größe" in graph._repr_svg_()
