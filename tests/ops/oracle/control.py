"""Branches, loops and custom gradients, against Python's own control flow under PyTorch."""

import torch
from cases import Cases

c = Cases("control")


def body(shapes, nodes, outputs):
    """A nested graph. Each node is (output, op, inputs...)."""
    return {
        "inputs": [{"name": k, "dtype": "float64", "shape": v} for k, v in shapes.items()],
        "nodes": [{"op": op, "inputs": inputs, "outputs": [name]} for name, op, *inputs in nodes],
        "outputs": outputs,
    }


def scan(state, xs, w, reverse):
    ys = {}
    for t in sorted(range(len(xs)), reverse=reverse):
        state = torch.tanh(state * w + xs[t])
        ys[t] = state.sum()
    return state, torch.stack([ys[t] for t in range(len(xs))])


def grow(x, rate, limit, bound):
    for _ in range(bound):
        if x < limit:
            x = x * rate
    return x


class StraightThrough(torch.autograd.Function):
    @staticmethod
    def forward(_context, x):
        return x.exp()

    @staticmethod
    def backward(_context, dy):
        return dy


pair = {"a": [3], "b": [3]}
for taken in (True, False):
    c.add(
        "cond",
        lambda p, a, b: a * b if p else (a - b).exp(),
        torch.tensor(taken),
        c.floats(3),
        c.floats(3),
        then_branch=body(pair, [("y", "mul", "a", "b")], ["y"]),
        else_branch=body(pair, [("d", "sub", "a", "b"), ("y", "exp", "d")], ["y"]),
    )

cell = body(
    {"h": ["n"], "x": ["n"], "w": ["n"]},
    [("m", "mul", "h", "w"), ("a", "add", "m", "x"), ("next", "tanh", "a"), ("y", "sum", "next")],
    ["next", "y"],
)
for reverse in (False, True):
    c.add(
        "scan",
        lambda *inputs, reverse=reverse: scan(*inputs, reverse),
        c.floats(2),
        c.floats(4, 2),
        c.floats(2),
        body=cell,
        carries=1,
        sequences=1,
        reverse=reverse,
    )

scalars = {"x": [], "rate": [], "limit": []}
for bound in (2, 20):
    c.add(
        "while_loop",
        lambda *inputs, bound=bound: grow(*inputs, bound),
        *torch.tensor([0.5, 1.5, 3.0], dtype=torch.float64),
        condition=body(scalars, [("go", "less", "x", "limit")], ["go"]),
        body=body(scalars, [("next", "mul", "x", "rate")], ["next"]),
        max_iterations=bound,
    )

c.add(
    "custom_gradient",
    StraightThrough.apply,
    c.floats(3),
    forward=body({"x": [3]}, [("y", "exp", "x")], ["y"]),
    backward=body({"x": [3], "y": [3], "dy": [3]}, [], ["dy"]),
)
c.add("check_finite", torch.clone, c.floats(2, 2))
c.add(
    "linear_map",
    torch.mul,
    c.floats(3),
    c.floats(3),
    body=body({"x": [3], "w": [3]}, [("y", "mul", "x", "w")], ["y"]),
    arguments=1,
)
c.add(
    "custom_jvp",
    StraightThrough.apply,
    torch.tensor([-1.0, 0.25, 2.0], dtype=torch.float64),
    forward=body({"x": [3]}, [("y", "exp", "x")], ["y"]),
    rule=body({"x": [3], "y": [3], "dx": [3]}, [], ["dx"]),
)
c.add("barrier", torch.clone, c.floats(2))
c.add(
    "recompute",
    torch.mul,
    c.floats(3),
    c.floats(3),
    body=body({"x": [3], "w": [3]}, [("y", "mul", "x", "w")], ["y"]),
    xs=1,
)
c.write()
