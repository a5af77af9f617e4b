"""permute, maxout, affine_channel, batch_norm and the ops beneath them, from PyTorch."""

import torch
import torch.nn.functional as F
from cases import Cases

c = Cases("founding")


def pulled_back(function, dy, x):
    """The gradient of function(x) for the cotangent dy, itself differentiable."""
    return torch.autograd.grad(function(x), x, dy, create_graph=True)[0]


def maxout(x, groups, axis):
    axis %= x.dim()
    return x.unflatten(axis, (-1, groups)).max(axis + 1).values


def channels_first(x, layout):
    return x if layout == "NCHW" else x.movedim(-1, 1)


def restore(y, layout):
    return y if layout == "NCHW" else y.movedim(1, -1)


def along(vector, x, layout):
    return vector if layout == "NHWC" else vector.reshape(-1, *[1] * (x.dim() - 2))


def moments(x, layout):
    variance, mean = torch.var_mean(channels_first(x, layout).transpose(0, 1).flatten(1), 1, False)
    return mean, variance


def add_channel_ops(layout, shape):
    def vectors(count):
        return [c.floats(3, low=0.5) for _ in range(count)]

    def affine(x, scale, bias):
        return x * along(scale, x, layout) + along(bias, x, layout)

    def normalize(x, scale, bias, mean, variance, training):
        x = channels_first(x, layout)
        return restore(F.batch_norm(x, mean, variance, scale, bias, training, 0.1), layout)

    def inference(x, scale, bias, mean, variance):
        return normalize(x, scale, bias, mean.detach(), variance.detach(), False)

    def training(x, scale, bias, mean, variance):
        mean, variance = mean.detach().clone(), variance.detach().clone()
        return normalize(x, scale, bias, mean, variance, True), mean, variance

    def biased_training(x, scale, bias, mean, variance):
        batch = moments(x, layout)
        y = normalize(x, scale, bias, None, None, True)
        return y, 0.8 * mean + 0.2 * batch[0], 0.8 * variance + 0.2 * batch[1]

    def backward(dy, x, scale, _mean, _variance):
        inputs = [t.requires_grad_() for t in (x.clone(), scale.clone(), scale.clone())]
        return torch.autograd.grad(normalize(*inputs, None, None, True), inputs, dy)

    def centered(x, center, scale, bias):
        return affine(x - along(center, x, layout), scale, bias)

    x = c.floats(*shape)
    c.add("affine_channel", affine, x, *vectors(2), layout=layout)
    c.add("centered_affine_channel", centered, x, *vectors(3), layout=layout)
    c.add("channel_moments", lambda x: moments(x, layout), x, layout=layout)
    c.add("batch_norm", inference, x, *vectors(4), layout=layout)
    c.add("batch_norm", training, x, *vectors(4), layout=layout, unbiased=True)
    c.add("batch_norm", biased_training, x, *vectors(4), layout=layout, momentum=0.8)
    arguments = (c.floats(*shape), x, *vectors(1), *moments(x, layout))
    c.add("batch_norm_backward", backward, *arguments, gradients=False, layout=layout)


def add_maxout(shape, groups, axis):
    def forward(x):
        return maxout(x, groups, axis)

    def backward(dy, x):
        return pulled_back(forward, dy, x)

    x = c.floats(*shape)
    c.add("maxout", forward, x, groups=groups, axis=axis)
    c.add("maxout_backward", backward, c.floats(*forward(x).shape), x, groups=groups, axis=axis)


add_channel_ops("NCHW", (2, 3, 2, 2))
add_channel_ops("NHWC", (2, 2, 2, 3))
add_maxout((2, 4, 1, 3), 2, 1)
add_maxout((2, 1, 2, 6), 3, -1)

c.add("permute", lambda x: x.permute(0, 2, 3, 1), c.floats(2, 3, 2, 2), perm=[0, 2, 3, 1])
c.add("permute", lambda x: x.permute(0, -1, 1, 2), c.floats(2, 2, 2, 3), perm=[0, -1, 1, 2])
c.add("permute", lambda x, p: x.permute(*p), c.floats(2, 3, 4), torch.tensor([1, 2, 0]))
c.add("transpose", lambda x: x.permute(2, 1, 0), c.floats(2, 3, 2))
c.add("invert_permutation", torch.argsort, torch.tensor([3, 0, 4, 2, 1]))

c.add("relu", F.relu, c.floats(9))
c.add("relu_backward", lambda dy, x: pulled_back(F.relu, dy, x), c.floats(9), c.floats(9))
c.add("identity", torch.clone, c.floats(3))
c.add("stop_gradient", lambda x: x.detach() + 0 * x, c.floats(3))
c.add("reshape", lambda x: x.reshape(3, -1), c.floats(2, 3), shape=[3, -1])
c.add("flatten", lambda x: x.flatten(1), c.floats(2, 2, 2))
c.add("broadcast_to", lambda x: x.expand(2, 2, 3), c.floats(2, 1), shape=[2, 2, 3])
c.add("sum_to", lambda x: x.sum_to_size(2, 1), c.floats(2, 2, 3), shape=[2, 1])
c.add("full", lambda: torch.full((2, 1), 1.5), shape=[2, 1], value=1.5)
c.add("shape_of", lambda x: torch.tensor(x.shape), c.floats(2, 0, 3))
c.add("from_dims", lambda: torch.tensor([(7 - 1) // 2 + 1, -3 // 2]), dims=["(7-1)/2+1", "-3/2"])
c.write()
