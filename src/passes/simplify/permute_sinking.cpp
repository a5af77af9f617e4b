// Pushes a permute past the ops that can work in any order of axes.
#include <algorithm>
#include "graph/frozen.hpp"
#include "graph/op_names.hpp"
#include "ops/image/shared/resizing.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/permutation.hpp"
#include "ops/kit/setting.hpp"
#include "ops/reduce/shared/reduction.hpp"
#include "passes/simplify/rules.hpp"

namespace pullback::ops {

namespace {

// The variable that `perm` permutes into x, if that takes no copy of x at each run.
Var unpermuted(Var x, const Ints& perm) {
  if (permutation_of(x) == perm) return x.producer().input();
  if (x.rank() > std::ssize(perm)) return {};
  if (x.rank() == 0) return x;
  const auto aligned = [&](Shape shape) {
    shape.insert(shape.begin(), perm.size() - shape.size(), 1);
    return shape;
  };
  const auto reordered = [&](Var small) {
    return permute(reshape(small, aligned(small.shape())), inverse(perm));
  };
  const Shape shape = permuted(aligned(x.shape()), inverse(perm));
  // Moving axes of extent 1 moves no element.
  Ints moved = perm;
  std::erase_if(moved, [&](std::int64_t axis) { return shape[axis] == 1; });
  if (std::ranges::is_sorted(moved)) return reshape(x, shape);
  if (x.producer().is(op::broadcast_to))
    return broadcast_to(reordered(x.producer().input()), shape);
  return is_fixed(x) ? reordered(x) : Var();
}

std::optional<Ints> first_permutation(const Node& op, std::size_t tensors) {
  for (const Var input : op.inputs().first(tensors)) {
    if (std::optional<Ints> perm = permutation_of(input)) return perm;
  }
  return {};
}

Results sink(const Node& op, std::size_t tensors, const Ints& perm, const Attrs& changes) {
  std::vector<Var> inputs(op.inputs().begin(), op.inputs().end());
  for (Var& input : std::span(inputs).first(tensors)) {
    if (!input.exists()) continue;
    input = unpermuted(input, perm);
    if (!input.exists()) return {};
  }
  Results results = reapply(op, inputs, changes);
  for (Var& result : results) {
    if (result.rank() == std::ssize(perm)) result = permute(result, perm);
  }
  return results;
}

Results sink_past_elementwise(const Node& op) {
  const std::optional<Ints> perm = first_permutation(op, op.inputs().size());
  return perm ? sink(op, op.inputs().size(), *perm, {}) : Results();
}

// The first `tensors` inputs, and the results of their rank, are permuted. The rest, such as
// per-channel vectors, are not.
Results sink_along_axis(const Node& op, std::size_t tensors) {
  const std::optional<Ints> perm = first_permutation(op, tensors);
  return perm ? sink(op, tensors, *perm, {{"axis", (*perm)[op.axis()]}}) : Results();
}

Results sink_along_channels(const Node& op, std::size_t tensors) {
  const std::optional<Ints> perm = first_permutation(op, tensors);
  if (!perm || perm->size() < 2) return {};
  const std::int64_t axis = op.choice<Layout>("layout") == Layout::NCHW ? (*perm)[1] : perm->back();
  const bool last = axis == std::ssize(*perm) - 1;
  if (!last && axis != 1) return {};
  return sink(op, tensors, *perm, {{"layout", last ? Layout::NHWC : Layout::NCHW}});
}

Results sink_along_axes(const Node& op, const Ints& axes) {
  const std::optional<Ints> perm = permutation_of(op.input());
  return perm ? sink(op, 1, *perm, {{"axes", permuted(*perm, axes)}}) : Results();
}

Results sink_past_resize(const Node& op) {
  const std::optional<Ints> perm = permutation_of(op.input());
  if (!perm) return {};
  Attrs changes = {{"axes", permuted(*perm, resized_axes(op))}};
  if (op.is(op::resize_backward)) {
    changes.emplace_back("shape", permuted(op.dims("shape"), inverse(*perm)));
  }
  const Var source = op.input().producer().input();
  return {permute(apply_with_resize_settings(op, op.op().name, source, changes), *perm)};
}

Results sink_past_reduction(const Node& op) {
  const std::optional<Ints> perm = permutation_of(op.input());
  if (!perm) return {};
  const Attrs changes = {{"axes", permuted(*perm, reduced_axes(op))}, {"keepdims", true}};
  return {reshape(permute(reapply(op, {op.input().producer().input()}, changes)[0], *perm),
                  op.output().shape())};
}

// Whether x is a permute that has made long rows of short ones, by taking the first axis last, as
// vmap does with small examples. The ops after it are meant to see those rows.
bool lengthens_rows(Var x) {
  constexpr std::int64_t long_row = 16;
  std::optional<Ints> perm = permutation_of(x);
  if (!perm || perm->size() < 2 || perm->back() != 0) return false;
  perm->pop_back();
  return std::ranges::is_sorted(*perm) && is_less(x.dim(-2), long_row) == Truth::yes &&
         is_less(x.dim(-1), long_row) != Truth::yes;
}

}  // namespace

Results sink_permute(const Rewrite& op) {
  if (!first_permutation(op, op.inputs().size()) ||
      std::ranges::any_of(op.inputs(), lengthens_rows))
    return {};
  // These wait for lowering, since a normalisation that they are part of has yet to be recognised.
  if (Access::data(op.graph()).planning.purpose == detail::Purpose::model &&
      (is_one_of(op, {op::mean, op::square, op::reciprocal, op::rsqrt}) ||
       (op.is(op::sub) && op.input(1).producer().is(op::mean))))
    return {};
  if (op.op().traits.elementwise) return sink_past_elementwise(op);
  if (is_one_of(op, {op::softmax, op::log_softmax, op::hardmax, op::maxout}))
    return sink_along_axis(op, 1);
  if (is_one_of(op, {op::softmax_backward, op::maxout_backward})) return sink_along_axis(op, 2);
  if (op.is(op::concat)) return sink_along_axis(op, op.inputs().size());
  if (is_one_of(op, {op::affine_channel, op::centered_affine_channel, op::channel_moments,
                     op::local_response_norm}))
    return sink_along_channels(op, 1);
  if (op.is(op::batch_norm_backward)) return sink_along_channels(op, 2);
  if (is_one_of(op, {op::sum, op::mean, op::prod, op::max, op::min}))
    return sink_past_reduction(op);
  if (is_one_of(op, {op::resize, op::resize_backward})) return sink_past_resize(op);
  if (op.is(op::slice) && op.inputs().size() == 1)
    return sink_along_axes(op, *setting_axes(op, setting_length(op, "starts")));
  if (op.is(op::pad) && !op.input(1).exists() && !op.input(3).exists())
    return sink_along_axes(op, *setting_axes(op, op.input().rank()));
  return {};
}

}  // namespace pullback::ops
