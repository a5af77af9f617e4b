// Resampling, cropping and colour. Images are [batch, channels, spatial...] in layout NCHW and
// [batch, spatial..., channels] in NHWC.
#pragma once

#include <limits>

#include "pullback/graph.hpp"
#include "pullback/ops/conv.hpp"
#include "pullback/ops/reduce.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// How a value between pixels is found.
enum class Interpolation : std::uint8_t {
  nearest,
  linear,
  cubic,  ///< Keys' cubic convolution
  // The rest are for `resize` alone.
  area,      ///< the mean of the pixels that a result pixel touches
  lanczos3,  ///< a windowed sinc over 3 pixels to each side
  lanczos5,  ///< the same over 5
  gaussian,  ///< of deviation 0.5 and radius 1.5
  mitchell,  ///< the cubic of Mitchell and Netravali, with B = C = 1/3
};

/// Where in the input result pixel i lies, with ONNX's names.
enum class ResizeCoordinates : std::uint8_t {
  half_pixel,            ///< (i + 0.5) / scale - 0.5
  half_pixel_symmetric,  ///< the same, centred if the scale gives no whole number of pixels
  pytorch_half_pixel,    ///< the same, but 0 for a result of one pixel
  align_corners,         ///< the first and last pixels coincide
  asymmetric,            ///< i / scale
  tf_crop_and_resize,    ///< the first and last pixels lie on the bounds in `roi`
};

/// Which pixel is nearest to a position.
enum class NearestMode : std::uint8_t { round_prefer_floor, round_prefer_ceil, floor, ceil };

/// What `size` means: exact extents, or a bound for one scale that keeps the aspect ratio.
enum class ResizeFit : std::uint8_t { stretch, not_larger, not_smaller };

/// Options of `resize`.
struct ResizeOptions {
  /// The new extents, or else factors for the old ones: one per axis, or one for all. A scaled
  /// extent rounds down, and a factor counts as the simplest fraction with its float32 value.
  std::optional<Shape> size = {};
  std::optional<std::vector<double>> scales = {};
  Interpolation mode = Interpolation::nearest;
  /// PyTorch's "nearest" is `asymmetric` with `NearestMode::floor`.
  ResizeCoordinates coordinates = ResizeCoordinates::half_pixel;
  NearestMode nearest_mode = NearestMode::round_prefer_floor;
  /// Widens the filter when shrinking, so that every pixel counts.
  bool antialias = false;
  double cubic_coefficient = -0.75;
  /// Leaves out taps beyond the border, which otherwise repeat the edge.
  bool exclude_outside = false;
  ResizeFit fit = ResizeFit::stretch;
  /// For `tf_crop_and_resize`: all starts and then all ends, with 0 and 1 for the outer pixels.
  std::optional<std::vector<double>> roi = {};
  /// The result where `roi` leaves the input.
  double extrapolation_value = 0;
  /// The axes to resize; by default the layout's spatial ones.
  Axes axes = {};
  Layout layout = Layout::NCHW;
};

/// x, resampled along each axis in turn. Integers are interpolated in float64, rounded and
/// saturated.
Var resize(Var x, const ResizeOptions& options);

/// What lies beyond an image's border.
enum class GridPadding : std::uint8_t { zeros, border, reflection };

/// Options of `grid_sample`.
struct GridSampleOptions {
  Interpolation mode = Interpolation::linear;
  GridPadding padding_mode = GridPadding::zeros;
  /// Whether -1 and 1 are the centres of the outer pixels, rather than their outer edges.
  bool align_corners = false;
  Layout layout = Layout::NCHW;
};

/// x, interpolated at the points of `grid` [batch, spatial..., axes]. Coordinates go from -1 to 1
/// and name the last spatial axis first: (x, y) for an image. A point that is NaN gives NaN.
Var grid_sample(Var x, Var grid, const GridSampleOptions& options = {});

/// Options of `affine_grid`.
struct AffineGridOptions {
  /// The grid's spatial extents.
  Shape size;
  bool align_corners = false;
};

/// The grid for `grid_sample` that applies the affine maps `theta` [batch, axes, axes + 1].
Var affine_grid(Var theta, const AffineGridOptions& options);

/// Options of `crop`.
struct CropOptions {
  /// The first pixel and the extents of the result, per spatial axis or one for all.
  Shape offsets = {0};
  Shape size;
  Layout layout = Layout::NCHW;
};

/// A box of x, which must lie within it.
Var crop(Var x, const CropOptions& options);

