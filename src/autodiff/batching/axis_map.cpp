#include "autodiff/batching/axis_map.hpp"

#include <algorithm>

#include "graph/build.hpp"
#include "graph/op_names.hpp"
#include "graph/registry.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/permutation.hpp"

namespace pullback::batching {
namespace {

bool is_elementwise(const OpDef& op) { return op.traits.elementwise || op.loop; }

// Views and permutes leave the examples where they are.
Values rearranged(const Node& node, const Mapped& x, const Dim& count) {
  if (node.op().traits.view) {
    const Shape shape = with_examples(node.output().shape(), x.place, count);
    return {{shape == x.value.shape() ? x.value : reshape(x.value, shape), x.place}};
  }
  Ints perm = *ops::permutation_of(node.output());
  for (std::int64_t& axis : perm) axis += x.place == Place::first ? 1 : 0;
  perm.insert(perm.begin() + x.axis(), x.axis());
  return {{permute(x.value, perm), x.place}};
}

class CarriedAxis {
 public:
  CarriedAxis(const Node& node, const Values& inputs, const AxisMap& map, const Dim& count)
      : node_(node), inputs_(inputs), map_(map), count_(count) {}

  // The examples must not differ in what lacks the axis, and the attributes must be at hand.
  bool applies() const {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (!inputs_[i].value.exists() || has_axis(i)) continue;
      const std::string& name = input_spec(node_.op(), i).name;
      if (inputs_[i].is_mapped() || name == map_.shape || std::ranges::count(map_.named, name) > 0)
        return false;
    }
    return true;
  }

  // Whether the operands come from an op that took the examples into its first axis, and this one
  // carries that axis too. A reshape between them would keep rules from seeing one behind the
  // other.
  bool may_stay_folded() const {
    const Var result = node_.output();
    if (map_.carried != Carried::unnamed || result.rank() < 2 || node_.outputs().size() > 1)
      return false;
    const auto names_first_axis = [&](const std::string& name) {
      const Ints axes = named_axes(name);
      return std::ranges::count(axes, 0) + std::ranges::count(axes, -result.rank()) > 0;
    };
    if (std::ranges::any_of(map_.named, names_first_axis)) return false;
    bool is_folded = false;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (!has_axis(i)) continue;
      const Var x = node_.input(i);
      if (!inputs_[i].is_mapped()) {
        if (!is_elementwise(node_.op()) || (x.rank() == result.rank() && x.dim(0) != 1))
          return false;
        continue;
      }
      if (x.rank() != result.rank() || x.dim(0) != result.dim(0)) return false;
      const Node view = inputs_[i].value.producer();
      is_folded |= inputs_[i].place == Place::first && view.is(op::reshape) &&
                   view.input().producer() && view.input().shape() == fold(x.shape());
    }
    return is_folded && !is_users(node_.op());
  }

