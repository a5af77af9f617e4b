#include <cmath>

#include "graph/frozen.hpp"
#include "ops/kit/contents.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var range(Graph& graph, const Dim& stop, const RangeOptions& options) {
  return graph.apply("range", {},
                     {{"start", options.start},
                      {"stop", stop},
                      {"step", options.step},
                      {"dtype", options.dtype}})[0];
}

Var range(Var start, Var stop, Var step) { return apply_op("range", {start, stop, step}); }

namespace ops::range_op {
namespace {

struct Progression {
  Dim start, stop, step;

  Dim count() const {
    if (step == 0) fail("step must not be 0.");
    return max(-((start - stop) / step), 0);
  }
};

void check_scalars(const Node& op) {
  if (op.inputs().size() != (op.has("stop") ? 0 : 3)) {
    fail("give either the attribute stop, or the inputs start, stop and step.");
  }
  for (const Var bound : op.inputs()) {
    if (!bound.exists() || bound.dtype() != op.input().dtype() || bound.dtype() == boolean ||
        differ(element_count(bound.shape()), 1)) {
      fail("start, stop and step must be single numbers of one dtype.");
    }
  }
}

std::optional<Dim> integer_bound(Var bound) {
  if (bound.type().contents) return bound.type().contents->front();
  if (!is_fixed(bound) || is_floating(bound.dtype())) return {};
  const auto value = bound.value().to_vector<std::int64_t>().front();
  if (value < 0 && bound.dtype() == uint64)
    fail("start, stop and step must be below 2^63, but one is {}.",
         static_cast<std::uint64_t>(value));
  return value;
}

// Nothing while it depends on a value, or if it is floating-point.
std::optional<Progression> integer_progression(const Node& op) {
  if (op.has("stop")) return Progression{op.dim("start"), op.dim("stop"), op.integer("step")};
  Shape bounds;
  for (const Var bound : op.inputs()) {
    const std::optional<Dim> known = integer_bound(bound);
    if (!known) return {};
    bounds.push_back(*known);
  }
  if (!bounds[2].is_constant()) return {};
  return Progression{bounds[0], bounds[1], bounds[2]};
}

std::optional<Dim> floating_count(const Node& op) {
  for (const Var bound : op.inputs()) {
    if (!is_fixed(bound)) return {};
  }
  const double start = op.input(0).value().item();
  const double stop = op.input(1).value().item();
  const double step = op.input(2).value().item();
  const double count = std::ceil((stop - start) / step);
  if (step == 0 || !(count < 0x1p62))
    fail("steps of {} never get from {} to {}.", step, start, stop);
  return static_cast<std::int64_t>(std::max(count, 0.0));
}

Types infer(const Inference& op) {
  check_scalars(op);
  const DType dtype = op.has("stop") ? op.dtype("dtype") : op.input().dtype();
  const std::optional<Progression> integers = integer_progression(op);
  const std::optional<Dim> count = integers ? integers->count() : floating_count(op);
  Type type{dtype, {count ? *count : op.fresh_dim()}};
  if (integers && dtype == int64 && may_have_contents(type.shape)) {
    type.contents.emplace();
    for (std::int64_t i = 0; i < count->value(); ++i)
      type.contents->push_back(integers->start + integers->step * i);
  }
  return {type};
}

// Each element is computed from its index, so rounding errors do not add up.
template <class T>
Tensor progression(std::int64_t count, T start, T step) {
  Tensor values(dtype_of<T>, {count});
  T index = 0;
  for (T& value : values.mutable_values<T>()) value = start + step * index++;
  return values;
}

Results lower(const Node& op) {
  const std::int64_t count = op.output().dim(0).value();
  const std::optional<Progression> integers = integer_progression(op);
  const Tensor values =
      integers ? progression(count, integers->start.value(), integers->step.value())
               : progression(count, op.input(0).value().item(), op.input(2).value().item());
  return {op.graph().constant(values.cast(op.output().dtype()))};
}

Samples samples(Sampler& /*make*/) {
  return {
      {{}, {{"stop", 5}}},
      {{}, {{"start", 7}, {"stop", -1}, {"step", -3}, {"dtype", float32}}},
      {{}, {{"start", 2}, {"stop", 1}}},
      {{Tensor::scalar(10), Tensor::scalar(3), Tensor::scalar(-2)}},
      {{Tensor::scalar(0.5), Tensor::scalar(2.0), Tensor::scalar(0.25)}},
      {{}, {{"stop", 5}, {"step", 0}}, "must not be 0"},
      {{Tensor::scalar(0.0), Tensor::scalar(1.0), Tensor::scalar(0.0)}, {}, "never get from"},
      {{Tensor::scalar(0), Tensor::scalar(1.0), Tensor::scalar(1)}, {}, "of one dtype"},
      {{}, {}, "give either"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "range",
      .summary = "start, start + step, ..., up to but without stop.",
      .inputs = {{"start", Role::setting, Arity::optional},
                 {"stop", Role::setting, Arity::optional},
                 {"step", Role::setting, Arity::optional}},
      .attrs = {{"start", AttrType::dim, 0},
                {"stop", AttrType::dim, Attr()},
                {"step", AttrType::integer, 1},
                {"dtype", AttrType::dtype, int64}},
      .traits = {.halves = true},
      .infer = infer,
      .no_gradient = "its inputs decide its shape",
      .lower = lower,
      .samples = samples,
  };
}

}  // namespace ops::range_op
}  // namespace pullback
