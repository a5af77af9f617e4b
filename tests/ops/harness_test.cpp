// Every sample of every op, in every way that an op can be built, run, stored and differentiated.
// This shows consistency; expected_test.cpp compares with independent sources.
#include <algorithm>
#include <cmath>

#include "graph/build.hpp"
#include "graph/symbols.hpp"
#include "ops/selection.hpp"
#include "pullback/autodiff.hpp"
#include "pullback/gradcheck.hpp"
#include "pullback/io.hpp"
#include "pullback/op_def.hpp"
#include "pullback/transform.hpp"
#include "support/run.hpp"
#include "support/simd_targets.hpp"

namespace harness {

using namespace pullback;
using namespace pullback::testing;
using Tensors = std::vector<Tensor>;

enum class Inputs { fed, constant, symbolic };

bool is_real(Var variable) { return variable && is_floating(variable.dtype()); }

// The sample with its floating-point values rounded to `precision` and stored as `dtype`.
Sample converted(Sample sample, DType precision, DType dtype) {
  for (std::optional<Tensor>& input : sample.inputs) {
    if (input && input->dtype() == float64) input = input->cast(precision).cast(dtype);
  }
  for (auto& [name, value] : sample.attrs) {
    const auto* body = std::get_if<Subgraph>(&value.value());
    if (body != nullptr) value = std::make_shared<const Graph>(with_float_dtype(**body, dtype));
  }
  return sample;
}

struct Call {
  Call(const OpDef& op, const Sample& sample, Inputs kind) {
    for (std::size_t i = 0; i < sample.inputs.size(); ++i) {
      const std::string name = "x" + std::to_string(i);
      if (!sample.inputs[i] || kind == Inputs::constant) {
        inputs.push_back(sample.inputs[i] ? graph.constant(name, *sample.inputs[i]) : Var());
        continue;
      }
      Shape shape = to_shape(sample.inputs[i]->shape());
      if (kind == Inputs::symbolic && input_spec(op, i).role != Role::setting &&
          std::ranges::count(sample.concrete, i) == 0) {
        for (std::size_t axis = 0; axis < shape.size(); ++axis)
          shape[axis] = name + "_" + std::to_string(axis);
      }
      inputs.push_back(graph.input(name, sample.inputs[i]->dtype(), shape));
      feeds.push_back({inputs.back(), *sample.inputs[i]});
    }
  }

  Call& apply(const OpDef& op, const Sample& sample) {
    graph.set_outputs(graph.apply(op.name, inputs, sample.attrs, sample.outputs));
    return *this;
  }

  // The floating-point inputs that are not settings.
  std::vector<Var> variables(const OpDef& op) const {
    std::vector<Var> xs;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (is_real(inputs[i]) && input_spec(op, i).role != Role::setting) xs.push_back(inputs[i]);
    }
    return xs;
  }

  // Makes the gradients outputs too. The cotangents are the results themselves, which vary.
  Call& add_gradients(const OpDef& op) {
    std::vector<Var> all = graph.outputs();
    std::vector<Var> ys;
    std::ranges::copy_if(all, std::back_inserter(ys), is_real);
    const std::vector<Var> xs = variables(op);
    const std::vector<Var> gradients = vjp(ys, xs, ys);
    for (std::size_t i = 0; i < xs.size(); ++i) {
      CHECK(gradients[i].dtype() == xs[i].dtype());
      CHECK(gradients[i].shape() == xs[i].shape());
      all.push_back(gradients[i]);
    }
    graph.set_outputs(all);
    return *this;
  }

  // Runs a copy, so that state starts afresh, and compares the inferred types with the results.
  Tensors run(bool optimize, const Graph& model) const {
    Feeds named;
    for (const auto& [input, value] : feeds) named.push_back({model[input.name()], value});
    const Tensors results = Interpreter(model, {.optimize = optimize, .poison_memory = true})
                                .run(model.outputs(), named);
    const Bindings dims = bind_dims(named);
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Type& type = model.outputs()[i].type();
      INFO("result " << i << " is inferred as " << to_string(type) << " and is "
                     << to_string(results[i]));
      REQUIRE(type.dtype == results[i].dtype());
      REQUIRE(std::ssize(type.shape) == results[i].rank());
      const Shape shape = substitute(type.shape, dims);
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        REQUIRE(is_equal(shape[axis], results[i].shape()[axis]) != Truth::no);
      }
      if (type.contents)
        CHECK(substitute(*type.contents, dims) == to_shape(results[i].to_vector<std::int64_t>()));
    }
    return results;
  }
  Tensors run(bool optimize) const { return run(optimize, graph.clone()); }

  Graph graph;
  std::vector<Var> inputs;
  Feeds feeds;
};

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

void check_narrow_floats(const OpDef& op, const Sample& sample) {
  const auto results = [&](DType precision, DType dtype, bool optimize) {
    const Sample narrow = converted(sample, precision, dtype);
    return Call(op, narrow, Inputs::fed).apply(op, narrow).add_gradients(op).run(optimize);
  };
  const Tensors wide = results(float32, float64, false);
  for_each_simd_target([&] { check_same("float32", results(float32, float32, true), wide, 2e-4); });

  // Results are computed in float32 and rounded once. Gradients round at every op, so only their
  // types are checked.
  const Sample half = converted(sample, float16, float16);
  const Sample exact = converted(sample, float16, float64);
  Call call(op, half, Inputs::fed);
  check_same("float16", call.apply(op, half).run(true),
             Call(op, exact, Inputs::fed).apply(op, exact).run(false), 4e-3);
  call.add_gradients(op);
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

}  // namespace harness
