// Each sample of an op, in every way that an op can be built, run, stored and differentiated.
#include "gradcheck/check_op.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "gradcheck/check_vmap.hpp"
#include "gradcheck/sample_call.hpp"
#include "graph/format.hpp"
#include "pullback/autodiff.hpp"
#include "pullback/gradcheck.hpp"
#include "pullback/io.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/math.hpp"
#include "pullback/ops/reduce.hpp"
#include "pullback/ops/shape.hpp"

namespace pullback::op_check {
namespace {

// `actual` may be the first few of `expected`, and in a narrower floating-point dtype.
void check_same(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected,
                double tolerance = 1e-10) {
  if (actual.size() > expected.size()) throw Mismatch("there are too many results");
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const bool narrower = is_floating(actual[i].dtype()) && is_floating(expected[i].dtype());
    const Tensor wanted = narrower ? expected[i].cast(actual[i].dtype()) : expected[i];
    const std::string found = difference(actual[i], wanted, tolerance);
    if (!found.empty()) throw Mismatch(fmt::format("result {}: {}", i, found));
  }
}

// Results are computed in float32 and rounded once. Derivatives round at every op, so only their
// types are checked.
void check_half(const OpDef& op, const Sample& sample, DType dtype, double four_ulps) {
  const Sample half = converted(sample, dtype, dtype);
  const Sample exact = converted(sample, dtype, float64);
  SampleCall call(op, half, Inputs::fed);
  try {
    call.apply(op, half);
  } catch (const Error& error) {
    // A body cannot be widened, so an op may refuse to iterate on one with so few digits.
    if (std::string_view(error.what()).ends_with("float32 or float64. Cast it first.")) return;
    throw;
  }
  check_same(call.run(true), SampleCall(op, exact, Inputs::fed).apply(op, exact).run(false),
             four_ulps);
  call.add_gradients(op);
  std::vector<Var> ys = call.graph.outputs();
  std::erase_if(ys, [](Var each) { return !is_real(each); });
  jvp(ys, call.variables(op), call.variables(op));
}

// u'(J v) = (J'u)' v for each input alone, for all at once, and again for the gradients.
void check_forward_mode(const OpDef& op, const Sample& sample) {
  SampleCall call(op, sample, Inputs::symbolic);
  const std::vector<Var> xs = call.variables(op);
  std::vector<Var> ys, pairs;
  std::ranges::copy_if(call.apply(op, sample).graph.outputs(), std::back_inserter(ys), is_real);
  double phase = 0;
  const auto directions = [&](const std::vector<Var>& variables) {
    std::vector<Var> all;
    for (const Var each : variables) {
      const Var places = range(call.graph, element_count(each.shape()), {.dtype = float64});
      all.push_back(cast(reshape(sin(places * 1.7 + ++phase), each.shape()), each.dtype()));
    }
    return all;
  };
  const auto product = [&](const std::vector<Var>& a, const std::vector<Var>& b) {
    Var total = call.graph.constant(0.0);
    for (std::size_t i = 0; i < a.size(); ++i)
      total = total + sum(cast(a[i], float64) * cast(b[i], float64));
    return total;
  };
  const auto compare = [&](const std::vector<Var>& of, const std::vector<Var>& by) {
    const std::vector<Var> u = directions(of);
    const std::vector<Var> v = directions(by);
    pairs.insert(pairs.end(), {product(u, jvp(of, by, v)), product(vjp(of, by, u), v)});
  };
  compare(ys, xs);
  for (const Var x : xs.size() > 1 ? xs : std::vector<Var>()) compare(ys, {x});
  compare(vjp(ys, xs, ys), xs);
  call.graph.set_outputs(pairs);
  const auto is_wide = [](Var each) { return each.dtype() == float64; };
  const double tolerance = std::ranges::all_of(ys, is_wide) ? 1e-8 : 1e-2;
  const std::vector<Tensor> found = call.run(true);
  for (std::size_t i = 0; i < found.size(); i += 2) {
    if (difference(found[i], found[i + 1], tolerance).empty()) continue;
    const std::string which = i == 0                  ? "all inputs"
                              : i + 2 == found.size() ? "the gradients"
                                                      : xs[i / 2 - 1].name();
    throw Mismatch(fmt::format("for {} it gives {}, but reverse mode {}", which, found[i].item(),
                               found[i + 1].item()));
  }
}

// The checks throw at the first failure, and `step` says which one that was.
struct OpCheck {
  void check_refused(const Sample& sample) {
    step = "refusal";
    for (const Inputs kind : {Inputs::constant, Inputs::fed}) {
      SampleCall call(op, sample, kind);
      const std::string before = to_string(call.graph);
      try {
        call.apply(op, sample).run(true);
        throw Mismatch(fmt::format("expected an error with \"{}\", but got none", sample.error));
      } catch (const Error& error) {
        if (std::string_view(error.what()).find(sample.error) == std::string_view::npos)
          throw Mismatch(fmt::format("expected an error with \"{}\", but got: {}", sample.error,
                                     error.what()));
      }
      if (call.graph.outputs().empty() && to_string(call.graph) != before)
        throw Mismatch("the refused call changed the graph");
    }
  }

