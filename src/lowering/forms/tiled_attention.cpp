#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "graph/op_names.hpp"
#include "lowering/invariance.hpp"
#include "lowering/lowered_op.hpp"
#include "lowering/rules.hpp"
#include "ops/attention/shared/attention_primitive.hpp"
#include "ops/kit/literal.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/permutation.hpp"
#include "passes/simplify/strided_view.hpp"

namespace pullback::ops {
namespace {
namespace tiled {

// A view of matrices, without its base.
struct Matrices {
  Matrices() = default;
  explicit Matrices(const StridedView& view) : offset(view.offset), axes(view.axes) {}

  kernels::HeadLayout layout() const {
    if (axes.empty()) return {};
    const auto stride = [](const Strides& axis) { return axis.empty() ? 0 : axis[0].stride; };
    kernels::HeadLayout all{{offset}, stride(axes[axes.size() - 2]), stride(axes.back())};
    for (const auto& [extent, step] : loops_of({Var(), offset, axes}, axes.size() - 2))
      all.heads = kernels::nested_offsets(all.heads, kernels::strided_offsets(extent, step));
    return all;
  }

  bool operator==(const Matrices&) const = default;

  std::int64_t offset = 0;
  std::vector<Strides> axes;
};

struct Tiling {
  std::int64_t queries, keys, features, value_features;
  double scale, fill;
  kernels::Clearing clearing;
  std::optional<std::int64_t> causal_offset = {};
  std::optional<kernels::AttentionDropout> dropout = {};
  // Query, key, value, bias, visible, and the result or its cotangent; then the three gradients.
  std::array<Matrices, 6> operands = {};
  std::array<Matrices, 3> gradients = {};
  // Of the results, which are flat.
  Ints sizes = {};

