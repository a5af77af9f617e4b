#include <cmath>
#include <limits>

#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace indexing_ops {

using namespace pullback;
using namespace pullback::testing;

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

Var list(Graph& graph, const Numbers& values, DType dtype = int64) {
  return graph.constant(tensor({std::ssize(values)}, values, dtype));
}

TEST_CASE("the gradient of a gather adds up over repeated indices, in every run") {
  Graph graph;
  const Var x = graph.input("x", float32, {1});
  const Var dy = graph.input("dy", float32, {2});
  const Var dx = grad(gather(x, list(graph, {0, 0})), x, dy);
  Interpreter interpreter(graph);
  for (int turn = 0; turn < 2; ++turn) {
    check_close(interpreter.run(dx, {{x, tensor({1}, {0.1})}, {dy, tensor({2}, {0.2, 0.3})}}), {1},
                {0.5});
  }
}

TEST_CASE("of several replacements the last stays, and alone has a gradient") {
  Graph graph;
  const Var updates = list(graph, {5, 6, 7}, float32);
  const Var y = scatter(list(graph, {1, 2}, float32), list(graph, {1, -1, 1}), updates);
  CHECK(numbers(y) == Numbers{1, 7});
  CHECK(numbers(grad(y, updates)) == Numbers{0, 0, 1});
}

TEST_CASE("a scattered product has second derivatives at zeros") {
  Graph graph;
  const Var u = list(graph, {0, 0, 3}, float64);
  const Var y = segment_prod(u, list(graph, {0, 0, 0}), 1);
  CHECK(numbers(grad(narrow(grad(y, u), 0, 0, 1), u)) == Numbers{0, 3, 0});
}

TEST_CASE("scattered extremes keep NaN, and integers start from their own limits") {
  Graph graph;
  const Var ids = list(graph, {0, 0, 2, 2});
  const Var x = list(graph, {nan, 1, 1, nan}, float32);
  check_close(run(segment_max(x, ids)), {3}, {nan, -inf, nan});
  check_close(run(segment_min(x, ids)), {3}, {nan, inf, nan});
  CHECK(numbers(segment_max(list(graph, {-5, -7, 1, 2}, int8), ids)) == Numbers{-5, -128, 2});
}

TEST_CASE("half-precision updates add up in float32") {
  Graph graph;
  const Var indices = full(graph, int64, {4096}, 0);
  CHECK(numbers(scatter(list(graph, {0}, float16), indices, 1,
                        {.reduction = ScatterReduction::add})) == Numbers{4096});
}

TEST_CASE("large gathers and scatters are right for any thread count") {
  constexpr std::int64_t rows = 7;
  constexpr std::int64_t width = 600;
  constexpr std::int64_t count = 210;
  Graph graph;
  const Var x = graph.input("x", float32, {2, rows, width});
  const Var indices = mod(range(graph, count) * 3, rows);
  const Var each = reshape(indices, {1, count, 1});
  const ScatterOptions adding{1, ScatterReduction::add};
  const Tensor values = run(reshape(range(graph, 2 * rows * width, {.dtype = float32}), x.shape()));
  for (const int threads : {1, 3}) {
    const std::vector<Tensor> results =
        Interpreter(graph, {.threads = threads})
            .run({x * (1 + count / rows), scatter(x, indices, gather(x, indices, 1), adding),
                  scatter_along_axis(x, each, take_along_axis(x, each, 1), {1, adding.reduction})},
                 {{x, values}});
    CHECK(results[1] == results[0]);
    CHECK(results[2] == results[0]);
  }
}

TEST_CASE("an index at the limits of int64 is an error") {
  Graph graph;
  const Var index = graph.input("index", int64, {});
  const Var y = gather(list(graph, {1, 2}), index);
  for (const std::int64_t bad : {to_front, to_end}) {
    CHECK_THROWS_WITH(run(y, {{index, Tensor::scalar(bad)}}), mentions("Use -2 to 1"));
  }
}

TEST_CASE("of several bad indices the error names the first, on any thread") {
  Graph graph;
  const Var x = graph.input("x", float32, {2, 2});
  const Var indices = reshape(range(graph, 1 << 17, {.start = -2}), {2, -1});
  const Var y = take_along_axis(x, indices);
  CHECK_THROWS_WITH(Interpreter(graph, {.threads = 3}).run(y, {{x, Tensor(float32, {2, 2})}}),
                    mentions("index 2 at position 4"));
}

TEST_CASE("sorting tells apart integers that a double does not") {
  Graph graph;
  const Var large = graph.constant(Tensor::from<std::int64_t>({3}, {to_end, to_end - 1, to_front}));
  CHECK(numbers(argsort(large)) == Numbers{2, 1, 0});
  CHECK(numbers(argsort(cast(large, uint64))) == Numbers{1, 0, 2});
}

TEST_CASE("top_k prefers the earlier of equals") {
  Graph graph;
  const Var x = list(graph, {1, 2, 2, 1, 2}, float32);
  CHECK(numbers(top_k(x, 2).indices) == Numbers{1, 2});
  CHECK(numbers(top_k(x, 3, {.largest = false}).indices) == Numbers{0, 3, 1});
}

