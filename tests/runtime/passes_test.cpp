// A fused pass reads through slices, pads and other movements, and feeds reductions directly.
#include <algorithm>
#include <cmath>
#include <random>

#include "pullback/op_def.hpp"
#include "pullback/pullback.hpp"
#include "support/run.hpp"
#include "support/simd_targets.hpp"

using namespace pullback;
using namespace pullback::testing;

namespace {

Plan plan_for(const Vars& outputs) {
  const Graph& graph = outputs[0].graph();
  return Interpreter(graph, {.threads = 1}).prepare({graph.inputs(), {}, outputs});
}

Feeds random_feeds(const Graph& graph) {
  Sampler make;
  Feeds feeds;
  for (const Var input : graph.inputs())
    feeds.push_back({input, make.floats(to_ints(input.shape()), -1, 1).cast(input.dtype())});
  return feeds;
}

// The optimised plan agrees with the plain one, and has the same bits on any number of threads.
void check_like_plain(const Vars& outputs, double tolerance) {
  const Graph& graph = outputs[0].graph();
  const Feeds feeds = random_feeds(graph);
  const auto plain = Interpreter(graph, {.threads = 1, .optimize = false}).run(outputs, feeds);
  const auto fused = Interpreter(graph, {.threads = 1, .poison_memory = true}).run(outputs, feeds);
  const auto shared = Interpreter(graph, {.threads = 3}).run(outputs, feeds);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string problem = difference(fused[i], plain[i], tolerance);
    if (!problem.empty())
      FAIL("output " << i << ": " << problem << "\n" << plan_for(outputs).describe());
    CHECK(shared[i] == fused[i]);
  }
}

// Values of one shape, each made from earlier ones by arithmetic or by movements that restore it.
class Shuffler {
 public:
  Shuffler(Graph& graph, unsigned seed) : random_(seed) {
    const std::vector<Ints> shapes = {{1, 1, 300}, {1, 37, 70}, {5, 9, 33}, {1, 700, 3}, {2, 3, 2},
                                      {12, 40, 4}, {1, 1, 1},   {90, 3, 3}, {1, 3, 1100}};
    shape_ = shapes[seed % shapes.size()];
    for (const char* name : {"a", "b"})
      values_.push_back(graph.input(name, seed % 2 == 0 ? float64 : float32, to_shape(shape_)));
    for (std::int64_t count = 2 + below(14); count > 0; --count) values_.push_back(next());
  }

  Var last() const { return values_.back(); }
  Var any() { return below(2) == 0 ? last() : values_[below(std::ssize(values_))]; }

 private:
  std::int64_t below(std::int64_t limit) { return std::int64_t(random_() % std::uint64_t(limit)); }

  Var next() {
    const Var a = any(), b = any();
    const std::int64_t axis = below(3), extent = shape_[axis];
    const std::int64_t cut = below(2) == 0 ? below(extent + 1) : std::min(extent, below(3));
    const Shape shape = to_shape(shape_);
    const std::function<Var()> ops[] = {
        [&] { return a + b; },
        [&] { return a * b - a; },
        [&] { return a - 0.3 * b; },
        [&] { return tanh(a); },
        [&] { return where(a < b, a, 0.5); },
        [&] { return roll(a, {cut}, axis); },
        [&] { return reverse(a, axis); },
        [&] { return a * narrow(b, axis, below(extent), 1); },
        [&] { return broadcast_to(narrow(a, axis, below(extent), 1), shape); },
        [&] { return pad(-narrow(a, axis, cut, extent - cut), {0, cut}, {.axes = axis}); },
        [&] { return pad(a, {cut, -cut}, {.axes = axis, .value = 2}); },
        [&] {
          const auto mode = std::array{PadMode::edge, PadMode::wrap, PadMode::symmetric}[below(3)];
          return narrow(pad(a, {2, 2}, {.axes = axis, .mode = mode}), axis, below(5), extent);
        },
        [&] {
          return concat({narrow(a, axis, 0, cut) * 2, narrow(b, axis, 0, extent - cut)}, axis);
        },
        [&] {
          if (extent > 5) return b;
          Vars parts = unstack(a, axis);
          const Var shared = parts[0] * parts.back();
          for (Var& part : parts) part = part - shared;
          return stack(parts, axis);
        },
        [&] { return reshape(permute(a, Ints{1, 0, 2}), shape); },
        [&] { return reshape(roll(flatten(a, 0), {cut}, -1), shape); },
        [&] { return reshape(slice(concat({a, b}, axis), axis, 1, to_end, 2), shape); },
        [&] { return a - mean(a * b, {axis, true}); },
        [&] { return a * max(abs(b), {axis, true}); },
    };
    return ops[below(std::ssize(ops))]();
  }

