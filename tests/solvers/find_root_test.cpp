#include <cmath>
#include <functional>
#include <numbers>

#include "solvers/derivatives.hpp"

namespace find_root_test {

using namespace pullback;
using namespace pullback::testing;

double root_from(double guess, const std::function<Var(Var)>& f, DType dtype = float64) {
  Graph graph;
  const Var start = graph.input("guess", dtype, {});
  return solved(find_root(f, start), {{start, tensor({}, {guess}, dtype)}}).item();
}

Var square_root(Var x) {
  return find_root([&](Var z) { return z * z - x; }, ones_like(x));
}

TEST_CASE("a root has the derivatives of its closed form, for any size and after saving") {
  const DType dtype = GENERATE(float32, float64);
  Graph original;
  original.set_outputs({square_root(exp(original.input("x", dtype, {"n"})))});
  const Graph graph = from_json(to_json(original));
  const Var x = graph["x"];
  check_like(graph.outputs()[0], exp(x / 2), x, {{x, tensor({3}, {-1, 0, 2}, dtype)}},
             dtype == float64 ? 1e-12 : 1e-4);
}

TEST_CASE("a root's derivatives do not come from the iterations") {
  Graph graph;
  const Var x = graph.input("x", float64, {});
  const Var guess = graph.input("guess", float64, {});
  const Var z = find_root([&](Var each) { return each * each - x; }, guess);
  const Var third = grad(along_ones(grad(z, x), x), x);
  // The guess is the root, so there are none.
  check_close(solved(stack({grad(z, x), third, grad(z, guess), along_ones(z, guess)}),
                     {{x, Tensor::scalar(4.0)}, {guess, Tensor::scalar(2.0)}}),
              {4}, {0.25, 3.0 / 256, 0, 0}, 1e-14);
}

TEST_CASE("find_root gets past what stops plain Newton steps") {
  const DType dtype = GENERATE(float32, float64);
  const auto near = [&](double value) {
    return Approx(value).epsilon(dtype == float64 ? 1e-14 : 1e-6);
  };
  CHECK(root_from(30, [](Var z) { return atan(z - 1); }, dtype) == near(1));
  CHECK(root_from(50, [](Var z) { return log(z); }, dtype) == near(1));
  CHECK(root_from(-40, [](Var z) { return exp(z) - 2; }, dtype) == near(std::log(2)));
  CHECK(root_from(0, [](Var z) { return z * z - 4; }, dtype) == near(2));
  CHECK(root_from(0, [](Var z) { return sqrt(z) - 2; }, dtype) == near(4));
}

TEST_CASE("find_root needs no scale for the function or the root") {
  CHECK(root_from(1, [](Var z) { return 1e-30 * (z * z - 2); }) ==
        Approx(std::sqrt(2)).epsilon(1e-15));
  CHECK(root_from(1, [](Var z) { return 1e30 * (z * z - 2); }) ==
        Approx(std::sqrt(2)).epsilon(1e-15));
  CHECK(root_from(1, [](Var z) { return z * z - 1e-24; }) * 1e12 == Approx(1).epsilon(1e-14));
  CHECK(std::abs(root_from(1, [](Var z) { return (z + 0.1) * 3 - 0.3; })) < 1e-15);
  CHECK(std::abs(root_from(1, [](Var z) { return z * z; })) < 1e-10);
  CHECK(root_from(3, [](Var z) { return z * z - 2 * z + 1; }) == Approx(1).epsilon(1e-7));
}

TEST_CASE("find_root solves systems that are badly scaled, or singular at the guess") {
  Graph graph;
  const auto from = [&](double a, double b) {
    return graph.constant(tensor({2}, {a, b}, float64));
  };
  const auto valley = [](Var z) { return stack({1e9 * (z[1] - z[0] * z[0]), 1 - z[0]}); };
  check_close(run(find_root(valley, from(-1.2, 1))), {2}, {1, 1}, 1e-14);
  const auto crossing = [](Var z) { return stack({z[0] * z[1] - 2, z[0] + 2 * z[1] - 5}); };
  check_close(solved(crossing(find_root(crossing, from(0, 0)))), {2}, {0, 0}, 1e-14);
}

TEST_CASE("a root that is not found is an error with the residual") {
  CHECK_THROWS_WITH(root_from(1, [](Var z) { return z * z + 3; }),
                    mentions("residual's norm is 3 "));
  CHECK_THROWS_WITH(root_from(-1, [](Var z) { return log(z); }), mentions("nan"));
  CHECK_THROWS_WITH(root_from(1, [](Var z) { return sqrt(z) + 1; }), mentions("did not converge"));
  CHECK_THROWS_WITH(root_from(1, [](Var z) { return exp(z); }), mentions("after 100 iterations"));
  Graph graph;
  const Var guess = graph.input("guess", float64, {2});
  const Var z = find_root([](Var each) { return stack({sum(each), sum(each) - 1}); }, guess);
  CHECK_THROWS_WITH(solved(z, {{guess, Tensor(float64, {2})}}),
                    mentions("residual's norm is 0.707"));
}

TEST_CASE("a short step beside a pole is no root, and neither is the last of too few") {
  CHECK(root_from(1 + 1e-12, [](Var z) { return log(z - 1); }) == Approx(2).epsilon(1e-14));
  CHECK(root_from(
            273.1502, [](Var z) { return log(z - 273.15) - 3; }, float32) ==
        Approx(273.15 + std::exp(3)).epsilon(1e-6));
  CHECK(root_from(
            1.000001, [](Var z) { return 1 / (z - 1) - 1; }, float32) == Approx(2).epsilon(1e-6));
  CHECK_THROWS_WITH(root_from(std::numbers::pi / 2, [](Var z) { return tan(z) - 1; }),
                    mentions("did not converge"));
  CHECK_THROWS_WITH(root_from(3, [](Var z) { return abs(z) * 1e6 + 1; }),
                    mentions("residual's norm is 1 "));
  Graph graph;
  const Var cut =
      find_root([](Var z) { return z * z - 1e-26; }, graph.constant(1.0), {.max_iterations = 35});
  CHECK_THROWS_WITH(solved(cut), mentions("after 35 iterations"));
}

TEST_CASE("a guess that is a root but for rounding is accepted") {
  for (const DType dtype : {float32, float64}) {
    for (int step = 0; step < 22; ++step) {
      const double x = 0.3 * std::pow(1.37, step);
      const auto f = [&](Var z) { return exp(z / 7) * z - std::exp(x / 7) * x; };
      CHECK(root_from(x, f, dtype) == Approx(x).epsilon(dtype == float64 ? 1e-14 : 1e-6));
    }
  }
}

TEST_CASE("find_root works nested, in loops and under vmap") {
  Graph graph;
  const Var x = graph.input("x", float64, {2});
  const Feeds feeds = {{x, tensor({2}, {2, 5}, float64)}};
  const Var mapped = vmap({x}, [](const Vars& each) { return Vars{square_root(each[0])}; })[0];
  check_like(mapped, sqrt(x), x, feeds, 1e-12);
  const auto step = [](const Vars& carry, const Vars&) {
    return ScanResult{{square_root(carry[0])}};
  };
  check_like(scan({x}, {}, step, {.length = 2}).carry[0], pow(x, 0.25), x, feeds, 1e-12, false);
  const Var nested = find_root([&](Var z) { return square_root(z) - x; }, x);
  check_like(nested, x * x, x, feeds, 1e-10, false);
}

TEST_CASE("what a root reads but is not differentiated by needs no derivative") {
  Graph graph;
  const Var x = graph.input("x", float64, {});
  const Var power = graph.parameter("power", Tensor::scalar(3.0));
  const Var z = find_root([&](Var each) { return pow(each, power) - x; }, x);
  check_close(solved(stack({grad(z, x), along_ones(z, x)}), {{x, Tensor::scalar(-8.0)}}), {2},
              {1.0 / 12, 1.0 / 12}, 1e-14);
}

TEST_CASE("a bad call of find_root says what would work, and changes nothing") {
  Graph graph;
  const Var z = graph.input("z", float32, {2});
  const Var wide = graph.input("wide", float64, {2});
  const Var count = graph.input("count", int64, {});
  const std::string before = to_string(graph);
  CHECK_THROWS_WITH(find_root([](Var each) { return sum(each); }, z), mentions("give 2 elements"));
  CHECK_THROWS_WITH(find_root([&](Var each) { return each - wide; }, z),
                    mentions("keep the dtype"));
  CHECK_THROWS_WITH(find_root([](Var each) { return each; }, count),
                    mentions("float32 or float64"));
  CHECK(to_string(graph) == before);
}

}  // namespace find_root_test
