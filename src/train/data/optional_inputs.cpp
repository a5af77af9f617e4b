// Data for the stored variables that a model lets a run feed.
#include <algorithm>

#include "graph/copy.hpp"
#include "graph/format.hpp"
#include "graph/notes.hpp"
#include "train/data/dataset.hpp"

namespace pullback {
namespace {

using DataColumns = std::vector<Dataset::Column>;

// Values of the variable's own shape are rows only if it stands beside an input whose fixed batch
// is all of the data.
bool holds_rows(const Tensor& values, Var variable, Var first_input, const DataColumns& columns) {
  if (variable.rank() == 0) return false;
  if (values.shape() != variable.value().shape()) return true;
  if (!first_input.exists() || first_input.rank() != variable.rank()) return false;
  const auto other = std::ranges::find(columns, first_input.name(), &Dataset::Column::name);
  return first_input.dim(0) == variable.dim(0) && other != columns.end() &&
         other->values.rank() > 0 && other->values.shape()[0] == values.shape()[0];
}

Var fed_by(const Dataset::Column& column, Var variable, const DataColumns& columns, Graph& copy) {
  const std::vector<Var> inputs = variable.graph().inputs();
  const Var first = inputs.empty() || inputs.front().rank() == 0 ? Var() : inputs.front();
  if (holds_rows(column.values, variable, first, columns)) {
    Shape shape = variable.shape();
    shape[0] = first.exists() ? first.dim(0) : Dim("batch");
    return copy.input(variable.name(), variable.dtype(), shape);
  }
  const Var constant = copy.constant(
      variable.name(),
      convert_data(column.values, variable.dtype()).reshape(variable.value().shape()));
  set_notes(constant, notes_of(variable));
  return constant;
}

}  // namespace

Graph feed_optional_inputs(const Graph& model, const std::vector<Dataset::Column>& columns) try {
  Graph copy = empty_like(model);
  const auto counterpart = [&](Var leaf) {
    const auto column = std::ranges::find(columns, leaf.name(), &Dataset::Column::name);
    if (column == columns.end() || !notes_of(leaf).is_optional_input) return Var();
    return with_context([&] { return describe(*column); },
                        [&] { return fed_by(*column, leaf, columns, copy); });
  };
  GraphCopier(model, copy, {.share_storage = true, .leaf = counterpart})
      .copy_model(model.variables());
  return copy;
} catch (...) {
  rethrow_to_user();
}

}  // namespace pullback
