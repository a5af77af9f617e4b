"""A training step in JAX: the networks of networks.py with NHWC images, jitted as a whole."""

import time
from collections.abc import Callable

import jax
from jax import Array, lax
from jax import numpy as jnp
from safetensors.numpy import load_file

import protocol

Weights = dict[str, Array]


class Layer:
    """The weights whose names start with a prefix. New running statistics go to `statistics`."""

    def __init__(self, weights: Weights, statistics: Weights, prefix: str = "") -> None:
        self.weights, self.statistics, self.prefix = weights, statistics, prefix

    def __truediv__(self, name: str) -> "Layer":
        return Layer(self.weights, self.statistics, f"{self.prefix}{name}.")

    def __getitem__(self, name: str) -> Array:
        return self.weights[self.prefix + name]

    def exists(self) -> bool:
        return any(name.startswith(self.prefix) for name in self.weights)

    def members(self) -> list["Layer"]:
        layers = (self / str(index) for index in range(len(self.weights)))
        return [layer for layer in layers if layer.exists()]

    def track(self, name: str, value: Array) -> None:
        key = self.prefix + name
        self.statistics[key] = 0.9 * self.statistics[key] + 0.1 * lax.stop_gradient(value)


def dense(x: Array, layer: Layer) -> Array:
    return x @ layer["weight"] + layer["bias"]


def perceptron(x: Array, model: Layer, activation: Callable[[Array], Array]) -> Array:
    for layer in (model / "hidden").members():
        x = activation(dense(x, layer))
    return x


def normalized(x: Array, mean: Array, variance: Array, layer: Layer) -> Array:
    return (x - mean) * (lax.rsqrt(variance + 1e-5) * layer["weight"]) + layer["bias"]


def conv_norm(x: Array, layer: Layer, stride: int = 1) -> Array:
    filters = layer["conv.weight"]
    pads = [(filters.shape[0] // 2,) * 2] * 2
    layouts = ("NHWC", "HWIO", "NHWC")
    x = lax.conv_general_dilated(x, filters, (stride, stride), pads, dimension_numbers=layouts)
    mean, variance = x.mean((0, 1, 2)), x.var((0, 1, 2))
    count = x.size // mean.size
    layer.track("norm.running_mean", mean)
    layer.track("norm.running_var", variance * count / (count - 1))
    return normalized(x, mean, variance, layer / "norm")


def maxout_cnn(x: Array, model: Layer) -> Array:
    x = x.transpose(0, 2, 3, 1)
    for block in (model / "blocks").members():
        x = conv_norm(x, block)
        x = x.reshape(*x.shape[:3], -1, 2).max(-1)
        x = lax.reduce_window(x, -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    return (x * model["scale"] + model["shift"]).reshape(len(x), -1)


def resnet(x: Array, model: Layer) -> Array:
    x = jax.nn.relu(conv_norm(x.transpose(0, 2, 3, 1), model / "stem"))
    for block in (model / "blocks").members():
        widens = (block / "shortcut").exists()
        inner = jax.nn.relu(conv_norm(x, block / "first", 2 if widens else 1))
        shortcut = conv_norm(x, block / "shortcut", 2) if widens else x
        x = jax.nn.relu(conv_norm(inner, block / "second") + shortcut)
    return x.mean((1, 2))


def layer_norm(x: Array, layer: Layer) -> Array:
    return normalized(x, x.mean(-1, keepdims=True), x.var(-1, keepdims=True), layer)


def self_attention(x: Array, layer: Layer) -> Array:
    projected = x @ layer["in_proj_weight"] + layer["in_proj_bias"]
    heads = [part.reshape(*x.shape[:2], 4, -1) for part in jnp.split(projected, 3, -1)]
    return dense(jax.nn.dot_product_attention(*heads).reshape(x.shape), layer / "out_proj")


def encoder(x: Array, model: Layer) -> Array:
    for layer in (model / "layers").members():
        x = x + self_attention(layer_norm(x, layer / "norm1"), layer / "self_attn")
        wide = dense(layer_norm(x, layer / "norm2"), layer / "linear1")
        x = x + dense(jax.nn.gelu(wide, approximate=False), layer / "linear2")
    return x.mean(1)


def lstm(x: Array, model: Layer) -> Array:
    layer = model / "lstm"

    def cell(state: tuple[Array, Array], projected: Array) -> tuple[tuple[Array, Array], None]:
        hidden, memory = state
        admit, forget, candidate, emit = jnp.split(projected + hidden @ recurrent, 4, -1)
        memory = jax.nn.sigmoid(forget) * memory + jax.nn.sigmoid(admit) * jnp.tanh(candidate)
        return (jax.nn.sigmoid(emit) * jnp.tanh(memory), memory), None

    recurrent = layer["weight_hh_l0"]
    inputs = x.swapaxes(0, 1) @ layer["weight_ih_l0"] + (layer["bias_ih_l0"] + layer["bias_hh_l0"])
    zeros = jnp.zeros((len(x), len(recurrent)))
    return lax.scan(cell, (zeros, zeros), inputs)[0][0]


FEATURES: dict[str, Callable[[Array, Layer], Array]] = {
    "tiny-mlp": lambda x, model: perceptron(x, model, jnp.tanh),
    "mlp": lambda x, model: perceptron(x, model, jax.nn.relu),
    "maxout-cnn": maxout_cnn,
    "resnet18-32": resnet,
    "encoder": encoder,
    "lstm": lstm,
}

# Parameters, running statistics, Adam's two moments and its count of steps.
State = tuple[Weights, Weights, Weights, Weights, Array]


def main() -> None:
    job = protocol.read_job()
    # Handing each step to another thread only costs time when the caller waits for it.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    batch = load_file(job["batch"])
    x = jnp.asarray(batch["x"])

    def loss_of(
        parameters: Weights, statistics: Weights, x: Array, target: Array
    ) -> tuple[Array, Weights]:
        model = Layer(parameters, dict(statistics))
        logits = dense(FEATURES[job["network"]](x, model), model / "dense")
        picked = jnp.take_along_axis(jax.nn.log_softmax(logits), target[:, None], 1)
        return -picked.mean(), model.statistics

    def update(state: State, x: Array, target: Array) -> tuple[State, Array]:
        parameters, statistics, first, second, count = state
        differentiated = jax.value_and_grad(loss_of, has_aux=True)
        (loss, statistics), gradients = differentiated(parameters, statistics, x, target)
        count += 1
        first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, gradients)
        second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, gradients)
        rate, correction = job["learning_rate"] / (1 - 0.9**count), 1 / (1 - 0.999**count)
        parameters = jax.tree.map(
            lambda p, m, v: p - rate * m / (jnp.sqrt(v * correction) + 1e-8),
            parameters,
            first,
            second,
        )
        return (parameters, statistics, first, second, count), loss

    start = time.perf_counter()
    parameters: Weights = {}
    statistics: Weights = {}
    for name, value in load_file(job["weights"]).items():
        # Outputs go last: OHWI becomes HWIO, and matrices are transposed.
        (statistics if "running" in name else parameters)[name] = jnp.moveaxis(value, 0, -1)
    first, second = (jax.tree.map(jnp.zeros_like, parameters) for _ in range(2))
    state = (parameters, statistics, first, second, jnp.zeros(()))
    jitted = jax.jit(update, donate_argnums=0)

    def step(target: Array) -> Array:
        nonlocal state
        state, loss = jitted(state, x, target)
        return loss.block_until_ready()

    protocol.serve_training(start, step, [jnp.asarray(row) for row in batch["targets"]])


if __name__ == "__main__":
    main()
