"""The Fourier transforms, from PyTorch."""

from itertools import product

import torch
from cases import Cases

c = Cases("fft")

for op, norm, (shape, axis) in product(
    ["fft", "ifft", "rfft", "irfft"], ["backward", "ortho", "forward"], [((2, 6), -1), ((5, 2), 0)]
):
    # An odd signal has as many terms as the even one before it.
    length = 2 * shape[axis] - 1 if op == "irfft" and axis == 0 else None

    def reference(x, op=op, norm=norm, axis=axis, length=length):
        x = x if op == "rfft" else torch.view_as_complex(x)
        y = getattr(torch.fft, op)(x, n=length, dim=axis, norm=norm)
        return y if op == "irfft" else torch.view_as_real(y)

    x = c.floats(*shape) if op == "rfft" else c.floats(*shape, 2)
    c.add(op, reference, x, axis=axis, norm=norm, **({"length": length} if length else {}))

c.write()
