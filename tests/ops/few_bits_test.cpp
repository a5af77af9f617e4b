// Products with weights of few bits, on each SIMD target, against their formulas in float64.
#include <cmath>
#include <numeric>

#include "pullback/pullback.hpp"
#include "support/run.hpp"
#include "support/simd_targets.hpp"

namespace few_bits {

using namespace pullback;
using namespace pullback::testing;

std::string ops_of(const std::vector<Var>& outputs) {
  Graph& graph = outputs[0].graph();
  std::string names;
  for (const KernelCall& call : Interpreter(graph).prepare({graph.inputs(), {}, outputs}).calls())
    names += call.op + " ";
  return names;
}

// [outputs, inputs] in each format. The codes reach both ends of their ranges.
std::vector<Var> stored_forms(Graph& graph, Sampler& make, std::int64_t rows,
                              std::int64_t columns) {
  const auto stored = [&](const Tensor& value) { return graph.constant(value); };
  const auto scales = [&](std::int64_t block) {
    return stored(make.floats({rows, (columns - 1) / block + 1}, -0.1, 0.1).cast(float32));
  };
  const Var nibbles = stored(make.integers({rows, (columns + 1) / 2}, 0, 255, uint8));
  const Var zeros = stored(make.integers({rows, (columns - 1) / 64 + 1}, 0, 15, uint8));
  const bool odd = columns % 2 == 1;
  return {
      cast(stored(make.floats({rows, columns}).cast(float16)), float32),
      cast(stored(make.floats({rows, columns}).cast(bfloat16)), float32),
      dequantize(stored(make.integers({rows, columns}, -128, 127, int8)), scales(columns)),
      dequantize(stored(make.integers({rows, columns}, 0, 255, uint8)), scales(64), {zeros, 8, 64}),
      dequantize(nibbles, scales(32), {.bits = 4, .block = 32, .odd = odd}),
      dequantize(nibbles, scales(64), {zeros, 4, 64, odd}),
      dequantize(nibbles, scales(5), {.bits = 4, .block = 5, .odd = odd}),
  };
}

TEST_CASE("a product reads stored weights where they lie, forwards and for its gradient") {
  const auto [rows, outputs, inputs] = GENERATE(table<std::int64_t, std::int64_t, std::int64_t>(
      {{1, 131, 576}, {3, 70, 77}, {40, 70, 77}, {7, 33, 1152}, {9, 1030, 64}}));
  Graph graph;
  Sampler make;
  const Var x = graph.input("x", float32, {rows, inputs});
  const Var bias = graph.constant(make.floats({outputs}).cast(float32));
  const Feeds feeds = {{x, make.floats({rows, inputs}).cast(float32)}};
  const std::vector<Var> forms = stored_forms(graph, make, outputs, inputs);
  for (const Var& w : forms) {
    CAPTURE(rows, outputs, inputs, &w - forms.data());
    const Var y = tanh(linear(x, w, bias) * 0.01);
    const Node source = w.producer();
    std::vector<Var> operands(source.inputs().begin(), source.inputs().end());
    if (operands.size() > 1) operands[1] = cast(operands[1], float64);
    const Var wide = operands.size() > 1 ? apply_op("dequantize", operands, source.attrs())
                                         : cast(operands[0], float64);
    const Var exact = tanh(linear(cast(x, float64), wide, cast(bias, float64)) * 0.01);
    const auto expected = Interpreter(graph).run({cast(exact, float32), grad(exact, x)}, feeds);
    const std::vector<Var> results = {y, grad(y, x)};
    CHECK_THAT(ops_of(results),
               !mentions("dequantize") && !mentions("cast") && mentions("widening_matmul"));
    for_each_simd_target([&] {
      const auto actual =
          Interpreter(graph, {.threads = 5, .poison_memory = true}).run(results, feeds);
      for (std::size_t i = 0; i < actual.size(); ++i)
        CHECK_THAT(difference(actual[i], expected[i], 2e-5).substr(0, 200),
                   Catch::Matchers::Equals(""));
      CHECK((actual == Interpreter(graph, {.threads = 1}).run(results, feeds)));
    });
  }
}

TEST_CASE("every half and every byte widens to its own value, and floats saturate to bytes") {
  std::vector<std::uint16_t> bits(1 << 16);
  std::iota(bits.begin(), bits.end(), 0);
  const Tensor floats = tensor({19}, {NAN, HUGE_VAL, -HUGE_VAL, 3e9, -3e9, 255.9, 256, 127.9, 128,
                                      -128.9, -129, -0.9, 0.9, 1, -1, 300, NAN, -300, 77});
  for_each_simd_target([&] {
    const auto check_cast = [](const Tensor& value, DType dtype) {
      Graph graph;
      const Var x = graph.input("x", value.dtype(), to_shape(value.shape()));
      const Tensor actual = Interpreter(graph).run(cast(x, dtype), {{x, value}});
      CHECK_THAT(difference(actual, value.cast(dtype), 0).substr(0, 200),
                 Catch::Matchers::Equals(""));
    };
    for (const DType dtype : {float16, bfloat16, int8, uint8})
      check_cast(Tensor::borrow(dtype, {65535}, static_cast<const void*>(bits.data())), float32);
    for (const DType dtype : {int8, uint8}) check_cast(floats, dtype);
  });
}

TEST_CASE("products of bytes are exact, whatever their signs and zero points") {
  const DType a_dtype = GENERATE(uint8, int8), b_dtype = GENERATE(uint8, int8);
  Graph graph;
  Sampler make;
  Feeds feeds;
  const auto bytes = [&](const Ints& shape, DType dtype) {
    const Var x = graph.input("x" + std::to_string(feeds.size()), dtype, to_shape(shape));
    feeds.push_back({x, make.integers(shape, 0, 255).cast(dtype)});
    return x;
  };
  const Var a_zero = bytes({}, a_dtype);
  const std::vector<Var> results = {
      apply_op("integer_matmul", {bytes({61, 1001}, a_dtype), bytes({1001, 150}, b_dtype), a_zero,
                                  bytes({150}, b_dtype)}),
      apply_op("integer_matmul", {bytes({3}, a_dtype), bytes({300, 3}, b_dtype)},
               {{"transpose_b", true}}),
      apply_op("integer_conv",
               {bytes({2, 5, 9, 11}, a_dtype), bytes({37, 5, 3, 2}, b_dtype), a_zero,
                bytes({37}, b_dtype)},
               {{"pads", Ints{1, 2, 0, 1}}, {"strides", Ints{2, 1}}}),
      apply_op("integer_conv", {bytes({1, 70, 20}, a_dtype), bytes({9, 70, 3}, b_dtype), a_zero},
               {{"dilations", 2}, {"pads", 2}})};
  CHECK_THAT(ops_of(results), !mentions("matmul") && !mentions("conv"));
  const std::vector<Tensor> expected = Interpreter(graph, {.optimize = false}).run(results, feeds);
  for_each_simd_target([&] {
    for (const int threads : {1, 5})
      CHECK((Interpreter(graph, {.threads = threads, .poison_memory = true}).run(results, feeds) ==
             expected));
  });
}

TEST_CASE("a product of two dequantised operands runs on their bytes") {
  Graph graph;
  Sampler make;
  const Var codes = graph.input("codes", uint8, {2, 40, 6, 6});
  const Feeds feeds = {{codes, make.integers({2, 40, 6, 6}, 0, 255, uint8)}};
  const Var x = (cast(codes, float32) - 131) * 0.02;
  const auto weights = [&](std::int64_t columns) {
    return dequantize(graph.constant(make.integers({50, columns}, -127, 127, int8)),
                      graph.constant(make.floats({50, 1}, 0.001, 0.002).cast(float32)));
  };
  const Var bias = graph.constant(make.floats({50}).cast(float32));
  for (const Var y : {conv(x, reshape(weights(360), {50, 40, 3, 3}), {.bias = bias, .pads = {1}}),
                      linear(reshape(x, {2, 1440}), weights(1440), bias)}) {
    CHECK_THAT(ops_of({y}), mentions("byte_product"));
    const Tensor plain = Interpreter(graph, {.optimize = false}).run(y, feeds);
    CHECK_THAT(difference(Interpreter(graph).run(y, feeds), plain, 1e-4).substr(0, 200),
               Catch::Matchers::Equals(""));
  }
}

TEST_CASE("fake quantisation rounds, and its gradient passes straight through within the range") {
  Graph graph;
  const Var x = graph.constant(tensor({6}, {0.26, -0.75, 1.25, 3.3, -9, INFINITY}));
  const Var scale = graph.constant(tensor({}, {0.5}));
  const Var y = fake_quantize(x, scale, {.low = 0, .high = 7, .zero_point = graph.constant(2)});
  CHECK(numbers(y) == Numbers{0.5, -1, 1, 2.5, -1, 2.5});
  CHECK(numbers(grad(y, x)) == Numbers{1, 1, 1, 0, 0, 0});
  check_close(run(grad(y, scale)), {}, {0.48 - 0.5 - 0.5 + 5 - 2 + 5});
}

}  // namespace few_bits
