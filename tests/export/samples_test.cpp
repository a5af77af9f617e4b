// Every valid sample of every op, with its gradients.
#include <set>

#include "export/round_trip.hpp"
#include "gradcheck/sample_call.hpp"
#include "ops/selection.hpp"

namespace samples {

using namespace pullback::op_check;

// The ops of which some sample is refused, with the reason.
const std::map<std::string, std::string> refusals = {
    {"check_determined", "no operator"},
    {"eigh", "no operator"},
    {"expm", "no operator"},
    {"logm", "no operator"},
    {"lstsq", "no operator"},
    {"lu", "no operator"},
    {"pinv", "no operator"},
    {"polar", "no operator"},
    {"polar_sylvester", "no operator"},
    {"qr", "no operator"},
    {"sqrtm", "no operator"},
    {"sqrtm_backward", "no operator"},
    {"svd", "no operator"},
    {"non_max_suppression", "float32 alone"},
    {"suppress_boxes", "float32 alone"},
    // Their samples have keys of their own.
    {"dropout", "repeat a draw"},
    {"multi_head_attention", "repeat a draw"},
    {"random_bernoulli", "repeat a draw"},
    {"random_categorical", "repeat a draw"},
    {"random_exponential", "repeat a draw"},
    {"random_normal", "repeat a draw"},
    {"random_truncated_normal", "repeat a draw"},
    {"random_uniform", "repeat a draw"},
    {"scaled_dot_product_attention", "repeat a draw"},
};

struct Form {
  const char* name;
  DType dtype;
  Inputs inputs;
  double tolerance;
};

// Whether it is refused. Gradients in float16 round at every op, so they are left out.
bool check_sample(const OpDef& op, const Sample& given, const Form& form, const std::string& name) {
  const Sample sample = converted(given, form.dtype, form.dtype);
  SampleCall call(op, sample, form.inputs);
  call.apply(op, sample);
  if (form.dtype == float16 && call.variables(op).empty()) return false;
  if (form.dtype != float16) call.add_gradients(op);
  try {
    check_export(name, call.graph, call.feeds, form.tolerance);
    return false;
  } catch (const Error& error) {
    CAPTURE(name);
    const auto reason = refusals.find(op.name);
    CHECK_THAT(error.what(), Catch::Matchers::StartsWith("cannot export") &&
                                 mentions(reason == refusals.end() ? "no error" : reason->second));
    return true;
  }
}

void check_all_samples(const std::vector<Form>& forms) {
  for (const OpDef* op : all_ops()) {
    if (op->family == "custom" || !is_selected(op->name, op->family)) continue;
    Sampler sampler;
    const Samples all = op->samples(sampler);
    bool is_refused = false;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (!all[i].error.empty()) continue;
      for (const Form& form : forms)
        is_refused |=
            check_sample(*op, all[i], form, fmt::format("{}-{}-{}", op->name, i, form.name));
    }
    CAPTURE(op->name);
    CHECK(is_refused == refusals.contains(op->name));
  }
}

TEST_CASE("each sample of each op is exported with its gradients, or refused for a known reason",
          "[slow]") {
  check_all_samples({{"float32", float32, Inputs::fed, 2e-4},
                     {"float64-symbolic", float64, Inputs::symbolic, 1e-9}});
}

TEST_CASE("the same holds for the other pairs of a dtype and a kind of shapes", "[.][exhaustive]") {
  check_all_samples({{"float16", float16, Inputs::fed, 4e-3},
                     {"float32-symbolic", float32, Inputs::symbolic, 2e-4},
                     {"float64", float64, Inputs::fed, 1e-9}});
}

}  // namespace samples
