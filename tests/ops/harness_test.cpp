// Every sample of every op, in every way that an op can be built, run, stored and differentiated.
// This shows consistency; expected_test.cpp compares with independent sources.
#include <algorithm>
#include <cmath>

#include "graph/sample.hpp"
#include "ops/selection.hpp"
#include "pullback/gradcheck.hpp"
#include "pullback/io.hpp"
#include "pullback/op_def.hpp"
#include "support/run.hpp"
#include "support/sample_call.hpp"
#include "support/simd_targets.hpp"

namespace harness {

using namespace pullback;
using namespace pullback::testing;
using Call = SampleCall;
using Tensors = std::vector<Tensor>;

// `actual` may be the first few of `expected`, and in a narrower floating-point dtype.
void check_same(const char* how, const Tensors& actual, const Tensors& expected, double tolerance) {
  REQUIRE(actual.size() <= expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    INFO(how << ", result " << i);
    const bool narrower = is_floating(actual[i].dtype()) && is_floating(expected[i].dtype());
    const Tensor wanted = narrower ? expected[i].cast(actual[i].dtype()) : expected[i];
    CHECK_THAT(difference(actual[i], wanted, tolerance), Catch::Matchers::Equals(""));
  }
}

void check_invalid(const OpDef& op, const Sample& sample) {
  for (const Inputs kind : {Inputs::constant, Inputs::fed}) {
    Call call(op, sample, kind);
    const std::string before = to_string(call.graph);
    CHECK_THROWS_WITH(call.apply(op, sample).run(true), mentions(sample.error));
    if (call.graph.outputs().empty()) CHECK(to_string(call.graph) == before);
  }
}

// Results are computed in float32 and rounded once. Gradients round at every op, so only their
// types are checked.
void check_half(const OpDef& op, const Sample& sample, DType dtype, double four_ulps) {
  const Sample half = converted(sample, dtype, dtype);
  const Sample exact = converted(sample, dtype, float64);
  Call call(op, half, Inputs::fed);
  check_same(dtype == float16 ? "float16" : "bfloat16", call.apply(op, half).run(true),
             Call(op, exact, Inputs::fed).apply(op, exact).run(false), four_ulps);
  call.add_gradients(op);
}

void check_narrow_floats(const OpDef& op, const Sample& sample) {
  const auto results = [&](DType precision, DType dtype, bool optimize) {
    const Sample narrow = converted(sample, precision, dtype);
    return Call(op, narrow, Inputs::fed).apply(op, narrow).add_gradients(op).run(optimize);
  };
  const Tensors wide = results(float32, float64, false);
  for_each_simd_target([&] { check_same("float32", results(float32, float32, true), wide, 2e-4); });
  check_half(op, sample, float16, 4e-3);
}

void check_valid(const OpDef& op, const Sample& sample) {
  Call plain(op, sample, Inputs::fed);
  const Node node = plain.apply(op, sample).graph.outputs().front().producer();
  const Tensors expected = plain.add_gradients(op).run(false);
  check_same("optimised", plain.run(true), expected, 1e-10);
  check_same("constant inputs", Call(op, sample, Inputs::constant).apply(op, sample).run(true),
             expected, 1e-10);
  if (op.expand && (op.kernel || op.loop || op.lower)) {
    Call constants(op, sample, Inputs::constant);
    constants.graph.set_outputs(
        op.expand(constants.apply(op, sample).graph.outputs().front().producer()));
    check_same("expansion", constants.run(false), expected, 1e-10);
  }

  Call symbolic(op, sample, Inputs::symbolic);
  const std::vector<Var> ys = symbolic.apply(op, sample).graph.outputs();
  const Tensors general = symbolic.add_gradients(op).run(true);
  check_same("symbolic shapes", general, expected, 1e-10);
  const std::string json = to_json(symbolic.graph);
  const Graph loaded = from_json(json);
  CHECK(to_json(loaded) == json);
  check_same("saved and loaded", symbolic.run(true, loaded), general, 0);

  const std::vector<Var> xs = symbolic.variables(op);
  if (xs.empty()) return;
  check_narrow_floats(op, sample);
  if (!node.op().no_gradient.empty() || std::ranges::none_of(ys, is_real)) return;
  const GradcheckReport report =
      gradcheck(ys, symbolic.feeds, {.wrt = xs, .order = 2, .max_elements = 16});
  INFO(to_string(report));
  CHECK(report.passed);
}

TEST_CASE("every op is consistent on each of its samples", "[harness]") {
  for (const OpDef* op : all_ops()) {
    if (op->family == "custom" || !is_selected(op->name, op->family)) continue;
    DYNAMIC_SECTION(op->name) {
      CHECK_FALSE(op->summary.empty());
      REQUIRE(op->samples);
      Sampler sampler;
      const Samples samples = op->samples(sampler);
      CHECK(
          std::ranges::any_of(samples, [](const Sample& sample) { return sample.error.empty(); }));
      for (std::size_t i = 0; i < samples.size(); ++i) {
        INFO("sample " << i);
        CHECK_NOTHROW((samples[i].error.empty() ? check_valid : check_invalid)(*op, samples[i]));
      }
    }
  }
}

// The half types take the same path through an op, so the second needs no more than one sample.
TEST_CASE("every op with floating-point inputs computes bfloat16", "[harness]") {
  for (const OpDef* op : all_ops()) {
    if (op->family == "custom" || !is_selected(op->name, op->family)) continue;
    Sampler sampler;
    for (const Sample& sample : op->samples(sampler)) {
      if (!sample.error.empty() || Call(*op, sample, Inputs::fed).variables(*op).empty()) continue;
      INFO(op->name);
      CHECK_NOTHROW(check_half(*op, sample, bfloat16, 3.2e-2));
      break;
    }
  }
}

}  // namespace harness
