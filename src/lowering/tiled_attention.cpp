#include "lowering/tiled_attention.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "lowering/lowered_op.hpp"
#include "ops/attention/shared/attention_primitive.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/permutation.hpp"
#include "passes/simplify/strided_view.hpp"

namespace pullback::ops {
namespace {
namespace tiled {

// The attributes that hold the layouts of the inputs, in their order, and of the gradients.
const std::string operand_names[] = {"query", "key", "value", "bias", "visible", "result"};
const std::string gradient_names[] = {"dquery", "dkey", "dvalue"};

// A view of matrices as an attribute: the offset, the strides of rows and of columns, and the
// extent and stride of each loop over the heads.
Ints encoded(const StridedView& view) {
  Ints code = {view.offset};
  for (const Strides& axis : std::span(view.axes).last(2))
    code.push_back(axis.empty() ? 0 : axis[0].stride);
  for (const auto& [extent, stride] : loops_of(view, view.axes.size() - 2))
    code.insert(code.end(), {extent, stride});
  return code;
}

kernels::HeadLayout decoded(const Node& op, const std::string& name) {
  if (!op.has(name)) return {};
  const Ints& code = op.integers(name);
  kernels::HeadLayout layout{{code[0]}, code[1], code[2]};
  for (std::size_t i = 3; i < code.size(); i += 2)
    layout.heads =
        kernels::nested_offsets(layout.heads, kernels::strided_offsets(code[i], code[i + 1]));
  return layout;
}

Types infer(const Inference& op) {
  Types types;
  for (const std::int64_t size : op.integers("sizes"))
    types.push_back({op.input().dtype(), {size}});
  return types;
}

Kernel kernel(Binding& op) {
  const Ints& extents = op.integers("extents");
  const Masking masking = masking_of_primitive(op);
  kernels::AttentionLayout layout{
      .queries = extents[0],
      .keys = extents[1],
      .features = extents[2],
      .value_features = extents[3],
      .query = decoded(op, "query"),
      .key = decoded(op, "key"),
      .value = decoded(op, "value"),
      .bias = decoded(op, "bias"),
      .visible = decoded(op, "visible"),
      .result = decoded(op, "result"),
      .scale = op.has("scale") ? op.number("scale") : 1 / std::sqrt(extents[2]),
      .fill = masking.fill,
      .clearing = masking.clearing};
  if (masking.causal_offset) layout.causal_offset = masking.causal_offset->value();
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
  kernels::AttentionGradients gradients{decoded(op, "dquery"), decoded(op, "dkey"),
                                        decoded(op, "dvalue"), op.outputs().size() == 1};
  return with_scratch(op, kernels::attention_backward_kernel(dtype, std::move(layout),
                                                             std::move(gradients), op.threads()));
}

// Its inputs are the tensors that the operands lie in, and its results are flat, of `sizes`.
OpDef define(std::string name) {
  OpDef op = attention_primitive({.name = std::move(name), .infer = infer, .kernel = kernel});
  op.inputs[attention_input::visible].role = Role::value;
  op.inputs.push_back({"dy", Role::value, Arity::optional});
  for (const std::string& layout : operand_names)
    op.attrs.push_back({layout, AttrType::integers, Attr()});
  for (const std::string& layout : gradient_names)
    op.attrs.push_back({layout, AttrType::integers, Attr()});
  op.attrs.insert(op.attrs.end(), {{"extents", AttrType::integers}, {"sizes", AttrType::integers}});
  return op;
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

// The lowered node's inputs and attributes, but for those that describe its results.
struct Call {
  explicit Call(const Node& op) : attrs(op.attrs()) {
    const Var q = op.input(attention_input::query);
    const Var v = op.input(attention_input::value);
    const Shape scores = with_extent(q.shape(), q.rank() - 1, v.dim(-2));
    attrs.emplace_back("extents", to_ints({q.dim(-2), v.dim(-2), q.dim(-1), v.dim(-1)}));
    for (std::size_t i = 0; i < op.inputs().size(); ++i) {
      StridedView& view = views.emplace_back();
      if (const Var x = op.input(i); x.exists()) {
        const bool is_mask = i == attention_input::bias || i == attention_input::visible;
        view = matrices(op, x, is_mask ? scores : x.shape());
        attrs.emplace_back(operand_names[i], encoded(view));
      }
      inputs.push_back(view.base);
    }
  }

  std::vector<StridedView> views;
  std::vector<Var> inputs;
  Attrs attrs;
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

Results tiled_attention(const Node& op) {
  static const OpDef definition = tiled::define("tiled_attention");
  tiled::Call call(op);
  const Shape& shape = op.output().shape();
  StridedView like_query = call.views[attention_input::query];
  like_query.axes.back() = dense_view_of(op.output()).axes.back();
  const StridedView result = tiled::compacted(like_query);
  call.attrs.insert(call.attrs.end(), {{"result", tiled::encoded(result)},
                                       {"sizes", Ints{element_count(shape).value()}}});
  return {
      tiled::Nesting(result).arrange(apply_lowered(definition, call.inputs, call.attrs)[0], shape)};
}

Results tiled_attention_backward(const Node& op) {
  static const OpDef definition = tiled::define("tiled_attention_backward");
  tiled::Call call(op);
  const std::span<StridedView> views = std::span(call.views).first(3);
  // The gradients of a packed projection's parts are written as one tensor. They are sliced from it
  // here, and the slices cancel against the concatenation that follows.
  const std::vector<tiled::Columns> parts = tiled::packed_parts(views);
  Ints sizes;
  for (std::size_t i = 0; i < views.size(); ++i) {
    if (parts.empty()) views[i] = tiled::compacted(views[i]);
    call.attrs.emplace_back(tiled::gradient_names[i], tiled::encoded(views[i]));
    sizes.push_back(element_count(op.output(i).shape()).value());
  }
  if (!parts.empty()) sizes = {sizes[0] + sizes[1] + sizes[2]};
  call.attrs.emplace_back("sizes", sizes);
  const Results flat = apply_lowered(definition, call.inputs, call.attrs);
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
