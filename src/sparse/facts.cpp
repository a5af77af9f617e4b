#include "sparse/facts.hpp"

#include <algorithm>
#include <utility>

#include "kernels/movement/strided_copy.hpp"

namespace pullback::sparse {
namespace {

Tensor copied(const Tensor& sets, const kernels::View& view, const Ints& shape) {
  Tensor result(uint32, shape);
  if (result.size() > 0)
    kernels::strided_copy(shape, view, kernels::dense_view(shape), sizeof(Set))(
        sets.data(), result.mutable_data());
  return result;
}

template <class Combine>
Tensor combined(const Tensor& a, const Tensor& b, const Ints& shape, const Combine& combine) {
  if (a.size() == 1 || b.size() == 1) {
    const Set one = (a.size() == 1 ? a : b).values<Set>()[0];
    Tensor result = a.size() == 1 ? b : a;
    for (Set& each : result.mutable_values<Set>()) each = combine(each, one);
    return result;
  }
  Tensor result = spread(a, shape);
  const Tensor others = spread(b, shape);
  const std::span<Set> sets = result.mutable_values<Set>();
  std::ranges::transform(sets, others.values<Set>(), sets.begin(), combine);
  return result;
}

}  // namespace

Fact known(Tensor value) {
  Fact fact;
  if (is_floating(value.dtype())) fact.sets = condensed(value.cast(boolean).cast(uint32));
  fact.value = std::move(value);
  return fact;
}

Tensor condensed(Tensor sets) {
  const std::span<const Set> all = sets.values<Set>();
  if (sets.rank() == 0 || std::ranges::adjacent_find(all, std::not_equal_to()) != all.end())
    return sets;
  return Tensor::scalar(all.empty() ? zero : all[0]);
}

Tensor spread(const Tensor& sets, const Ints& shape) {
  if (sets.shape() == shape) return sets;
  const kernels::View own = kernels::dense_view(sets.shape());
  kernels::View view{0, Ints(shape.size())};
  for (std::int64_t axis = 0; axis < sets.rank(); ++axis) {
    if (sets.shape()[axis] != 1)
      view.strides[std::ssize(shape) - sets.rank() + axis] = own.strides[axis];
  }
  return copied(sets, view, shape);
}

Tensor joined_along(IndexSets& all, const Tensor& sets, const Ints& shape, const Ints& axes) {
  if (sets.size() == 1 || axes.empty()) return sets;
  // An axis along which the sets are broadcast needs no union.
  Ints kept = sets.shape();
  kept.insert(kept.begin(), shape.size() - kept.size(), 1);
  kernels::View view = kernels::dense_view(kept);
  Ints runs;
  for (const std::int64_t axis : axes) {
    runs.push_back(std::exchange(kept[axis], 1));
    view.strides.push_back(view.strides[axis]);
  }
  runs.insert(runs.begin(), kept.begin(), kept.end());
  const Tensor in_runs = copied(sets, view, runs);
  Tensor result(uint32, kept);
  const std::span<Set> unions = result.mutable_values<Set>();
  const std::size_t length = unions.empty() ? 0 : in_runs.size() / unions.size();
  for (std::size_t i = 0; i < unions.size(); ++i)
    unions[i] = all.join(in_runs.values<Set>().subspan(i * length, length));
  return result;
}

Tensor joined_whole(IndexSets& all, const Tensor& sets) {
  return Tensor::scalar(all.join(sets.values<Set>()));
}

Tensor joined(IndexSets& all, const Tensor& a, const Tensor& b, const Ints& shape) {
  return combined(a, b, shape, [&](Set x, Set y) { return all.join(x, y); });
}

Tensor multiplied(IndexSets& all, const Tensor& a, const Tensor& b, const Ints& shape) {
  return combined(a, b, shape, [&](Set x, Set y) { return all.product(x, y); });
}

}  // namespace pullback::sparse
