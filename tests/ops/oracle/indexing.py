"""Expected values for the ops that read, write, make or sort by positions."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from cases import Cases

c = Cases("indexing")
r = c.floats


def real(values):
    return torch.tensor(values, dtype=torch.float64)


c.add("gather", lambda x, i: x[:, i], r(2, 3, 2), [[2, -1], [0, 2]], axis=1)
c.add("gather", lambda x, i: x[i], r(3, 2), -2)
c.add("take_along_axis", lambda x, i: x.take_along_dim(i, -1), r(2, 3), [[2, 2], [0, 1]])
c.add("take_along_axis", lambda x, i: x.take_along_dim(i, 0), r(3, 2), [[2], [0], [2]], axis=0)
c.add("gather_nd", lambda x, i: x[i[:, 0], i[:, 1]], r(2, 3, 2), [[1, -1], [0, 1], [1, 2]])
c.add(
    "gather_nd",
    lambda x, i: torch.stack([x[b][i[b, :, 0]] for b in range(2)]),
    r(2, 3),
    [[[2], [-3]], [[1], [-1]]],
    batch_dims=1,
)
c.add(
    "ravel_index",
    lambda i: np.ravel_multi_index(i.numpy().T, (3, 4), mode="wrap"),
    [[2, 1], [-1, -4], [0, 3]],
    shape=[3, 4],
)

c.add("scatter", lambda x, i, u: x.index_copy(1, i, u), r(2, 3), [2, 0], r(2, 2), axis=1)
c.add("scatter_along_axis", lambda x, i, u: x.scatter(0, i, u), r(3, 2), [[2, 0]], r(1, 2), axis=0)
c.add("scatter_nd", lambda x, i, u: x.index_put(tuple(i.T), u), r(2, 3), [[1, -1], [0, 1]], r(2))
c.add(
    "scatter_nd",
    lambda x, i, u: x.index_put(tuple(i.T), u, accumulate=True),
    r(2, 2, 2),
    [[1, -1], [0, 1], [1, 1]],
    r(3, 2),
    reduction="add",
)
for ours, theirs in (("add", "sum"), ("mul", "prod"), ("max", "amax"), ("min", "amin")):

    def elements(x, i, u, how=theirs):
        return x.scatter_reduce(-1, i, u, how)

    def rows(x, i, u, how=theirs):
        return x.scatter_reduce(0, i[:, None].expand_as(u), u, how)

    indices = [[0, 2, 0], [1, 1, 1]]
    c.add("scatter_along_axis", elements, r(2, 3), indices, r(2, 3), axis=-1, reduction=ours)
    c.add("scatter", rows, r(3, 2), [2, 0, 2], r(3, 2), reduction=ours)
    # Ties with x and among the updates; one zero at a place, and two.
    ties = real([2, 3, 1]), [0, 0, 1, 1, 1, 2, 2], real([2, 0, 0, 0, 5, 4, 4])
    c.add("scatter", elements, *ties, reduction=ours)

for ours, theirs, empty in (
    ("sum", "sum", 0),
    ("mean", "mean", 0),
    ("prod", "prod", 1),
    ("max", "amax", -math.inf),
    ("min", "amin", math.inf),
):

    def segments(x, ids, how=theirs, empty=empty):
        base = torch.full((3, 2), empty, dtype=x.dtype)
        return base.scatter_reduce(0, ids[:, None].expand_as(x), x, how, include_self=False)

    c.add(f"segment_{ours}", segments, r(4, 2), [2, 0, 2, 2])
    c.add(f"segment_{ours}", segments, r(3, 2), [0, 1, 0], segments=3)
c.add("bincount", torch.bincount, [3, 1, 3, 0])
c.add("bincount", lambda x, w: x.bincount(w, 5), [2, 0, 2], r(3), gradients=False, min_length=5)

c.add("range", lambda: torch.arange(7, -2, -3), start=7, stop=-2, step=-3)
c.add("range", lambda *a: np.arange(*map(float, a)), real(0.1), real(1), real(0.2), gradients=False)
c.add("linspace", lambda a, b: np.linspace(a, b, 4), r(2), r(), gradients=False, count=4)
c.add(
    "linspace",
    lambda a, b: np.linspace(a.item(), b.item(), 3, endpoint=False),
    r(),
    r(),
    gradients=False,
    count=3,
    endpoint=False,
)
for order in ("ij", "xy"):
    c.add(
        "meshgrid", lambda *x, o=order: torch.meshgrid(*x, indexing=o), r(2), r(3), indexing=order
    )
c.add("one_hot", lambda i: F.one_hot(i, 3).float(), [[2, 0], [1, 1]], depth=3)
c.add(
    "one_hot",
    lambda i, n: F.one_hot(i, 3).T * 5 - 1,
    [2, 0],
    3,
    axis=0,
    on=4,
    off=-1,
    dtype="int64",
)
c.add("sequence_mask", lambda n: np.arange(3) < n.numpy()[:, None], [1, 3, 0])
c.add("eye", lambda: np.eye(2, 4, 1), rows=2, columns=4, offset=1, dtype="float64")
c.add("diag", lambda x: x.diag_embed(-1), r(2, 2), offset=-1)
c.add("diagonal", lambda x: x.diagonal(1, -2, -1), r(2, 2, 4), offset=1)
c.add("diagonal", lambda x: x.diagonal(-1, 2, 0), r(3, 2, 3), offset=-1, axis1=2, axis2=0)
c.add("tril", lambda x: x.tril(-1), r(3, 4), offset=-1)
c.add("triu", lambda x, offset: x.triu(1), r(2, 2, 3), 1)

edges = real([1, math.nan, -math.inf, 0.0, -0.0, 1, math.inf, -2, math.nan])
for down in (False, True):
    c.add("argsort", lambda x, d=down: x.argsort(stable=True, descending=d), edges, descending=down)
c.add("argsort", lambda x: x.argsort(dim=0, stable=True), c.integers(5, 2, low=-2, high=2), axis=0)
c.add("sort", lambda x: x.sort(0, True).values, r(4, 2), axis=0, descending=True)
c.add("top_k", lambda x: tuple(x.topk(2)), r(40), k=2)
c.add("top_k", lambda x, k: tuple(x.topk(3, 0, False)), r(4, 2), [3], axis=0, largest=False)
for side in ("left", "right"):

    def search(a, v, side=side):
        return np.searchsorted(a.numpy(), v.numpy(), side)

    def search_rows(a, v, side=side):
        return torch.searchsorted(a, v, side=side)

    c.add("searchsorted", search, edges.sort().values, edges, gradients=False, side=side)
    c.add("searchsorted", search_rows, [[1, 3, 3], [-2, 0, 9]], [[3, 0], [9, -1]], side=side)

c.add("nonzero", torch.nonzero, c.integers(2, 2, 3, low=-1, high=1))
c.add("nonzero", torch.nonzero, edges)
for size in (2, 5):
    c.add("nonzero_static", lambda x, n=size: x.nonzero_static(size=n), [[0, 2], [1, 3]], size=size)
c.add("compress", lambda x, keep: x[:, :3][:, keep], r(2, 4), [True, False, True], axis=1)
c.add("compress", lambda x, keep: x.flatten()[:3][keep], r(2, 2), [False, True, True])
c.add("boolean_mask", lambda x, mask: x[mask], r(2, 2, 2), [[True, False], [True, True]])


def unique(x, axis=None, ascending=True):
    x = x.numpy().flatten() if axis is None else x.numpy()
    values, first, inverse, counts = np.unique(x, True, True, True, axis)
    order = np.arange(len(first)) if ascending else np.argsort(first)
    return values.take(order, axis), first[order], np.argsort(order)[inverse.ravel()], counts[order]


columns = [[1, 0, 1, 1, 0], [2, 5, -2, 2, 5]]
c.add("unique", unique, edges, gradients=False)
c.add("unique", lambda x: unique(x, None, False), columns, sorted=False)
c.add("unique", lambda x: unique(x, 1), columns, axis=1)
c.add("factorize", lambda x: unique(x, 0, False)[2], torch.tensor(columns).T, sorted=False)

c.write()
