#include "pullback/ops/conv.hpp"

#include <cmath>

#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace conv_tests {

using namespace pullback;
using namespace pullback::testing;

// One channel of one image, with one spatial axis.
Var row(Graph& graph, const Numbers& values) {
  return graph.constant(tensor({1, 1, std::ssize(values)}, values));
}

TEST_CASE("the weight gradient follows padding, stride and dilation together") {
  Graph graph;
  const Var x = graph.constant(tensor({2, 1, 2}, {7, 3, 3, 2}));
  const Var w = graph.parameter("w", tensor({2, 1, 2}, {1, 2, 3, 4}));
  const Var y = conv(x, w, {.strides = {2}, .pads = {1}, .dilations = {2}});
  check_close(run(grad(sum(y), w)), {2, 1, 2}, {0, 5, 0, 5});
}

TEST_CASE("same padding puts an odd pixel after the input, and same_lower before it") {
  Graph graph;
  const Var x = row(graph, {1, 2, 3});
  const Var w = row(graph, {10, 1});
  CHECK(numbers(conv(x, w, {.padding = Padding::same})) == Numbers{12, 23, 30});
  CHECK(numbers(conv(x, w, {.padding = Padding::same_lower})) == Numbers{1, 12, 23});
}

TEST_CASE("window geometry stays symbolic") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n", "h", "w", 4});
  const Var w = graph.input("filters", float32, {6, 3, 3, 2});
  const Var y = conv(x, w, {.strides = {2, 1}, .pads = {1}, .groups = 2, .layout = Layout::NHWC});
  CHECK(y.shape() == Shape{"n", "(h+1)/2", "w", 6});
  CHECK(grad(sum(y), x).shape() == x.shape());
  CHECK(max_pool(x, {.kernel = {2}, .ceil_mode = true, .layout = Layout::NHWC}).shape() ==
        Shape{"n", "(h+1)/2", "(w+1)/2", 4});
  CHECK(conv_transpose(
            y, w, {.strides = {2}, .padding = Padding::same, .groups = 2, .layout = Layout::NHWC})
            .shape() == Shape{"n", "2*((h+1)/2)", "2*w", 4});
}

TEST_CASE("an image that turns out too small for its window is refused") {
  Graph graph;
  const Var x = graph.input("x", float32, {1, 1, "n"});
  const Var y = max_pool(x, {.kernel = {3}});
  CHECK_THROWS_WITH(run(y, {{x, tensor({1, 1, 2}, {1, 2})}}),
                    mentions("a window spans 3 positions"));
}

TEST_CASE("a transposed convolution takes its size from output_padding or from size") {
  Graph graph;
  const Var x = row(graph, {1, 2});
  const Var w = row(graph, {1, 10, 100});
  const Var bias = graph.constant(tensor({1}, {0.5}));
  CHECK(numbers(conv_transpose(x, w, {.strides = {2}})) == Numbers{1, 10, 102, 20, 200});
  CHECK(numbers(conv_transpose(x, w, {.strides = {2}, .pads = {1}, .output_padding = {1}})) ==
        Numbers{10, 102, 20, 200});
  CHECK(numbers(conv_transpose(x, w, {.bias = bias, .strides = {2}, .size = Shape{6}})) ==
        Numbers{1.5, 10.5, 102.5, 20.5, 200.5, 0.5});
}

TEST_CASE("depthwise filters see one channel, and pointwise ones mix them") {
  Graph graph;
  const Var x = graph.constant(tensor({1, 2, 2}, {1, 2, 3, 4}));
  const Var w = graph.constant(tensor({2, 1, 2}, {1, 1, 1, -1}));
  const Var mix = graph.constant(tensor({1, 2, 1}, {10, 1}));
  CHECK(numbers(depthwise_conv(x, w)) == Numbers{3, -1});
  CHECK(numbers(separable_conv(x, w, mix, {.bias = graph.constant(tensor({1}, {100}))})) ==
        Numbers{129});
  CHECK_THROWS_WITH(depthwise_conv(x, w, {.groups = 2}), mentions("leave out groups"));
}

