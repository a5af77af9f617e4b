"""Pullback: an autodiff graph engine for the CPU.

    graph = pb.Graph()
    x = graph.input("x", "float32", ["n"])
    dx = pb.grad(pb.sum(x * x), x)
    pb.Interpreter(graph).run(dx, {x: [3, 4]})

The names are those of the C++ API, whose option structs are keywords here.
"""

import pullback.init as init  # noqa: F401
from pullback._core import *  # noqa: F403
from pullback._core import version
from pullback._generated import *  # noqa: F403

__version__: str = version()
