// Derivatives of eigh, svd and qr where values repeat or vanish: right, or a failure with a remedy.
#include <cmath>
#include <functional>

#include "pullback/autodiff.hpp"
#include "pullback/gradcheck.hpp"
#include "pullback/io.hpp"
#include "pullback/op_def.hpp"
#include "pullback/ops/activation.hpp"
#include "pullback/ops/control.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/linalg.hpp"
#include "pullback/ops/math.hpp"
#include "pullback/ops/shape.hpp"
#include "support/run.hpp"

namespace repeated_values {

using namespace pullback;
using namespace pullback::testing;

Var column(Var x, std::int64_t j) { return narrow(x, -1, j, 1); }
Var element(Var x, std::int64_t i, std::int64_t j) { return sum(column(narrow(x, -2, i, 1), j)); }

// v f(w) v', as it is written without the functions of matrices.
Var spectral(Var a, const std::function<Var(Var)>& f) {
  const auto [w, v] = eigh(a);
  return matmul(v * unsqueeze(f(w), -2), v, {.transpose_b = true});
}

struct Repeats {
  Var fed(const Ints& shape, const Numbers& values, DType dtype = float64) {
    const Var x = graph.input("x" + std::to_string(feeds.size()), dtype, to_shape(shape));
    feeds.push_back({x, tensor(shape, values, dtype)});
    return x;
  }
  Var weights(const Ints& shape) { return graph.constant(sampler.floats(shape)); }
  Var forward(Var y, Var a, Var direction = {}) { return jvp({y}, {a}, {direction})[0]; }

  void check_fails(Var derivative, const std::string& op, const std::string& remedy) {
    for (const bool optimize : {false, true}) {
      CHECK_THROWS_WITH(Interpreter(graph, {.optimize = optimize}).run(derivative, feeds),
                        mentions(op) && mentions(remedy));
    }
  }
  void check_both_fail(Var y, Var a, const std::string& op, const std::string& remedy) {
    check_fails(grad(y, a), op, remedy);
    check_fails(forward(y, a), op, remedy);
  }
  // Against central differences, and forward mode against reverse mode.
  void check_right(Var y, Var a, int order = 1) {
    const GradcheckReport report = gradcheck({y}, feeds, {.wrt = {a}, .order = order});
    INFO(to_string(report));
    CHECK(report.passed);
    const Var direction = weights(to_ints(a.shape()));
    check_close(run(sum(forward(y, a, direction)), feeds), {},
                numbers(sum(grad(y, a) * direction), feeds), 1e-10);
  }

