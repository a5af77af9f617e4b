// Random ops. They keep their distributions, and the runtime's generator draws.
#include "io/onnx/export/exporter.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::onnx::exporting {
namespace {

Var drawn(const Call& op, std::string type, DType dtype, const Shape& shape,
          Attributes attributes = {}) {
  const Var like = full(op.graph(), promote(dtype, float32), shape, 0);
  return op.emit_as(ops::like(like), std::move(type), {like}, std::move(attributes));
}

Var drawn_for_result(const Call& op, std::string type) {
  return drawn(op, std::move(type), op.output().dtype(), op.output().shape());
}

Results export_random_uniform(const Call& op) {
  const Var unit = drawn_for_result(op, "RandomUniformLike");
  const double low = op.number("low");
  return {cast(low + unit * (op.number("high") - low), op.output().dtype())};
}

Results scaled_normal(const Call& op, Var standard) {
  return {cast(op.number("mean") + standard * op.number("std"), op.output().dtype())};
}

Results export_random_normal(const Call& op) {
  return scaled_normal(op, drawn_for_result(op, "RandomNormalLike"));
}

// The first of several draws that lies within two deviations. That all miss has odds of 1e-16.
Results export_random_truncated_normal(const Call& op) {
  constexpr std::int64_t attempts = 12;
  Shape shape = op.output().shape();
  shape.push_back(attempts);
  const Var all = drawn(op, "RandomNormalLike", op.output().dtype(), shape);
  const Var first = take_along_axis(all, argmax(abs(all) <= 2, {-1, true}));
  return scaled_normal(op, squeeze(clip(first, -2, 2), -1));
}

Results export_random_exponential(const Call& op) {
  const Var unit = drawn(op, "RandomUniformLike", float64, op.output().shape());
  return {cast(log(1 - unit) / -op.number("rate"), op.output().dtype())};
}

// Gumbel's trick: the class whose logit is the largest once noise is added.
Results export_random_categorical(const Call& op) {
  const Var logits = unsqueeze(cast(op.input(), float64), -2);
  Shape shape = op.output().shape();
  shape.push_back(logits.dim(-1));
  const Var unit = drawn(op, "RandomUniformLike", float64, shape);
  return {argmax(logits - log(-log(unit)), {-1})};
}

// A dropout that is switched off stays in the model, for whoever trains it next. One that drops is
// left to its expansion, whose draw its gradient can share. ONNX's ratio is below 1.
Results export_dropout(const Call& op) {
  Graph& graph = op.graph();
  const Var x = op.input();
  const Tensor rate = Tensor::scalar(op.number("rate")).cast(promote(x.dtype(), float32));
  if (op.flag("training") || rate.item() == 0 || rate.item() == 1) return {};
  const auto dropped = [&](Var values) {
    return op.emit_as(values.type(), "Dropout",
                      {values, graph.constant(rate), graph.constant(Tensor::scalar(false))},
                      {{"seed", op.integer("stream")}});
  };
  if (op.integers("shared_axes").empty()) return {dropped(x)};
  Shape shape = x.shape();
  for (const std::int64_t axis : normalize_axes(op.integers("shared_axes"), x)) shape[axis] = 1;
  return {x * dropped(full(graph, x.dtype(), shape, 1))};
}

}  // namespace

Exporters random_exporters() {
  return {
      {"dropout", export_dropout, floats},
      {"random_categorical", export_random_categorical},
      {"random_exponential", export_random_exponential},
      {"random_normal", export_random_normal},
      {"random_truncated_normal", export_random_truncated_normal},
      {"random_uniform", export_random_uniform},
  };
}

}  // namespace pullback::onnx::exporting
