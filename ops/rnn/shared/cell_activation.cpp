#include "ops/rnn/shared/cell_activation.hpp"

#include <algorithm>

#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/activation.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback::ops::recurrence {
namespace {

using Parameters = std::vector<double>;

struct Function {
  std::string name;
  Parameters parameters;
  Var (*apply)(Var x, const Parameters& p);
};

// In the order of RnnActivation, with their default parameters.
const std::vector<Function>& functions() {
  static const std::vector<Function> all = {
      {"tanh", {}, [](Var x, const Parameters&) { return tanh(x); }},
      {"sigmoid", {}, [](Var x, const Parameters&) { return sigmoid(x); }},
      {"relu", {}, [](Var x, const Parameters&) { return relu(x); }},
      {"softsign", {}, [](Var x, const Parameters&) { return softsign(x); }},
      {"softplus", {}, [](Var x, const Parameters&) { return softplus(x); }},
      {"leaky_relu", {0.01}, [](Var x, const Parameters& p) { return leaky_relu(x, p[0]); }},
      {"thresholded_relu",
       {1},
       [](Var x, const Parameters& p) { return thresholded_relu(x, p[0]); }},
      {"elu", {1}, [](Var x, const Parameters& p) { return elu(x, p[0]); }},
      {"hard_sigmoid",
       {1.0 / 6, 0.5},
       [](Var x, const Parameters& p) { return hard_sigmoid(x, {p[0], p[1]}); }},
      {"affine", {1, 0}, [](Var x, const Parameters& p) { return p[0] * x + p[1]; }},
      {"scaled_tanh", {1, 1}, [](Var x, const Parameters& p) { return p[0] * tanh(p[1] * x); }},
  };
  return all;
}

// The node's function, with the parameters that are given in place of the defaults.
Function chosen_function(const Node& op, const std::string& name) {
  Function function = functions()[op.choice<std::size_t>(name)];
  const Parameters& given = op.numbers(name + "_parameters");
  if (given.size() > function.parameters.size()) {
    fail("{}_parameters has {} numbers, but {} takes {}.", name, given.size(), function.name,
         function.parameters.size());
  }
  std::ranges::copy(given, function.parameters.begin());
  return function;
}

}  // namespace

std::vector<AttrSpec> cell_attrs(const std::vector<ActivationSpec>& activations,
                                 const std::vector<AttrSpec>& others) {
  std::vector<std::string> choices;
  for (const Function& function : functions()) choices.push_back(function.name);
  std::vector<AttrSpec> attrs;
  for (const auto& [name, default_value] : activations) {
    attrs.push_back(
        {name, AttrType::text, choices[static_cast<std::size_t>(default_value)], choices});
    attrs.push_back({name + "_parameters", AttrType::numbers, Parameters()});
  }
  attrs.push_back({"clip", AttrType::number, Attr()});
  attrs.insert(attrs.end(), others.begin(), others.end());
  return attrs;
}

void check_activations(const Node& op) {
  for (const AttrSpec& spec : op.op().attrs) {
    if (spec.name.ends_with("clip") && op.has(spec.name)) positive_attr(op, spec.name);
    if (spec.name.ends_with("activation")) chosen_function(op, spec.name);
  }
}

bool has_usual_activations(const Node& op) {
  return !op.has("clip") && std::ranges::all_of(op.op().attrs, [&](const AttrSpec& spec) {
    return !spec.name.ends_with("activation") || op.attr(spec.name) == spec.default_value;
  });
}

Var activate(const Node& op, const std::string& name, Var x, bool clipped) {
  if (clipped && op.has("clip")) x = clip(x, -op.number("clip"), op.number("clip"));
  const Function function = chosen_function(op, name);
  return function.apply(x, function.parameters);
}

}  // namespace pullback::ops::recurrence