  // The examples join the op's own first axis.
  Values folded() const {
    Vars operands;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const bool joins = has_axis(i) && (inputs_[i].is_mapped() || !map_.broadcasts);
      operands.push_back(
          joins ? reshape(placed(inputs_[i], Place::first, count_), fold(node_.input(i).shape()))
                : inputs_[i].value);
    }
    Attrs changes;
    if (!map_.shape.empty()) changes.emplace_back(map_.shape, fold(node_.dims(map_.shape)));
    Results results = ops::reapply(node_, operands, changes);
    for (std::size_t i = 0; i < results.size(); ++i)
      results[i] =
          reshape(results[i], with_examples(node_.output(i).shape(), Place::first, count_));
    return from_stacks(results);
  }

  // The examples are one more axis.
  Values added() const {
    const Place place = map_.carried == Carried::unnamed ? chosen_place() : Place::first;
    Vars operands;
    for (std::size_t i = 0; i < inputs_.size(); ++i)
      operands.push_back(has_axis(i) ? operand(inputs_[i], place) : inputs_[i].value);
    Attrs changes;
    for (const std::string& name : map_.named) changes.emplace_back(name, shifted(name, place));
    if (!map_.shape.empty())
      changes.emplace_back(map_.shape, with_examples(node_.dims(map_.shape), place, count_));
    const Results results = ops::reapply(node_, operands, changes);
    return at_places(results, std::vector(results.size(), place));
  }

 private:
  bool has_axis(std::size_t input) const {
    return inputs_[input].value.exists() && input_spec(node_.op(), input).role != Role::setting &&
           std::ranges::count(map_.shared, input) == 0;
  }

  Shape fold(Shape shape) const {
    shape.at(0) = count_ * shape.at(0);
    return shape;
  }

  Ints named_axes(const std::string& name) const {
    if (const auto* axis = std::get_if<std::int64_t>(&node_.attr(name).value())) return {*axis};
    return node_.has(name) ? node_.integers(name) : all_axes(node_.input().rank());
  }

  // Such a node is one long pass wherever the examples are.
  bool is_flat() const {
    return is_elementwise(node_.op()) && std::ranges::all_of(inputs_, [&](const Mapped& input) {
             return !input.value.exists() ||
                    input.example_shape() == (input.is_mapped() ? node_.output().shape() : Shape());
           });
  }

  // Last if that suits every operand and result. Otherwise the largest operand stays as it is.
  Place chosen_place() const {
    bool suits_last = !is_flat() && best_place(node_.output().shape(), count_) == Place::last;
    Place place = Place::first;
    Dim largest = 1;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (!has_axis(i)) continue;
      const Shape& shape = node_.input(i).shape();
      suits_last = suits_last && best_place(shape, count_) == Place::last;
      const Dim size = element_count(shape);
      if (!inputs_[i].is_mapped() || is_less(size, largest + 1) == Truth::yes) continue;
      largest = size;
      place = inputs_[i].place;
    }
    return suits_last ? Place::last : place;
  }

  Var operand(const Mapped& input, Place place) const {
    if (!map_.broadcasts) return placed(input, place, count_);
    if (!input.is_mapped()) {
      // A user's kernel may expect operands of one shape to stay so.
      if (is_users(node_.op()) && input.value.shape() == node_.output().shape())
        return placed(input, place, count_);
      return place == Place::last && input.value.rank() > 0 ? unsqueeze(input.value, -1)
                                                            : input.value;
    }
    const Var x = placed(input, place, count_);
    std::int64_t rank = node_.output().rank();
    for (const Var each : node_.inputs()) rank = std::max(rank, each.exists() ? each.rank() : 0);
    if (place == Place::last || x.rank() > rank) return x;
    Shape shape = x.shape();
    shape.insert(shape.begin() + 1, rank + 1 - x.rank(), 1);
    return reshape(x, shape);
  }

  // An axis that counts from the other end than that of the examples keeps its number.
  Attr shifted(const std::string& name, Place place) const {
    Ints axes = named_axes(name);
    for (std::int64_t& axis : axes) {
      if (place == Place::first && axis >= 0) ++axis;
      if (place == Place::last && axis < 0) --axis;
    }
    return std::holds_alternative<std::int64_t>(node_.attr(name).value()) ? Attr(axes[0]) : axes;
  }

  const Node& node_;
  const Values& inputs_;
  const AxisMap& map_;
  const Dim& count_;
};

}  // namespace

Values by_axes(const Node& node, const Values& inputs, const Dim& count) {
  const OpDef& op = node.op();
  if ((op.traits.view && !is_users(op)) || ops::permutation_of(node.output()))
    return rearranged(node, inputs[0], count);
  static const AxisMap elementwise = {.carried = Carried::unnamed, .broadcasts = true};
  const AxisMap& map =
      op.axes.carried == Carried::none && is_elementwise(op) ? elementwise : op.axes;
  const CarriedAxis axis(node, inputs, map, count);
  if (map.carried == Carried::none || !axis.applies()) return {};
  return map.carried == Carried::first || axis.may_stay_folded() ? axis.folded() : axis.added();
}

}  // namespace pullback::batching
