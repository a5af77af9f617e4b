"""The solvers, against closed forms under PyTorch."""

import torch
from cases import Cases

c = Cases("solvers")


def body(shapes, nodes):
    """A nested graph that gives the result of its last node. A node is (output, op, inputs...)."""
    return {
        "inputs": [{"name": k, "dtype": "float64", "shape": v} for k, v in shapes.items()],
        "nodes": [{"op": op, "inputs": inputs, "outputs": [name]} for name, op, *inputs in nodes],
        "outputs": [nodes[-1][0]],
    }


def growth(times, y0, rate):
    """The solution of y' = rate t y."""
    return y0 * torch.exp(rate * (times[:, None] ** 2 - times[0] ** 2) / 2)


def growth_gradients(times, y0, rate, cotangent):
    y0, rate = y0.requires_grad_(), rate.requires_grad_()
    return torch.autograd.grad(growth(times, y0, rate), (y0, rate), cotangent, create_graph=True)


c.add(
    "check_converged",
    lambda x, holds, figures: x.clone(),
    c.floats(3),
    torch.tensor(True),
    c.floats(1),
    message="{}",
)
pair = {"z": [2], "p": [2]}
c.add(
    "find_root",
    lambda guess, p: torch.log(p),
    c.floats(2),
    c.floats(2, low=0.5, high=3),
    function=body(pair, [("e", "exp", "z"), ("r", "sub", "e", "p")]),
    jacobian=body(pair, [("e", "exp", "z"), ("j", "diag", "e")]),
)
c.add(
    "conjugate_gradient",
    lambda b, a: torch.linalg.solve(a, b),
    c.floats(3),
    torch.tensor([[4, 1, 0.5], [1, 3, -1], [0.5, -1, 2]], dtype=torch.float64),
    times=body({"v": [3], "a": [3, 3]}, [("y", "matmul", "a", "v")]),
)
equation = {
    "function": body(
        {"y": [2], "t": [], "rate": []}, [("k", "mul", "rate", "t"), ("slope", "mul", "k", "y")]
    ),
    "rtol": 1e-12,
    "atol": 1e-12,
}
times = torch.tensor([0.5, 1.0, 0.75], dtype=torch.float64)
c.add("odeint", growth, times, c.floats(2), c.floats(), **equation)
c.add(
    "odeint_backward",
    growth_gradients,
    times,
    c.floats(2),
    c.floats(),
    c.floats(3, 2),
    wanted=[2],
    **equation,
)
c.write()
