"""Expected values for the ops that rearrange elements."""

import numpy as np
import torch
import torch.nn.functional as F
from cases import Cases
from onnx import helper
from onnx.reference import ReferenceEvaluator

c = Cases("shape")
r = c.floats


def moved(move):
    """A NumPy function that only moves elements, made differentiable through their positions."""

    def reference(x, *settings):
        positions = np.arange(x.numel()).reshape(x.shape)
        picked = move(positions, *(setting.numpy() for setting in settings))
        return x.flatten()[torch.tensor(picked.copy())]

    return reference


def onnx_op(name, **attrs):
    def run(*inputs):
        feeds = {f"x{i}": x for i, x in enumerate(inputs)}
        node = helper.make_node(name, list(feeds), ["y"], **attrs)
        return ReferenceEvaluator(node).run(None, feeds)[0]

    return run


def transposed(forward, *shape):
    """The transpose of a linear function of tensors of that shape."""

    def reference(dy):
        x = torch.zeros(shape, dtype=dy.dtype, requires_grad=True)
        return torch.autograd.grad(forward(x), x, dy, create_graph=True)[0]

    return reference


def channels_last(function):
    return lambda x: function(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


def written(x, where, update):
    y = x.clone()
    y[where] = update
    return y


c.add("squeeze", torch.squeeze, r(1, 3, 1))
c.add("squeeze", lambda x, axes: x.squeeze(-1), r(1, 3, 1), [-1])
c.add("unsqueeze", moved(lambda x: np.expand_dims(x, (-1, 1))), r(2, 3), axes=[-1, 1])
c.add("expand", moved(onnx_op("Expand")), r(3, 1), [2, 1, 2])
c.add("numel", lambda x: torch.tensor(x.numel()), r(2, 3))
c.add("swap_axes", lambda x: x.swapaxes(0, -1), r(2, 3, 2), axis1=0, axis2=-1)
c.add(
    "move_axes",
    lambda x: x.movedim((3, 0), (0, 2)),
    r(2, 1, 3, 2),
    source=[3, 0],
    destination=[0, 2],
)
c.add("tile", lambda x: x.tile(2, 1, 2), r(2, 2), repeats=[2, 1, 2])
c.add("tile", lambda x, repeats: x.tile(3), r(2, 2), [3])
c.add("repeat", lambda x: x.repeat_interleave(2, 0), r(2, 3), repeats=2)
c.add("repeat", lambda x, n: x.repeat_interleave(n, -1), r(2, 3), [2, 0, 3], axis=-1)

c.add("concat", lambda *xs: torch.cat(xs, -2), r(2, 1, 2), r(2, 0, 2), r(2, 2, 2), axis=-2)
c.add("stack", lambda *xs: torch.stack(xs, -1), r(2, 2), r(2, 2), axis=-1)
c.add("unstack", lambda x: x.unbind(1), r(2, 3), axis=1)
c.add("split", lambda x: x.chunk(3, 1), r(2, 7), parts=3, axis=1)
c.add("split", lambda x, sizes: x.split([1, 0, 3]), r(4, 2), [1, 0, 3])

c.add("slice", lambda x: x[1:-1, -4:99:2], r(4, 5), starts=[1, -4], ends=[-1, 99], steps=[1, 2])
c.add("slice", moved(onnx_op("Slice")), r(3, 5), [20, -2], [0, -9], [1, 0], [-2, -1])
c.add(
    "slice_backward",
    transposed(moved(lambda x: x[:, -2::-3]), 2, 6),
    r(2, 2),
    shape=[2, 6],
    starts=[-2],
    ends=[-99],
    axes=[1],
    steps=[-3],
)
c.add("narrow", lambda x: x.narrow(1, 1, 2), r(2, 4), axis=1, start=1, length=2)
c.add("dynamic_slice", lambda x, at: x[1:3, -3:-1], r(3, 4), [1, -3], sizes=[2, 2])
c.add(
    "dynamic_update_slice",
    lambda x, update, at: written(x, np.s_[:, 1:3], update),
    r(2, 4),
    r(2, 2),
    1,
    axes=[1],
)

c.add("pad", lambda x: F.pad(x, (2, -1, -1, 1), value=7), r(3, 3), pads=[-1, 2, 1, -1], value=7)
c.add(
    "pad",
    lambda x, pads, fill, axes: torch.cat([fill.expand(2, 1), x, fill.expand(2, 2)], 1),
    r(2, 2),
    [1, 2],
    r(),
    [-1],
)
for mode in ("reflect", "edge", "wrap", "symmetric"):
    padded = moved(lambda x, mode=mode: np.pad(x, ((1, 0), (5, 4)), mode))
    c.add("pad", padded, r(2, 3), pads=[1, 5, 0, 4], mode=mode)
    cropped = moved(lambda x, mode=mode: np.pad(x[1:], (0, 4), mode))
    c.add("pad_backward", transposed(cropped, 4), r(7), shape=[4], pads=[-1, 4], mode=mode)
c.add("pad_backward", transposed(lambda x: F.pad(x, (2, -1)), 3), r(4), shape=[3], pads=[2, -1])

c.add("reverse", lambda x: x.flip(0, -1), r(2, 2, 3), axes=[0, -1])
c.add("roll", lambda x: x.roll((5, -1), (1, 0)), r(3, 4), shifts=[5, -1], axes=[1, 0])
for batch, time in ((0, 1), (1, 0)):
    axes = {"batch_axis": batch, "time_axis": time}
    c.add("reverse_sequence", moved(onnx_op("ReverseSequence", **axes)), r(3, 3), [3, 1, 2], **axes)

to_depth = moved(onnx_op("SpaceToDepth", blocksize=2))
to_space = moved(onnx_op("DepthToSpace", blocksize=2, mode="DCR"))
for op, mode, function, shape in (
    ("space_to_depth", "DCR", to_depth, (1, 2, 2, 4)),
    ("space_to_depth", "CRD", torch.nn.PixelUnshuffle(2), (1, 2, 2, 4)),
    ("depth_to_space", "DCR", to_space, (1, 8, 1, 2)),
    ("depth_to_space", "CRD", torch.nn.PixelShuffle(2), (1, 8, 1, 2)),
):
    c.add(op, function, r(*shape), mode=mode)
    c.add(op, channels_last(function), r(*shape).permute(0, 2, 3, 1), mode=mode, layout="NHWC")


def phases(x):
    """One batch for each phase of the strides 2 and 3."""
    padded = F.pad(x, (0, 1, 1, 0))
    return torch.cat([padded[:, i::2, j::3] for i in range(2) for j in range(3)])


c.add("space_to_batch", phases, r(2, 3, 2), block=[2, 3], pads=[1, 0, 0, 1])
c.add("batch_to_space", transposed(phases, 2, 3, 2), r(12, 2, 1), block=[2, 3], crops=[1, 0, 0, 1])

c.write()
