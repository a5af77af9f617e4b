"""Ops that SameDiff has, from PyTorch, NumPy, SciPy, JAX and Pillow, or from their definitions."""

import jax
import numpy as np
import scipy.ndimage
import scipy.stats
import torch
import torch.nn.functional as F
from cases import Cases
from PIL import Image

jax.config.update("jax_enable_x64", True)
c = Cases("samediff")


def rational_tanh(x):
    y = 2 * x / 3
    return 1.7159 * y.sign() * (1 - 1 / (1 + y.abs() + y**2 + 1.41645 * y**4))


c.add("rational_tanh", rational_tanh, torch.tensor([-1e30, -40, -1, 0.01, 0.7, 3]).double())


def clip_by_average_norm(x):
    return x * (0.55 / (x.norm(dim=1, keepdim=True) / 3)).clamp(max=1)


c.add("clip_by_average_norm", clip_by_average_norm, c.floats(5, 3), max_norm=0.55, axes=[1])

x, shift = c.floats(7, 3), c.floats(3)
sums = torch.tensor(7.0).double(), (x - shift).sum(0), (x - shift).square().sum(0), shift
c.add("normalize_moments", lambda *_: (x.mean(0), x.var(0, correction=0)), *sums, gradients=False)


def list_diff(x, y):
    indices = torch.tensor(np.flatnonzero(~np.isin(x.detach(), y.detach())))
    return x[indices], indices


c.add("list_diff", list_diff, [5, 1, 3, 5, 2, 1], [1, 7, 2])
lists = [torch.tensor(each).double() for each in ([0.0, np.nan, 2, np.inf], [np.nan, -0.0, np.inf])]
c.add("list_diff", list_diff, *lists)


def scipy_dilation(x, w):
    """SciPy reverses the structure."""
    planes = [
        scipy.ndimage.grey_dilation(a, structure=b.flip(0, 1).numpy(), mode="constant", cval=-99)
        for a, b in zip(x[0], w, strict=True)
    ]
    return np.stack(planes)[None]


def strided_dilation(x, w):
    taps = F.unfold(x.permute(0, 3, 1, 2), 2, dilation=2, stride=2).unflatten(1, (2, 4))
    return (taps + w.reshape(4, 2).T[..., None]).amax(2).mT.unflatten(1, (2, 1))


operands = c.floats(1, 2, 4, 4) - 5, c.floats(2, 3, 3)
c.add("dilation2d", scipy_dilation, *operands, gradients=False, padding="same")
operands = c.floats(1, 5, 4, 2), c.floats(2, 2, 2)
c.add("dilation2d", strided_dilation, *operands, strides=2, dilations=2, layout="NHWC")


def sru(x, weight, bias, cell):
    outputs = []
    for step in x:
        candidate, gates = (step @ weight.T).split([2, 4], -1)
        forget, reset = (gates + bias).sigmoid().chunk(2, -1)
        cell = forget * cell + (1 - forget) * candidate
        outputs.append(reset * cell.tanh() + (1 - reset) * step)
    return torch.stack(outputs), cell


c.add("sru", sru, c.floats(4, 3, 2), c.floats(6, 2), c.floats(4), c.floats(3, 2))


def clipped_lstm(x, w, r):
    hidden, cell, outputs = torch.zeros(2, 2).double(), torch.zeros(2, 2).double(), []
    for step in x:
        enter, forget, candidate, leave = (step @ w.T + hidden @ r.T).chunk(4, -1)
        cell = (forget.sigmoid() * cell + enter.sigmoid() * candidate.tanh()).clamp(-0.3, 0.3)
        hidden = leave.sigmoid() * cell.tanh()
        outputs.append(hidden)
    return torch.stack(outputs), hidden, cell


c.add("lstm", clipped_lstm, c.floats(4, 2, 3), c.floats(8, 3), c.floats(8, 2), cell_clip=0.3)


def lu(a):
    p, lower, upper = torch.linalg.lu(a)
    return lower, upper, p.argmax(-2)


for shape in (2, 4, 4), (5, 3), (3, 5):
    c.add("lu", lu, c.floats(*shape))
c.add("lu", lu, torch.tensor([[1, 2, 3], [2, 4, 6], [0, 0, 1]]).double(), gradients=False)


def heads_with_weights(query, key, value, *weights):
    layer = torch.nn.MultiheadAttention(4, 2, bias=False, batch_first=True)
    state = {"in_proj_weight": torch.cat(weights[:3]), "out_proj.weight": weights[3]}
    options = {"average_attn_weights": False}
    return torch.func.functional_call(layer, state, (query, key, value), options)


operands = [c.floats(*shape) for shape in [(1, 2, 4), (1, 3, 4), (1, 3, 4), *[(4, 4)] * 4]]
c.add("multi_head_attention", heads_with_weights, *operands, heads=2, with_weights=True)


def by_filter(weight, size):
    def reference(x):
        centers = (np.arange(size) + 0.5) * len(x) / size - 0.5
        distances = abs(np.arange(len(x)) - centers[:, None]) / max(1, len(x) / size)
        weights = torch.tensor(weight(distances))
        return weights / weights.sum(1, keepdim=True) @ x

    return reference


def gaussian(d):
    return scipy.stats.norm.pdf(d, scale=0.5) * (d < 1.5)


def mitchell(d, b=1 / 3, c=1 / 3):
    near = np.polyval([12 - 9 * b - 6 * c, -18 + 12 * b + 6 * c, 0, 6 - 2 * b], d)
    far = np.polyval([-b - 6 * c, 6 * b + 30 * c, -12 * b - 48 * c, 8 * b + 24 * c], d)
    return np.where(d < 1, near, far) * (d < 2)


def pillow(x):
    return np.array(Image.fromarray(x[None].numpy()).resize((5, 1), Image.LANCZOS))[0]


attrs = {"axes": [0], "antialias": True, "exclude_outside": True}
c.add("resize", pillow, c.floats(13).float(), gradients=False, size=[5], mode="lanczos3", **attrs)
for size in 5, 17:
    for mode in "lanczos3", "lanczos5":
        x = c.floats(11)
        y = np.array(jax.image.resize(x.numpy(), (size,), mode))
        c.add("resize", lambda _, y=y: y, x, gradients=False, size=[size], mode=mode, **attrs)
    for f in gaussian, mitchell:
        c.add("resize", by_filter(f, size), c.floats(11), size=[size], mode=f.__name__, **attrs)

c.write()
