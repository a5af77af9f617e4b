#include "ops/kit/draws.hpp"

#include "graph/random.hpp"
#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/random.hpp"

namespace pullback::ops {

OpDef drawing(OpDef op, std::string key_name) {
  op.traits.random = true;
  op.inputs.push_back({std::move(key_name), Role::any, Arity::optional});
  op.attrs.push_back({"stream", AttrType::integer, Attr()});
  op.samples = [own = std::move(op.samples), inputs = op.inputs.size()](Sampler& make) {
    Samples samples = own(make);
    for (Sample& sample : samples) {
      if (sample.inputs.size() == inputs) continue;
      sample.inputs.resize(inputs);
      sample.inputs.back() = make.integers({2}, 0, 999, uint64);
    }
    return samples;
  };
  return op;
}

OpDef distribution(OpDef op, void (*check)(const Node&)) {
  op.attrs.insert(op.attrs.begin(),
                  {{"shape", AttrType::dims}, {"dtype", AttrType::dtype, float32}});
  op.traits.halves = true;
  op.axes = {.carried = Carried::leading, .shape = "shape"};
  op.no_gradient = "it has no floating-point input";
  op.infer = [check](const Inference& node) -> Types {
    require_keys_for(node, node.dims("shape"));
    check(node);
    if (!is_floating(node.dtype("dtype"))) {
      fail("dtype must be a floating-point type, not {}. Cast the result instead.",
           node.dtype("dtype"));
    }
    return {{node.dtype("dtype"), node.dims("shape")}};
  };
  op.samples = [own = std::move(op.samples)](Sampler& make) {
    Samples samples = own(make);
    samples.push_back({{}, {{"shape", Ints{}}, {"dtype", float64}}});
    samples.push_back({{}, {{"shape", Ints{0, 2}}, {"dtype", float64}}});
    const Tensor keys = make.integers({3, 2}, 0, 999, uint64);
    samples.push_back({{keys}, {{"shape", Ints{3, 5}}, {"dtype", float64}}});
    samples.push_back({{keys}, {{"shape", Ints{2}}}, "leading axes of [2]"});
    samples.push_back({{}, {{"shape", Ints{2}}, {"dtype", int32}}, "floating-point"});
    samples.push_back({{Sampler::list({1, 2})}, {{"shape", Ints{2}}}, "must be uint64[2]"});
    return samples;
  };
  return drawing(std::move(op));
}

Var key_of(const Node& op) {
  const Var key = op.input(op.op().inputs.size() - 1);
  if (key.exists() && (key.dtype() != uint64 || key.rank() == 0 || differ(key.dim(-1), 2))) {
    fail("the random key is {}, but must be uint64[2]: a seed and a step.", key);
  }
  return key;
}

void require_keys_for(const Node& op, const Shape& shape) {
  const Var key = key_of(op);
  const std::int64_t axes = key.exists() ? key.rank() - 1 : 0;
  if (axes == 0 || (axes <= std::ssize(shape) &&
                    !differ(subshape(key.shape(), 0, axes), subshape(shape, 0, axes))))
    return;
  fail(
      "the random key is {}, but must be uint64[2], or one such for each place along the leading "
      "axes of {}.",
      key, shape);
}

std::int64_t key_count(const Node& op) { return element_count(key_of(op).shape()).value() / 2; }

Var draw_uniform(const Node& op, const Shape& shape, DType dtype) {
  return random_uniform(op.graph(), shape,
                        {.dtype = dtype, .key = key_of(op), .stream = op.integer("stream")});
}

Results with_training_flag(const Node& op, Mode mode) {
  const bool training = mode == Mode::training;
  if (training == op.flag("training")) return {};
  std::vector<Var> inputs(op.inputs().begin(), op.inputs().end());
  // Reading the graph's key would advance it.
  if (key_of(op).exists() && key_of(op) == op.graph().find(random_key_name)) inputs.pop_back();
  return reapply(op, inputs, {{"training", training}});
}

OpDef normal_distribution(OpDef op, double limit) {
  op.attrs = {{"mean", AttrType::number, 0.0}, {"std", AttrType::number, 1.0}};
  op.kernel = [limit](Binding& node) {
    return distribution_kernel(
        node, [limit, center = node.number("mean"), deviation = node.number("std")]<class T>(
                  const Draws& draws, T* y, std::int64_t begin, std::int64_t end) {
          for (std::int64_t i = begin; i < end; ++i) {
            double z = draws.at(i).normal();
            for (std::uint64_t round = 1; std::abs(z) > limit; ++round)
              z = draws.at(i, round).normal();
            y[i] = convert<T>(center + deviation * z);
          }
        });
  };
  op.samples = [](Sampler& /*make*/) -> Samples {
    return {{{}, {{"shape", Ints{3, 7}}, {"dtype", float64}, {"mean", 1}, {"std", 0.5}}},
            {{}, {{"shape", Ints{2}}, {"std", -1}}, "must not be negative"}};
  };
  return distribution(std::move(op), [](const Node& node) { non_negative_attr(node, "std"); });
}

}  // namespace pullback::ops
