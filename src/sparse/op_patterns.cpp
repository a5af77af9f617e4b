#include "sparse/op_patterns.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "graph/build.hpp"
#include "graph/op_names.hpp"
#include "ops/indexing/shared/scattering.hpp"
#include "ops/kit/op.hpp"
#include "ops/reduce/shared/reduction.hpp"
#include "sparse/coarse_patterns.hpp"
#include "sparse/isolated_op.hpp"
#include "sparse/probing.hpp"

namespace pullback::sparse {
namespace {

// Each result element is an input element or a constant, so the op itself can move the sets.
bool copies(const Node& node) {
  return is_one_of(
      node, {op::slice, op::slice_backward, op::permute, op::concat, op::broadcast_to, op::pad,
             op::gather, op::take_along_axis, op::dynamic_slice, op::dynamic_update_slice});
}

bool scatters(const Node& node) { return is_one_of(node, {op::scatter, op::scatter_along_axis}); }

// Linear in the first input, or in each of the first two, with no rule that is worth spelling out.
bool is_probed(const Node& node) {
  return is_one_of(node,
                   {op::conv, op::conv_backward_input, op::conv_backward_weights, op::average_pool,
                    op::average_pool_backward, op::resize, op::resize_backward});
}

Tensor numbered(const Ints& shape) {
  Tensor numbers(int64, shape);
  const std::span<std::int64_t> all = numbers.mutable_values<std::int64_t>();
  std::iota(all.begin(), all.end(), 0);
  return numbers;
}

}  // namespace

bool has_exact_rule(const Node& node) {
  return node.op().traits.elementwise || copies(node) || scatters(node) || is_probed(node) ||
         is_one_of(node, {op::sum, op::mean, op::cumsum, op::matmul});
}

Facts OpPattern::operator()(const Facts& inputs) {
  // An op that fails on its constants may be in a branch that no run takes.
  try {
    if (Facts results = evaluated(inputs); !results.empty()) return results;
    if (std::ranges::none_of(node_.outputs(), holds_sets)) return Facts(node_.outputs().size());
    if (std::optional<Tensor> sets = by_rule(inputs)) return {{condensed(*std::move(sets))}};
  } catch (const LimitError&) {
    throw;
  } catch (const Error&) {
    return dense_facts(all_, node_, inputs);
  }
  return along_carried_axes(all_, node_, inputs);
}

Facts OpPattern::evaluated(const Facts& inputs) {
  std::vector<Tensor> values;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!node_.input(i).exists()) continue;
    if (!inputs[i].value) return {};
    values.push_back(*inputs[i].value);
  }
  // A loop on constants may never end.
  if (std::ranges::count(node_.op().attrs, AttrType::graph, &AttrSpec::type) > 0) return {};
  if (!on_values_) on_values_ = isolated(node_);
  Facts results;
  for (Tensor& value : on_values_->run(values)) results.push_back(known(std::move(value)));
  return results;
}

std::optional<Tensor> OpPattern::by_rule(const Facts& inputs) {
  if (node_.op().traits.view) {
    const Tensor& sets = inputs[0].sets;
    return sets.size() == 1 ? sets : spread(sets, shape(0)).reshape(result_shape());
  }
  if (node_.op().traits.elementwise || node_.is(op::cast)) {
    if (node_.outputs().size() > 1) return {};
    return elementwise(inputs);
  }
  if (is_one_of(node_, {op::sum, op::mean})) {
    Tensor sets = joined_along(all_, inputs[0].sets, shape(0), ops::reduced_axes(node_));
    if (sets.size() == 1) return sets;
    return spread(sets, to_ints(ops::reduced_shape(node_, true))).reshape(result_shape());
  }
  if (copies(node_)) return copied(inputs);
  if (scatters(node_)) return scattered(inputs);
  if (node_.is(op::cumsum)) return cumulated(inputs);
  if (node_.is(op::matmul)) return matrix_product(inputs);
  if (is_one_of(node_, {op::solve, op::triangular_solve}) && node_.input(1).rank() > 1) {
    // Each column of the solution comes from its matrix and its own right-hand side.
    const std::int64_t last = node_.input().rank() - 1, rows = node_.input(1).rank() - 2;
    const Tensor matrices = joined_along(all_, inputs[0].sets, shape(0), {last - 1, last});
    const Tensor columns = joined_along(all_, inputs[1].sets, shape(1), {rows});
    return joined(all_, joined(all_, Tensor::scalar(nonzero), matrices, result_shape()), columns,
                  result_shape());
  }
  if (is_probed(node_)) return probed(inputs);
  return {};
}

