"""The math and logic families, from PyTorch, NumPy and SciPy."""

import operator
from functools import partial
from math import inf, nan

import numpy as np
import torch
from cases import Cases
from scipy import special

c = Cases("elementwise")
np.seterr(all="ignore")


def doubles(*values):
    return torch.tensor(values, dtype=torch.float64)


def by_numpy(op, function, *inputs, **attrs):
    c.add(op, lambda *xs: function(*(x.numpy() for x in xs)), *inputs, gradients=False, **attrs)


EDGES = doubles(nan, inf, -inf, 0, -1, 1)
DOMAINS = {
    (
        -3,
        3,
    ): "neg abs square exp exp2 expm1 sin cos tan atan sinh cosh tanh asinh erf erfc reciprocal",
    (0.1, 9): "sqrt rsqrt log log2 log10 log1p",
    (-0.99, 0.99): "asin acos atanh",
    (1.1, 9): "acosh",
    (-6, 6): "lgamma",
}
for (low, high), names in DOMAINS.items():
    for name in names.split():
        c.add(name, getattr(torch, name), c.floats(5, low=low, high=high))
        c.add(name, getattr(torch, name), EDGES, gradients=False)
c.add("cbrt", lambda x: x.sign() * x.abs() ** (1 / 3), c.floats(5))
for name in ("floor", "ceil", "trunc", "round", "sign", "cbrt"):
    by_numpy(name, getattr(np, name), doubles(-2.5, -1.5, -0.2, 0, 0.5, 1.5, 2.7, inf, nan))
for name in ("neg", "abs", "sign", "square", "floor"):
    c.add(name, getattr(torch, name), torch.tensor([-128, -3, 0, 127], dtype=torch.int8))

# PyTorch's trigamma has only nine digits, so SciPy gives these.
GAMMA_POINTS = doubles(-20.3, -2.75, -0.4, 0.01, 0.5, 1, 1.4616, 7.7, 300, 1e9)
by_numpy("digamma", special.digamma, GAMMA_POINTS)
by_numpy("polygamma", special.polygamma, torch.tensor([[0], [1], [2], [5], [30]]), GAMMA_POINTS)
c.add("polygamma", lambda n, x: torch.polygamma(int(n), x), 2, c.floats(4, low=0.3, high=5))

for name in [
    "add",
    "sub",
    "mul",
    "div",
    "maximum",
    "minimum",
    "atan2",
    "hypot",
    "copysign",
    "logaddexp",
    "fmod",
]:
    c.add(name, getattr(torch, name), c.floats(2, 1), c.floats(3))
for name in ("pow", "xlogy"):
    c.add(name, getattr(torch, name), c.floats(2, 1, low=0.2), c.floats(3, low=0.2))
c.add("mod", torch.remainder, c.floats(2, 1), c.floats(3))
c.add("pow", torch.pow, doubles(0, 0, 0, 2), doubles(0, 1, 2.5, 0))
c.add("pow", torch.pow, torch.tensor([[-1], [1], [3]]), torch.tensor([-3, -2, 0, 5, 41]))
for name in ("maximum", "minimum"):
    c.add(name, getattr(torch, name), doubles(1, 2, 3), doubles(2, 2, 2))
c.add("xlogy", torch.xlogy, doubles(0), EDGES, gradients=False)
for name in ["maximum", "minimum", "logaddexp", "floor_divide", "mod", "fmod"]:
    by_numpy(
        name,
        getattr(np, name),
        doubles(1, -6, inf, -inf).reshape(4, 1),
        doubles(0.1, -4, 0, -inf, nan),
    )
for name in ["add", "sub", "mul", "maximum", "minimum", "floor_divide", "mod", "fmod"]:
    a = torch.tensor([[-128], [-7], [100]], dtype=torch.int8)
    function = getattr(np, {"sub": "subtract", "mul": "multiply"}.get(name, name))
    by_numpy(name, function, a, torch.tensor([-2, -1, 0, 3], dtype=torch.int8))
for a, b in ((c.floats(5, low=-9, high=9), c.floats(5)), ([7, -7, 7, -7], [2, 2, -2, -2])):
    c.add("truncate_divide", partial(torch.div, rounding_mode="trunc"), a, b, gradients=False)

c.add("lerp", torch.lerp, c.floats(2, 3), c.floats(3), c.floats(2, 1))
c.add("clip", torch.clamp, doubles(-2, -0.5, 0, 0.5, 2), doubles(-1), doubles(1))
c.add("clip", torch.clamp, c.floats(5), None, c.floats())
c.add("clip", torch.clamp, c.floats(5), c.floats())
by_numpy("clip", np.clip, EDGES, doubles(2), doubles(1))
by_numpy("nan_to_num", np.nan_to_num, EDGES.float())
replacements = {"nan": 1.0, "posinf": 2.0, "neginf": -3.0}
c.add("nan_to_num", partial(torch.nan_to_num, **replacements), EDGES, **replacements)
c.add("cast", lambda x: x.to(torch.int32), c.floats(5, low=-9, high=9), dtype="int32")
c.add("cast", lambda x: x.bool(), EDGES, dtype="bool")
c.add("cast", lambda x: x.to(torch.uint8), [-1, 256, 300], dtype="uint8")
c.add("bitcast", lambda x: x.view(torch.float64), [0, 1 << 62, -(1 << 62)], dtype="float64")

for name in ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]:
    by_numpy(name, getattr(np, name), doubles(nan, 0, inf).reshape(3, 1), EDGES)
    by_numpy(name, getattr(np, name), [-1, 2, 3], [1, 2, -3])
for name in ("is_nan", "is_inf", "is_finite"):
    by_numpy(name, getattr(np, name.replace("_", "")), EDGES)
for options in ({}, {"rtol": 0.5, "atol": 0.1, "equal_nan": True}):
    a = doubles(1.000001, 1.6, 2.2, nan, inf).reshape(5, 1)
    by_numpy("is_close", partial(np.isclose, **options), a, doubles(1, 3, nan, inf), **options)
c.add("where", torch.where, [[True], [False]], c.floats(3), c.floats(2, 1))
for name in ("and", "or", "xor"):
    for op in (f"logical_{name}", f"bitwise_{name}"):
        by_numpy(op, getattr(np, op), [[False], [True]], [False, True])
    by_numpy(op, getattr(np, op), [12, -7], [10, 99])
by_numpy("logical_not", np.logical_not, [False, True])
for x in ([False, True], [0, -7, 99]):
    by_numpy("bitwise_not", operator.invert, x)


def bits(x):
    """The two's complement of int8 values, highest bit first."""
    return np.unpackbits(x.view(np.uint8)[..., None], axis=-1)


def rotated(x, counts, direction):
    columns = [np.packbits(np.roll(bits(x), direction * int(n), -1), axis=-1) for n in counts]
    return np.concatenate(columns, axis=1)[..., 0].view(np.int8)


BYTES = torch.tensor([[-128], [-77], [83]], dtype=torch.int8)
COUNTS = torch.tensor([-128, -1, 0, 3, 7, 8, 70], dtype=torch.int8)
by_numpy("left_shift", np.left_shift, BYTES, COUNTS)
by_numpy("right_shift", np.right_shift, BYTES, COUNTS)
by_numpy("rotate_left", partial(rotated, direction=-1), BYTES, COUNTS)
by_numpy("rotate_right", partial(rotated, direction=1), BYTES, COUNTS)
by_numpy("popcount", lambda x: bits(x).sum(-1).astype(np.int8), COUNTS)

c.write()