  Graph graph;
  Feeds feeds;
  Sampler sampler;
};

TEST_CASE_METHOD(Repeats, "u vh has the gradient of the polar factor, however it is written") {
  const double angle = GENERATE(0.0, 0.3);
  const double c = std::cos(angle);
  const double s = std::sin(angle);
  const Var a = fed({2, 2}, {c, -s, s, c}, float32);
  const auto [u, values, vh] = svd(a);
  for (const Var y : {element(matmul(u, vh), 0, 1), element(einsum("ik,kj->ij", {u, vh}), 0, 1),
                      element(matmul(vh, u, {true, true}), 1, 0),
                      element(matmul(transpose(vh), swap_axes(u, 0, 1)), 1, 0)}) {
    check_close(run(grad(y, a), feeds), {2, 2}, {c * s / 2, c * c / 2, -c * c / 2, c * s / 2});
    check_close(run(forward(y, a), feeds), {}, {c * s});
  }
}

TEST_CASE_METHOD(Repeats,
                 "u vh has second derivatives at repeated values, in a batch of any shape") {
  const Var a = GENERATE(false, true) ? fed({2, 3, 2}, {1, 0, 0, 1, 0, 0, 0, 2, 0, 0, -2, 0})
                                      : fed({2, 3}, {0, 3, 0, 0, 0, 3});
  const auto [u, s, vh] = svd(a);
  check_right(matmul(u, vh), a, 2);
  check_right(sum(square(matmul(u, vh) - a)) + sum(s), a);
}

TEST_CASE_METHOD(Repeats, "a derivative that needs the vectors of repeated values fails") {
  const DType dtype = GENERATE(float32, float64);
  const double rounding = GENERATE(0, 3) * (dtype == float32 ? 1e-7 : 2e-16);
  const Var a = fed({2, 2}, {2, rounding, rounding, 2}, dtype);
  const auto [u, s, vh] = svd(a);
  check_both_fail(sum(matmul(u * s, vh)), a, "svd", "polar");
  check_both_fail(element(matmul(svd(a).u, svd(a).vh), 0, 1), a, "svd", "polar");
  check_both_fail(sum(eigh(a).vectors), a, "eigh", "sqrtm");
  check_both_fail(spectral(a, [](Var w) { return sqrt(w); }), a, "eigh", "sqrtm");
  for (const auto& [values, op] : {std::pair{eigh(a).values, "eigh"}, {s, "svd"}}) {
    for (const Var y : {sum(square(values)), sum(square(values - 2))}) {
      check_fails(hvp(y, {a}, {Var()})[0], op, "polar");
      check_fails(hessian(y, a), op, "polar");
      check_fails(forward(forward(y, a), a), op, "polar");
    }
  }
}

TEST_CASE_METHOD(Repeats,
                 "a cotangent that is 0 only because of the values does not pass for none") {
  const Var a = fed({2, 2}, {1, 0, 0, 1});
  const auto logarithm = [](Var x) { return spectral(x, [](Var w) { return log(w); }); };
  check_both_fail(element(logarithm(a), 0, 1), a, "eigh", "logm");
  const Var v = eigh(a).vectors;
  check_both_fail(matmul(v * log(eigh(a).values), transpose(v)), a, "eigh", "logm");
  const auto decompose = [](const Vars& carry, const Vars& slices) {
    const auto [w, vectors] = eigh(slices[0]);
    return ScanResult{carry, {w, vectors}};
  };
  const Vars parts = scan({}, {unsqueeze(a, 0)}, decompose).outputs;
  check_fails(grad(matmul(parts[1] * log(parts[0]), parts[1], {.transpose_b = true}), a), "eigh",
              "logm");
  const Var zero = fed({2, 2}, {0, 0, 0, 0});
  const auto [u, s, vh] = svd(zero);
  check_both_fail(element(matmul(u * s, vh), 0, 1), zero, "svd", "polar");
  // A derivative by the cotangent, or by a mask, asks for what the zeros left out.
  const Var seed = fed({2, 2}, {0, 0, 0, 0});
  check_fails(grad(grad(v, a, seed), seed), "eigh", "polar");
}

TEST_CASE_METHOD(Repeats,
                 "vectors of separated values keep their derivatives beside repeated ones") {
  // The eigenvalues are 1, 1 and 7.
  const Var a = fed({3, 3}, {2, 1, 2, 1, 2, 2, 2, 2, 5});
  const auto [w, v] = eigh(a);
  const Var mask = graph.constant(tensor({3}, {0, 0, 1}, float64));
  for (const Var y : {column(v, 2), unstack(v, 1)[2], gather(v, argmax(w), 1), matmul(v, mask),
                      tanh(v) * mask, column(matmul(weights({2, 3}), square(v)), 2),
                      column(v, 2) * sum(square(w)), narrow(transpose(v), 0, 2, 1)})
    check_right(y, a);
  const auto [u, s, vh] = svd(a);
  check_right(matmul(column(u * s, 0), narrow(vh, 0, 0, 1)), a);
  check_right(matmul(u * relu(s - 3), vh), a);
  check_right(column(w, 2), a, 2);
  check_right(column(s, 0), a, 2);
  const Var unusual = column(softmax(v, 0), 2);
  CHECK(gradcheck({unusual}, feeds).passed);
  check_both_fail(column(v, 1), a, "eigh", "other values");
}

TEST_CASE_METHOD(Repeats, "symmetric functions of repeated values keep their first derivative") {
  const Var a = fed({3, 3}, {2, 1, 2, 1, 2, 2, 2, 2, 5});
  for (const Var values : {eigh(a).values, svd(a).s}) {
    for (const Var y : {sum(values), sum(log(values)), prod(values), sum(square(values - 1))})
      check_right(y, a);
  }
}

TEST_CASE_METHOD(Repeats, "equal values share the gradient of one of them") {
  const Var a = fed({2, 2}, {2, 0, 0, 2});
  for (const Var values : {eigh(a).values, svd(a).s})
    check_close(run(grad(column(values, 0), a), feeds), {2, 2}, {0.5, 0, 0, 0.5});
}

TEST_CASE_METHOD(Repeats, "only the matrices of a batch that count can fail, and are named") {
  const Var a = fed({2, 2, 2}, {3, 1, 1, 2, 0, 0, 0, 0});
  const Var y = spectral(a, [](Var w) { return exp(w); });
  check_fails(grad(y, a), "batch index [1]", "expm");
  check_right(narrow(y, 0, 0, 1), a);
  check_right(y * fed({2, 1, 1}, {1, 0}), a);
}

TEST_CASE_METHOD(Repeats, "a singular value of 0 repeats only on the long side of a matrix") {
  const Var tall = fed({3, 2}, {1, 2, 2, 4, 3, 6});
  const auto [u, s, vh] = svd(tall);
  check_right(square(vh), tall);
  check_right(column(u, 0), tall);
  check_both_fail(matmul(u * s, vh), tall, "svd", "pinv");
  check_both_fail(matmul(u, vh), tall, "polar", "full rank");
  check_both_fail(svd(transpose(tall)).vh, tall, "svd", "pinv");
  const Var singular = fed({2, 2}, {1, 2, 2, 4});
  const SvdResult factors = svd(singular);
  check_right(matmul(factors.u * factors.s, factors.vh), singular);
}

TEST_CASE_METHOD(Repeats, "qr has derivatives up to the first dependent column") {
  const Var a = GENERATE(false, true) ? fed({3, 3}, {0.1, 0.3, 1, 0.7, 2.1, 0, 0.2, 0.6, 5})
                                      : fed({2, 3}, {1, 0, 2, 3, 0, 1});
  const auto [q, r] = qr(a);
  check_right(column(q, 0), a);
  check_right(narrow(r, 0, 0, 1), a);
  check_both_fail(matmul(q, r), a, "qr", "lstsq");
}

TEST_CASE_METHOD(Repeats, "pinv has the derivative of its truncation") {
  const Var a = fed({3, 3}, {2, 1, 0, 0.5, 3, 1, 0, 0.2, 0.9});
  check_right(pinv(a, {.rtol = 0.3}), a, 2);
  check_right(lstsq(narrow(a, 0, 0, 2), weights({2}), {.rtol = 0.6}), a, 2);
  const Var rotation = fed({2, 2}, {0, -1, 1, 0});
  check_right(pinv(rotation, {.rtol = 0.3}), rotation, 2);
}

TEST_CASE_METHOD(Repeats, "a saved gradient keeps its guard") {
  const Var a = fed({2, 2}, {1, 0, 0, 1});
  graph.set_outputs({grad(eigh(a).vectors, a)});
  const Graph loaded = from_json(to_json(graph));
  CHECK_THROWS_WITH(Interpreter(loaded).run(loaded.outputs(), {{loaded[a.name()], feeds[0].value}}),
                    mentions("eigh"));
}

}  // namespace repeated_values
