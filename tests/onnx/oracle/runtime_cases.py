"""Writes ../runtime_cases.npz: models of ONNX Runtime's own operators and of scikit-learn, with
what ONNX Runtime computes. It needs onnxruntime, scikit-learn and skl2onnx; the tests do not.

Case NAME has the bytes "NAME/model", each input as "NAME/in/INPUT", and output I as "NAME/out/I".
"""

import warnings
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper
from skl2onnx import to_onnx
from sklearn import impute, linear_model, neural_network, preprocessing, svm
from sklearn.pipeline import make_pipeline

random = np.random.default_rng(0)
arrays = {}


def floats(*shape):
    return random.standard_normal(shape, dtype="float32")


def ints(values, dtype="int32"):
    return np.array(values, dtype)


def codes(*shape, dtype="uint8"):
    return random.integers(0, 100, shape).astype(dtype)


def record(name, model, feeds):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    arrays[f"{name}/model"] = np.frombuffer(model.SerializeToString(), "uint8")
    arrays.update({f"{name}/in/{key}": value.copy() for key, value in feeds.items()})
    for i, result in enumerate(session.run(None, feeds)):
        if isinstance(result, list):  # A map from labels to scores, for each row.
            result = np.array([list(row.values()) for row in result], "float32")
        if result.dtype == object:
            result = np.searchsorted(LABELS, result.astype(str))
        arrays[f"{name}/out/{i}"] = result


def case(op, *inputs, outputs="y", domain="com.microsoft", fed=(0,), **attributes):
    """The inputs at `fed` have a symbolic batch, and the others are initialisers."""
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    results = outputs.split(",")
    node = helper.make_node(op, names, results, domain=domain, **attributes)
    declared = [
        helper.make_tensor_value_info(
            names[i],
            helper.np_dtype_to_tensor_dtype(inputs[i].dtype),
            ["batch", *inputs[i].shape[1:]] if inputs[i].ndim else [],
        )
        for i in fed
    ]
    stored = [
        numpy_helper.from_array(x, names[i])
        for i, x in enumerate(inputs)
        if names[i] and i not in fed
    ]
    wanted = [helper.make_empty_tensor_value_info(name) for name in results if name]
    versions = {"": 21, "com.microsoft": 1, "ai.onnx.ml": 1}
    model = helper.make_model(
        helper.make_graph([node], op, declared, wanted, stored),
        opset_imports=[helper.make_opsetid(*each) for each in versions.items()],
        ir_version=10,
    )
    number = sum(key.startswith(f"{op} ") and key.endswith("/model") for key in arrays)
    record(f"{op} {number}", model, {names[i]: inputs[i] for i in fed})


def layers():
    x, v = floats(2, 3, 4), [floats(4) for _ in range(3)]
    case("Gelu", x)
    case("BiasGelu", x, v[0])
    case("FastGelu", x)
    case("FastGelu", x, v[0])
    case("QuickGelu", x)
    case("QuickGelu", x, alpha=1.0)
    case("SimplifiedLayerNormalization", x, v[0], domain="", epsilon=0.01)
    case("SkipLayerNormalization", x, floats(2, 3, 4), *v, outputs="y,,,sum", fed=(0, 1))
    case("SkipLayerNormalization", x, floats(3, 4), v[0], epsilon=0.1)
    case("SkipSimplifiedLayerNormalization", x, floats(2, 3, 4), *v[:2], outputs="y,,,sum")
    ids, segments = ints([[1, 4, 2], [0, 3, 3]]), ints([[0, 0, 1], [0, 1, 1]])
    mask = ints([[1, 1, 1], [1, 1, 0]])
    tables = floats(5, 4), floats(6, 4), floats(2, 4)
    case(
        "EmbedLayerNormalization",
        ids,
        segments,
        *tables,
        *v[:2],
        mask,
        outputs="y,lengths,sum",
        fed=(0, 1, 7),
    )
    case(
        "EmbedLayerNormalization",
        ids,
        None,
        *tables[:2],
        None,
        *v[:2],
        None,
        ids[:1] + 1,
        outputs="y,lengths",
    )
    case("FusedMatMul", x, floats(5, 4), transB=1, alpha=0.5)
    case("FusedMatMul", floats(3, 2, 4), floats(3, 2, 5), transA=1, transBatchA=1, transBatchB=1)
    case(
        "FusedGemm",
        x[0],
        floats(2, 4),
        floats(2),
        transB=1,
        activation="LeakyRelu",
        activation_alpha=0.2,
    )
    clip = {"activation": "Clip", "activation_params": [-1.0, 2.0]}
    case("FusedConv", floats(1, 2, 4, 4), floats(3, 2, 3, 3), floats(3), floats(1, 3, 2, 2), **clip)


