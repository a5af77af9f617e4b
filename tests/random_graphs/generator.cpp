// Each step applies a layer or an op to one of the values so far. Magnitudes stay near 1, so that
// rounding errors have a known size.
#include <cmath>
#include <numeric>
#include <random>

#include "random_graphs/random_graph.hpp"

namespace pullback::testing {
namespace {

class Generator {
 public:
  explicit Generator(std::uint64_t seed) : sample_{Graph({.seed = seed}), {}, seed}, random_(seed) {
    dims_ = {{"n", chance(12) ? 0 : between(1, 4)}, {"t", between(1, 9)}};
    if (is_large()) {
      dims_["n"] = between(1, 2);
      const Var image = input({"n", between(3, 48), between(24, 56), between(24, 56)}, 1);
      values_.push_back(image_layout_ == Layout::NCHW ? image : permute(image, {0, 2, 3, 1}));
      return;
    }
    Shape shape(between(1, 4));
    for (Dim& dim : shape) dim = chance(40) ? 0 : chance(3) ? 2 * between(1, 9) : between(1, 7);
    if (chance(2)) shape[0] = "n";
    if (shape.size() > 1 && chance(3)) shape[between(1, std::ssize(shape) - 1)] = "t";
    values_.push_back(input(shape, 1));
  }

  RandomGraph generate() && {
    for (std::int64_t count = is_large() ? between(1, 2) : 0; count > 0; --count)
      values_.push_back(image_block(values_.back()));
    const std::int64_t most_elements = is_large() ? 200'000 : 20'000;
    for (std::int64_t count = is_large() ? between(0, 3) : between(2, 14); count > 0; --count) {
      const Var x = chance(4) ? any_value() : values_.back();
      const Var y = any_step(x);
      if (y.exists() && y != x && y.rank() <= 5 && size(element_count(y.shape())) <= most_elements)
        values_.push_back(y);
    }
    Vars outputs = {values_.back()};
    for (const Var value : std::span(values_).first(values_.size() - 1)) {
      if (chance(5)) outputs.push_back(value);
    }
    sample_.graph.set_outputs(outputs);
    // The mode cannot change once a derivative has been taken.
    if (chance(2) && !has_tangent_) sample_.graph = for_training(sample_.graph);
    return std::move(sample_);
  }

 private:
  // None if the step that is drawn does not suit x.
  Var any_step(Var x) {
    using G = Generator;
    static constexpr Var (G::* steps[])(Var) = {
        &G::activation,  &G::activation,  &G::arithmetic, &G::arithmetic, &G::arithmetic,
        &G::permuted,    &G::permuted,    &G::reshaped,   &G::rearranged, &G::reduced,
        &G::product,     &G::product,     &G::convolved,  &G::convolved,  &G::pooled,
        &G::per_channel, &G::per_channel, &G::normalized, &G::attended,   &G::recurrent,
        &G::controlled,  &G::mapped,      &G::tangent};
    return (this->*steps[between(0, std::ssize(steps) - 1)])(x);
  }

  // Winograd's algorithm, chained convolutions and work for several threads need large images.
  bool is_large() const { return sample_.seed % 50 == 49; }

  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(random_() % (high - low + 1));
  }
  bool chance(std::int64_t one_in) { return between(1, one_in) == 1; }
  Var any_value() { return values_[between(0, std::ssize(values_) - 1)]; }
  std::int64_t size(const Dim& dim) const { return dim.substitute(dims_).value(); }
  std::int64_t axis_of(Var x) { return between(-x.rank(), x.rank() - 1); }
  Layout layout() { return chance(2) ? Layout::NCHW : Layout::NHWC; }
  std::string name() { return "v" + std::to_string(names_++); }
  // Wide enough, now and then, for whole register tiles.
  std::int64_t width() { return chance(3) ? 8 * between(2, 5) : between(1, 12); }

  Tensor drawn(const Shape& shape, double scale, double center = 0) {
    Ints extents;
    for (const Dim& dim : shape) extents.push_back(size(dim));
    std::vector<float> values(size(element_count(shape)));
    for (float& value : values)
      value = static_cast<float>(center +
                                 scale * (static_cast<double>(random_() >> 40) / (1 << 23) - 1));
    return Tensor::from<float>(extents, values);
  }

  Var input(const Shape& shape, double scale) {
    const Var x = sample_.graph.input(name(), float32, shape);
    sample_.feeds[x.name()] = drawn(shape, scale);
    return x;
  }

