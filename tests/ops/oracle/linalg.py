"""The linalg family, from PyTorch and SciPy, with its factors brought to Pullback's signs."""

from functools import partial
from itertools import product

import scipy.linalg
import torch
from cases import Cases
from torch import linalg

c = Cases("linalg")


def regular(*shape):
    return c.floats(*shape, low=-1, high=1) + 3 * torch.eye(*shape[-2:])


def symmetric(a):
    return (a + a.mT) / 2


def column_signs(vectors):
    return vectors.gather(-2, vectors.abs().argmax(-2, keepdim=True)).sign()


def qr(a):
    q, r = linalg.qr(a)
    signs = r.diagonal(dim1=-2, dim2=-1).sign()
    return q * signs.unsqueeze(-2), r * signs.unsqueeze(-1)


def eigh(a):
    values, vectors = linalg.eigh(symmetric(a))
    return values, vectors * column_signs(vectors)


def svd(a):
    u, s, vh = linalg.svd(a, full_matrices=False)
    return u * column_signs(u), s, vh * column_signs(u).mT


def triangular_solve(a, b, upper, transpose, unit_diagonal):
    return linalg.solve_triangular(
        a.mT if transpose else a, b, upper=upper != transpose, unitriangular=unit_diagonal
    )


def adjugate(a):
    """By the definition: signed minors."""
    n = len(a)
    others = [[k for k in range(n) if k != i] for i in range(n)]
    minors = [
        (-1) ** (i + j) * linalg.det(a[others[j]][:, others[i]])
        for i, j in product(range(n), repeat=2)
    ]
    return torch.stack(minors).reshape(n, n)


c.add("matmul", torch.matmul, c.floats(2, 1, 2, 3), c.floats(2, 3, 2))
c.add("matmul", torch.matmul, c.floats(3), c.floats(2, 3, 2))
c.add("matmul", torch.matmul, c.integers(2, 3, low=-9, high=9), c.integers(3, low=-9, high=9))
c.add(
    "matmul",
    lambda a, b, bias: a.T @ b.T + bias,
    c.floats(3, 2),
    c.floats(4, 3),
    c.floats(4),
    transpose_a=True,
    transpose_b=True,
)
for equation, *shapes in (
    ("bqd,bkd->bqk", (2, 2, 3), (2, 2, 3)),
    ("...ij,...jk", (2, 1, 2, 2), (3, 2, 1)),
    ("i...j,j->...", (2, 3, 2), (2,)),
    ("...i->i", (2, 3)),
    ("bA", (2, 3)),
    ("ii", (3, 3)),
    ("iiji->ji", (2, 2, 3, 2)),
    ("ij,ij->ij", (1, 3), (2, 1)),
    ("ij,jk->ik", (2, 1), (3, 2)),
    ("ij,kl,jk,l->i", (2, 3), (2, 2), (3, 2), (2,)),
    ("ki,jk,k->ij", (3, 2), (2, 3), (3,)),
    ("i,,j->ji", (2,), (), (3,)),
):
    operands = [c.floats(*shape) for shape in shapes]
    c.add("einsum", partial(torch.einsum, equation), *operands, equation=equation)
c.add(
    "tensordot",
    partial(torch.tensordot, dims=([0, 2], [1, 0])),
    c.floats(2, 2, 3),
    c.floats(3, 2, 2),
    axes_a=[0, -1],
    axes_b=[1, 0],
)
c.add("outer", torch.outer, c.floats(2), c.floats(3))
c.add("dot", partial(linalg.vecdot, dim=0), c.floats(3, 2), c.floats(3, 1), axis=0)
c.add("cross", linalg.cross, c.floats(2, 3), c.floats(1, 3))
c.add("trace", lambda a: a.diagonal(1, -2, -1).sum(-1), c.floats(2, 2, 3), offset=1)

for a, b in (((3, 3), (3,)), ((3, 3), (2, 3, 2)), ((2, 1, 2, 2), (3, 2, 1))):
    c.add("solve", linalg.solve, c.floats(*a), c.floats(*b))