def quantized():
    x, b, scales = floats(2, 3, 4), codes(4, 5), abs(floats(5)) / 50
    case("DynamicQuantizeMatMul", x, b, scales, codes(5), floats(5))
    case("MatMulIntegerToFloat", codes(2, 3, 4), b, scales[:1], scales, codes(1), codes(5))
    operands = codes(2, 3, 4), codes(4, 12), floats(12), scales[:1], scales[1:2], ints([3, 2])
    case("QAttention", *operands, codes(1), codes(1), num_heads=2)
    tables = codes(5, 4), codes(3, 4), codes(2, 4), codes(4), codes(4)
    steps = [np.array(each) for each in [*scales, *codes(5)]]
    operands = codes(2, 3, dtype="int32") % 5, codes(2, 3, dtype="int32") % 2, *tables, None, *steps
    case("QEmbedLayerNormalization", *operands, outputs="y,lengths", fed=(0, 1))
    ids = ints([[2, 0], [1, 2]], "int64")
    case("GatherBlockQuantized", codes(3, 16), ids, floats(3, 2), fed=(1,), block_size=16)
    case(
        "GatherBlockQuantized",
        codes(3, 24),
        ids,
        floats(3, 3),
        codes(3, 2),
        fed=(1,),
        block_size=16,
    )
    case("GatherBlockQuantized", codes(3, 32), ids, floats(3, 2), fed=(1,), block_size=16, bits=8)
    for dtype in 21, 22:
        table = codes(3, 32) % 8
        table = table.astype(helper.tensor_dtype_to_np_dtype(dtype))
        case("GatherBlockQuantized", table, ids, floats(3, 2), fed=(1,), block_size=16)


def attention():
    x, projection = floats(2, 3, 4), (floats(4, 12), floats(12))
    flags = ints([[1, 1, 1], [0, 1, 1]])
    for mask in None, ints([3, 2]), flags, flags * [[1], [0]], codes(2, 3, 3) % 2:
        mask = None if mask is None else mask.astype("int32")
        case("Attention", x, *projection, mask, num_heads=2, mask_filter_value=-20.0)
    case("Attention", x, *projection, ints([3, 3, 0, 1]), num_heads=2, fed=())
    case(
        "Attention",
        x,
        floats(4, 14),
        floats(14),
        flags,
        None,
        floats(1, 2, 3, 3),
        num_heads=2,
        qkv_hidden_sizes=[4, 4, 6],
        scale=0.3,
        fed=(0, 3),
    )
    case(
        "Attention",
        x,
        *projection,
        None,
        floats(2, 2, 2, 5, 2),
        outputs="y,present",
        num_heads=2,
        unidirectional=1,
    )

    k, v, past = floats(2, 5, 4), floats(2, 5, 6), (floats(2, 2, 4, 2), floats(2, 2, 4, 2))
    case(
        "MultiHeadAttention",
        x,
        k,
        v,
        floats(14),
        ints([5, 2]),
        floats(2, 1, 3, 5),
        num_heads=2,
        fed=(0, 1, 2, 4),
    )
    case("MultiHeadAttention", x, *past, floats(12), num_heads=2)
    case(
        "MultiHeadAttention",
        x,
        x / 2,
        -x,
        None,
        None,
        None,
        *past,
        outputs="y,keys,values",
        num_heads=2,
        unidirectional=1,
        fed=(0, 1, 2, 6, 7),
    )

    angles = np.cos(floats(9, 2)), np.sin(floats(9, 2))
    positions = ints([[0, 1, 2], [4, 5, 8]], "int64")
    case("RotaryEmbedding", floats(2, 3, 8), positions, *angles, fed=(0, 1))
    case("RotaryEmbedding", floats(2, 2, 3, 4), ints([3], "int64"), *angles, interleaved=1)
    case(
        "RotaryEmbedding", floats(2, 3, 12), positions, *angles, num_heads=2, rotary_embedding_dim=4
    )


