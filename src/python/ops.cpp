// What the generated op functions call, and the functions that are not one op each.
#include <algorithm>

#include "python/casters.hpp"

namespace pullback::python {
namespace {

// The arguments of an input: one, or for a variadic input any number.
std::vector<nb::object> arguments_for(const InputSpec& input, const nb::dict& arguments) {
  const nb::object value =
      arguments.contains(input.name.c_str()) ? arguments[input.name.c_str()] : nb::none();
  if (input.arity != Arity::variadic) return {value};
  std::vector<nb::object> items;
  for (const nb::handle item : value) items.push_back(nb::borrow(item));
  return items;
}

// A name may be that of both an input and an attribute. A variable is then the input.
nb::list call_op(std::string_view name, const nb::dict& arguments, std::size_t outputs) {
  const OpDef& op = find_op(name);
  const nb::object owner = arguments.contains("graph") ? arguments["graph"] : nb::none();
  Graph* graph = nullptr;
  nb::try_cast(owner, graph);
  nb::dict attrs;
  for (const AttrSpec& attr : op.attrs) {
    if (arguments.contains(attr.name.c_str()))
      attrs[attr.name.c_str()] = arguments[attr.name.c_str()];
  }
  std::vector<nb::object> inputs;
  for (const InputSpec& input : op.inputs) {
    for (const nb::object& value : arguments_for(input, arguments)) {
      const bool is_variable = nb::isinstance<Variable>(value),
                 is_attr = attrs.contains(input.name.c_str());
      if (is_variable && graph == nullptr) graph = &nb::cast<Var>(value).graph();
      if (is_variable && is_attr) nb::del(attrs[input.name.c_str()]);
      inputs.push_back(is_attr && !is_variable ? nb::none() : value);
    }
  }
  if (graph == nullptr)
    throw Error(op.name + ": no argument is a variable or a graph. Make one with graph.constant.");
  Operands operands = {};
  for (const nb::object& input : inputs) operands.push_back(to_operand(input, *graph));
  return to_python(graph->apply(name, operands, to_attrs(attrs), outputs),
                   owner.is_none() ? nb::object() : owner);
}

std::optional<Dim> optional_dim(nb::handle value) {
  return value.is_none() ? std::nullopt : std::optional(to_dim(value));
}

void bind_fourier(nb::module_& module, const char* name, Var (*transform)(Var, const FftOptions&)) {
  module.def(
      name,
      [=](Var x, std::int64_t axis, const std::string& norm, nb::handle length) {
        const std::vector<std::string> norms = {"backward", "ortho", "forward"};
        const auto found = std::ranges::find(norms, norm);
        if (found == norms.end()) throw Error("norm must be backward, ortho or forward.");
        return transform(x,
                         {axis, static_cast<FftNorm>(found - norms.begin()), optional_dim(length)});
      },
      "x"_a, "axis"_a = -1, nb::kw_only(), "norm"_a = "backward", "length"_a = nb::none(),
      find_op(name).summary.c_str());
}

// A Python function of variables, which gets them in the form of `like`.
Function in_form(const nb::callable& f, const OneOrMore& like, bool* gives_one = nullptr) {
  return [=](const Vars& xs) {
    OneOrMore results;
    if (!nb::try_cast(f(OneOrMore{xs, like.is_one}), results))
      throw Error("the function must return a variable, or a list of them.");
    if (gives_one != nullptr) *gives_one = results.is_one;
    return results.variables;
  };
}

template <Vars (*Transform)(const Vars&, const Function&)>
OneOrMore over_function(const OneOrMore& xs, const nb::callable& f) {
  OneOrMore results;
  results.variables = Transform(xs.variables, in_form(f, xs, &results.is_one));
  return results;
}

using CustomRule = std::function<Vars(const Vars&, const Vars&, const Vars&)>;

template <Vars (*Customize)(const Vars&, const Function&, const CustomRule&)>
OneOrMore with_rule(const OneOrMore& xs, const nb::callable& forward,
                    const std::function<OneOrMore(OneOrMore, OneOrMore, OneOrMore)>& rule) {
  OneOrMore ys;
  ys.variables = Customize(xs.variables, in_form(forward, xs, &ys.is_one),
                           [&](const Vars& at, const Vars& values, const Vars& seeds) {
                             return rule({at, xs.is_one}, {values, ys.is_one},
                                         {seeds, Customize == custom_jvp ? xs.is_one : ys.is_one})
                                 .variables;
                           });
  return ys;
}

using Branch = std::function<OneOrMore()>;
using Pair = std::pair<OneOrMore, OneOrMore>;

OneOrMore branch(Var predicate, const Branch& then_branch, const Branch& else_branch) {
  OneOrMore first;
  const Vars results = cond(
      predicate, [&] { return (first = then_branch()).variables; },
      [&] { return else_branch().variables; });
  return {results, first.is_one};
}

OneOrMore loop(const OneOrMore& state, const std::function<Var(OneOrMore)>& condition,
               const nb::callable& body, nb::handle max_iterations, nb::handle fail_after) {
  return {
      while_loop(state.variables, [&](const Vars& now) { return condition({now, state.is_one}); },
                 in_form(body, state), {optional_dim(max_iterations), optional_dim(fail_after)}),
      state.is_one};
}

Pair scanned(const OneOrMore& carry, const OneOrMore& sequences,
             const std::function<Pair(OneOrMore, OneOrMore)>& step, nb::handle length,
             bool reverse) {
  Pair given;
  const ScanResult all = scan(carry.variables, sequences.variables,
                              [&](const Vars& now, const Vars& slices) {
                                given = step({now, carry.is_one}, {slices, sequences.is_one});
                                return ScanResult{given.first.variables, given.second.variables};
                              },
                              {optional_dim(length), reverse});
  return {{all.carry, carry.is_one}, {all.outputs, given.second.is_one}};
}

void bind_control(nb::module_& module) {
  module
      .def("vmap", over_function<vmap>, "xs"_a, "f"_a,
           "f of each example along the first axes, with the results stacked.")
      .def("recompute", over_function<recompute>, "xs"_a, "f"_a,
           "f(xs), whose gradient stores only the xs.")
      .def("custom_gradient", with_rule<custom_gradient>, "xs"_a, "forward"_a, "backward"_a,
           "forward(xs), whose gradients are backward(xs, ys, cotangents).")
      .def("custom_jvp", with_rule<custom_jvp>, "xs"_a, "forward"_a, "rule"_a,
           "forward(xs), whose tangents are rule(xs, ys, tangents).")
      .def("cond", branch, "predicate"_a, "then_branch"_a, "else_branch"_a,
           "The results of the branch that the predicate picks.")
      .def("while_loop", loop, "state"_a, "condition"_a, "body"_a, nb::kw_only(),
           "max_iterations"_a = nb::none(), "fail_after"_a = nb::none(),
           "Replaces the state by body(state) for as long as condition(state) holds.")
      .def("scan", scanned, "carry"_a, "sequences"_a, "step"_a, nb::kw_only(),
           "length"_a = nb::none(), "reverse"_a = false,
           "step(carry, slices) gives (carry, outputs). So does the scan, with the outputs "
           "stacked.");
}

}  // namespace

void bind_ops(nb::module_& module) {
  module.def("_call_op", call_op, "name"_a, "arguments"_a, "outputs"_a = 0);
  bind_control(module);
  bind_fourier(module, "fft", fft);
  bind_fourier(module, "ifft", ifft);
  bind_fourier(module, "rfft", rfft);
  bind_fourier(module, "irfft", irfft);
  module.def("full_like", full_like, "x"_a, "value"_a, "value in every element of the type of x.")
      .def("zeros_like", zeros_like, "x"_a)
      .def("ones_like", ones_like, "x"_a)
      .def(
          "from_dim",
          [](Graph& graph, nb::handle dim, nb::handle dtype) {
            return nb::typed<nb::object, Var>(
                to_python(from_dim(graph, to_dim(dim), to_dtype(dtype)), nb::find(graph)));
          },
          "graph"_a, "dim"_a, "dtype"_a = "int64", "An extent, as a scalar.")
      .def(
          "fake_quantize",
          [](Var x, Var scale, std::int64_t low, std::int64_t high, std::optional<Var> zero_point) {
            return fake_quantize(x, scale, {low, high, zero_point.value_or(Var())});
          },
          "x"_a, "scale"_a, nb::kw_only(), "low"_a = FakeQuantizeOptions().low,
          "high"_a = FakeQuantizeOptions().high, "zero_point"_a = nb::none(),
          "x as it would be after quantising, with a straight-through gradient.");
}

}  // namespace pullback::python