  Var leaf(const Shape& shape, double scale = 1) {
    if (!is_concrete(shape) || chance(6)) return input(shape, scale);
    const Tensor value = drawn(shape, scale);
    return chance(5) ? sample_.graph.constant(value) : sample_.graph.parameter(name(), value);
  }
  Var weight(const Shape& shape, const Dim& fan_in) {
    return leaf(shape, 1.5 / std::sqrt(1.0 + static_cast<double>(size(fan_in))));
  }
  Var optional_leaf(const Shape& shape) { return chance(3) ? Var() : leaf(shape); }

  // Something that broadcasts to x: an earlier value if one does, else a new one.
  Var partner(Var x) {
    const Var other = any_value();
    if (other.rank() <= x.rank() &&
        std::equal(other.shape().rbegin(), other.shape().rend(), x.shape().rbegin(),
                   [](const Dim& a, const Dim& b) { return a == b || a == 1; }))
      return other;
    if (chance(4))
      return sample_.graph.constant(Tensor::scalar(static_cast<float>(between(-2, 2))));
    Shape shape(x.shape().begin() + (chance(2) ? 0 : between(0, x.rank())), x.shape().end());
    for (Dim& dim : shape) dim = chance(4) ? 1 : dim;
    return leaf(shape);
  }

  Var activation(Var x) {
    switch (between(0, 11)) {
      case 0: return tanh(x);
      case 1: return sigmoid(x);
      case 2: return gelu(x);
      case 3: return silu(x);
      case 4: return clip(x, -0.3, 0.6);
      case 5: return leaky_relu(x);
      case 6: return softplus(-x);
      case 7: return exp(-abs(x));
      case 8: return x * (erf(x / std::sqrt(2.0)) + 1) * 0.5;
      default: return relu(x);
    }
  }

  Var arithmetic(Var x) {
    Var a = x, b = partner(x);
    if (chance(2)) std::swap(a, b);
    switch (between(0, 7)) {
      case 0: return a - b;
      case 1: return a * tanh(b);
      case 2: return a * b * 0.5;
      case 3: return a / sqrt(square(b) + 1);
      case 4: return chance(2) ? maximum(a, b) : minimum(a, b);
      case 5: return where(a > 0.25, a, b);
      default: return a + b;
    }
  }

  Var permuted(Var x) {
    Ints order(x.rank());
    std::iota(order.begin(), order.end(), 0);
    for (std::int64_t i = 1; i < x.rank(); ++i) std::swap(order[i], order[between(0, i)]);
    return permute(x, order);
  }

  Var reshaped(Var x) {
    Shape shape = x.shape();
    if (shape.empty() || chance(5)) return unsqueeze(x, between(0, x.rank()));
    const auto at = shape.begin() + between(0, x.rank() - 1);
    if (at->is_constant() && at->value() % 2 == 0 && chance(2)) {
      const Dim half = std::exchange(*at, 2) / 2;
      shape.insert(at + between(0, 1), half);
    } else if (at != shape.begin()) {
      at[-1] = at[-1] * at[0];
      shape.erase(at);
    }
    return reshape(x, shape);
  }

  Var rearranged(Var x) {
    if (x.rank() == 0) return broadcast_to(x, {between(1, 3), between(1, 9)});
    const std::int64_t axis = axis_of(x), extent = size(x.dim(axis));
    switch (between(0, 5)) {
      case 0: return slice(x, axis, between(0, extent / 2), chance(2) ? to_end : -1, between(1, 2));
      case 1: return concat({x, activation(x)}, axis);
      case 2: return pad(x, {between(0, 2), between(0, 2)}, {.axes = axis, .value = 0.5});
      case 3: return reverse(x, axis);
      case 4: return stack({x, x}, axis);
      default: break;
    }
    if (extent == 0) return {};
    Ints indices(between(1, 4));
    for (std::int64_t& index : indices) index = between(-extent, extent - 1);
    return gather(
        x, sample_.graph.constant(Tensor::from<std::int64_t>({std::ssize(indices)}, indices)),
        axis);
  }

  Var reduced(Var x) {
    if (x.rank() == 0) return {};
    const std::int64_t axis = axis_of(x);
    const ReduceOptions over = {axis, chance(2)};
    const double scale = 1 / std::sqrt(1.0 + static_cast<double>(size(x.dim(axis))));
    switch (between(0, size(x.dim(axis)) == 0 ? 1 : 7)) {
      case 0: return sum(x, over) * scale;
      case 1: return cumsum(x, {.axis = axis}) * scale;
      case 2: return mean(x, over);
      case 3: return max(x, over);
      case 4: return logsumexp(x, over);
      case 5: return variance(tanh(x), {over.axes, over.keepdims});
      case 6: return softmax(x, axis);
      default: return log_softmax(x, axis);
    }
  }

