#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace shape_ops {

using namespace pullback;
using namespace pullback::testing;

Var counting(Graph& graph, const Shape& shape, DType dtype = float32) {
  return reshape(range(graph, element_count(shape), {.dtype = dtype}), shape);
}

std::int64_t count_nodes(const Graph& graph, std::string_view op) {
  std::int64_t count = 0;
  for (const Node& node : graph.nodes()) count += node.is(op) ? 1 : 0;
  return count;
}

// Python's rule for x[start:end:step] on 0, 1, ..., length - 1.
Numbers python_slice(std::int64_t length, std::int64_t start, std::int64_t end, std::int64_t step) {
  const auto clamped = [&](std::int64_t bound) {
    if (bound < 0) bound += length;
    return bound < 0         ? (step < 0 ? -1 : 0)
           : bound >= length ? (step < 0 ? length - 1 : length)
                             : bound;
  };
  Numbers picked;
  for (std::int64_t at = clamped(start); step > 0 ? at < clamped(end) : at > clamped(end);
       at += step) {
    picked.push_back(static_cast<double>(at));
  }
  return picked;
}

TEST_CASE("slices clamp, whatever the sign and size of bounds and steps") {
  Graph graph;
  const Var x = graph.constant(tensor({3}, {1, 2, 3}));
  CHECK(numbers(slice(x, 0, -1, to_end, -1)).empty());
  CHECK(numbers(slice(x, 0, -1, to_front, -1)) == Numbers{3, 2, 1});
  CHECK(numbers(slice(x, 0, to_front, to_end, to_end)) == Numbers{1});
  CHECK(numbers(slice(x, 0, to_end, to_front, to_front)) == Numbers{3});
  CHECK(numbers(slice(x, {.starts = {-2}, .ends = {to_end}})) == Numbers{2, 3});
}

TEST_CASE("the symbolic extent of a slice is Python's for every length") {
  const Ints bounds = {to_front, -5, -2, -1, 0, 1, 3, 5, to_end};
  for (const std::int64_t step : {-2, -1, 1, 3}) {
    Graph graph;
    const Var x = graph.input("x", float32, {"n"});
    std::vector<Var> slices;
    for (const std::int64_t start : bounds) {
      for (const std::int64_t end : bounds) slices.push_back(slice(x, 0, start, end, step));
    }
    for (const std::int64_t n : {0, 1, 4}) {
      const std::vector<Tensor> results =
          Interpreter(graph).run(slices, {{x, tensor({n}, python_slice(n, 0, n, 1))}});
      for (std::size_t i = 0; i < slices.size(); ++i) {
        const std::int64_t start = bounds[i / bounds.size()];
        const std::int64_t end = bounds[i % bounds.size()];
        CAPTURE(n, start, end, step);
        const Numbers expected = python_slice(n, start, end, step);
        CHECK(results[i].to_vector<double>() == expected);
        CHECK(slices[i].dim(0).substitute({{"n", n}}) == expected.size());
      }
    }
  }
}

TEST_CASE("a symbolic bound that turns out negative counts from the end") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n"});
  const Var y = slice(x, 0, 0, "n-4");
  CHECK(y.dim(0).substitute({{"n", 3}}) == 2);
  CHECK(numbers(y, {{x, tensor({3}, {1, 2, 3})}}) == Numbers{1, 2});
  CHECK(numbers(y, {{x, tensor({5}, {1, 2, 3, 4, 5})}}) == Numbers{1});
}

TEST_CASE("common slices keep symbolic extents simple") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n", "2*d"});
  CHECK(slice(x, 0, 1, to_end).shape() == slice(x, 0, 0, -1).shape());
  CHECK(slice(x, 1, 0, to_end, 2).shape() == Shape{"n", "d"});
  CHECK(narrow(x, 0, 1, "n-1").shape() == Shape{"n-1", "2*d"});
  CHECK(split(x, {.parts = 2, .axis = 1})[1].shape() == Shape{"n", "d"});
  CHECK(reverse(x).shape() == x.shape());
  CHECK(roll(x, {1}, 0).shape() == x.shape());
}

TEST_CASE("an empty part leaves a concatenation as it is") {
  Graph graph;
  CHECK(numbers(concat({graph.constant(tensor({0}, {})), graph.constant(tensor({1}, {10}))})) ==
        Numbers{10});
}

