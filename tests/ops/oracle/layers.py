"""Expected values of the normalisations by example, the dense layers and attention."""

from functools import partial

import torch
from cases import Cases
from torch.nn import functional

cases = Cases("layers")
floats = cases.floats


def channels_last(reference):
    return lambda x, *rest: reference(x.movedim(-1, 1), *rest).movedim(1, -1)


def layer_norm(x, scale, bias):
    return functional.layer_norm(x, scale.shape, scale, bias)


def group_norm(x, scale, bias):
    return functional.group_norm(x, 2, scale, bias)


def instance_norm(x, scale):
    return functional.instance_norm(x, weight=scale, eps=0.1)


x = floats(2, 4, 3)
cases.add("layer_norm", layer_norm, x, floats(3), floats(3))
cases.add("layer_norm", layer_norm, x, floats(4, 3), floats(4, 3), axis=1)
cases.add("rms_norm", lambda x, w: functional.rms_norm(x, [3], w, 1e-5), x, floats(3))
cases.add("rms_norm", lambda x: functional.rms_norm(x, [4, 3], eps=0.1), x, axis=-2, epsilon=0.1)
cases.add("group_norm", group_norm, x, floats(4), floats(4), groups=2)
pixels = floats(2, 3, 1, 4)
cases.add(
    "group_norm", channels_last(group_norm), pixels, floats(4), floats(4), groups=2, layout="NHWC"
)
cases.add("instance_norm", instance_norm, x, floats(4), epsilon=0.1)
cases.add("instance_norm", channels_last(instance_norm), x, floats(3), epsilon=0.1, layout="NHWC")

lrn = partial(functional.local_response_norm, alpha=0.5, beta=0.6, k=2)
damping = {"alpha": 0.5, "beta": 0.6, "bias": 2}
cases.add("local_response_norm", partial(lrn, size=3), x, size=3, **damping)
# PyTorch's even window reaches further down, and that of ONNX further up.
upward = channels_last(lambda x: lrn(x.flip(1), 2).flip(1))
cases.add("local_response_norm", upward, x, size=2, layout="NHWC", **damping)

cases.add("linear", functional.linear, x, floats(2, 3), floats(2))
cases.add(
    "embedding",
    lambda table, indices: functional.embedding(indices, table, padding_idx=1),
    floats(4, 2),
    [[3, 1, 0], [3, 3, 1]],
    padding_index=1,
)

attend = functional.scaled_dot_product_attention
ATTENTION = "scaled_dot_product_attention"
q, k, v = floats(2, 3, 2), floats(2, 4, 2), floats(2, 4, 3)
visible = torch.tensor([[1, 0, 1, 1], [0, 0, 0, 0], [0, 1, 1, 0]]).bool()
cases.add(ATTENTION, attend, q, k, v)
cases.add(ATTENTION, partial(attend, is_causal=True, scale=0.3), q, k, v, is_causal=True, scale=0.3)
cases.add(ATTENTION, attend, q, k, v, visible)
cases.add(ATTENTION, attend, q, k, v, floats(3, 4).masked_fill(~visible, -torch.inf))
cases.add(
    ATTENTION,
    lambda q, k, v, mask: attend(q, k, v, mask.tril(1)),
    *(q, k, v, visible),
    is_causal=True,
    causal_offset=1,
)
cases.add(ATTENTION, partial(attend, enable_gqa=True), floats(4, 2, 2), k, v)
cases.add(
    ATTENTION,
    lambda q, k, v: (1.5 * (q @ k.mT / 1.5).tanh()).softmax(-1) @ v,
    *(q, k, v),
    scale=1,
    softcap=1.5,
)


def multi_head(query, key, value, *parameters):
    weights, biases = parameters[:4], parameters[4:]
    layer = torch.nn.MultiheadAttention(4, 2, kdim=2, vdim=3, batch_first=True)
    names = ["q_proj_weight", "k_proj_weight", "v_proj_weight", "out_proj.weight"]
    state = dict(zip(names, weights, strict=True))
    state |= {"in_proj_bias": torch.cat(biases[:3]), "out_proj.bias": biases[3]}
    return torch.func.functional_call(layer, state, (query, key, value))[0]


shapes = [(2, 2, 4), (2, 3, 2), (2, 3, 3), (4, 4), (4, 2), (4, 3), (4, 4), (4,), (4,), (4,), (4,)]
cases.add(
    "multi_head_attention", multi_head, *(floats(*s, low=-1, high=1) for s in shapes), heads=2
)


def rotate(x, cos, sin, real, imaginary):
    """A rotation is a product of complex numbers."""
    turned = torch.complex(x[..., real], x[..., imaginary]) * torch.complex(cos, sin)
    y = x.clone()
    y[..., real], y[..., imaginary] = turned.real, turned.imag
    return y


operands = floats(2, 3, 5), floats(3, 2), floats(3, 2)
cases.add("rotary_embedding", partial(rotate, real=[0, 1], imaginary=[2, 3]), *operands)
cases.add(
    "rotary_embedding", partial(rotate, real=[0, 2], imaginary=[1, 3]), *operands, interleaved=True
)
cases.write()