  Var product(Var x) {
    if (x.rank() == 0) return {};
    const Dim& depth = x.dim(-1);
    const Dim columns = width();
    if (x.rank() > 1 && chance(4)) return tanh(matmul(x, swap_axes(activation(x), -1, -2)) * 0.25);
    if (chance(2)) return linear(x, weight({columns, depth}, depth), optional_leaf({columns}));
    return matmul(x, weight({depth, columns}, depth));
  }

  // The channels of an image whose other extents after the batch are not empty; else 0.
  std::int64_t channels_of(Var x, Layout order) const {
    if (x.rank() < 3 || size(element_count(Shape(x.shape().begin() + 1, x.shape().end()))) == 0)
      return 0;
    const Dim& channels = x.dim(order == Layout::NCHW ? 1 : -1);
    return channels.is_constant() ? channels.value() : 0;
  }

  Var convolved(Var x) {
    const Layout order = layout();
    const std::int64_t channels = channels_of(x, order);
    if (channels == 0) return {};
    const std::int64_t groups = chance(4) ? channels : chance(4) && channels % 2 == 0 ? 2 : 1;
    const std::int64_t filters = groups * (groups == 1 ? width() : between(1, 2));
    const std::int64_t kernel = chance(2) ? 3 : between(1, 4), dilation = chance(6) ? 2 : 1;
    Shape shape(x.rank(), kernel);
    shape[0] = filters;
    (order == Layout::NCHW ? shape[1] : shape.back()) = channels / groups;
    ConvOptions options = {.bias = optional_leaf({filters}),
                           .strides = {chance(4) ? 2 : 1},
                           .dilations = {dilation},
                           .groups = groups,
                           .layout = order};
    if (chance(2)) {
      options.padding = Padding::same;
    } else {
      options.pads = {(dilation * (kernel - 1) + 1) / 2 + (chance(4) ? 1 : 0)};
    }
    return conv(x, weight(shape, element_count(shape) / filters), options);
  }

  // A residual block, or an inverted one around a depthwise convolution, of a large image.
  Var image_block(Var x) {
    const std::int64_t axis = image_layout_ == Layout::NCHW ? 1 : -1;
    const auto layer = [&](Var from, std::int64_t filters, std::int64_t kernel, bool depthwise) {
      const Dim depth = depthwise ? 1 : from.dim(axis);
      const Shape shape =
          axis == 1 ? Shape{filters, depth, kernel, kernel} : Shape{filters, kernel, kernel, depth};
      const Var w = sample_.graph.parameter(
          name(),
          drawn(shape, 1.5 / std::sqrt(static_cast<double>(size(depth) * kernel * kernel))));
      return conv(from, w,
                  {.bias = chance(2) ? sample_.graph.parameter(name(), drawn({filters}, 1)) : Var(),
                   .strides = {depthwise && chance(3) ? 2 : 1},
                   .pads = {kernel / 2 - (kernel > 1 && chance(5) ? 1 : 0)},
                   .groups = depthwise ? filters : 1,
                   .layout = image_layout_});
    };
    // Among so many elements some lie at any kink, which loosens the comparison of gradients.
    const auto activated = [&](Var y) { return chance(2) ? tanh(y) : chance(2) ? relu6(y) : y; };
    const std::int64_t channels = size(x.dim(axis));
    Var y;
    if (chance(2)) {
      y = layer(x, chance(2) ? channels : between(8, 48), 3, false);
    } else {
      const std::int64_t wide = between(64, 112);
      y = activated(layer(activated(layer(x, wide, 1, false)), wide, 3, true));
      y = layer(y, chance(2) ? channels : between(3, 32), 1, false);
    }
    return activated(y.shape() == x.shape() ? x + y : y);
  }

  Var pooled(Var x) {
    const Layout order = layout();
    if (channels_of(x, order) == 0) return {};
    const Ints kernel = {between(2, 3)}, strides = {between(1, 2)};
    if (chance(4)) return global_average_pool(x, {.layout = order});
    if (chance(3))
      return average_pool(x, {kernel, strides, Padding::same, {0}, {1}, false, chance(2), order});
    return max_pool(
        x, {.kernel = kernel, .strides = strides, .padding = Padding::same, .layout = order});
  }

