"""Convolution and pooling, from PyTorch."""

import torch
import torch.nn.functional as F
from cases import Cases

cases = Cases("conv")
floats, add = cases.floats, cases.add


def nhwc(reference):
    """The same function of channels-last tensors."""

    def channels_last(*inputs):
        y = reference(*(x.movedim(-1, 1) if x.dim() > 1 else x for x in inputs))
        return [t.movedim(1, -1) for t in y] if isinstance(y, tuple) else y.movedim(1, -1)

    return channels_last


def transpose(reference, dy, x):
    """The gradient of reference(x) for the cotangent dy, differentiable in turn."""
    x = x if x.requires_grad else x.clone().requires_grad_()
    return torch.autograd.grad(reference(x), x, dy, create_graph=True)[0]


def zeros(*shape):
    return torch.zeros(shape, dtype=torch.float64)


def convolutions():
    def uneven(x, w, b):
        return F.conv2d(F.pad(x, (0, 2, 1, 0)), w, b, (2, 1))

    def grouped(x, w):
        return F.conv1d(x, w, None, 2, 1, 2, 2)

    inputs = floats(1, 2, 4, 3), floats(2, 2, 2, 3), floats(2)
    add("conv", uneven, *inputs, strides=[2, 1], pads=[1, 0, 0, 2])
    add("conv", F.conv3d, floats(1, 1, 3, 2, 3), floats(2, 1, 2, 1, 2), padding="valid")
    for padding, pads in ("same", (0, 1)), ("same_lower", (1, 0)):
        same = nhwc(lambda x, w, pads=pads: F.conv1d(F.pad(x, pads), w, stride=2))
        inputs = floats(1, 6, 2), floats(2, 3, 2)
        add("conv", same, *inputs, padding=padding, strides=2, layout="NHWC")

    attrs = {"strides": 2, "pads": 1, "dilations": 2, "groups": 2}
    x, w, dy = floats(2, 4, 6), floats(2, 2, 3), floats(2, 2, 2)
    add("conv", grouped, x, w, **attrs)

    def input_gradient(dy, w):
        return transpose(lambda x: grouped(x, w), dy, zeros(2, 4, 6))

    def weight_gradient(dy, x):
        return transpose(lambda w: grouped(x, w), dy, zeros(2, 2, 3))

    add("conv_backward_input", input_gradient, dy, w, size=6, **attrs)
    add("conv_backward_weights", weight_gradient, dy, x, kernel=3, **attrs)

    def spread(x, w, b):
        return F.conv_transpose1d(x, w, b, 2, 1, 1, 2, 2)

    add("conv_transpose", spread, dy, w, floats(4), output_padding=1, **attrs)
    doubled = nhwc(lambda x, w: F.conv_transpose2d(x, w, stride=2)[..., :4, :4])
    inputs = floats(1, 2, 2, 2), floats(2, 3, 3, 1)
    add("conv_transpose", doubled, *inputs, strides=2, padding="same", layout="NHWC")

    def separable(x, depthwise, pointwise, b):
        return F.conv1d(F.conv1d(x, depthwise, stride=2, groups=2), pointwise, b)

    x, w = floats(1, 2, 5), floats(4, 1, 2)
    add("depthwise_conv", lambda x, w, b: F.conv1d(x, w, b, groups=2), x, w, floats(4))
    add("separable_conv", separable, x, w, floats(3, 4, 1), floats(3), strides=2)


def pools():
    attrs = {"kernel": [3, 2], "strides": 2, "pads": [1, 0], "ceil_mode": True}
    window = (3, 2), 2, (1, 0)
    x, dy = floats(1, 2, 4, 3), floats(1, 2, 3, 2)

    def with_indices(x):
        return F.max_pool2d(x, *window, ceil_mode=True, return_indices=True)

    def maximum(x):
        return with_indices(x)[0]

    def select(values, x):
        indices = with_indices(x)[1]
        return values.flatten(2).gather(2, indices.flatten(2)).view_as(indices)

    add("max_pool", maximum, x, **attrs)
    add("max_pool_with_indices", with_indices, x, **attrs)
    add("max_pool_with_indices", nhwc(with_indices), x.movedim(1, -1), layout="NHWC", **attrs)
    add("max_pool_backward", lambda dy, x: transpose(maximum, dy, x), dy, x, **attrs)
    add("max_pool_select", select, floats(1, 2, 4, 3), x, **attrs)
    dilated = nhwc(lambda x: F.max_pool1d(x, 2, 1, dilation=2))
    add("max_pool", dilated, floats(1, 5, 2), kernel=2, strides=1, dilations=2, layout="NHWC")

    for count in True, False:

        def average(x, count=count):
            return F.avg_pool2d(x, *window, ceil_mode=True, count_include_pad=count)

        def spread(dy, average=average):
            return transpose(average, dy, x)

        add("average_pool", average, x, count_padding=count, **attrs)
        add("average_pool_backward", spread, dy, size=[4, 3], count_padding=count, **attrs)

    def cubic_norm(x):
        return F.lp_pool2d(F.pad(x, (0, 1, 1, 2)).abs(), 3, (3, 2), 2)

    add("lp_pool", cubic_norm, x, p=3, **attrs)
    add("lp_pool", nhwc(lambda x: F.lp_pool1d(x, 2, 2)), floats(1, 5, 2), kernel=2, layout="NHWC")

    values, indices = F.max_pool2d(floats(1, 2, 4, 3), 2, return_indices=True)

    def unpool(y, indices):
        return F.max_unpool2d(y, indices, 2, output_size=(4, 3))

    add("max_unpool", unpool, values, indices, size=[4, 3])

    add("global_average_pool", lambda x: F.adaptive_avg_pool2d(x, 1), x)
    add("global_max_pool", lambda x: x.amax((1, 2)), x, keepdims=False, layout="NHWC")
    add("global_lp_pool", lambda x: x.norm(3, (2, 3), keepdim=True), x, p=3)
    x = floats(1, 1, 7, 3)
    for size in [3, 4], [5, 1]:
        add("adaptive_average_pool", torch.nn.AdaptiveAvgPool2d(size), x, size=size)
        add("adaptive_max_pool", torch.nn.AdaptiveMaxPool2d(size), x, size=size)


convolutions()
pools()
cases.write()