for upper, transpose in product((False, True), repeat=2):
    options = {"upper": upper, "transpose": transpose, "unit_diagonal": upper and transpose}
    c.add(
        "triangular_solve",
        partial(triangular_solve, **options),
        regular(3, 3),
        c.floats(3, 2),
        **options,
    )
c.add("inverse", linalg.inv, c.floats(2, 3, 3))
c.add("det", linalg.det, c.floats(2, 4, 4))
c.add("slogdet", linalg.slogdet, c.floats(3, 3, 3))
c.add("adjugate", adjugate, c.floats(4, 4))
RANK_TWO = torch.tensor([[1, 2, 3], [2, 4, 6], [1, 0, 1]], dtype=torch.float64)
c.add("adjugate", adjugate, RANK_TWO, gradients=False)
c.add("cholesky", lambda a: linalg.cholesky(symmetric(a)), regular(2, 3, 3))
c.add("eigh", eigh, c.floats(2, 3, 3))
for shape in ((3, 3), (2, 3, 2), (2, 4)):
    c.add("qr", qr, c.floats(*shape))
    c.add("svd", svd, c.floats(*shape))
    c.add("pinv", linalg.pinv, c.floats(*shape))
c.add("pinv", partial(linalg.pinv, rtol=1e-8), RANK_TWO, rtol=1e-8)
for shape in ((4, 2), (2, 3)):
    c.add(
        "lstsq",
        lambda a, b: linalg.lstsq(a, b, driver="gelsd").solution,
        c.floats(*shape),
        c.floats(shape[0], 2),
    )


def by_eigenvalues(function, a):
    values, vectors = linalg.eig(a)
    return ((vectors * function(values).unsqueeze(-2)) @ linalg.inv(vectors)).real


def from_scipy(function, a):
    return torch.from_numpy(function(a.numpy()))


def polar(a):
    u, s, vh = linalg.svd(a, full_matrices=False)
    return u @ vh, vh.mT @ (s.unsqueeze(-1) * vh)


def sylvester(left, right, c):
    """The z with left z + z right = c, from the equations for its elements."""
    rows, columns = (torch.eye(n, dtype=c.dtype) for n in c.shape)
    system = torch.kron(left.contiguous(), columns) + torch.kron(rows, right.T.contiguous())
    return linalg.solve(system, c.flatten()).reshape(c.shape)


def polar_sylvester(a, c):
    u, p = polar(a)
    return sylvester(a @ u.T, p, c)


def adjugate_backward(a, dy):
    return torch.autograd.grad(adjugate(a), a, dy, create_graph=True)[0]


DEFECTIVE = torch.tensor([[3, 1, 0], [-1, 1, 0], [1, 1, 2]], dtype=torch.float64)
TURNING = torch.tensor([[-2, 3, 1], [-3, -1, 2], [0.5, 1, 4]], dtype=torch.float64)
for a in (c.floats(2, 4, 4), c.floats(3, 3, low=-9, high=3), DEFECTIVE):
    c.add("expm", linalg.matrix_exp, a)
for name, function in (("sqrtm", torch.sqrt), ("logm", torch.log)):
    for a in (regular(2, 5, 5), TURNING):
        c.add(name, partial(by_eigenvalues, function), a)
    c.add(name, partial(from_scipy, getattr(scipy.linalg, name)), DEFECTIVE, gradients=False)
c.add("sqrtm_backward", lambda y, dy: sylvester(y.T, y.T, dy), regular(4, 4), c.floats(4, 4))
for shape in ((3, 3), (4, 2), (2, 3)):
    c.add("polar", polar, c.floats(*shape))
    c.add("polar_sylvester", polar_sylvester, c.floats(*shape), c.floats(*shape))
c.add("adjugate_backward", adjugate_backward, c.floats(4, 4), c.floats(4, 4))
c.add(
    "check_determined",
    lambda x, support, arbitrary: x,
    c.floats(2, 2),
    torch.tensor([[1, 0], [1, 0]], dtype=torch.float64),
    torch.tensor([False, True]),
    gradients=False,
)

c.write()
