"""Expected values of the recurrent layers and cells.

PyTorch gives values and gradients. onnx.reference adds peepholes and the other form of the GRU, and
ONNX Runtime what that ignores: clipping, coupled gates and the choice of activations.
"""

import onnxruntime
import torch
from cases import Cases
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

cases = Cases("rnn")
SIZE, FEATURES, BATCH, TIME = 2, 3, 3, 4
WEIGHTS = ["weight_ih", "weight_hh", "bias_ih", "bias_hh"]
# For each of ONNX's blocks of rows, its place among PyTorch's.
ONNX_ORDER = {"rnn": [0], "gru": [1, 0, 2], "lstm": [0, 3, 1, 2]}


def operands(kind, *directions):
    """The weights, the biases and the states."""
    rows = len(ONNX_ORDER[kind]) * SIZE
    states = [(BATCH, SIZE)] * (2 if kind == "lstm" else 1)
    shapes = [(rows, FEATURES), (rows, SIZE), (rows,), (rows,), *states]
    return [cases.floats(*directions, *shape, low=-1, high=1) for shape in shapes]


def call_module(module, parameters, x, states):
    state = tuple(states) if len(states) == 2 else states[0]
    return torch.func.functional_call(module.double(), parameters, (x, state))


def torch_cell(kind):
    def reference(x, *rest):
        module = getattr(torch.nn, f"{kind.upper()}Cell")(FEATURES, SIZE)
        return call_module(module, dict(zip(WEIGHTS, rest[:4], strict=True)), x, rest[4:])

    cases.add(f"{kind}_cell", reference, cases.floats(BATCH, FEATURES), *operands(kind))


def add_backward(kind, reference, inputs, attrs):
    """The gradient op of a layer, whose inputs end with its lengths."""

    def gradients(*given):
        leaves = [x.requires_grad_() for x in given[: len(floats)]]
        return torch.autograd.grad(reference(*leaves), leaves, given[len(inputs) :])

    floats = [x for x in inputs if torch.is_tensor(x)]
    cotangents = [cases.floats(*y.shape) for y in reference(*floats)]
    cases.add(f"{kind}_backward", gradients, *inputs, *cotangents, gradients=False, **attrs)


def torch_layer(kind, directions, lengths=None, batch_first=False, activation=None, backward=False):
    def reference(x, *rest):
        options = {"nonlinearity": activation} if activation else {}
        module = getattr(torch.nn, kind.upper())(
            FEATURES, SIZE, bidirectional=directions == 2, batch_first=batch_first, **options
        )
        parameters = {
            f"{name}_l0{suffix}": value
            for name, values in zip(WEIGHTS, rest[:4], strict=True)
            for suffix, value in zip(["", "_reverse"][:directions], values, strict=True)
        }
        if lengths:
            x = pack_padded_sequence(x, lengths, batch_first, enforce_sorted=False)
        y, state = call_module(module, parameters, x, rest[4 : 6 if kind == "lstm" else 5])
        if lengths:
            y, _ = pad_packed_sequence(y, batch_first, total_length=TIME)
        return (y, *state) if kind == "lstm" else (y, state)

    x = cases.floats(*((BATCH, TIME) if batch_first else (TIME, BATCH)), FEATURES)
    inputs = [x, *operands(kind, directions)]
    if lengths:
        inputs += [None, lengths] if kind == "lstm" else [lengths]
    attrs = {"activation": activation} if activation else {}
    direction = "bidirectional" if directions == 2 else "forward"
    attrs |= {"direction": direction, "batch_first": batch_first}
    if backward:
        add_backward(kind, reference, inputs, attrs)
    else:
        cases.add(kind, reference, *inputs, **attrs)


def reordered(blocks, order):
    parts = blocks.chunk(len(order), dim=1)
    return torch.cat([parts[i] for i in order], dim=1)


def onnx_layer(kind, onnx_attrs, lengths=None, direction="forward", **attrs):
    """With lengths it asks ONNX Runtime, which has these layers in float32 alone."""

    def reference(x, *rest):
        w, r, w_bias, r_bias = (reordered(each, ONNX_ORDER[kind]) for each in rest[:4])
        feeds = {"x": x, "w": w, "r": r, "b": torch.cat([w_bias, r_bias], dim=1)}
        feeds |= {"lengths": torch.tensor(lengths or [TIME] * BATCH).int(), "h": rest[4]}
        outputs = ["y", "y_h"]
        if kind == "lstm":
            feeds |= {"c": rest[5], "p": reordered(rest[6], [0, 2, 1])}
            outputs.append("y_c")
        node = helper.make_node(
            kind.upper(), feeds, outputs, hidden_size=SIZE, direction=direction, **onnx_attrs
        )
        graph = helper.make_graph(
            [node],
            kind,
            [],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [numpy_helper.from_array(value.numpy(), name) for name, value in feeds.items()],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8)
        if lengths:
            session = onnxruntime.InferenceSession(model.SerializeToString())
        else:
            session = ReferenceEvaluator(model)
        y, *states = map(torch.tensor, session.run(None, {}))
        return y.transpose(1, 2).flatten(2), *states

    directions = 2 if direction == "bidirectional" else 1
    inputs = [cases.floats(TIME, BATCH, FEATURES), *operands(kind, directions)]
    if kind == "lstm":
        inputs.append(cases.floats(directions, 3 * SIZE))
    if lengths:
        inputs = [*(each.float() for each in inputs), lengths]
    cases.add(kind, reference, *inputs, gradients=False, direction=direction, **attrs)


for kind in ONNX_ORDER:
    torch_cell(kind)
    torch_layer(kind, 1)
    torch_layer(kind, 2, lengths=[2, 4, 1], batch_first=kind == "gru")
torch_layer("rnn", 1, batch_first=True, activation="relu")

onnx_layer("gru", {}, direction="bidirectional", linear_before_reset=False)
onnx_layer("lstm", {}, direction="reverse")

ragged = [3, 1, 4]
onnx_layer("lstm", {"input_forget": 1}, ragged, "reverse", input_forget=True)
onnx_layer("lstm", {"clip": 0.25}, ragged, clip=0.25, clip_output=False)
onnx_layer("gru", {"clip": 0.5, "linear_before_reset": 1}, ragged, clip=0.5)
onnx_layer(
    "lstm",
    {
        "activations": ["HardSigmoid", "ScaledTanh", "Affine"],
        "activation_alpha": [0.25, 1.5, 0.5],
        "activation_beta": [0.375, 0.75, 0.125],
    },
    ragged,
    gate_activation="hard_sigmoid",
    gate_activation_parameters=[0.25, 0.375],
    activation="scaled_tanh",
    activation_parameters=[1.5, 0.75],
    output_activation="affine",
    output_activation_parameters=[0.5, 0.125],
)
for theirs, ours, alpha in [
    ("Softsign", "softsign", []),
    ("Softplus", "softplus", []),
    ("LeakyRelu", "leaky_relu", [0.25]),
    ("ThresholdedRelu", "thresholded_relu", [0.5]),
    ("Elu", "elu", [0.5]),
]:
    onnx_attrs = {"activations": [theirs]} | ({"activation_alpha": alpha} if alpha else {})
    onnx_layer("rnn", onnx_attrs, ragged, activation=ours, activation_parameters=alpha)

for kind in ONNX_ORDER:
    torch_layer(kind, 1, lengths=ragged, backward=True)

cases.write()