Tensor OpPattern::elementwise(const Facts& inputs) const {
  const Ints whole = result_shape();
  if (node_.is(op::mul)) return multiplied(all_, inputs[0].sets, inputs[1].sets, whole);
  if (node_.is(op::where)) {
    const Tensor holds = inputs[0].value ? inputs[0].value->cast(uint32) : Tensor::scalar(nonzero);
    Tensor fails = holds;
    for (Set& each : fails.mutable_values<Set>())
      each = inputs[0].value && each == nonzero ? zero : nonzero;
    return joined(all_, multiplied(all_, holds, inputs[1].sets, whole),
                  multiplied(all_, fails, inputs[2].sets, whole), whole);
  }
  const bool keeps_zeros = is_one_of(node_, {op::add, op::sub, op::neg, op::cast});
  Tensor sets = Tensor::scalar(keeps_zeros ? zero : nonzero);
  for (const Fact& input : inputs) sets = joined(all_, sets, input.sets, whole);
  const bool scales_first =
      is_one_of(node_, {op::div, op::relu_backward, op::sigmoid_backward, op::tanh_backward,
                        op::gelu_backward, op::silu_backward});
  return scales_first ? multiplied(all_, inputs[0].sets, sets, whole) : sets;
}

std::optional<Tensor> OpPattern::copied(const Facts& inputs) {
  const auto is_like_first = [&](const Fact& input) { return input.sets == inputs[0].sets; };
  if (inputs[0].sets.size() == 1 &&
      !is_one_of(node_, {op::pad, op::slice_backward, op::dynamic_update_slice}) &&
      (!node_.is(op::concat) || std::ranges::all_of(inputs, is_like_first)))
    return inputs[0].sets;
  std::vector<Tensor> operands;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Var input = node_.input(i);
    if (!input.exists()) continue;
    if (holds_sets(input) || inputs[i].value) {
      operands.push_back(holds_sets(input) ? spread(inputs[i].sets, shape(i)) : *inputs[i].value);
    } else if (node_.is(op::dynamic_update_slice)) {
      return joined(all_, inputs[0].sets, joined_whole(all_, inputs[1].sets), result_shape());
    } else if (input_spec(node_.op(), i).role == Role::index) {
      // An index that is fed may pick any place along its axes, so all get their union.
      const Ints axes = !node_.is(op::dynamic_slice) ? Ints{node_.axis()}
                        : node_.has("axes") ? normalize_axes(node_.integers("axes"), node_.input())
                                            : all_axes(std::ssize(node_.dims("sizes")));
      operands[0] = spread(joined_along(all_, operands[0], shape(0), axes), shape(0));
      operands.emplace_back(input.dtype(), shape(i));
    } else {
      return {};
    }
  }
  if (!on_sets_) {
    const bool fills = node_.is(op::pad) && node_.number("value") != 0;
    on_sets_ = isolated(node_, uint32, fills ? Attrs{{"value", nonzero}} : Attrs());
  }
  return on_sets_->run(operands)[0];
}

Tensor OpPattern::scattered(const Facts& inputs) {
  const bool picks_slices = node_.is(op::scatter);
  const Ints whole = result_shape();
  const Ints picked = to_ints(
      ops::picked_shape(node_, picks_slices ? ops::Picking::slices : ops::Picking::elements));
  const std::int64_t axis = node_.axis();
  const Tensor updates = spread(inputs[2].sets, picked);
  if (!inputs[1].value) {
    Ints axes(picks_slices ? node_.input(1).rank() : 1), lines = whole;
    std::iota(axes.begin(), axes.end(), axis);
    lines[axis] = 1;
    const Tensor sets = joined_along(all_, updates, picked, axes);
    const bool fits = sets.size() == element_count(to_shape(lines)).value();
    return joined(all_, inputs[0].sets, fits ? sets.reshape(lines) : joined_whole(all_, sets),
                  whole);
  }
  // The gather that reads the same places tells where each update goes.
  if (!on_sets_) {
    on_sets_ = isolated(
        {{int64, to_shape(whole)}, ops::like(node_.input(1))}, [&](const std::vector<Var>& x) {
          return picks_slices ? gather(x[0], x[1], axis) : take_along_axis(x[0], x[1], axis);
        });
  }
  const Tensor places = on_sets_->run({numbered(whole), *inputs[1].value})[0];
  const std::span<const std::int64_t> targets = places.values<std::int64_t>();
  Tensor result = spread(inputs[0].sets, whole);
  const std::span<Set> sets = result.mutable_values<Set>();
  const std::span<const Set> added = updates.values<Set>();
  const bool replaces = node_.choice<ScatterReduction>("reduction") == ScatterReduction::none;
  for (std::size_t i = 0; i < targets.size(); ++i)
    sets[targets[i]] = replaces ? added[i] : all_.join(sets[targets[i]], added[i]);
  return result;
}

Tensor OpPattern::cumulated(const Facts& inputs) const {
  Tensor result = spread(inputs[0].sets, shape(0));
  const std::span<Set> sets = result.mutable_values<Set>();
  const auto [outer, length, inner] = ops::around_axis(node_.input().shape(), node_.axis());
  const bool is_reversed = node_.flag("reverse"), is_exclusive = node_.flag("exclusive");
  for (std::int64_t line = 0; line < outer * inner; ++line) {
    Set sum = zero;
    for (std::int64_t step = 0; step < length; ++step) {
      Set& each = sets[(line / inner * length + (is_reversed ? length - 1 - step : step)) * inner +
                       line % inner];
      const Set before = std::exchange(sum, all_.join(sum, each));
      each = is_exclusive ? before : sum;
    }
  }
  return result;
}

