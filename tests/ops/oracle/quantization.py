"""Expected values of the ops on quantised numbers."""

import torch
from cases import Cases
from torch.nn import functional

c = Cases("quantization")


def signed(*shape):
    return c.integers(*shape, low=-128, high=127, dtype=torch.int8)


def unsigned(*shape, high=255):
    return c.integers(*shape, low=0, high=high, dtype=torch.uint8)


def from_nibbles(codes, scales, zeros):
    steps = torch.stack([codes & 15, codes >> 4], -1).flatten(1)[:, :-1].double()
    return (steps - zeros.repeat_interleave(2, 1)[:, :-1]) * scales.repeat_interleave(2, 1)[:, :-1]


c.add("dequantize", lambda q, s: q * s, signed(2, 3), c.floats(2, 1))
nibbles = (unsigned(2, 3), c.floats(2, 3), unsigned(2, 3, high=15))
c.add("dequantize", from_nibbles, *nibbles, bits=4, block=2, odd=True)
c.add(
    "integer_matmul",
    lambda a, b, u, v: (a.int() - u) @ (b.int() - v),
    *(unsigned(3, 5), signed(5, 4), unsigned(), signed(4)),
)
c.add(
    "integer_conv",
    lambda x, w, u: functional.conv2d(x.double() - u, w.double(), padding=1).int(),
    *(unsigned(1, 2, 3, 3), signed(2, 2, 2, 2), unsigned()),
    pads=1,
)
c.write()