  void check_valid(const Sample& sample) {
    step = "plain run";
    SampleCall plain(op, sample, Inputs::fed);
    const Node node = plain.apply(op, sample).graph.outputs().front().producer();
    const std::vector<Tensor> expected = plain.add_gradients(op).run(false);
    step = "optimised";
    check_same(plain.run(true), expected);
    step = "constant inputs";
    SampleCall constants(op, sample, Inputs::constant);
    check_same(constants.apply(op, sample).run(true), expected);
    if (op.expand && (op.kernel || op.loop || op.lower)) {
      step = "expansion";
      constants.graph.set_outputs(op.expand(constants.graph.outputs().front().producer()));
      check_same(constants.run(false), expected);
    }

    step = "symbolic shapes";
    SampleCall symbolic(op, sample, Inputs::symbolic);
    const std::vector<Var> ys = symbolic.apply(op, sample).graph.outputs();
    const std::vector<Tensor> general = symbolic.add_gradients(op).run(true);
    check_same(general, expected);
    step = "saved and loaded";
    const std::string json = to_json(symbolic.graph);
    const Graph loaded = from_json(json);
    if (to_json(loaded) != json) throw Mismatch("the loaded graph is saved as other text");
    check_same(symbolic.run(true, loaded), general, 0);

    step = "vmap";
    check_vmap(op, sample);

    const std::vector<Var> xs = symbolic.variables(op);
    if (xs.empty()) return;
    step = "float32";
    check_float32(op, sample);
    step = "float16";
    check_half(op, sample, float16, 4e-3);
    // The half types take the same path through an op, so the second needs only one sample.
    step = "bfloat16";
    if (!std::exchange(has_tried_bfloat16, true)) check_half(op, sample, bfloat16, 3.2e-2);

    if (!node.op().no_gradient.empty() || std::ranges::none_of(ys, is_real)) return;
    step = "gradients";
    const GradcheckReport report =
        gradcheck(ys, symbolic.feeds, {.wrt = xs, .order = 2, .max_elements = 16});
    if (!report.passed)
      throw Mismatch("they differ from central differences.\n" + to_string(report));
    step = "forward mode";
    check_forward_mode(op, sample);
  }

  const OpDef& op;
  std::string_view step = {};
  bool has_tried_bfloat16 = false;
};

}  // namespace

std::string difference(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual == expected) return "";
  std::string both = fmt::format("got {}, expected {}", to_string(actual), to_string(expected));
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape() ||
      !is_floating(actual.dtype()))
    return both;
  const std::vector<double> got = actual.to_vector<double>();
  const std::vector<double> wanted = expected.to_vector<double>();
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]))) continue;
    if (std::isfinite(wanted[i]) &&
        std::abs(got[i] - wanted[i]) <= tolerance * (1 + std::abs(wanted[i])))
      continue;
    return fmt::format("element {} is {}, not {}: {}", i, got[i], wanted[i], both);
  }
  return "";
}

void check_float32(const OpDef& op, const Sample& sample) {
  const auto results = [&](DType dtype, bool optimize) {
    const Sample narrow = converted(sample, float32, dtype);
    return SampleCall(op, narrow, Inputs::fed).apply(op, narrow).add_gradients(op).run(optimize);
  };
  check_same(results(float32, true), results(float64, false), 2e-4);
}

}  // namespace pullback::op_check

std::vector<std::string> pullback::check_op(std::string_view name) {
  op_check::OpCheck check{find_op(name)};
  Sampler sampler;
  const Samples samples = check.op.samples ? check.op.samples(sampler) : Samples();
  std::vector<std::string> failures;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    try {
      samples[i].error.empty() ? check.check_valid(samples[i]) : check.check_refused(samples[i]);
    } catch (const std::exception& error) {
      failures.push_back(fmt::format("sample {}: {}: {}", i, check.step, error.what()));
    }
  }
  if (std::ranges::count(samples, "", &Sample::error) == 0)
    failures.push_back(fmt::format("{} has no valid sample. Give its definition `samples`.", name));
  return failures;
}