  bool operator==(const Tiling&) const = default;
};

Types infer(const Inference& op) {
  Types types;
  for (const std::int64_t size : payload_of<Tiling>(op).sizes)
    types.push_back({op.input().dtype(), {size}});
  return types;
}

Kernel kernel(Binding& op) {
  const auto& tiling = payload_of<Tiling>(op);
  const auto& [query, key, value, bias, visible, result] = tiling.operands;
  kernels::AttentionLayout layout{.queries = tiling.queries,
                                  .keys = tiling.keys,
                                  .features = tiling.features,
                                  .value_features = tiling.value_features,
                                  .query = query.layout(),
                                  .key = key.layout(),
                                  .value = value.layout(),
                                  .bias = bias.layout(),
                                  .visible = visible.layout(),
                                  .result = result.layout(),
                                  .scale = tiling.scale,
                                  .fill = tiling.fill,
                                  .clearing = tiling.clearing};
  layout.causal_offset = tiling.causal_offset;
  layout.dropout = tiling.dropout;
  const auto count_products = [&](std::int64_t by_features, std::int64_t by_values) {
    op.count_flops(2 * static_cast<double>(std::ssize(layout.query.heads) * layout.queries) *
                   static_cast<double>(layout.keys * (by_features * layout.features +
                                                      by_values * layout.value_features)));
  };
  const DType dtype = op.input().dtype();
  if (!op.input(attention_input::dy).exists()) {
    count_products(1, 1);
    return with_scratch(op, kernels::attention_kernel(dtype, std::move(layout), op.threads()));
  }
  count_products(3, 2);
  const auto& [dquery, dkey, dvalue] = tiling.gradients;
  kernels::AttentionGradients gradients{dquery.layout(), dkey.layout(), dvalue.layout(),
                                        op.outputs().size() == 1};
  return with_scratch(op, kernels::attention_backward_kernel(dtype, std::move(layout),
                                                             std::move(gradients), op.threads()));
}

// Its inputs are the tensors that the operands lie in.
OpDef define(std::string name) {
  OpDef op = attention_primitive({.name = std::move(name),
                                  .inputs = {{"dy", Role::value, Arity::optional}},
                                  .infer = infer,
                                  .kernel = kernel});
  op.inputs[attention_input::visible].role = Role::value;
  op.inputs.back() = {"random_key", Role::any, Arity::optional};
  op.attrs.clear();
  return op;
}

// A small broadcast has been folded.
std::optional<double> uniform_value(Var x) {
  if (x.producer().is(op::broadcast_to)) x = x.producer().input();
  if (x.kind() != VarKind::constant) return {};
  const std::vector<double> values = x.value().to_vector<double>();
  if (values.empty() || std::ranges::count(values, values[0]) < std::ssize(values)) return {};
  return values[0];
}

// Factors that the kernel can draw for itself, or that change nothing.
struct Factors {
  std::optional<kernels::AttentionDropout> dropout = {};
  Var key = {};
};

// A dropout of ones has become where(random_uniform(key) < rate, 0, gain).
std::optional<Factors> drawn_factors(Var factors) {
  if (!factors.exists() || uniform_value(factors) == 1) return Factors();
  const Node select = factors.producer();
  if (!select.is(op::where) || !select.input().producer().is(op::less)) return {};
  const Node test = select.input().producer(), draw = test.input().producer();
  const std::optional<double> rate = literal_of(test.input(1));
  const std::optional<double> gain = uniform_value(select.input(2));
  if (!rate || !gain || uniform_value(select.input(1)) != 0 || !draw.is(op::random_uniform) ||
      draw.output().dtype() != float32 || draw.output().shape() != factors.shape() ||
      draw.number("low") != 0 || draw.number("high") != 1 || draw.input().rank() != 1)
    return {};
  return Factors{{{static_cast<float>(*rate), *gain, draw.integer("stream")}}, draw.input()};
}

// x as matrices of that shape, each of whose axes is one loop.
StridedView matrices(const Node& op, Var x, const Shape& shape) {
  if (is_optimizing(op)) {
    StridedView view = broadcast_view_to(trace_view(x), to_ints(shape));
    const auto is_one_loop = [](const Strides& axis) { return axis.size() <= 1; };
    if (std::ranges::all_of(std::span(view.axes).last(2), is_one_loop)) return view;
  }
  return broadcast_view_to(dense_view_of(x), to_ints(shape));
}

// The lowered node's inputs and tiling, but for what describes its results.
struct Call {
  Call(const Node& op, const Factors& factors) {
    const Var q = op.input(attention_input::query);
    const Var v = op.input(attention_input::value);
    const Shape scores = with_extent(q.shape(), q.rank() - 1, v.dim(-2));
    const Masking masking = masking_of_primitive(op);
    const std::int64_t features = q.dim(-1).value();
    tiling = {q.dim(-2).value(),
              v.dim(-2).value(),
              features,
              v.dim(-1).value(),
              op.has("scale") ? op.number("scale") : 1 / std::sqrt(features),
              masking.fill,
              masking.clearing};
    if (masking.causal_offset) tiling.causal_offset = masking.causal_offset->value();
    tiling.dropout = factors.dropout;
    for (std::size_t i = 0; i + 1 < op.op().inputs.size(); ++i) {
      StridedView& view = views.emplace_back();
      if (const Var x = op.input(i); x.exists()) {
        const bool is_mask = i == attention_input::bias || i == attention_input::visible;
        view = matrices(op, x, is_mask ? scores : x.shape());
        tiling.operands[i] = Matrices(view);
      }
      inputs.push_back(view.base);
    }
    inputs.resize(attention_input::dy + 1);
    inputs.push_back(factors.key);
  }

  std::vector<StridedView> views;
  std::vector<Var> inputs;
  Tiling tiling{};
};

// The loops of a view as a list, and their order in memory, outermost first. The last axis comes
// last whatever its stride, and broadcast loops come first.
struct Nesting {
  explicit Nesting(const StridedView& view)
      : loops(loops_of(view, view.axes.size())), order(all_axes(std::ssize(loops))) {
    const auto depth = [&](std::int64_t i) {
      return std::pair(loops[i].stride != 0, -loops[i].stride);
    };
    std::ranges::stable_sort(order.begin(), order.end() - std::ssize(view.axes.back()), {}, depth);
  }

  // Dense elements in this order, as a tensor of the view's shape.
  Var arrange(Var elements, const Shape& shape) const {
    Shape extents;
    for (const std::int64_t i : order) extents.emplace_back(loops[i].extent);
    return reshape(permute(reshape(elements, extents), inverse(order)), shape);
  }

