"""The Paddle models that paddle_models.py saves. The small ones are the tests' fixtures."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import paddle
from paddle import nn
from paddle.nn import functional as F
from paddle.vision import models

Extents = list[int | None]


@dataclass
class Case:
    build: Callable[[], Any]
    inputs: list[Extents]
    """None is dynamic. It is fed as 3 on the first axis, and as 5 on the others."""
    integers: dict[int, tuple[int, int]] = field(default_factory=dict)
    """The lowest and the highest value of each input that is int64."""
    dtype: str = "float32"


class Network(nn.Layer):
    """A function of some layers, and then of up to three inputs."""

    def __init__(self, function: Callable[..., Any], *layers: Any) -> None:
        super().__init__()
        self.function, self.layers = function, nn.LayerList(layers)

    def forward(self, x: Any, y: Any = None, z: Any = None) -> Any:
        return self.function(*self.layers, *[each for each in (x, y, z) if each is not None])


class AffineChannel(nn.Layer):
    def __init__(self, channels: int, layout: str) -> None:
        super().__init__()
        self.scale = self.create_parameter([channels])
        self.shift = self.create_parameter([channels])
        self.layout = layout

    def forward(self, x: Any) -> Any:
        return paddle._C_ops.affine_channel(x, self.scale, self.shift, self.layout)


def maxout_cnn(layout: str) -> Any:
    return nn.Sequential(
        nn.Conv2D(3, 8, 3, padding="SAME", stride=2, data_format=layout),
        nn.BatchNorm2D(8, data_format=layout),
        nn.Maxout(2, axis=1 if layout == "NCHW" else 3),
        AffineChannel(4, layout),
        nn.Conv2D(4, 4, 3, padding=[1, 0, 2, 1], groups=4, data_format=layout),
        nn.MaxPool2D(2, ceil_mode=True, data_format=layout),
        nn.Conv2DTranspose(4, 2, 3, stride=2, padding=1, output_padding=1, data_format=layout),
        nn.AvgPool2D(3, 2, 1, exclusive=False, data_format=layout),
        nn.GroupNorm(2, 2, data_format=layout),
        nn.PReLU(2, data_format=layout),
        nn.Upsample(scale_factor=2, mode="bilinear", data_format=layout),
        nn.Pad2D([1, 0, 2, 1], "reflect", data_format=layout),
        nn.Upsample([9, 11], data_format=layout),
        nn.AdaptiveAvgPool2D(2, data_format=layout),
        nn.Flatten(),
        nn.Dropout(0.25),
        nn.Linear(8, 3),
    )


def translate(embed: Any, transformer: Any, ids: Any, target: Any) -> Any:
    mask = transformer.generate_square_subsequent_mask(target.shape[1])
    return transformer(embed(ids), target, tgt_mask=mask)


def recur(lstm: Any, gru: Any, rnn: Any, x: Any, lengths: Any) -> Any:
    y, (hidden, cell) = lstm(x, sequence_length=lengths)
    y, last = gru(y.transpose([1, 0, 2]))
    return rnn(y)[0], hidden, cell, last


def activate(x: Any) -> Any:
    functions = [F.relu, F.relu6, F.hardswish, F.hardsigmoid, F.swish, F.silu, F.gelu, F.sigmoid]
    functions += [F.tanh, F.leaky_relu, F.elu, F.selu, F.celu, F.mish, F.softplus, F.softsign]
    functions += [F.hardtanh, F.softmax, F.log_softmax, F.log_sigmoid, F.tanhshrink]
    return paddle.stack([f(4 * x) for f in functions], -1), F.gelu(x, approximate=True)


def rearrange(x: Any, y: Any) -> Any:
    a, b = paddle.split(x, [1, -1], axis=1)
    joined = paddle.concat([b, a * y.unsqueeze(1)], 1)[:, ::2, 1:]
    picked = paddle.where(joined > 0, joined.exp(), joined**2).clip(0.1, 3).tile([1, 2, 1])
    rows = picked.reshape([x.shape[0], -1]).roll(1, 1).flip([0])
    summary = rows.mean(1, keepdim=True) / rows.max() - rows.sum(0)
    counted = paddle.arange(x.shape[0], dtype="float32").unsqueeze(1).expand([-1, 4])
    return summary.cumsum(1), (x[:, -1] + counted).sqrt().isnan(), rows.argmax(1)


def unroll(layer: Any, x: Any, lengths: Any = None) -> Any:
    return layer(x) if lengths is None else layer(x, sequence_length=lengths)


def signal(conv: Any, pool: Any, norm: Any, x: Any) -> Any:
    return norm(pool(conv(x))), F.dropout(x, 0.25, training=False, mode="downscale_in_infer")


def window_layers() -> list[Any]:
    return [
        nn.Conv2DTranspose(4, 2, 4, stride=2, padding="SAME"),
        nn.Conv2DTranspose(4, 4, 3, stride=3, groups=4, dilation=2),
        nn.Conv2D(4, 2, 3, dilation=2, padding=2, padding_mode="circular"),
        nn.AvgPool2D(3, 2, 1, ceil_mode=True),
        nn.MaxPool2D(3, 2, "SAME"),
        nn.AdaptiveMaxPool2D([3, 2]),
        nn.Upsample(scale_factor=1.5),
        nn.Upsample([4, 9], align_corners=False, mode="bicubic"),
        nn.Upsample([9, 4], align_corners=True, mode="bilinear"),
        nn.Upsample([9, 4], align_mode=1, mode="bilinear"),
        nn.Upsample([1, 4], mode="bilinear"),
        nn.PixelShuffle(2),
        nn.ChannelShuffle(2),
        nn.ZeroPad2D([1, 2, 0, 1]),
        nn.LayerNorm([7, 6]),
        nn.BatchNorm2D(4, weight_attr=False, bias_attr=False),
        nn.LocalResponseNorm(3),
        nn.Dropout2D(),
        nn.PReLU(),
    ]


def slide(*arguments: Any) -> Any:
    *layers, x = arguments
    return [layer(x) for layer in layers], F.interpolate(x, size=x.shape[2:][::-1])


def pick(x: Any, ids: Any) -> Any:
    picked = [x[:, ::-1], x[..., -2:], x[0, 1:3, None], paddle.gather(x, ids, 1), x.topk(2)]
    picked += [x.index_select(ids, 2), F.one_hot(ids, 4), x.unbind(1), x.tril(), x.chunk(2, 2)]
    made = [x * paddle.to_tensor([1.5, 2, 3, 4, 5, 6]), x.expand_as(x.tile([2, 1, 1, 1]))]
    reduced = [F.normalize(x), x.logsumexp(1), x.prod(-1), x.amin([0, 2]), x.std(1), (x > 0).any(1)]
    return picked, made, reduced, paddle.einsum("bij,bkj->bik", x, x), paddle.bmm(x, x.mT), ids // 2


SMALL = {
    "maxout_nchw": Case(partial(maxout_cnn, "NCHW"), [[None, 3, 9, 9]]),
    "maxout_nhwc": Case(partial(maxout_cnn, "NHWC"), [[None, 9, 9, 3]]),
    "transformer": Case(
        lambda: Network(
            translate, nn.Embedding(6, 4, padding_idx=0), nn.Transformer(4, 2, 1, 1, 6)
        ),
        [[None, None], [None, 2, 4]],
        {0: (0, 5)},
    ),
    "recurrent": Case(
        lambda: Network(
            recur,
            nn.LSTM(2, 3, num_layers=2, direction="bidirect"),
            nn.GRU(6, 2, time_major=True),
            nn.SimpleRNN(2, 2, activation="relu", time_major=True),
        ),
        [[None, None, 2], [None]],
        {1: (1, 5)},
    ),
    "cell_loops": Case(
        lambda: Network(unroll, nn.BiRNN(nn.LSTMCell(3, 4), nn.LSTMCell(3, 4))), [[None, 6, 3]]
    ),
    "cell_loop": Case(
        lambda: Network(unroll, nn.RNN(nn.GRUCell(3, 4), is_reverse=True)),
        [[None, None, 3], [None]],
        {1: (1, 5)},
    ),
    "windows": Case(lambda: Network(slide, *window_layers()), [[None, 4, 7, 6]]),
    "picking": Case(lambda: Network(pick), [[None, 4, 6], [None]], {1: (0, 3)}),
    "activations": Case(lambda: Network(activate), [[None, 4]]),
    "rearranging": Case(lambda: Network(rearrange), [[None, 3, 4], [None, 4]]),
    "signal": Case(
        lambda: Network(signal, nn.Conv1D(2, 3, 3), nn.MaxPool1D(2), nn.InstanceNorm1D(3)),
        [[None, 2, 12]],
    ),
}


def encode(layer: Any, x: Any, mask: Any) -> Any:
    return layer(x, mask.unsqueeze([1, 2]) > 0)


def attend(x: Any) -> Any:
    return F.scaled_dot_product_attention(x, x * 2, x, is_causal=True)


VISION = """alexnet densenet121 googlenet inception_v3 mobilenet_v1 mobilenet_v2 mobilenet_v3_small
resnet18 resnext50_32x4d shufflenet_v2_swish shufflenet_v2_x0_5 squeezenet1_1 vgg11"""
SIDES = {"alexnet": 224, "googlenet": 224, "inception_v3": 96}

LARGE = {
    "lenet": Case(models.LeNet, [[None, 1, 28, 28]]),
    "encoder": Case(
        lambda: Network(
            encode,
            nn.TransformerEncoder(
                nn.TransformerEncoderLayer(32, 4, 64, activation="gelu", normalize_before=True), 2
            ),
        ),
        [[None, None, 32], [None, None]],
        {1: (0, 5)},
    ),
    "attention": Case(lambda: Network(attend), [[None, None, 2, 8]]),
    "lstm_cell": Case(lambda: Network(lambda cell, x: cell(x)[1], nn.LSTMCell(3, 4)), [[None, 3]]),
    # Among millions of units, float32 tips some ReLU or maximum over, and with it a gradient.
    **{
        name: Case(getattr(models, name), [[None, 3, *[SIDES.get(name, 64)] * 2]], {}, "float64")
        for name in VISION.split()
    },
}