/// The middle of x, with zeros around it where it is too small. Odd amounts are larger at the end.
Var center_crop(Var x, const SizeOptions& options);

/// Options of `crop_and_resize`.
struct CropAndResizeOptions {
  /// The height and width of each crop.
  Shape size;
  Interpolation mode = Interpolation::linear;
  /// The result where a box leaves its image.
  double extrapolation_value = 0;
  Layout layout = Layout::NCHW;
};

/// One crop per row (y1, x1, y2, x2) of `boxes`, from image `image_indices[row]`. 0 and 1 are the
/// centres of the outer pixels, as in TensorFlow. Boxes must be finite.
Var crop_and_resize(Var x, Var boxes, Var image_indices, const CropAndResizeOptions& options);

/// Options of `roi_align`.
struct RoiAlignOptions {
  /// How many bins each box has, down and across.
  Shape size;
  /// Turns the boxes' coordinates into pixels of x.
  double spatial_scale = 1;
  /// Samples per bin and axis; 0 takes one per pixel, rounding up.
  std::int64_t sampling_ratio = 0;
  /// Whether pixel centres lie at halves. Otherwise they lie at integers, and boxes are at least
  /// one pixel large.
  bool aligned = false;
  Layout layout = Layout::NCHW;
};

/// The means of bilinear samples in a grid of bins, per row (x1, y1, x2, y2) of `boxes`, from image
/// `image_indices[row]`. Boxes must be finite.
Var roi_align(Var x, Var boxes, Var image_indices, const RoiAlignOptions& options);

/// Options of `extract_patches` and `combine_patches`.
struct PatchOptions {
  Ints kernel;
  Ints strides = {1};
  Padding padding = Padding::explicit_pads;
  Ints pads = {0};
  Ints dilations = {1};
  Layout layout = Layout::NCHW;
};

/// im2col: each window of x becomes the channels of one pixel, in the order of a filter of `conv`.
Var extract_patches(Var x, const PatchOptions& options);
/// col2im, the transpose of that: adds patches up into an image of spatial extents `size`. The
/// patches' spatial axes may be flattened into one.
Var combine_patches(Var patches, const Shape& size, const PatchOptions& options);

/// Options of `non_max_suppression`.
struct NonMaxSuppressionOptions {
  /// The most boxes to keep per image and class.
  std::int64_t max_boxes = std::numeric_limits<std::int64_t>::max();
  /// A box is dropped if its intersection over union with a kept one is above this.
  double iou_threshold = 0.5;
  /// Only boxes that score above this are kept.
  double score_threshold = -std::numeric_limits<double>::infinity();
  /// Whether a box is its centre and its extents, rather than two opposite corners.
  bool centered = false;
};

/// Keeps boxes greedily, best score first. For boxes [n, 4] and scores [n] it gives their indices;
/// for boxes [batch, n, 4] and scores [batch, classes, n], rows of (image, class, box).
Var non_max_suppression(Var boxes, Var scores, const NonMaxSuppressionOptions& options = {});

/// Options of `rgb_to_hsv` and the functions like it.
struct ColorOptions {
  Layout layout = Layout::NCHW;
};

/// Conversions between colour spaces, over three channels. Hue goes from 0 to 1, and is 0 for grey.
Var rgb_to_hsv(Var x, const ColorOptions& options = {});
Var hsv_to_rgb(Var x, const ColorOptions& options = {});
Var rgb_to_yuv(Var x, const ColorOptions& options = {});
Var yuv_to_rgb(Var x, const ColorOptions& options = {});
Var rgb_to_yiq(Var x, const ColorOptions& options = {});
Var yiq_to_rgb(Var x, const ColorOptions& options = {});
/// One channel of luma: 0.299 R + 0.587 G + 0.114 B.
Var rgb_to_grayscale(Var x, const ColorOptions& options = {});

// The amounts below broadcast to one channel of x, so that each image can have its own.

/// Scales each pixel's distance from the mean of its image and channel.
Var adjust_contrast(Var x, const Operand& factor, const ColorOptions& options = {});
/// Turns the hue of RGB pixels by `delta` full turns.
Var adjust_hue(Var x, const Operand& delta, const ColorOptions& options = {});
/// Scales the saturation of RGB pixels, keeping it between 0 and 1.
Var adjust_saturation(Var x, const Operand& factor, const ColorOptions& options = {});

}  // namespace pullback
#pragma GCC visibility pop
