"""Expected values of the activations."""

from functools import partial

import torch
from cases import Cases
from torch.nn import functional

cases = Cases("activation")
# The kinks of the piecewise functions, points between them, and arguments that overflow exp.
x = torch.tensor([-800, -6, -3, -1, -0.5, -0.2, 0, 0.3, 0.5, 1, 2.5, 6, 800], dtype=torch.float64)
moderate = x[1:-1]
off_kinks = cases.floats(9, low=-4, high=4)

for name, reference in {
    "sigmoid": torch.sigmoid,
    "log_sigmoid": functional.logsigmoid,
    "softplus": functional.softplus,
    "softsign": functional.softsign,
    "leaky_relu": functional.leaky_relu,
    "thresholded_relu": partial(functional.threshold, threshold=1, value=0),
    "elu": functional.elu,
    "celu": functional.celu,
    "selu": functional.selu,
    "gelu": functional.gelu,
    "silu": functional.silu,
    "mish": functional.mish,
    "hard_tanh": functional.hardtanh,
    "relu6": functional.relu6,
    "shrink": functional.hardshrink,
    "soft_shrink": functional.softshrink,
    "tanh_shrink": functional.tanhshrink,
    "hard_swish": functional.hardswish,
}.items():
    cases.add(name, reference, x)

cases.add("softplus", partial(functional.softplus, beta=2.5), moderate, beta=2.5)
cases.add("leaky_relu", partial(functional.leaky_relu, negative_slope=2), x, negative_slope=2)
cases.add("elu", partial(functional.elu, alpha=0.3), x, alpha=0.3)
cases.add("celu", partial(functional.celu, alpha=0.25), x, alpha=0.25)
cases.add("gelu", partial(functional.gelu, approximate="tanh"), x, approximate="tanh")
cases.add("hard_tanh", partial(functional.hardtanh, min_val=-3, max_val=0.5), x, low=-3, high=0.5)
# PyTorch's own hardsigmoid rounds its slope to float32 in the gradient.
cases.add("hard_sigmoid", lambda x: functional.relu6(x + 3) / 6, x)
cases.add("hard_sigmoid", lambda x: (0.4 * x + 0.6).clamp(0, 1), off_kinks, alpha=0.4, beta=0.6)
cases.add(
    "shrink",
    lambda x: torch.where(x < -1, x + 0.25, torch.where(x > 1, x - 0.25, 0)),
    x,
    threshold=1,
    bias=0.25,
)

image = cases.floats(2, 3, 4)
cases.add("prelu", functional.prelu, image, cases.floats(3))
cases.add("prelu", lambda x, a: functional.prelu(x.mT, a).mT, image, cases.floats(4), layout="NHWC")
cases.add("glu", functional.glu, image)
cases.add("glu", partial(functional.glu, dim=0), image, axis=0)
for axis in (1, -1):
    cases.add("softmax", partial(torch.softmax, dim=axis), image, axis=axis)
    cases.add("log_softmax", partial(torch.log_softmax, dim=axis), image, axis=axis)
cases.add("softmax", partial(torch.softmax, dim=0), x)
cases.add("log_softmax", partial(torch.log_softmax, dim=0), x)
cases.add(
    "hardmax",
    lambda x: functional.one_hot(x.argmax(1), 3).mT.double(),
    image.round(),
    gradients=False,
    axis=1,
)
cases.write()
