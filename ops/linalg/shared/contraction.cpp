#include "ops/linalg/shared/contraction.hpp"

#include <algorithm>

#include "ops/kit/infinity.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/permutation.hpp"
#include "pullback/ops/linalg.hpp"

namespace pullback::ops {
namespace {

// Stands in for a symbolic extent when costs are compared.
constexpr double typical_extent = 64;

bool has_label(const Ints& labels, std::int64_t label) {
  return std::ranges::count(labels, label) > 0;
}

Ints labels_within(Ints labels, const Ints& others) {
  std::erase_if(labels, [&](std::int64_t label) { return !has_label(others, label); });
  return labels;
}

Ints labels_outside(Ints labels, const Ints& others) {
  std::erase_if(labels, [&](std::int64_t label) { return has_label(others, label); });
  return labels;
}

Ints chained(std::initializer_list<Ints> lists) {
  Ints all;
  for (const Ints& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

Ints axes_of(const Labelled& term, Ints labels) {
  for (std::int64_t& label : labels)
    label = std::ranges::find(term.labels, label) - term.labels.begin();
  return labels;
}

Shape extents_of(const Labelled& term, const Ints& labels) {
  return permuted(term.value.shape(), axes_of(term, labels));
}

Var in_order(const Labelled& term, const Ints& labels) {
  return term.labels == labels ? term.value : permute(term.value, axes_of(term, labels));
}

Labelled sum_out(const Labelled& term, const Ints& wanted) {
  const Ints dropped = labels_outside(term.labels, wanted);
  if (dropped.empty()) return term;
  return {sum(term.value, {axes_of(term, dropped)}), labels_within(term.labels, wanted)};
}

// The term as [batch, rows, columns], or with the last two exchanged if that saves a copy.
std::pair<Var, bool> as_matrices(const Labelled& term, const Ints& batch, Ints rows, Ints columns) {
  const bool exchanged = term.labels != chained({batch, rows, columns}) &&
                         term.labels == chained({batch, columns, rows});
  if (exchanged) std::swap(rows, columns);
  Shape shape = extents_of(term, batch);
  shape.insert(shape.end(),
               {element_count(extents_of(term, rows)), element_count(extents_of(term, columns))});
  return {reshape(in_order(term, chained({batch, rows, columns})), shape), exchanged};
}

Labelled multiply_terms(const Labelled& a, const Labelled& b, const Ints& wanted) {
  const Ints shared = labels_within(a.labels, b.labels);
  const Ints batch = labels_within(shared, wanted);
  const Ints depth = labels_outside(shared, wanted);
  const Ints rows = labels_outside(a.labels, shared);
  const Ints columns = labels_outside(b.labels, shared);
  if (rows.empty() && columns.empty())
    return sum_out({a.value * in_order(b, a.labels), a.labels}, wanted);

  const auto [left, transpose_a] = as_matrices(a, batch, rows, depth);
  const auto [right, transpose_b] = as_matrices(b, batch, depth, columns);
  const Var product =
      depth.empty() ? left * right : matmul(left, right, {transpose_a, transpose_b});
  Shape shape = extents_of(a, chained({batch, rows}));
  for (const Dim& extent : extents_of(b, columns)) shape.push_back(extent);
  return {reshape(product, shape), chained({batch, rows, columns})};
}

// The labels that the result or a term other than these two still needs.
Ints still_wanted(const std::vector<Labelled>& terms, std::size_t i, std::size_t j, Ints wanted) {
  for (std::size_t k = 0; k < terms.size(); ++k) {
    if (k != i && k != j) wanted = chained({wanted, terms[k].labels});
  }
  return wanted;
}

double estimated_size(const Labelled& term, const Ints& labels) {
  double size = 1;
  for (const Dim& extent : extents_of(term, labels))
    size *= extent.is_constant() ? static_cast<double>(extent.value()) : typical_extent;
  return size;
}

// Greedy: the pair whose product most reduces the number of elements that are held.
std::pair<std::size_t, std::size_t> cheapest_pair(const std::vector<Labelled>& terms,
                                                  const Ints& result) {
  std::pair<std::size_t, std::size_t> best = {0, 1};
  double least = infinity;
  for (std::size_t j = 1; j < terms.size(); ++j) {
    for (std::size_t i = 0; i < j; ++i) {
      const Labelled& a = terms[i];
      const Labelled& b = terms[j];
      const Ints wanted = still_wanted(terms, i, j, result);
      const double size = estimated_size(a, labels_within(a.labels, wanted)) *
                          estimated_size(b, labels_outside(b.labels, a.labels));
      const double growth = size - estimated_size(a, a.labels) - estimated_size(b, b.labels);
      if (growth < least) {
        least = growth;
        best = {i, j};
      }
    }
  }
  return best;
}

}  // namespace

Var contract(std::vector<Labelled> terms, const Ints& result) {
  for (std::size_t i = 0; i < terms.size(); ++i)
    terms[i] = sum_out(terms[i], still_wanted(terms, i, i, result));
  while (terms.size() > 1) {
    const auto [i, j] = cheapest_pair(terms, result);
    terms[i] = multiply_terms(terms[i], terms[j], still_wanted(terms, i, j, result));
    terms.erase(terms.begin() + static_cast<std::ptrdiff_t>(j));
  }
  return in_order(terms[0], result);
}

std::int64_t paired_axis(const Node& op) {
  const Var a = op.input(0);
  const Var b = op.input(1);
  const Var longer = a.rank() >= b.rank() ? a : b;
  const std::int64_t axis = normalize_axis(op.integer("axis"), longer) - longer.rank();
  if (differ(a.dim(axis), b.dim(axis)))
    fail("{} and {} must have the same extent on axis {}.", a, b, axis);
  return axis;
}

}  // namespace pullback::ops
