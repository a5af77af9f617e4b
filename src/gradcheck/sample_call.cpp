#include "gradcheck/sample_call.hpp"

#include <algorithm>

#include "graph/build.hpp"
#include "graph/format.hpp"
#include "graph/symbols.hpp"
#include "pullback/autodiff.hpp"
#include "pullback/transform.hpp"

namespace pullback::op_check {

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

SampleCall::SampleCall(const OpDef& op, const Sample& sample, Inputs kind) {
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

SampleCall& SampleCall::apply(const OpDef& op, const Sample& sample) {
  graph.set_outputs(graph.apply(op.name, inputs, sample.attrs, sample.outputs));
  return *this;
}

std::vector<Var> SampleCall::variables(const OpDef& op) const {
  std::vector<Var> xs;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (is_real(inputs[i]) && input_spec(op, i).role != Role::setting) xs.push_back(inputs[i]);
  }
  return xs;
}

SampleCall& SampleCall::add_gradients(const OpDef& op) {
  std::vector<Var> all = graph.outputs();
  std::vector<Var> ys;
  std::ranges::copy_if(all, std::back_inserter(ys), is_real);
  const std::vector<Var> xs = variables(op);
  const std::vector<Var> gradients = vjp(ys, xs, ys);
  for (std::size_t i = 0; i < xs.size(); ++i) {
    if (gradients[i].dtype() != xs[i].dtype() || gradients[i].shape() != xs[i].shape())
      throw Mismatch(
          fmt::format("{} is {}, but its gradient is {}", xs[i].name(), xs[i], gradients[i]));
    all.push_back(gradients[i]);
  }
  graph.set_outputs(all);
  return *this;
}

std::vector<Tensor> SampleCall::run(bool optimize, const Graph& model) const {
  Feeds named;
  for (const auto& [input, value] : feeds) named.push_back({model[input.name()], value});
  const std::vector<Tensor> results =
      Interpreter(model, {.optimize = optimize, .poison_memory = true}).run(model.outputs(), named);
  const Bindings dims = bind_dims(named);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Type& type = model.outputs()[i].type();
    const auto may_be = [](const Dim& dim, std::int64_t extent) {
      return is_equal(dim, extent) != Truth::no;
    };
    if (type.dtype != results[i].dtype() ||
        !std::ranges::equal(substitute(type.shape, dims), results[i].shape(), may_be) ||
        (type.contents &&
         substitute(*type.contents, dims) != to_shape(results[i].to_vector<std::int64_t>())))
      throw Mismatch(
          fmt::format("result {} is inferred as {}, but is {}", i, type, to_string(results[i])));
  }
  return results;
}

}  // namespace pullback::op_check
