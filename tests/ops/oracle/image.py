"""Image ops, from PyTorch, ONNX's reference implementation, SciPy and colorsys."""

import colorsys
import itertools
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from cases import Cases
from onnx import helper
from onnx.reference import ReferenceEvaluator
from scipy.ndimage import map_coordinates

cases = Cases("image")
floats, add = cases.floats, cases.add
add_values = partial(add, gradients=False)


def onnx(op, *inputs, **attrs):
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    feeds = {name: np.asarray(x) for name, x in zip(names, inputs, strict=True) if name}
    node = helper.make_node(op, names, ["y"], **attrs)
    return ReferenceEvaluator(node).run(None, feeds)[0]


def resizes():
    x = floats(1, 1, 5, 3)
    for mode, name in ("bilinear", "linear"), ("bicubic", "cubic"):
        for corners, coordinates in (False, "half_pixel"), (True, "align_corners"):
            attrs = {"mode": name, "coordinates": coordinates}
            reference = partial(F.interpolate, size=(3, 4), mode=mode, align_corners=corners)
            add("resize", reference, x, size=[3, 4], **attrs)
        reference = partial(F.interpolate, size=(2, 4), mode=mode, antialias=True)
        attrs = {"antialias": True, "exclude_outside": True, "cubic_coefficient": -0.5}
        add("resize", reference, x, size=[2, 4], mode=name, **attrs)
    reference = partial(F.interpolate, size=(3, 7))
    add("resize", reference, x, size=[3, 7], coordinates="asymmetric", nearest_mode="floor")

    def gradient(dy):
        source = x.clone().requires_grad_()
        y = F.interpolate(source, (3, 4), mode="bilinear")
        return torch.autograd.grad(y, source, dy, create_graph=True)[0]

    attrs = {"shape": [1, 1, 5, 3], "size": [3, 4], "mode": "linear"}
    add("resize_backward", gradient, floats(1, 1, 3, 4), **attrs)

    def like_onnx(x, **attrs):
        names = {"coordinates": "coordinate_transformation_mode", "fit": "keep_aspect_ratio_policy"}
        lists = [attrs.get(name) for name in ("roi", "scales", "size")]
        rest = {names.get(k, k): v for k, v in attrs.items() if not isinstance(v, list)}
        axes = list(range(x.dim()))
        add_values("resize", lambda x: onnx("Resize", x, *lists, **rest), x, axes=axes, **attrs)

    x = floats(7)
    for mode in "round_prefer_floor", "round_prefer_ceil", "floor", "ceil":
        like_onnx(floats(3), scales=[2.0], coordinates="asymmetric", nearest_mode=mode)
    for coordinates in "half_pixel", "half_pixel_symmetric", "asymmetric":
        like_onnx(x, scales=[0.6], mode="linear", coordinates=coordinates)
    like_onnx(x, size=[1], mode="linear", coordinates="pytorch_half_pixel")
    # The reference works out cubic weights in float32, whatever the input.
    like_onnx(x.float(), size=[3], mode="cubic", antialias=1)
    like_onnx(x.float(), size=[9], mode="cubic", exclude_outside=1)
    crop = {"coordinates": "tf_crop_and_resize", "extrapolation_value": 9.0}
    like_onnx(floats(3, 4), size=[3, 3], roi=[0.25, 0.5, 1.25, 1.0], mode="linear", **crop)
    for fit in "not_larger", "not_smaller":
        like_onnx(floats(3, 5), size=[4, 4], mode="linear", fit=fit)


def samplers():
    x = floats(1, 1, 3, 4)
    grid = torch.cat([floats(1, 1, 3, 2, low=-reach, high=reach) for reach in (1, 3)], 1)
    modes = {"nearest": "nearest", "linear": "bilinear", "cubic": "bicubic"}
    paddings = "zeros", "border", "reflection"
    for mode, padding, corners in itertools.product(modes, paddings, (False, True)):
        attrs = {"padding_mode": padding, "align_corners": corners}
        reference = partial(F.grid_sample, mode=modes[mode], **attrs)
        add("grid_sample", reference, x, grid, mode=mode, **attrs)

    def volume(x, grid):
        return F.grid_sample(x.movedim(-1, 1), grid, align_corners=False).movedim(1, -1)

    inputs = floats(2, 2, 2, 3, 2), floats(2, 1, 2, 1, 3, low=-1, high=1)
    add("grid_sample", volume, *inputs, layout="NHWC")
    for size, corners in ([2, 3], False), ([3, 2, 2], True):
        reference = partial(F.affine_grid, size=[1, 1, *size], align_corners=corners)
        theta = floats(1, len(size), len(size) + 1)
        add("affine_grid", reference, theta, size=size, align_corners=corners)

    def bags(table, indices, weights):
        return F.embedding_bag(indices, table, mode="sum", per_sample_weights=weights)

    add("blend_rows", bags, floats(4, 2), cases.integers(2, 3, low=0, high=3), floats(2, 3))