  std::mt19937 random_;
  Ints shape_;
  Vars values_;
};

}  // namespace

TEST_CASE("any mix of movements, arithmetic and reductions fuses to the plain plan's values") {
  const char* const more = std::getenv("PULLBACK_SHUFFLES");
  for (unsigned seed = 0; seed < (more != nullptr ? std::stoul(more) : 54); ++seed) {
    CAPTURE(seed);
    Graph graph;
    Shuffler shuffler(graph, seed);
    Vars outputs = {shuffler.last()};
    if (seed % 3 == 0) outputs.push_back(shuffler.any());
    const Vars inputs = graph.inputs();
    if (seed % 5 < 2) outputs.push_back(grad(shuffler.last() * inputs[1] * inputs[0], inputs[0]));
    check_like_plain(outputs, seed % 2 == 0 ? 1e-11 : 1e-3);
  }
}

TEST_CASE("a stencil is one pass however it is written, and so is its gradient") {
  Graph graph;
  const Var u = graph.input("u", float64, {40, 70});
  const Var dy = graph.input("dy", float64, {40, 70});
  const auto laplacian = [](Var x) {
    const auto at = [&](std::int64_t row, std::int64_t column) {
      return narrow(narrow(x, 0, row, x.dim(0) - 2), 1, column, x.dim(1) - 2);
    };
    return at(0, 1) + at(2, 1) + at(1, 0) + at(1, 2) - 4 * at(1, 1);
  };
  const Var neighbours = roll(u, {1}, 0) + roll(u, {-1}, 0) + roll(u, {1}, 1) + roll(u, {-1}, 1);
  for (const Var change :
       {neighbours - 4 * u, laplacian(pad(u, {1, 1, 1, 1})), pad(laplacian(u), {1, 1, 1, 1})}) {
    const Var next = u + 0.2 * change;
    for (const Var output : {next, vjp({next}, {u}, {dy})[0]}) {
      const Plan plan = plan_for({output});
      INFO(plan.describe());
      CHECK(plan.calls().size() == 1);
      for_each_simd_target([&] { check_like_plain({output}, 0); });
    }
  }
  for (const PadMode mode : {PadMode::edge, PadMode::reflect, PadMode::wrap})
    CHECK(plan_for({laplacian(pad(u, {1, 1, 1, 1}, {.mode = mode}))}).calls().size() == 1);
}

TEST_CASE("scalar code over the columns of a matrix is one pass") {
  Graph graph;
  const Vars x = unstack(graph.input("x", float64, {500, 3}), 1);
  const Var shared = sin(x[0]) / (2 + x[1] * x[2]);
  const Var y = stack({shared * x[0], x[1], shared - x[2], shared}, 1);
  CHECK(plan_for({y}).calls().size() == 1);
  check_like_plain({y}, 0);
}

TEST_CASE("reductions of computed values agree with the plain plan on every kind of axis") {
  const std::vector<Ints> shapes = {{1, 9000, 1}, {700, 3, 1}, {3, 5000, 1},  {300, 70, 1},
                                    {1, 7000, 3}, {500, 3, 3}, {2, 150, 700}, {1, 3, 5000}};
  for (const Ints& shape : shapes) {
    CAPTURE(shape);
    Graph graph;
    const Var x = graph.input("x", float64, to_shape(shape));
    const Var y = x * x - x;
    for (const Var result : {sum(y, {1}), mean(y, {1}), max(y, {1}), min(y, {1})})
      check_like_plain({result}, 1e-13);
    check_like_plain({prod(1 + 0.01 * y, {1})}, 1e-11);
    check_like_plain({sum(y, {1}), mean(y, {2}), max(y), sum(roll(y, {1}, 1) * x, {1})}, 1e-13);
  }
}

TEST_CASE("sums over all pairs share a pass, and never store the pairs") {
  Graph graph;
  const Var x = graph.input("x", float32, {2000});
  const Var pairs = exp(-square(unsqueeze(x, 1) - x));
  const Plan plan = plan_for({sum(pairs, {0}), max(pairs, {1}), mean(pairs)});
  INFO(plan.describe());
  CHECK(plan.calls().size() == 1);
  CHECK(plan.arena_bytes() < sizeof(float) * 2000 * 2000 / 20);
}

TEST_CASE("the differences of all pairs of points are computed one coordinate at a time") {
  Graph graph;
  const Var x = graph.input("x", float64, {50, 3});
  const Var differences = unsqueeze(x, 1) - x;
  const Var weights = exp(-sum(square(differences), {-1, true}));
  for (const Var output : {sum(differences * weights, {1}), grad(weights, x)}) {
    CHECK(plan_for({output}).describe().find("[50, 50, 3]") == std::string::npos);
    check_like_plain({output, differences}, 1e-12);
  }
}

