"""Expected values of attention's primitive, and of the fused gradients of a transformer's ops."""

from functools import partial

import torch
from cases import Cases
from torch.nn import functional

cases = Cases("transformer")
floats = cases.floats


def pullback(forward):
    """The gradient of `forward` as a function of dy and the inputs."""
    return lambda dy, *inputs: torch.func.vjp(forward, *inputs)[1](dy)


x, dy = floats(2, 5, low=-4, high=4), floats(2, 5)
cases.add("gelu_backward", pullback(functional.gelu), dy, x)
tanh_gelu = partial(functional.gelu, approximate="tanh")
cases.add("gelu_backward", pullback(tanh_gelu), dy, x, approximate="tanh")
cases.add("silu_backward", pullback(functional.silu), dy, x)
cases.add("sigmoid_backward", torch.ops.aten.sigmoid_backward, dy, floats(2, 5, low=0, high=1))
cases.add("tanh_backward", torch.ops.aten.tanh_backward, dy, floats(2, 5, low=-1, high=1))

y = floats(2, 5, low=0, high=0.4)
cases.add("softmax_backward", lambda dy, y: torch._softmax_backward_data(dy, y, 1, y.dtype), dy, y)
cases.add(
    "softmax_backward",
    lambda dy, y: torch._log_softmax_backward_data(dy, y, 1, y.dtype),
    *(dy, -y),
    logarithm=True,
)


def normalization_backward(normalize):
    def affine(x, scale, bias):
        return normalize(x, (5,), eps=1e-5) * scale + bias

    return lambda dy, x, scale: pullback(affine)(dy, x, scale, torch.zeros_like(scale))


operands = dy, x, floats(5)
cases.add("layer_norm_backward", normalization_backward(functional.layer_norm), *operands)
cases.add(
    "layer_norm_backward", normalization_backward(functional.rms_norm), *operands, centered=False
)


def cross_entropy_backward(logits, labels, dy):
    return pullback(partial(functional.cross_entropy, target=labels, ignore_index=1))(dy, logits)


operands = floats(3, 4), [3, 1, 0], floats()
cases.add("softmax_cross_entropy_backward", cross_entropy_backward, *operands, ignore_index=1)


def attend(q, k, v, bias, visible):
    return ((0.3 * q @ k.mT).masked_fill(~visible, -1) + bias).softmax(-1) @ v


def attend_backward(q, k, v, bias, visible, dy):
    return pullback(partial(attend, bias=bias, visible=visible))(dy, q, k, v)


visible = torch.tensor([[1, 0, 1], [0, 0, 0]]).bool()
operands = floats(2, 2, 2), floats(1, 3, 2), floats(1, 3, 2), floats(2, 1, 3), visible
cases.add("attend", attend, *operands, scale=0.3, fill=-1)
cases.add("attend_backward", attend_backward, *operands, floats(2, 2, 2), scale=0.3, fill=-1)
cases.write()