// As the sum over the last axis of [..., rows, 1, depth] times [..., 1, columns, depth].
Tensor OpPattern::matrix_product(const Facts& inputs) const {
  std::array<Tensor, 2> factors;
  std::array<Ints, 2> shapes;
  for (const std::size_t side : {0U, 1U}) {
    Ints extents = shape(side);
    const bool is_vector = extents.size() == 1;
    const bool depth_is_last =
        is_vector || (side == 0) != node_.flag(side == 0 ? "transpose_a" : "transpose_b");
    if (is_vector) extents.insert(extents.begin(), 1);
    Tensor& sets = factors[side] = inputs[side].sets;
    if (sets.size() != 1) sets = spread(sets, shape(side));
    if (!depth_is_last) {
      if (sets.size() != 1)
        sets = isolated({{uint32, to_shape(extents)}}, [](const std::vector<Var>& x) {
                 return swap_axes(x[0], -1, -2);
               }).run({sets})[0];
      std::iter_swap(extents.end() - 2, extents.end() - 1);
    }
    extents.insert(extents.end() - (side == 0 ? 1 : 2), 1);
    sets = sets.reshape(sets.size() == 1 ? Ints() : extents);
    shapes[side] = extents;
  }
  const Ints terms = to_ints(*ops::broadcast_shapes(to_shape(shapes[0]), to_shape(shapes[1])));
  Ints sums = terms;
  sums.back() = 1;
  Tensor result = Tensor::scalar(zero);
  if (factors[0].size() == 1 || factors[1].size() == 1) {
    const auto summed = [&](const Tensor& sets) {
      return joined_along(all_, sets, terms, {std::ssize(terms) - 1});
    };
    result = multiplied(all_, summed(factors[0]), summed(factors[1]), sums);
  } else {
    const auto depth = static_cast<std::size_t>(terms.back());
    const auto lines = [&](std::size_t side) {
      Ints extents = shapes[side];
      extents.back() = 1;
      return spread(numbered(extents).cast(uint32), sums).to_vector<std::size_t>();
    };
    const std::vector<std::size_t> rows = lines(0), columns = lines(1);
    const std::span<const Set> a = factors[0].values<Set>(), b = factors[1].values<Set>();
    result = Tensor(uint32, sums);
    const std::span<Set> sets = result.mutable_values<Set>();
    std::vector<Set> products(depth);
    for (std::size_t i = 0; i < sets.size(); ++i) {
      for (std::size_t k = 0; k < depth; ++k)
        products[k] = all_.product(a[rows[i] * depth + k], b[columns[i] * depth + k]);
      sets[i] = all_.join(products);
    }
  }
  if (result.size() != 1) result = spread(result, sums).reshape(result_shape());
  return inputs.size() > 2 ? joined(all_, result.size() == 1 ? result.reshape({}) : result,
                                    inputs[2].sets, result_shape())
                           : result;
}

// One input at a time, with 1 wherever the other factor may be other than zero.
std::optional<Tensor> OpPattern::probed(const Facts& inputs) {
  const bool is_product =
      is_one_of(node_, {op::conv, op::conv_backward_input, op::conv_backward_weights});
  if (!is_product && inputs.size() > 1) return {};
  if (!on_sets_) on_sets_ = isolated(node_, float64);
  Tensor result = Tensor::full(uint32, result_shape(), nonzero);
  for (std::size_t probed = 0; probed < inputs.size(); ++probed) {
    if (std::ranges::all_of(inputs[probed].sets.values<Set>(),
                            [](Set set) { return set <= nonzero; }))
      continue;
    std::vector<Tensor> operands;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const bool is_factor = i + probed == 1;
      operands.push_back(is_factor ? spread(inputs[i].sets, shape(i)).cast(boolean).cast(float64)
                                   : Tensor(float64, shape(i)));
    }
    // What the op gives for zeros, such as the value beyond a resized image, is taken off.
    operands[probed] = Tensor(float64, shape(probed));
    const Tensor offset = on_sets_->run(operands)[0];
    const Pattern reads = probe(shape(probed), [&](const Tensor& values) {
      operands[probed] = values;
      Tensor results = on_sets_->run(operands)[0];
      const std::span<double> all = results.mutable_values<double>();
      std::ranges::transform(all, offset.values<double>(), all.begin(), std::minus());
      return results;
    });
    const Tensor sources = spread(inputs[probed].sets, shape(probed));
    const std::span<Set> sets = result.mutable_values<Set>();
    for (std::int64_t i = 0; i < reads.height(); ++i) {
      std::vector<Set> parts = {sets[i]};
      for (const std::int64_t source : reads.row(i)) parts.push_back(sources.values<Set>()[source]);
      sets[i] = all_.join(parts);
    }
  }
  return result;
}

}  // namespace pullback::sparse