TEST_CASE("a stencil's interior runs across its borders, which then get their own values") {
  for (const Ints& shape : {Ints{40, 33}, {700, 130}, {9, 20, 21}, {3, 12}}) {
    Graph graph;
    const Var u = graph.input("u", float64, to_shape(shape));
    const Var before = tanh(graph.input("before", float64, to_shape(shape)));
    const Var dying = softmax(before, -1);
    Var around = roll(u, 1, -1) + pad(u[{ellipsis, Slice(1, {})}], {0, 1}, {.axes = -1});
    for (std::int64_t axis = 0; axis + 1 < u.rank(); ++axis) around = around + roll(u, -1, axis);
    check_like_plain({cumsum(2 * u - dying + around)}, 1e-12);
    check_like_plain({sum(around * dying), max(around, 0)}, 1e-12);
  }
}

TEST_CASE("a component of arithmetic on stacks is computed alone") {
  Graph graph;
  const Var x = graph.input("x", float64, {3, 500}), scale = graph.input("scale", float64, {3, 1});
  const Var slopes = concat({exp(x[Slice(0, 1)]), sin(x[Slice(1, 3)])});
  const Var moved = x - scale * slopes;
  const std::string plan = plan_for({moved[2]}).describe();
  CHECK_THAT(plan, !mentions("exp") && !mentions("concat"));
  check_like_plain({moved[0], moved[1] * moved[-1], moved[Slice(1, 3)]}, 1e-15);
}

TEST_CASE("constant places in a permuted tensor are read where they lie") {
  Graph graph;
  const Var x = graph.input("x", float32, {4, 5, 6});
  const Var flat = reshape(permute(x, {2, 0, 1}), {120});
  const Var picked = flat[Ints{7, 119, 0, 31, 64, 7, 2, 90, 45, 13, 100}];
  CHECK_THAT(plan_for({picked}).describe(), !mentions("permute"));
  check_like_plain({picked}, 0);
  check_like_plain({flat[Ints{-1, 5}]}, 0);
}

TEST_CASE("a sum takes the negation of its term") {
  Graph graph;
  const Var a = graph.input("a", float64, {50}), b = graph.input("b", float64, {50});
  const Vars sums = {a + -a * b, -b + a, a - -(a * a)};
  CHECK_THAT(plan_for(sums).describe(), !mentions("neg+") && !mentions("neg("));
  check_like_plain(sums, 0);
}

TEST_CASE("many thin parts are joined along their rows") {
  Graph graph;
  const Var x = graph.input("x", float32, {3000, 40});
  Vars parts;
  for (std::int64_t i = 0; i < 40; ++i) parts.push_back(cumsum(x[{Slice(), Slice(i, i + i % 3)}]));
  const Var joined = concat(parts, 1);
  check_like_plain({joined}, 1e-6);
  const Feeds feeds = random_feeds(graph);
  const auto found = Interpreter(graph).run({joined, parts[2]}, feeds);
  CHECK(found[0].values<float>()[2999 * found[0].shape()[1] + 2] ==
        found[1].values<float>().back());
}

TEST_CASE("a long fused sum keeps its accuracy along any axis") {
  constexpr std::int64_t length = 1 << 20;
  for (const std::int64_t axis : {0, 1}) {
    Graph graph;
    const Var x = graph.input("x", float32, axis == 0 ? Shape{2} : Shape{2, 1});
    const Var terms = broadcast_to(x, axis == 0 ? Shape{length, 2} : Shape{2, length}) * 0.5;
    const Tensor sums =
        Interpreter(graph).run(sum(terms, {axis}), {{x, tensor(to_ints(x.shape()), {0.2, 0.6})}});
    check_close(sums, {2}, {0.1 * length, 0.3 * length}, 4e-7);
  }
}

TEST_CASE("a fused mean does not overflow on the way, and keeps NaN and infinity") {
  Graph graph;
  const Var x = graph.input("x", float32, {4, 2});
  const Var y = mean(abs(x), {1});
  CHECK(plan_for({y}).calls().size() == 1);
  const Tensor values = tensor({4, 2}, {3e38, -1e38, 1, INFINITY, NAN, 1, 1e-38, 3e-38});
  const Numbers means = numbers(y, {{x, values}});
  CHECK(std::abs(means[0] / 2e38 - 1) < 1e-7);
  CHECK(means[1] == INFINITY);
  CHECK(std::isnan(means[2]));
  CHECK(std::abs(means[3] / 2e-38 - 1) < 1e-7);
}
