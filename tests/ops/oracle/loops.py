"""The way back over a while loop, against Python's own loops under PyTorch."""

import torch
from cases import Cases

c = Cases("loops")


def body(inputs, nodes, outputs):
    """A nested graph of scalars. Each node is (output, op, inputs...)."""
    return {
        "inputs": [{"name": name, "dtype": "float64", "shape": []} for name in inputs],
        "nodes": [{"op": op, "inputs": reads, "outputs": [name]} for name, op, *reads in nodes],
        "outputs": outputs,
    }


def there_and_back(x, carry, rate, limit, step):
    residuals = []
    while x < limit:
        residuals.append(x.sin())
        x = x * rate
    for residual in reversed(residuals):
        carry = step(carry, residual)
    return carry


shared = ["rate", "limit"]
for op, step in (("mul", torch.mul), ("atan2", torch.atan2)):
    c.add(
        "while_loop_backward",
        lambda *inputs, step=step: there_and_back(*inputs, step),
        *torch.tensor([0.5, 0.7, 1.5, 3.0], dtype=torch.float64),
        condition=body(["x", *shared], [("go", "less", "x", "limit")], ["go"]),
        body=body(["x", *shared], [("next", "mul", "x", "rate"), ("r", "sin", "x")], ["next", "r"]),
        backward=body(["c", "r", *shared], [("next", op, "c", "r")], ["next"]),
        states=1,
        linear=op == "mul",
    )
c.write()