def crops():
    x = floats(1, 1, 5, 3)
    add("crop", lambda x: x[..., 2:4, 1:], x, offsets=[2, 1], size=2)
    add_values("center_crop", lambda x: onnx("CenterCropPad", x, [1, 1, 2, 6]), x, size=[2, 6])

    def crop_and_resize(x, boxes, images):
        def one(image, y1, x1, y2, x2):
            rows, columns = np.linspace(y1, y2, 2) * 3, np.linspace(x1, x2, 3) * 4
            points = np.meshgrid(rows, columns, indexing="ij")
            return [map_coordinates(channel, points, order=1, cval=9) for channel in image]

        return np.array([one(x[images[i]].numpy(), *box) for i, box in enumerate(boxes.tolist())])

    x, images = floats(2, 1, 4, 5), [1, 0]
    boxes = np.array([[0.1, 0.9, 1.0, 0.2], [0.3, -0.2, 0.6, 0.7]])
    attrs = {"size": [2, 3], "extrapolation_value": 9}
    add_values("crop_and_resize", crop_and_resize, x, boxes, images, **attrs)

    boxes = np.array([[-4.0, 1, 9, 12], [2, 3, 3, 4]])
    for aligned, ratio in (True, 0), (False, 0), (True, 2):
        attrs = {"spatial_scale": 0.5, "sampling_ratio": ratio}
        mode = "half_pixel" if aligned else "output_half_pixel"
        shape = {"output_height": 2, "output_width": 3, "coordinate_transformation_mode": mode}
        reference = partial(onnx, "RoiAlign", **shape, **attrs)
        add_values("roi_align", reference, x, boxes, images, size=[2, 3], aligned=aligned, **attrs)


def patches():
    window = {"kernel_size": 2, "dilation": (2, 1), "padding": (1, 0), "stride": (1, 2)}
    attrs = {"kernel": 2, "dilations": [2, 1], "pads": [1, 0], "strides": [1, 2]}

    def unfold(x):
        return F.unfold(x, **window).unflatten(2, (2, 2))

    def unfold_channels_last(x):
        return unfold(x.movedim(-1, 1)).unflatten(1, (2, 4)).permute(0, 3, 4, 2, 1).flatten(3)

    add("extract_patches", unfold, floats(1, 2, 2, 5), **attrs)
    add("extract_patches", unfold_channels_last, floats(1, 2, 5, 2), layout="NHWC", **attrs)
    fold = partial(F.fold, output_size=(2, 5), **window)
    add("combine_patches", fold, floats(1, 8, 4), size=[2, 5], **attrs)


def suppressions():
    boxes, scores = floats(2, 6, 4, low=0, high=2), floats(2, 2, 6)
    limits = [4], np.array([0.125]), np.array([-1.5])
    select = partial(onnx, "NonMaxSuppression")
    add_values("non_max_suppression", select, boxes, scores, *limits)
    centered = partial(select, center_point_box=1)
    add_values("non_max_suppression", centered, boxes, scores, *limits, centered=True)

    def padded(boxes, scores, *limits):
        kept = select(boxes, scores, *limits)[:, 2]
        return np.pad(kept, (0, 6 - len(kept)), constant_values=-1)[None, None]

    add_values("suppress_boxes", padded, boxes[:1], scores[:1, :1], *limits)


def colors():
    x = floats(1, 3, 8, low=0, high=1)
    x[0, :, 0], x[0, :, 1] = 0, 0.5

    def per_pixel(op, convert, *amount):
        def reference(x, *_):
            return np.array([convert(*pixel) for pixel in x[0].T.tolist()]).T[None]

        add_values(op, reference, x, *map(np.float64, amount))

    def adjusted(delta, factor, *rgb):
        h, s, v = colorsys.rgb_to_hsv(*rgb)
        return colorsys.hsv_to_rgb((h + delta) % 1, min(s * factor, 1), v)

    per_pixel("rgb_to_hsv", colorsys.rgb_to_hsv)
    per_pixel("hsv_to_rgb", colorsys.hsv_to_rgb)
    per_pixel("adjust_hue", partial(adjusted, -0.4, 1), -0.4)
    per_pixel("adjust_saturation", partial(adjusted, 0, 1.5), 1.5)
    per_pixel("rgb_to_grayscale", lambda r, g, b: [0.299 * r + 0.587 * g + 0.114 * b])

    def contrast(x, factor):
        return torch.lerp(x.mean(2, keepdim=True), x, factor)

    add("adjust_contrast", contrast, x, floats())

    chroma = {
        "yuv": [[-0.14714119, -0.28886916, 0.43601035], [0.61497538, -0.51496512, -0.10001026]],
        "yiq": [[0.59590059, -0.27455667, -0.32134392], [0.21153661, -0.52273617, 0.31119955]],
    }
    for space, rows in chroma.items():
        matrix = torch.tensor([[0.299, 0.587, 0.114], *rows], dtype=torch.float64)
        add(f"rgb_to_{space}", matrix.matmul, floats(1, 3, 2))
        add(f"{space}_to_rgb", matrix.inverse().matmul, floats(1, 3, 2))


resizes()
samplers()
crops()
patches()
suppressions()
colors()
cases.write()
