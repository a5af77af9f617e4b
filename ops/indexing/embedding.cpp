#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback {

Var embedding(Var table, Var indices, const EmbeddingOptions& options) {
  return apply_op("embedding", {table, indices}, {{"padding_index", options.padding_index}});
}

namespace ops::embedding_op {
namespace {

Results expand(const Node& op) {
  const Var table = op.input();
  const Var indices = op.input(1);
  if (table.rank() != 2)
    fail("table is {}, but must be a matrix with a row for each index.", table);
  const Var rows = gather(table, indices);
  if (!op.has("padding_index")) return {rows};
  const Dim& count = table.dim(0);
  const std::int64_t given = op.integer("padding_index");
  const Dim padding = given < 0 ? count + given : Dim(given);
  if (is_less(padding, 0) == Truth::yes || is_less(padding, count) == Truth::no) {
    fail("padding_index = {} is out of range for the {} rows of the table.", given, count);
  }
  const auto is_at = [&](const Dim& index) { return equal(indices, from_dim(op.graph(), index)); };
  return {where(unsqueeze(is_at(padding) | is_at(padding - count), -1), stop_gradient(rows), rows)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({5, 3}), make.integers({2, 4}, 0, 4, int32)}},
      {{make.floats({4, 2}), Sampler::list({0, 2, 2})}, {{"padding_index", -1}}},
      {{make.floats({4, 2}), make.integers({}, 0, 3)}},
      {{make.floats({4, 2}), Sampler::list({})}},
      {{make.floats({4}), Sampler::list({0})}, {}, "must be a matrix"},
      {{make.floats({4, 2}), Sampler::list({0})}, {{"padding_index", 4}}, "out of range"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "embedding",
      .summary = "The row of the table for each index.",
      .inputs = {{"table"}, {"indices", Role::index}},
      .attrs = {{"padding_index", AttrType::integer, Attr()}},
      .traits = {.halves = true},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::embedding_op
}  // namespace pullback