def grouped(batch, length, room, ends, *rest, packed=False, **attributes):
    operands = [floats(batch, length, heads * 16) / 2 for heads in (4, 2, 2)]
    if packed:
        operands = [np.concatenate(operands, -1), None, None]
    cache = [None if room is None else floats(batch, 2, room, 16) for _ in range(2)]
    for each in cache if room else []:
        for row, end in enumerate(ends):
            each[row, :, end - length :] = 0
    inputs = [*operands, *cache, ints(ends) - 1, ints(max(ends)), *rest]
    fed = [i for i in range(7) if inputs[i] is not None]
    heads = {"num_heads": 4, "kv_num_heads": 2}
    case("GroupQueryAttention", *inputs, outputs="y,keys,values", fed=fed, **heads, **attributes)


def grouped_attention():
    angles = np.cos(floats(9, 8)), np.sin(floats(9, 8))
    grouped(2, 3, None, [3, 3])
    grouped(2, 3, 0, [3, 3], *angles, packed=True, do_rotary=1)
    grouped(2, 1, 4, [5, 3], *angles, do_rotary=1, rotary_interleaved=1, scale=0.1)
    grouped(1, 3, 2, [5], *angles, do_rotary=1, local_window_size=2, softcap=0.5)
    grouped(2, 1, 8, [4, 6], smooth_softmax=1)
    grouped(
        1, 2, 3, [5], *angles, ints([[6, 8]], "int64"), floats(1, 4, 2, 5), floats(4), do_rotary=1
    )


LABELS = np.array(["fern", "moss", "oak"])


def estimators():
    x, y = floats(30, 3), np.arange(30) % 3
    scaled = (
        preprocessing.StandardScaler(),
        preprocessing.MinMaxScaler(),
        preprocessing.RobustScaler(),
    )
    network = {"hidden_layer_sizes": 4, "random_state": 0}
    for name, steps, target in [
        ("logistic", [*scaled, linear_model.LogisticRegression()], y + 1),
        ("logistic of two", [linear_model.LogisticRegression()], LABELS[y % 2]),
        (
            "one against the rest",
            [linear_model.SGDClassifier("log_loss", alpha=1, random_state=0)],
            y,
        ),
        ("margin", [svm.LinearSVC()], y % 2),
        ("ridge", [preprocessing.Normalizer(), linear_model.Ridge()], floats(30, 2)),
        ("network", [scaled[0], neural_network.MLPClassifier(**network)], LABELS[y]),
        ("network of two", [neural_network.MLPClassifier(**network)], y % 2),
        ("regressing network", [neural_network.MLPRegressor(**network)], y),
        ("categories", [preprocessing.Binarizer(), preprocessing.OneHotEncoder()], y),
    ]:
        model = make_pipeline(*steps) if len(steps) > 1 else steps[0]
        record(name, to_onnx(model.fit(x, target), x[:1]), {"X": x[:6]})
    for name, target in ("unmapped texts", LABELS[y]), ("unmapped numbers", y + 5):
        model = neural_network.MLPClassifier(**network).fit(x, target)
        record(name, to_onnx(model, x[:1], options={"zipmap": False}), {"X": x[:6]})
    model = make_pipeline(scaled[1], linear_model.PoissonRegressor()).fit(x, y)
    record("counts", to_onnx(model, x[:1]), {"X": x[:6]})
    x[1, 2] = np.nan
    record("imputer", to_onnx(impute.SimpleImputer().fit(x), x[:1]), {"X": x[:3]})
    ml = {"domain": "ai.onnx.ml"}
    for norm in "MAX", "L1", "L2":
        case("Normalizer", floats(3, 4) * ints([[1], [0], [1]], "float32"), norm=norm, **ml)
    case("FeatureVectorizer", floats(2, 3), floats(2, 1), inputdimensions=[2, 2], **ml)
    line = {"coefficients": [1.0, -2.0], "intercepts": [0.5], "classlabels_ints": [4, 7]}
    case("LinearClassifier", floats(5, 2), outputs="y,z", post_transform="LOGISTIC", **line, **ml)


warnings.simplefilter("ignore")
for topic in layers, quantized, attention, grouped_attention, estimators:
    topic()
np.savez_compressed(Path(__file__).parent.parent / "runtime_cases.npz", **arrays)