  Var per_channel(Var x) {
    if (x.rank() < 2) return {};
    const Layout order = layout();
    const std::int64_t axis = order == Layout::NCHW ? 1 : -1;
    const Shape channels = {x.dim(axis)};
    if (!is_concrete(channels) || size(element_count(x.shape())) == 0) return {};
    if (chance(4)) return affine_channel(x, leaf(channels), leaf(channels), {order});
    if (!chance(4)) {
      const Var mean = sample_.graph.state(name(), drawn(channels, 0.5));
      const Var spread = sample_.graph.state(name(), drawn(channels, 0.5, 1));
      x = batch_norm(x, leaf(channels), leaf(channels), mean, spread,
                     {.layout = order, .epsilon = 0.01});
    }
    if (size(channels[0]) % 2 != 0 || chance(2)) return chance(2) ? relu(x) : x;
    x = maxout(x, {2, axis});
    if (channels_of(x, order) == 0 || chance(2)) return x;
    for (std::int64_t i = 1; i < x.rank(); ++i) {
      if (size(x.dim(i)) < 2) return x;
    }
    return max_pool(x, {.kernel = {2}, .layout = order});
  }

  Var normalized(Var x) {
    if (x.rank() == 0 || size(x.dim(-1)) == 0) return {};
    const Shape last = {x.dim(-1)};
    if (chance(3)) {
      const Var centered = x - mean(x, {-1, true});
      return centered / sqrt(mean(pow(centered, 2), {-1, true}) + 0.01) * leaf(last) + leaf(last);
    }
    return (chance(3) ? rms_norm : layer_norm)(x, optional_leaf(last), optional_leaf(last),
                                               {.epsilon = 0.01});
  }

  Var attended(Var x) {
    if (x.rank() < 3 || size(x.dim(-1)) == 0 || size(x.dim(-2)) == 0) return {};
    const Dim& depth = x.dim(-1);
    const Var key = matmul(x, weight({depth, depth}, depth)), value = chance(2) ? x : activation(x);
    const Var mask = chance(2) ? leaf({x.dim(-2), x.dim(-2)}) : Var();
    if (chance(2))
      return scaled_dot_product_attention(x, key, value,
                                          {.mask = mask, .is_causal = chance(3), .scale = 0.4});
    const Var scores = matmul(x, swap_axes(key, -1, -2)) * 0.4;
    return matmul(softmax(mask.exists() ? scores + mask : scores, -1), value);
  }

  Var recurrent(Var x) {
    if (x.rank() != 3) return {};
    const std::int64_t kind = between(0, 2), hidden = width(),
                       rows = (kind == 0 ? 1 : kind + 2) * hidden;
    const RnnWeights weights = {weight({rows, x.dim(2)}, x.dim(2)), weight({rows, hidden}, hidden),
                                optional_leaf({rows}), optional_leaf({rows})};
    const SequenceOptions sequence = {chance(3) ? RnnDirection::reverse : RnnDirection::forward,
                                      chance(2)};
    if (kind == 2) {
      const LstmResult result = lstm(x, weights, {}, sequence);
      return chance(2) ? result.output : result.state.hidden;
    }
    return (kind == 0 ? rnn(x, weights, {}, sequence) : gru(x, weights, {}, sequence)).output;
  }

  Var controlled(Var x) {
    const Var other = partner(x);
    if (x.rank() == 0 || chance(2)) {
      return cond(
          sum(leaf({2})) > 0, [&] { return Vars{activation(x + other)}; },
          [&] { return Vars{x * other}; })[0];
    }
    const auto step = [&](const Vars& carry, const Vars& slices) {
      const Var next = tanh(carry[0] * 0.5 + slices[0]);
      return ScanResult{{next}, {activation(next)}};
    };
    const ScanResult result = scan({sum(x, {0})}, {x + other}, step, {.reverse = chance(2)});
    return chance(2) ? result.carry[0] : result.outputs[0];
  }

  Var step_or_activation(Var x) {
    const Var y = any_step(x);
    return y.exists() ? y : activation(x);
  }

  Var mapped(Var x) {
    if (x.rank() == 0) return {};
    return vmap({x}, [&](const Vars& example) { return Vars{step_or_activation(example[0])}; })[0];
  }

  Var tangent(Var x) {
    has_tangent_ = true;
    return tanh(jvp({step_or_activation(x)}, {x}, {cos(x)})[0]);
  }

  RandomGraph sample_;
  std::mt19937_64 random_;
  bool has_tangent_ = false;
  Layout image_layout_ = sample_.seed % 100 < 50 ? Layout::NCHW : Layout::NHWC;
  Bindings dims_;
  Vars values_;
  int names_ = 0;
};

}  // namespace

RandomGraph generate_graph(std::uint64_t seed) { return Generator(seed).generate(); }

}  // namespace pullback::testing