TEST_CASE("a shape computed from a shape keeps the batch symbolic") {
  Graph graph;
  const Var x = graph.input("x", float32, {"batch", 4, "w"});
  const Var shape = shape_of(x);
  const Var batch = gather(shape, graph.constant(Tensor::scalar(0)));
  const Var rest = graph.constant(Tensor::from<std::int64_t>({1}, {-1}));
  CHECK(reshape(x, concat({unsqueeze(batch, 0), rest})).shape() == Shape{"batch", "4*w"});
  CHECK(reshape(x, reverse(shape)).shape() == Shape{"w", 4, "batch"});
  CHECK(reshape(x, stack({unstack(shape)[2], batch * 4})).shape() == Shape{"w", "4*batch"});
  CHECK(expand(batch, tile(slice(shape, 0, -1, to_end), {2})).shape() == Shape{"w", "w"});
  const Var columns = reshape(transpose(stack({shape, shape * 2})), {-1});
  CHECK(columns.type().contents == Shape{"batch", "2*batch", 4, 8, "w", "2*w"});
  CHECK(reshape(x, unsqueeze(numel(x), 0)).shape() == Shape{"4*batch*w"});
  CHECK(range(batch * 0, batch, graph.constant(Tensor::scalar<std::int64_t>(1))).shape() ==
        Shape{"batch"});
}

TEST_CASE("settings that are fed may change from run to run, under a gradient too") {
  Graph graph;
  const Var x = graph.input("x", float32, {4});
  const Var starts = graph.input("starts", int32, {1});
  const Var pads = graph.input("pads", int32, {2});
  const Var part = slice(x, starts, graph.constant(Tensor::from<int>({1}, {9})));
  const Var y = tile(pad(part, pads, {.mode = PadMode::edge}), starts);
  const Var dx = grad(sum(y), x);
  Interpreter interpreter(graph);
  for (const int start : {1, 2, 1}) {
    const std::vector<Tensor> results =
        interpreter.run({y, dx}, {{x, tensor({4}, {1, 2, 3, 4})},
                                  {starts, Tensor::from<int>({1}, {start})},
                                  {pads, Tensor::from<int>({2}, {0, 1})}});
    CHECK(results[0].to_vector<double>() ==
          (start == 1 ? Numbers{2, 3, 4, 4} : Numbers{3, 4, 4, 3, 4, 4}));
    CHECK(results[1].to_vector<double>() ==
          (start == 1 ? Numbers{0, 1, 1, 2} : Numbers{0, 0, 2, 4}));
  }
}

TEST_CASE("one plan serves every place of a dynamic window, and survives a bad one") {
  Graph graph;
  const Var at = graph.input("at", int64, {});
  const Var x = counting(graph, {2, 4});
  const Var y = dynamic_update_slice(x, -dynamic_slice(x, at, {2}, 1), at, 1);
  Plan plan = Interpreter(graph).prepare({.inputs = {at}, .outputs = {y}});
  const auto at_place = [&](std::int64_t place) {
    return plan.run(std::vector{Tensor::scalar(place)})[0];
  };
  check_close(at_place(1), {2, 4}, {0, -1, -2, 3, 4, -5, -6, 7});
  CHECK_THROWS_WITH(at_place(3), mentions("Start at 0 to 2"));
  CHECK_THROWS_WITH(at_place(to_end), mentions("leaves axis 1"));
  check_close(at_place(-2), {2, 4}, {0, 1, -2, -3, 4, 5, -6, -7});
}

TEST_CASE("permutes sink through concat, slice and pad until they cancel") {
  Graph graph;
  const Var a = graph.input("a", float32, {2, 3, 4});
  const Var b = graph.input("b", float32, {2, 3, 2});
  const Var joined = concat({permute(a, {2, 0, 1}), permute(b, {2, 0, 1})});
  const Var y = permute(pad(slice(joined, 0, 1, 5), {1, 0, 0, 0, 0, 2}), {1, 2, 0});
  graph.set_outputs({y});
  CHECK(count_nodes(simplify(graph), "permute") == 0);
  const Feeds feeds = {{a, run(counting(graph, {2, 3, 4}))}, {b, run(-counting(graph, {2, 3, 2}))}};
  CHECK(run(y, feeds) == run(pad(slice(concat({a, b}, 2), 2, 1, 5), {0, 0, 1, 0, 2, 0}), feeds));
}

