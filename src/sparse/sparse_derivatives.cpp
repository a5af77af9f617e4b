// Sparse matrices of derivatives: one jvp for each colour of the columns, and one vjp for each
// colour of the rows that are too full for that.
#include <algorithm>

#include "autodiff/batching/chunks.hpp"
#include "autodiff/forward.hpp"
#include "graph/build.hpp"
#include "graph/format.hpp"
#include "graph/frozen.hpp"
#include "graph/liveness.hpp"
#include "graph/transaction.hpp"
#include "pullback/autodiff.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/logic.hpp"
#include "pullback/ops/math.hpp"
#include "pullback/ops/shape.hpp"
#include "sparse/propagation.hpp"

namespace pullback {
namespace {

using sparse::Pattern;
using Derive = std::function<Var(Var direction)>;

// The pattern of a jvp or a vjp, whose directions are like `space`. It leaves the graph as it was.
Pattern pattern_of(const Derive& derive, Var space, Var x) {
  const Transaction trial(x.graph());
  const Var direction =
      add_variable(Access::data(x.graph()),
                   {.kind = VarKind::input, .type = {space.dtype(), space.shape()}}, "direction");
  return sparse::linear_pattern(derive(direction), direction, x);
}

// The rows that have that flag. The others are empty.
Pattern rows_with(const Pattern& pattern, const std::vector<bool>& flags, bool flag) {
  Pattern part{pattern.width};
  for (std::int64_t i = 0; i < pattern.height(); ++i, part.end_row()) {
    if (flags[i] == flag)
      part.columns.insert(part.columns.end(), pattern.row(i).begin(), pattern.row(i).end());
  }
  return part;
}

Var list_constant(Graph& graph, const Ints& list) {
  return graph.constant(Tensor::from({std::ssize(list)}, list));
}

// The derivative along the sum of each colour's unit vectors, all in one list.
Var compressed(const sparse::Colouring& colouring, Var space, const Derive& derive, DType dtype) {
  Graph& graph = space.graph();
  const Var colours = reshape(list_constant(graph, colouring.colours), space.shape());
  const Var all = batching::map_in_chunks({range(graph, colouring.count)}, [&](const Vars& colour) {
    return Vars{derive(cast(equal(colours, colour[0]), space.dtype()))};
  })[0];
  return cast(reshape(all, Shape{element_count(all.shape())}), dtype);
}

// A named constant could be unfrozen, and training would then change what the pattern rests on.
void pin_constants(Var y, Var x) {
  for (const Var each :
       needed_variables(y.graph(), {&y, 1}, [&](Var other) { return other == x; })) {
    if (each == x || !is_fixed(each) || !is_floating(each.dtype()) || Access::data(each).is_literal)
      continue;
    Notes notes = notes_of(each);
    notes.untrainable =
        "a sparse derivative has taken its pattern from it. Make it a parameter before that.";
    set_notes(each, std::move(notes));
  }
}

SparseMatrix sparse_matrix(Var y, Var x, bool lower_only) {
  Graph& graph = y.graph();
  const Derive forward = [&](Var direction) { return jvp({y}, {x}, {direction})[0]; };
  const Derive reverse = [&](Var direction) { return vjp({y}, {x}, {direction})[0]; };
  Pattern pattern;
  std::vector<bool> is_reversed;
  if (!crosses_users_gradient({&y, 1}, {&x, 1})) {
    pattern = pattern_of(forward, x, x);
    is_reversed = sparse::rows_for_reverse_mode(pattern);
  } else {
    pattern = sparse::transposed(pattern_of(reverse, y, x));
    is_reversed.assign(pattern.height(), true);
  }
  const sparse::Colouring columns = sparse::colour_columns(rows_with(pattern, is_reversed, false));
  const sparse::Colouring rows =
      sparse::colour_columns(sparse::transposed(rows_with(pattern, is_reversed, true)));

  SparseMatrix matrix;
  Ints places;
  for (std::int64_t i = 0; i < pattern.height(); ++i) {
    for (const std::int64_t j : pattern.row(i)) {
      if (lower_only && j > i) break;
      matrix.rows.push_back(i);
      matrix.columns.push_back(j);
      places.push_back(is_reversed[i]
                           ? columns.count * pattern.height() + rows.colours[i] * pattern.width + j
                           : columns.colours[j] * pattern.height() + i);
    }
  }
  const DType dtype = promote(y.dtype(), x.dtype());
  Vars parts;
  if (columns.count > 0) parts.push_back(compressed(columns, x, forward, dtype));
  if (rows.count > 0) parts.push_back(compressed(rows, y, reverse, dtype));
  matrix.values = places.empty() ? graph.constant(Tensor(dtype, {0}))
                                 : gather(concat(parts), list_constant(graph, places));
  return matrix;
}

void require_numbers(Var variable) {
  if (is_concrete(variable.shape())) return;
  fail("\"{}\" is {}, but a pattern needs extents that are numbers. Build the graph for one size.",
       variable.name(), variable);
}

SparseMatrix checked_matrix(std::string_view name, Var y, Var x, bool of_gradient) try {
  Transaction transaction(y.graph());
  SparseMatrix matrix =
      with_context([&] { return name; },
                   [&] {
                     require_member(y.graph(), x);
                     require_numbers(x);
                     if (!of_gradient) require_numbers(y);
                     return sparse_matrix(of_gradient ? grad(y, x) : y, x, of_gradient);
                   });
  pin_constants(y, x);
  transaction.commit_only({&matrix.values, 1});
  return matrix;
} catch (...) {
  rethrow_to_user();
}

}  // namespace

SparseMatrix sparse_jacobian(Var y, Var x) {
  return checked_matrix("sparse_jacobian", y, x, false);
}

SparseMatrix sparse_hessian(Var y, Var x) { return checked_matrix("sparse_hessian", y, x, true); }

}  // namespace pullback