TEST_CASE("ceil mode adds no window that starts beyond the input") {
  Graph graph;
  const Var x = row(graph, {1, 2, 3, 4});
  CHECK(numbers(max_pool(x, {.kernel = {1}, .strides = Ints{2}, .ceil_mode = true})) ==
        Numbers{1, 3});
  CHECK(numbers(max_pool(x, {.kernel = {3}, .ceil_mode = true})) == Numbers{3, 4});
}

TEST_CASE("the gradient of a max pool starts from cleared memory at every run") {
  Graph graph;
  const Var x = graph.input("x", float32, {1, 1, 4});
  const Var dx = grad(sum(max_pool(x, {.kernel = {2}})), x);
  Interpreter interpreter(graph);
  for (int i = 0; i < 2; ++i) {
    check_close(interpreter.run(dx, {{x, tensor({1, 1, 4}, {1, 3, 2, 0})}}), {1, 1, 4},
                {0, 1, 1, 0});
  }
}

TEST_CASE("the first of equal maxima gets the gradient in every max pool") {
  Graph graph;
  const Var x = graph.parameter("x", tensor({1, 1, 3}, {5, 5, 5}));
  CHECK(numbers(grad(sum(max_pool(x, {.kernel = {3}})), x)) == Numbers{1, 0, 0});
  CHECK(numbers(grad(sum(global_max_pool(x)), x)) == Numbers{1, 0, 0});
  CHECK(numbers(grad(sum(adaptive_max_pool(x, {.size = {2}})), x)) == Numbers{1, 1, 0});
}

TEST_CASE("a max pool keeps NaN and -infinity, and padding never wins") {
  Graph graph;
  const Var x = row(graph, {std::nan(""), 1, 1, std::nan(""), -HUGE_VAL, -HUGE_VAL});
  const MaxPoolResult pooled = max_pool_with_indices(x, {.kernel = {2}});
  check_close(run(pooled.values), {1, 1, 3}, {std::nan(""), std::nan(""), -HUGE_VAL});
  CHECK(numbers(pooled.indices) == Numbers{0, 3, 4});
  const Var negative = row(graph, {-1, -2});
  CHECK(numbers(max_pool(negative, {.kernel = {2}, .pads = {1}})) == Numbers{-1, -2});
  CHECK(numbers(max_pool_with_indices(negative, {.kernel = {2}, .pads = {2}}).indices) ==
        Numbers{-1, 0, -1});
}

TEST_CASE("unpooling puts the maxima back, and refuses an index outside the image") {
  Graph graph;
  const auto [values, indices] = max_pool_with_indices(row(graph, {1, 3, 2, 0}), {.kernel = {2}});
  CHECK(numbers(max_unpool(values, indices, {.size = {4}})) == Numbers{0, 3, 2, 0});
  CHECK_THROWS_AS(run(max_unpool(values, indices, {.size = {2}})), Error);
}

TEST_CASE("an average counts padding on request, but never what hangs over it") {
  Graph graph;
  const Var x = row(graph, {3, 6, 12});
  AveragePoolOptions options{.kernel = {3}, .pads = {1}, .ceil_mode = true};
  check_close(run(average_pool(x, options)), {1, 1, 2}, {3, 6});
  options.count_padding = false;
  check_close(run(average_pool(x, options)), {1, 1, 2}, {4.5, 12});
  check_close(run(adaptive_average_pool(x, {.size = {2}})), {1, 1, 2}, {4.5, 9});
  check_close(run(global_average_pool(x, {.keepdims = false})), {1, 1}, {7});
}

TEST_CASE("Lp pools do not overflow, and have a gradient at zero") {
  Graph graph;
  const Var x = graph.parameter("x", tensor({1, 1, 4}, {3e30, -4e30, 0, 0}));
  const Var y = lp_pool(x, 2, {.kernel = {2}});
  check_close(run(y), {1, 1, 2}, {5e30, 0});
  check_close(run(grad(sum(y), x)), {1, 1, 4}, {0.6, -0.8, 0, 0});
  check_close(run(global_lp_pool(x, 1)), {1, 1, 1}, {7e30});
}

}  // namespace conv_tests
