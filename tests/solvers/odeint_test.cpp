#include <cmath>

#include "solvers/derivatives.hpp"

namespace odeint_test {

using namespace pullback;
using namespace pullback::testing;

struct Decay {
  Var times(const Numbers& values) {
    return graph.constant(tensor({std::ssize(values)}, values, float64));
  }
  Feeds at(double first, double k) const {
    return {{y0, Tensor::scalar(first)}, {rate, Tensor::scalar(k)}};
  }
  Var solution(Var when, const OdeOptions& options = {}) const {
    return odeint([&](Var y, Var /*t*/) { return -rate * y; }, y0, when, options);
  }

  Graph graph;
  Var y0 = graph.input("y0", float64, {});
  Var rate = graph.input("rate", float64, {});
};

TEST_CASE("a solution has the derivatives of its closed form by all that it reads") {
  Graph original;
  const Var given = original.input("x", float64, {});
  const Var when = given * original.input("times", float64, {"n"});
  const auto slope = [&](Var y, Var t) { return -given * t * y * y; };
  original.set_outputs({odeint(slope, sqrt(given), when, {1e-10, 1e-10}),
                        1 / (rsqrt(given) + given * (square(when) - square(when[0])) / 2)});
  const Graph graph = from_json(to_json(original));
  // The times repeat and turn back.
  check_like(graph.outputs()[0], graph.outputs()[1], graph["x"],
             {{graph["x"], Tensor::scalar(0.9)},
              {graph["times"], tensor({4}, {0.5, 1, 1, 0.25}, float64)}},
             1e-7);
}

TEST_CASE("an oscillator keeps the default accuracy in either dtype") {
  const DType dtype = GENERATE(float32, float64);
  Graph graph;
  const Var k = graph.input("k", dtype, {});
  const Var times = graph.constant(tensor({3}, {0, 1, 6}, dtype));
  const Var y = odeint([&](Var s, Var /*t*/) { return stack({s[1], -k * s[0]}); },
                       graph.constant(tensor({2}, {1, 0}, dtype)), times);
  check_like(y[{Slice(), 0}], cos(sqrt(k) * times), k, {{k, tensor({}, {2}, dtype)}},
             dtype == float64 ? 1e-7 : 2e-5, false);
}

TEST_CASE_METHOD(Decay, "derivatives are accurate where the solution stands still") {
  const Var y = solution(times({0, 2}))[1];
  const Var by_first = grad(y, y0);
  const double left = std::exp(-6);
  check_close(solved(stack({by_first, along_ones(y, y0), along_ones(by_first, rate),
                            grad(grad(y, rate), y0), 1e20 * grad(1e-20 * y, y0),
                            1e20 * jvp({y}, {y0}, {graph.constant(1e-20)})[0]}),
                     at(0, 3)),
              {6}, {left, left, -2 * left, -2 * left, left, left}, 1e-8);
  const Var forced = odeint([&](Var, Var t) { return rate * cos(9 * t); }, y0, times({0, 2}))[1];
  check_close(solved(stack({grad(forced, rate), along_ones(forced, rate)}), at(0, 0)), {2},
              Numbers(2, std::sin(18) / 9), 1e-8);
}

TEST_CASE_METHOD(Decay, "the gradient of a strongly damped equation is stable") {
  // Backwards, an error in y would grow by exp(200).
  const auto slope = [&](Var y, Var t) { return rate * (t - y); };
  const Var y = odeint(slope, y0, times({0, 2}), {1e-6, 1e-8})[1];
  check_close(solved(stack({y, 1e4 * grad(y, rate), grad(y, y0)}), at(1, 100)), {3}, {1.99, 1, 0},
              1e-3);
}

TEST_CASE_METHOD(Decay, "odeint takes one time, none, and times far from zero") {
  const Var when = graph.input("when", float64, {"n"});
  const Var y = solution(when);
  const auto with = [&](const Numbers& values) {
    Feeds feeds = at(2, 1);
    feeds.push_back({when, tensor({std::ssize(values)}, values, float64)});
    return solved(concat({y, unsqueeze(grad(y, y0), 0), grad(y, when)}), feeds);
  };
  check_close(with({}), {1}, {0});
  check_close(with({5}), {3}, {2, 1, 0});
  const double left = std::exp(-1);
  check_close(with({1e15, 1e15 + 1}), {5}, {2, 2 * left, 1 + left, 2 * left, -2 * left}, 1e-8);
}

TEST_CASE_METHOD(Decay, "an equation that cannot be followed is an error with the time reached") {
  const auto failure = [&](const std::function<Var(Var, Var)>& f, const Numbers& when) {
    solved(odeint(f, y0, times(when), {1e-4, 1e-6}), at(1, 1));
  };
  CHECK_THROWS_WITH(failure([](Var, Var t) { return sqrt(0.5 - t); }, {0, 2}),
                    mentions("reached t = 0.5 on the way to 2"));
  CHECK_THROWS_WITH(failure([](Var y, Var) { return y * y; }, {0, 2}),
                    mentions("did not converge"));
  CHECK_THROWS_WITH(failure([](Var y, Var) { return y; }, {0, NAN}), mentions("on the way to nan"));
  CHECK_THROWS_WITH(failure([](Var y, Var) { return y; }, {0, INFINITY}), mentions("to inf"));
  const Var y = solution(times({0, 1}), {.max_steps = 20});
  CHECK_THROWS_WITH(solved(y, at(1, 1e4)), mentions("after 20 steps") && mentions("stiff"));
  check_close(solved(y, at(0, 1e4)), {2}, {0, 0});
  CHECK_THROWS_WITH(solved(grad(y, y0), at(0, 1e4)), mentions("the gradient of odeint did not"));
}

TEST_CASE_METHOD(Decay, "odeint works under vmap, in a Jacobian and inside find_root") {
  const Var rates = rate * times({1, 2});
  const auto last = [&](const Vars& k) {
    return Vars{odeint([&](Var y, Var) { return -k[0] * y; }, y0, times({0, 1}))[1]};
  };
  check_like(vmap({rates}, last)[0], y0 * exp(-rates), rate, at(2, 1), 1e-7, false);
  check_close(solved(jacobian(solution(times({0, 1})), rate), at(2, 1)), {2},
              {0, -2 / std::exp(1)});
  // The rate that leaves 1 at the end.
  const Var shot = find_root([&](Var k) { return last({k})[0] - 1; }, rate);
  check_close(solved(stack({shot, grad(shot, y0)}), at(2, 1)), {2}, {std::log(2), 0.5});
}

TEST_CASE("the function of a solver follows the graph's mode") {
  Graph graph;
  const Var y0 = graph.constant(Tensor(float64, {8}));
  const auto slope = [&](Var y, Var) { return dropout(ones_like(y), {.training = true}); };
  graph.set_outputs({odeint(slope, y0, graph.constant(tensor({2}, {0, 1})))[1]});
  for (const double each : solved(graph.outputs()[0]).to_vector<double>())
    CHECK(std::abs(each - 1) == Approx(1));
  check_close(solved(for_inference(graph).outputs()[0]), {8}, Numbers(8, 1));
}

TEST_CASE("the derivative by a parameter does not depend on its unit") {
  const double unit = GENERATE(1e-12, 1.0, 1e12);
  Graph graph;
  const Var p = graph.input("p", float64, {});
  const Var y = odeint([&](Var, Var t) { return (p / unit - 1) * cos(50 * t); },
                       graph.constant(1.0), graph.constant(tensor({2}, {0, 2}, float64)))[-1];
  for (const Var slope : {grad(y, p), along_ones(y, p)}) {
    CHECK(solved(slope, {{p, Tensor::scalar(unit)}}).item() * unit ==
          Approx(std::sin(100.0) / 50).epsilon(1e-5));
  }
}

TEST_CASE("the function is never asked beyond the times") {
  Graph graph;
  const Var times = graph.input("times", float64, {2}), p = graph.constant(1.0);
  const Var y = odeint([&](Var, Var t) { return p * sqrt((times[1] - t) * (t - times[0])); },
                       graph.constant(0.0), times)[-1];
  Interpreter interpreter(graph);
  const Vars both = {y, grad(y, p)};
  for (int first = 0; first < 12; ++first) {
    for (int last = first + 1; last <= 12; ++last) {
      const Feeds feeds = {{times, tensor({2}, {first / 10.0, last / 10.0}, float64)}};
      const double half_disc = std::atan(1.0) / 2 * std::pow((last - first) / 10.0, 2);
      for (const Tensor& area : interpreter.run(both, feeds))
        CHECK(area.item() == Approx(half_disc).epsilon(1e-4));
    }
  }
}

}  // namespace odeint_test
