// Edge values of the reduce family.
#include "pullback/ops/reduce.hpp"

#include <cmath>
#include <limits>

#include "pullback/autodiff.hpp"
#include "pullback/ops/math.hpp"
#include "pullback/ops/shape.hpp"
#include "support/run.hpp"

namespace reduce_edges {

using namespace pullback;
using namespace pullback::testing;

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

struct Tables {
  Var table(const Ints& shape, const Numbers& values, DType dtype = float32) {
    return graph.constant(tensor(shape, values, dtype));
  }
  Graph graph;
};

TEST_CASE_METHOD(Tables, "logsumexp neither overflows nor turns a masked row into NaN") {
  const Var x = table({3, 2}, {1, 2, -inf, -inf, 1e4, 1e4});
  const Var y = logsumexp(x, {.axes = 1});
  check_close(run(y), {3}, {2.3132617, -inf, 10000.693});
  check_close(run(grad(y, x)), {3, 2}, {0.2689414, 0.7310586, 0, 0, 0.5, 0.5});
  check_close(run(logsumexp(table({2}, {inf, 1}))), {}, {inf});
  check_close(run(logsumexp(table({0}, {}))), {}, {-inf});
}

TEST_CASE_METHOD(Tables, "the variance is centred") {
  const Var x = table({3}, {10000, 10001, 10002});
  check_close(run(variance(x)), {}, {2.0 / 3});
  check_close(run(stddev(x, {.keepdims = true, .correction = 1})), {1}, {1});
  const MomentsResult both = moments(x, {.axes = 0});
  check_close(run(both.mean), {}, {10001});
  check_close(run(both.variance), {}, {2.0 / 3});
  check_close(run(variance(table({1}, {5}), {.correction = 1})), {}, {nan});
}

TEST_CASE_METHOD(Tables, "a float16 mean has a gradient when its count exceeds float16") {
  const Var x = graph.constant(Tensor::full(float16, {1 << 17}, 1));
  CHECK(numbers(max(grad(1024 * mean(x), x))) == Numbers{1.0 / 128});
}

TEST_CASE_METHOD(Tables, "equal extremes share the gradient evenly") {
  const Var x = table({5}, {3, 1, 3, 1, 2});
  CHECK(numbers(grad(max(x), x)) == Numbers{0.5, 0, 0.5, 0, 0});
  CHECK(numbers(grad(min(x), x)) == Numbers{0, 0.5, 0, 0.5, 0});
}

TEST_CASE_METHOD(Tables, "a product with two zeros has a zero gradient but a second derivative") {
  const Var x = table({3}, {0, 5, 0});
  const Var dx = grad(prod(x), x);
  CHECK(numbers(dx) == Numbers{0, 0, 0});
  CHECK(numbers(grad(dx, x, table({3}, {1, 0, 0}))) == Numbers{0, 0, 5});
}

TEST_CASE_METHOD(Tables, "norms and spreads have a zero gradient at zero") {
  const Var x = table({2}, {0, 0});
  for (const Var y :
       {norm(x), norm(x, {.p = 0.5}), norm(x, {.p = 1}), norm(x, {.p = 3}), norm(x, {.p = inf}),
        stddev(x), euclidean_distance(x, x), manhattan_distance(x, x)}) {
    CHECK(numbers(y) == Numbers{0});
    CHECK(numbers(grad(y, x)) == Numbers{0, 0});
  }
  CHECK(numbers(normalize(x)) == Numbers{0, 0});
  CHECK(numbers(grad(clip_by_norm(x, 1), x)) == Numbers{1, 1});
}

TEST_CASE_METHOD(Tables, "a norm is right where its squares would overflow or vanish") {
  for (const double scale : {1e30, 1e-30}) {
    const Var x = table({2}, {3 * scale, 4 * scale});
    check_close(run(norm(x) / scale), {}, {5});
    check_close(run(grad(norm(x), x)), {2}, {0.6, 0.8});
  }
  check_close(run(norm(table({2, 2}, {inf, 1, nan, 1}), {.axes = 1})), {2}, {inf, nan});
}

TEST_CASE_METHOD(Tables, "reductions take their axes from the options") {
  const Var x = table({2, 2}, {3, 0, 4, 0});
  const Var y = table({2, 2}, {4, 1, 3, 0});
  CHECK(numbers(any(x, {.axes = 0})) == Numbers{1, 0});
  CHECK(numbers(all(y, {.axes = 1})) == Numbers{1, 0});
  CHECK(numbers(count_nonzero(y, {.axes = 0})) == Numbers{2, 1});
  CHECK(numbers(hamming_distance(x, y, {.axes = 0})) == Numbers{2, 1});
  check_close(run(normalize(x, {.p = 1, .axis = 0})), {2, 2}, {3.0 / 7, 0, 4.0 / 7, 0});
  check_close(run(clip_by_norm(x, 3.5, 1)), {2, 2}, {3, 0, 3.5, 0});
  check_close(run(cosine_similarity(x, y, {.axis = 0})), {2}, {0.96, 0});
  check_close(run(argmin(x, {.axis = 0, .keepdims = true, .last = true})), {1, 2}, {0, 1});
  CHECK(numbers(linear_recurrence(table({}, {0.5}), x, {.reverse = true})) == Numbers{5, 0, 4, 0});
}

TEST_CASE_METHOD(Tables, "a float32 running sum keeps terms below its own precision") {
  CHECK(numbers(cumsum(table({4}, {0x1p24, 1, 1, -0x1p24}))).back() == 2);
}

TEST_CASE_METHOD(Tables, "running sums and argmax reach every column of a wide tensor") {
  constexpr int columns = 600;
  Numbers values(std::size_t{2} * 3 * columns), sums = values, places;
  for (int line = 0; line < 2 * columns; ++line) {
    const int first = line / columns * 3 * columns + line % columns;
    places.push_back(line % 7 % 3);
    values[first + line % 7 % 3 * columns] = line + 1;
    for (int step = 0; step <= places.back(); ++step) sums[first + step * columns] = line + 1;
  }
  const Var x = table({2, 3, columns}, values);
  CHECK(numbers(argmax(x, {.axis = 1})) == places);
  CHECK(numbers(cumsum(x, {.axis = 1, .reverse = true})) == sums);
}

TEST_CASE("the product, sum and maximum of a shape stay symbolic") {
  Graph graph;
  const Var shape = shape_of(graph.input("x", float32, {"n", 3, 4}));
  CHECK(prod(shape).type().contents == Shape{"12*n"});
  CHECK(sum(shape, {.keepdims = true}).type().contents == Shape{"n+7"});
  CHECK(max(shape_of(graph.input("y", float32, {"n", 4}))).type().contents == Shape{"max(n,4)"});
}

}  // namespace reduce_edges
