"""The generated functions."""

import ast
import inspect
import json
from pathlib import Path

import numpy as np
import pullback as pb
import pytest

EXPECTED = sorted(Path(__file__).parent.parent.glob("ops/expected/*.json"))
PACKAGE = Path(pb.__file__).parent


def decode(tensor):
    values = [float(each) if isinstance(each, str) else each for each in tensor["data"]]
    return np.array(values, tensor["dtype"]).reshape(tensor["shape"])


@pytest.mark.parametrize("path", EXPECTED, ids=lambda path: path.stem)
def test_each_function_gives_the_expected_values_of_its_op(path, op_definitions):
    for case in json.loads(path.read_text()):
        is_training = case["op"] == "batch_norm" and len(case["outputs"]) == 3
        function = getattr(pb, case["op"] + "_training" * is_training, None)
        tensors = [each for each in case["inputs"] + case["outputs"] if each]
        if not inspect.isfunction(function) or any(x["dtype"] == "bfloat16" for x in tensors):
            continue
        graph = pb.Graph()
        inputs = [each and graph.constant(decode(each)) for each in case["inputs"]]
        arguments = {k: np.inf if value == "inf" else value for k, value in case["attrs"].items()}
        for i, spec in enumerate(op_definitions[case["op"]]["inputs"][: len(inputs)]):
            if inputs[i] is not None:
                arguments[spec["name"]] = inputs[i:] if spec["arity"] == "variadic" else inputs[i]
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.default is parameter.empty:
                arguments.setdefault(name, graph if name == "graph" else None)
        results = function(**arguments)
        results = [results] if isinstance(results, pb.Var) else results
        for actual, expected in zip(
            pb.Interpreter(graph).run(results), case["outputs"], strict=False
        ):
            if expected:
                np.testing.assert_allclose(actual, decode(expected), 1e-5, 1e-6, err_msg=case["op"])


def test_every_op_of_the_reference_has_a_function_with_a_doc_and_a_stub():
    reference = (Path(__file__).parents[2] / "docs/ops.md").read_text().splitlines()
    names = [line.removeprefix("### ") for line in reference if line.startswith("### ")]
    stubs = [ast.parse(path.read_text()) for path in PACKAGE.rglob("*.pyi")]
    declared = {getattr(node, "name", "") for stub in stubs for node in stub.body}
    assert len(names) > 250
    assert [name for name in names if not getattr(pb, name).__doc__ or name not in declared] == []
    assert "groups: Splits the input" in pb.conv.__doc__


def test_arguments_come_in_the_order_of_cpp():
    graph = pb.Graph()
    a = np.arange(6.0).reshape(2, 3)
    x = graph.constant(a)
    for variable, expected in [
        (pb.sum(x, 0), a.sum(0)),
        (pb.mean(x, axes=[1], keepdims=True), a.mean(1, keepdims=True)),
        (pb.reshape(x, [3, -1]), a.reshape(3, 2)),
        (pb.reshape(x, graph.constant([6])), a.ravel()),
        (pb.concat([x, x], 1), np.concatenate([a, a], 1)),
        (pb.einsum("ij,kj->ik", [x, x]), a @ a.T),
        (pb.cast(x, np.int8), a.astype("int8")),
        (pb.range(graph, 5, start=2), np.arange(2, 5)),
        (pb.full(graph, "float32", [2], 1.5), np.full(2, 1.5, "float32")),
        (pb.top_k(x, 1).indices, np.array([[2], [2]])),
        (pb.split(x, parts=2)[1], a[1:]),
        (pb.rfft(x, length=4)[..., 0], np.fft.rfft(a, 4).real),
        (pb.clip(x, None, 2), a.clip(None, 2)),
    ]:
        np.testing.assert_allclose(pb.Interpreter(graph).run(variable), expected, strict=True)


def test_operators_and_subscripts_are_those_of_numpy():
    graph = pb.Graph()
    a = np.arange(1.0, 13).reshape(3, 4)
    for f in [
        lambda x: (2 - x) / x**2 + 3 // x % 2 * -abs(x),
        lambda x: a.T @ x + np.float32(2) * (a[0] * x)[0],
        lambda x: ~(x > 3) | (x >= 9) & (x < 11),
        lambda x: x[::-1, None, 1:][-1],
        lambda x: x[[2, 0], ..., np.int32(1)],
        lambda x: x[x > 4],
        lambda x: [*x][1],
    ]:
        np.testing.assert_allclose(
            pb.Interpreter(graph).run(f(graph.constant(a))), f(a), strict=True
        )


def test_mistakes_are_errors():
    graph = pb.Graph()
    x = graph.input("x", "float32", ["n", 3])
    assert (x.shape, x.dtype, (x.shape[0] * 2 + 1)) == (("n", 3), "float32", pb.Dim("2*n+1"))
    for mistake, message in [
        (lambda: x * (x == 0), "a bool is no operand"),
        (lambda: 1 if x > 0 else 0, "no value while"),
        (lambda: pb.sum(x, 2), "sum: "),
        (lambda: pb.sum(x, "a b"), "sum: "),
        (lambda: pb.softmax(x, x), "expected a number"),
        (lambda: pb.sin(1.0), "no argument is a variable"),
        (lambda: x + "text", "expected an array of numbers"),
        (lambda: x + 2**70, "64 bits"),
        (lambda: x + pb.Graph().constant(1.0), "graph"),
        (lambda: graph.input("y", "float32", [None, 3]), "a name such as"),
        (lambda: graph["y"], "y"),
        (lambda: pb.adam(beta1=2), "beta1 is 2"),
    ]:
        with pytest.raises(pb.Error, match=message):
            mistake()
    with pytest.raises(pb.LimitError):
        graph.parameter("huge", "float32", [10**6, 10**6], pb.init.constant(0))