TEST_CASE("data movers keep every dtype") {
  for (const DType dtype : {boolean, int8, int16, int32, int64, uint8, uint16, uint32, uint64,
                            float16, bfloat16, float32, float64}) {
    Graph graph;
    const Var x = graph.input("x", dtype, {2, 2});
    const Var order = range(graph, 2);
    const Var moved =
        tril(pad(concat({reverse(x, 1), gather(x, order)}, 1), {0, 1}, {.axes = 0, .value = 1}), 1);
    const Var y =
        scatter_along_axis(moved, unsqueeze(order, 0), sort(narrow(x, 0, 0, 1)), {.axis = 1});
    CHECK(run(y, {{x, tensor({2, 2}, {1, 0, 2, 3}, dtype)}}) ==
          tensor({3, 4}, {0, 1, 0, 0, 0, 1, 2, 0, 0, 1, 1, 1}, dtype));
  }
}

TEST_CASE("the builders pass their options on") {
  Graph graph;
  const Var x = counting(graph, {2, 3});
  const auto list = [&](const Numbers& values) {
    return graph.constant(tensor({std::ssize(values)}, values, int64));
  };
  CHECK(squeeze(unsqueeze(x, {0, -1})).shape() == x.shape());
  CHECK(squeeze(unsqueeze(x, list({0, 1})), list({0})).shape() == Shape{1, 2, 3});
  CHECK(expand(x, {4, 1, 1}).shape() == Shape{4, 2, 3});
  CHECK(numbers(swap_axes(x, 0, 1)) == Numbers{0, 3, 1, 4, 2, 5});
  CHECK(move_axes(counting(graph, {2, 3, 4}), 0, -1).shape() == Shape{3, 4, 2});
  CHECK(numbers(repeat(x, 2, 0)) == Numbers{0, 1, 2, 0, 1, 2, 3, 4, 5, 3, 4, 5});
  CHECK(numbers(repeat(x, list({0, 2, 1}), 1)) == Numbers{1, 1, 2, 4, 4, 5});
  CHECK(numbers(split(x, list({2, 1}), 1)[1]) == Numbers{2, 5});
  CHECK(numbers(roll(x, {1}, 1)) == Numbers{2, 0, 1, 5, 3, 4});
  CHECK(numbers(pad(x, {1, -2}, {.axes = 1, .fill = max(x)})) == Numbers{5, 0, 5, 3});
  CHECK(numbers(reverse_sequence(x, list({2, 1, 2}), {.batch_axis = 1, .time_axis = 0})) ==
        Numbers{3, 1, 5, 0, 4, 2});

  const Var line = counting(graph, {1, 3, 2});
  const SpaceToDepthOptions depth{.block = 3, .mode = BlockOrder::CRD, .layout = Layout::NHWC};
  check_close(run(space_to_depth(line, depth)), {1, 1, 6}, {0, 2, 4, 1, 3, 5});
  CHECK(run(depth_to_space(space_to_depth(line, depth), depth)) == run(line));
  check_close(run(space_to_batch(x, {2}, {0, 1})), {4, 2}, {0, 2, 3, 5, 1, 0, 4, 0});
  CHECK(run(batch_to_space(space_to_batch(x, {2}, {0, 1}), {2}, {0, 1})) == run(x));
}

TEST_CASE("a scalar, a list of one and an empty list are three shapes") {
  const std::vector<Ints> shapes = {{}, {1}, {0}};
  for (const Ints& shape : shapes) {
    Graph graph;
    const Var x = graph.input("x", float32, to_shape(shape));
    const Feeds feeds = {{x, Tensor::full(float32, shape, 3)}};
    CHECK(run(x * 2, feeds) == Tensor::full(float32, shape, 6));
    CHECK(run(grad(sum(x * x), x), feeds) == Tensor::full(float32, shape, 6));
    CHECK(run(sum(x), feeds) == Tensor::scalar(shape == Ints{0} ? 0.0F : 3.0F));
    for (const Ints& other : shapes) {
      if (other != shape) CHECK_THROWS_AS(run(x * 2, {{x, Tensor(float32, other)}}), Error);
    }
  }
}

}  // namespace shape_ops

TEST_CASE("split takes more fed sizes than a tensor has axes, whatever their product") {
  using namespace pullback;
  Graph graph;
  const Var sizes = graph.input("sizes", int64, {70});
  const std::vector<Var> parts = split(range(graph, 210), sizes, 0);
  REQUIRE(parts.size() == 70);
  CHECK(testing::numbers(parts.back(), {{sizes, Tensor::full(int64, {70}, 3)}}) ==
        testing::Numbers{207, 208, 209});
}