TEST_CASE("shapes that the data decide follow the data from run to run") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n"});
  const Var positive = boolean_mask(x, 0 < x);
  const UniqueResult distinct = unique(positive, {.sorted = false});
  const Var dx = grad(sum(square(distinct.values)), x);
  Interpreter interpreter(graph);
  const auto check = [&](const Numbers& given, const Numbers& values, const Numbers& counts,
                         const Numbers& gradient) {
    const std::vector<Tensor> results =
        interpreter.run({distinct.values, distinct.counts, dx}, {{x, tensor({4}, given)}});
    CHECK(results[0].to_vector<double>() == values);
    CHECK(results[1].to_vector<double>() == counts);
    CHECK(results[2].to_vector<double>() == gradient);
  };
  check({3, -1, 2, 3}, {3, 2}, {2, 1}, {6, 0, 4, 0});
  check({-1, -1, 0, -2}, {}, {}, {0, 0, 0, 0});
  check({1, 1, 1, 1}, {1}, {4}, {2, 0, 0, 0});
  check({0, 5, 5, 4}, {5, 4}, {2, 1}, {0, 10, 0, 8});
}

TEST_CASE("triangles and diagonals select, so NaN stays in its place") {
  Graph graph;
  const Var x = full(graph, float32, {2, 2}, nan);
  check_close(run(tril(x)), {2, 2}, {nan, 0, nan, nan});
  check_close(run(triu(x, 1)), {2, 2}, {0, nan, 0, 0});
  check_close(run(diag(list(graph, {inf, nan}, float32))), {2, 2}, {inf, 0, 0, nan});
}

TEST_CASE("one_hot counts from the end, and leaves an index out of range off") {
  Graph graph;
  CHECK(numbers(one_hot(list(graph, {-1, 2, -3}), 2)) == Numbers{0, 1, 0, 0, 0, 0});
}

TEST_CASE("linspace ends exactly at stop") {
  Graph graph;
  CHECK(numbers(linspace(graph.constant(Tensor::scalar(0.0)), 1, 50)).back() == 1);
}

TEST_CASE("the indexing builders pass their options on") {
  Graph graph;
  const Var x = reshape(range(graph, 13, {.start = 1, .step = 2, .dtype = float32}), {2, 3});
  const Var pair = list(graph, {1, 0});
  const Var one = from_dim(graph, 1);
  CHECK(numbers(gather_nd(x, unsqueeze(pair, 1), 1)) == Numbers{3, 7});
  CHECK(numbers(scatter_nd(x, pair, 2, {ScatterReduction::mul})) == Numbers{1, 3, 5, 14, 9, 11});
  CHECK(numbers(segment_sum(x, pair * 0)) == Numbers{8, 12, 16});
  CHECK(numbers(segment_mean(x, pair * 0, 2)) == Numbers{4, 6, 8, 0, 0, 0});
  CHECK(numbers(bincount(pair, {.weights = list(graph, {5, 6}), .min_length = 3})) ==
        Numbers{6, 5, 0});
  CHECK(numbers(linspace(one, 3, 4, false)) == Numbers{1, 1.5, 2, 2.5});
  CHECK(numbers(meshgrid({pair, range(graph, 3)}, GridIndexing::xy)[0]) ==
        Numbers{1, 0, 1, 0, 1, 0});
  CHECK(run(one_hot(pair, 3, {.axis = 0, .dtype = int8, .on = 2, .off = -1})) ==
        tensor({3, 2}, {-1, 2, 2, -1, -1, -1}, int8));
  CHECK(numbers(sequence_mask(pair, 2)) == Numbers{1, 0, 0, 0});
  CHECK(run(eye(graph, 2, {.columns = 3, .offset = 1, .dtype = uint8})) ==
        tensor({2, 3}, {0, 1, 0, 0, 0, 1}, uint8));
  CHECK(numbers(diagonal(x, {.offset = -1, .axis1 = 1, .axis2 = 0})) == Numbers{3, 11});
  CHECK(numbers(diag(list(graph, {4}), 1)) == Numbers{0, 4, 0, 0});
  CHECK(numbers(tril(triu(x, one), one)) == Numbers{0, 3, 0, 0, 0, 11});
  CHECK(numbers(sort(x, {.axis = 0, .descending = true})) == Numbers{7, 9, 11, 1, 3, 5});
  CHECK(numbers(top_k(x, 1, {.axis = 0}).values) == Numbers{7, 9, 11});
  CHECK(numbers(searchsorted(reshape(x, {6}), 5, SearchSide::right)) == Numbers{3});
  CHECK(numbers(nonzero_static(pair, 2, 9)) == Numbers{0, 9});
  CHECK(numbers(compress(x, pair < 1, 1)) == Numbers{3, 9});
  CHECK(numbers(unique(-x, {.axis = 1}).inverse) == Numbers{2, 1, 0});
}

TEST_CASE("by default, scatter_along_axis writes the places that take_along_axis reads") {
  Graph graph;
  const Var x = graph.constant(tensor({2, 2}, {1, 2, 3, 4}));
  const Var indices = graph.constant(Tensor::from<std::int64_t>({2, 1}, {1, 0}));
  CHECK(numbers(scatter_along_axis(x, indices, -take_along_axis(x, indices))) ==
        Numbers{1, -2, -3, 4});
}

}  // namespace indexing_ops
