#include <cmath>
#include <limits>

#include "pullback/op_def.hpp"
#include "pullback/ops/conv.hpp"
#include "pullback/ops/linalg.hpp"
#include "pullback/ops/math.hpp"
#include "pullback/ops/nn.hpp"
#include "support/run.hpp"

namespace pullback::testing {
namespace {

/// A graph with one input, whose weights are parameters.
struct Layer {
  explicit Layer(const Ints& shape)
      : value(make.floats(shape).cast(float32)), x(graph.input("x", float32, to_shape(shape))) {}

  Var weights(const Ints& shape) {
    return graph.parameter("w" + std::to_string(count++), make.floats(shape).cast(float32));
  }

  /// Checks y against the plain plan, and tells whether `op` computed it.
  bool runs_as(std::string_view op, Var y) {
    bool seen = false;
    const auto observe = [&](const KernelCall& call, std::chrono::nanoseconds /*time*/) {
      seen = seen || call.op.starts_with(op);
    };
    const Tensor plain = Interpreter(graph, {.optimize = false}).run(y, {{x, value}});
    Interpreter optimized(graph, {.poison_memory = true, .observer = observe});
    CHECK_THAT(difference(optimized.run(y, {{x, value}}), plain, 1e-4),
               Catch::Matchers::Equals(""));
    return seen;
  }

  Sampler make;
  Graph graph;
  int count = 0;
  Tensor value;
  Var x;
};

TEST_CASE("a product with fixed weights packs them, in either orientation") {
  Layer layer({2, 7, 530});
  CHECK(layer.runs_as("packed_matmul", matmul(layer.x, layer.weights({530, 150}))));
  CHECK(layer.runs_as("packed_matmul",
                      relu(linear(layer.x, layer.weights({21, 530}), layer.weights({21})))));
  CHECK(layer.runs_as("packed_matmul", tanh(linear(layer.x, layer.weights({2, 530})))));
}

TEST_CASE("a product with fixed weights adds a residual once, however its sum is divided") {
  for (const std::int64_t depth : {20, 600, 9000}) {
    Layer layer({9, depth});
    const auto dense = [&] { return linear(layer.x, layer.weights({37, depth}) / 16); };
    CHECK(layer.runs_as("packed_matmul+relu", relu(tanh(dense()) + dense())));
  }
  Layer image({2, 5, 6, 34});  // Its groups are wider than any vector, so they run as products.
  const Var x = tanh(image.x);
  const Var y =
      conv(x, image.weights({34, 3, 1, 17}), {.pads = {1, 0}, .groups = 2, .layout = Layout::NHWC});
  CHECK(image.runs_as("packed_conv+relu", relu(y + x)));
}

TEST_CASE("a product of a single row or column leaves the weights as they are") {
  Layer row({1, 40});
  CHECK(row.runs_as("matmul", linear(row.x, row.weights({20, 40}))));
  Layer rows({9, 40});
  CHECK(rows.runs_as("matmul", linear(rows.x, rows.weights({1, 40}))));
}

TEST_CASE("a convolution with fixed weights packs them, whatever its groups") {
  Layer layer({2, 10, 9, 14});
  for (const std::int64_t groups : {1, 2, 10}) {
    const std::int64_t filters = groups == 10 ? 10 : 38;
    const Var y =
        conv(layer.x, layer.weights({filters, 10 / groups, 3, 2}),
             {.bias = layer.weights({filters}), .strides = {2, 1}, .pads = {1}, .groups = groups});
    CHECK(layer.runs_as("packed_conv", clip(y, -1, 2)));
  }
}

TEST_CASE("the convolutions of a large inverted residual block run as one chain") {
  Layer layer({2, 5, 61, 45});
  const auto layer_of = [&](Var x, std::int64_t filters, std::int64_t size,
                            const ConvOptions& options) {
    return conv(x, layer.weights({filters, x.dim(1).value() / options.groups, size, size}) / 4,
                options);
  };
  const Var wide = layer_of(layer.x, 43, 1, {.bias = layer.weights({43})});
  const Var filtered = layer_of(clip(wide, 0, 1), 43, 3, {.pads = {1}, .groups = 43});
  CHECK(layer.runs_as("conv_chain", layer_of(relu(filtered), 5, 1, {}) + layer.x));
  CHECK(layer.runs_as("conv_chain", tanh(filtered)));

  const Var stem = relu(layer_of(layer.x, 40, 3, {.pads = {1}}));
  for (const ConvOptions& options :
       {ConvOptions{.strides = {2}, .pads = {4, 0, 5, 1}, .groups = 40},
        {.strides = {4, 1}, .groups = 40},
        {.bias = layer.weights({40}), .dilations = {2}, .groups = 40}}) {
    CHECK(layer.runs_as("conv_chain", relu(layer_of(layer_of(stem, 40, 3, options), 18, 1, {}))));
  }
}

TEST_CASE("a convolution whose result is read twice stays out of a chain") {
  Layer layer({1, 5, 61, 45});
  const Var wide = relu(conv(layer.x, layer.weights({43, 5, 1, 1})));
  CHECK_FALSE(layer.runs_as(
      "conv_chain", conv(wide, layer.weights({43, 1, 3, 3}), {.pads = {1}, .groups = 43}) + wide));
}

TEST_CASE("a clamp after a product or a depthwise convolution keeps NaN") {
  Layer layer({1, 2, 8, 19});
  static_cast<float*>(layer.value.mutable_data())[20] = std::numeric_limits<float>::quiet_NaN();
  CHECK(layer.runs_as("packed_matmul", relu(linear(layer.x, layer.weights({21, 19})))));
  CHECK(layer.runs_as("packed_conv", relu(conv(layer.x, layer.weights({19, 1, 2, 1}),
                                               {.groups = 19, .layout = Layout::NHWC}))));
}

}  // namespace
}  // namespace pullback::testing
