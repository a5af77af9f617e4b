"""The reduce family, from PyTorch and NumPy."""

from functools import partial
from itertools import product
from math import inf, nan

import numpy as np
import torch
import torch.nn.functional as F
from cases import Cases

c = Cases("reduce")


def prod(x, dim, keepdim):
    for axis in dim:
        x = x.prod(axis, keepdim=True)
    return x if keepdim else x.squeeze(dim)


def reduce(op, function, *inputs, axes, keepdims=False, **attrs):
    reference = partial(function, dim=axes, keepdim=keepdims)
    c.add(op, reference, *inputs, axes=axes, keepdims=keepdims, **attrs)


def moments(x, **options):
    return torch.var_mean(x, **options)[::-1]


def distance(a, b, **options):
    return torch.linalg.vector_norm(a - b, **options)


REDUCTIONS = {
    "sum": torch.sum,
    "mean": torch.mean,
    "max": torch.amax,
    "min": torch.amin,
    "prod": prod,
    "logsumexp": torch.logsumexp,
}
WITH_ZEROS = torch.tensor([[2, 0, 3, 3], [0, 0, -1, 5], [1, 2, -2, -2]], dtype=torch.float64)
for name, function in REDUCTIONS.items():
    reduce(name, function, c.floats(2, 3, 2), axes=[0, -1])
    reduce(name, function, WITH_ZEROS, axes=[1], keepdims=True)
for name, function in {"variance": torch.var, "stddev": torch.std, "moments": moments}.items():
    reduce(name, partial(function, correction=0), c.floats(2, 2, 2), axes=[0, 2])
    reduce(
        name, partial(function, correction=1), c.floats(2, 3), axes=[1], keepdims=True, correction=1
    )
for p in (0.5, 1, 2, 3):
    reduce("norm", partial(torch.linalg.vector_norm, ord=p), c.floats(2, 3), axes=[1], p=p)
reduce("norm", partial(torch.linalg.vector_norm, ord=inf), WITH_ZEROS, axes=[1], p="inf")
reduce("euclidean_distance", distance, c.floats(3), c.floats(2, 3), axes=[1])
reduce("manhattan_distance", partial(distance, ord=1), c.floats(2, 3), c.floats(3), axes=[0])
reduce("hamming_distance", lambda a, b, **o: (a != b).sum(**o), WITH_ZEROS, WITH_ZEROS[0], axes=[1])
for name in ("any", "all"):
    reduce(name, getattr(torch, name), [[0.0, 0], [0, 2], [nan, -1]], axes=[1])
c.add("count_nonzero", partial(torch.count_nonzero, dim=1), WITH_ZEROS, axes=[1])
c.add("normalize", partial(F.normalize, dim=-1), c.floats(2, 3))
c.add("normalize", partial(F.normalize, p=1, dim=0, eps=2), c.floats(2, 3), p=1, axis=0, epsilon=2)
c.add("cosine_similarity", partial(F.cosine_similarity, dim=-1), c.floats(2, 3), c.floats(3))
c.add(
    "clip_by_norm",
    lambda x: x * (5 / x.norm(dim=1, keepdim=True)).clamp(max=1),
    WITH_ZEROS,
    max_norm=5,
    axes=[1],
)

TIES = np.array([[1, 5, 5, 1], [2, nan, -inf, nan], [-inf, -inf, -inf, -inf]])
for name in ("argmax", "argmin"):
    search = getattr(np, name)
    c.add(name, lambda x, f=search: f(x.numpy()), TIES, gradients=False)
    for axis in (0, -1):
        first = partial(search, axis=axis, keepdims=True)
        c.add(
            name, lambda x, f=first: f(x.numpy()), TIES, gradients=False, axis=axis, keepdims=True
        )
        last = TIES.shape[axis] - 1 - search(np.flip(TIES, axis), axis)
        c.add(name, lambda _, y=last: y, TIES, gradients=False, axis=axis, last=True)


def recurrence(a, b, dim):
    states = [torch.zeros_like(b.select(dim, 0))]
    for factor, term in zip(a.expand_as(b).unbind(dim), b.unbind(dim), strict=True):
        states.append(factor * states[-1] + term)
    return torch.stack(states[1:], dim)


def running(*xs, function, start, exclusive, reverse):
    y = function(*(x.flip(-1) if reverse else x for x in xs), dim=-1)
    if exclusive:
        y = F.pad(y, (1, -1), value=start)
    return y.flip(-1) if reverse else y


for exclusive, reverse in product((False, True), repeat=2):
    options = {"exclusive": exclusive, "reverse": reverse}
    for name, function, start, inputs in (
        ("cumsum", torch.cumsum, 0, [c.floats(2, 3)]),
        ("cumprod", torch.cumprod, 1, [WITH_ZEROS]),
        ("linear_recurrence", recurrence, 0, [c.floats(4), c.floats(2, 4)]),
    ):
        reference = partial(running, function=function, start=start, **options)
        c.add(name, reference, *inputs, axis=-1, **options)
c.add(
    "cumsum",
    partial(torch.cumsum, dim=0, dtype=torch.int8),
    c.integers(4, 2, low=-99, high=127, dtype=torch.int8),
)
c.add("cumprod", partial(torch.cumprod, dim=0), c.integers(4, 2, low=-9, high=9))

c.write()