  Strides loops;
  Ints order;
};

// The view of dense elements that lie in the same order.
StridedView compacted(StridedView view) {
  const Nesting nesting(view);
  Ints strides(nesting.loops.size());
  std::int64_t stride = 1;
  for (auto i = nesting.order.rbegin(); i != nesting.order.rend(); ++i)
    strides[*i] = std::exchange(stride, stride * nesting.loops[*i].extent);
  auto next = strides.begin();
  for (Strides& axis : view.axes) {
    for (Stride& loop : axis) loop.stride = *next++;
  }
  view.offset = 0;
  return view;
}

// Some adjacent columns of a view's base, when that is read as rows of `period` elements.
struct Columns {
  std::int64_t first, count, period;
};

std::optional<Columns> columns_of(const StridedView& view) {
  const Nesting nesting(view);
  const Strides loops = merged(permuted(nesting.loops, nesting.order));
  const std::int64_t size = element_count(view.base.shape()).value();
  if (loops.empty() || loops.size() > 2 || loops.back().stride != 1) return {};
  if (loops.size() == 2 && loops[0].extent * loops[0].stride != size) return {};
  return Columns{view.offset, loops.back().extent, loops.size() == 2 ? loops[0].stride : size};
}

// Where query, key and value lie, if they are the parts of one packed projection; else nothing.
std::vector<Columns> packed_parts(std::span<const StridedView> views) {
  std::vector<Columns> parts;
  for (const StridedView& view : views) {
    const std::optional<Columns> part = columns_of(view);
    if (!part || view.base != views[0].base) return {};
    parts.push_back(*part);
  }
  std::vector<Columns> sorted = parts;
  std::ranges::sort(sorted, {}, &Columns::first);
  std::int64_t end = 0;
  for (const Columns& part : sorted) {
    if (part.first != end || part.period != parts[0].period) return {};
    end += part.count;
  }
  return end == parts[0].period ? parts : std::vector<Columns>();
}

}  // namespace tiled
}  // namespace

Results tile_attention(const Rewrite& op) {
  const std::optional<tiled::Factors> factors = tiled::drawn_factors(factors_of(op));
  if (has_empty_operand(op) || !factors) return {};
  static const OpDef definition = tiled::define("tiled_attention");
  tiled::Call call(op, *factors);
  const Shape& shape = op.output().shape();
  StridedView like_query = call.views[attention_input::query];
  like_query.axes.back() = dense_view_of(op.output()).axes.back();
  const StridedView result = tiled::compacted(like_query);
  call.tiling.operands.back() = tiled::Matrices(result);
  call.tiling.sizes = {element_count(shape).value()};
  return {tiled::Nesting(result).arrange(
      apply_lowered(definition, call.inputs, as_payload(call.tiling))[0], shape)};
}

Results tile_attention_backward(const Rewrite& op) {
  const std::optional<tiled::Factors> factors = tiled::drawn_factors(factors_of(op));
  if (has_empty_operand(op) || !factors) return {};
  static const OpDef definition = tiled::define("tiled_attention_backward");
  tiled::Call call(op, *factors);
  const std::span<StridedView> views = std::span(call.views).first(3);
  // The gradients of a packed projection's parts are written as one tensor. They are sliced from it
  // here, and the slices cancel against the concatenation that follows.
  const std::vector<tiled::Columns> parts = tiled::packed_parts(views);
  Ints& sizes = call.tiling.sizes;
  for (std::size_t i = 0; i < views.size(); ++i) {
    if (parts.empty()) views[i] = tiled::compacted(views[i]);
    call.tiling.gradients[i] = tiled::Matrices(views[i]);
    sizes.push_back(element_count(op.output(i).shape()).value());
  }
  if (!parts.empty()) sizes = {sizes[0] + sizes[1] + sizes[2]};
  const Results flat = apply_lowered(definition, call.inputs, as_payload(call.tiling));
  Results gradients;
  for (std::size_t i = 0; i < views.size(); ++i) {
    const Var elements = parts.empty() ? flat[i]
                                       : narrow(reshape(flat[0], {-1, parts[i].period}), 1,
                                                parts[i].first, parts[i].count);
    gradients.push_back(tiled::Nesting(views[i]).arrange(elements, op.output(i).shape()));
  }
  return gradients;
}

}  // namespace pullback::ops
