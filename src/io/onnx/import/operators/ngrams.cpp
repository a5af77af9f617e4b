// TfIdfVectorizer, over integer tokens.
#include <algorithm>

#include "core/limits.hpp"
#include "io/onnx/import/converter.hpp"
#include "io/onnx/import/settings.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::onnx {
namespace {

// How often each row of `grams` occurs in the last axis of `tokens`, with its items `stride` apart.
Var count_grams(Var tokens, Var grams, std::int64_t stride) {
  const Dim& n = grams.dim(1);
  const Var starts = range(tokens.graph(), max(tokens.dim(-1) - (n - 1) * stride, 0));
  const Var places = unsqueeze(starts, {1, 2}) + range(tokens.graph(), n) * stride;
  return count_nonzero(all(equal(gather(tokens, places, -1), grams), {.axes = -1}), {.axes = -2});
}

// The counts of all n-grams of the pool, in its order.
Var count_pool(Call& call) {
  Graph& graph = call.graph();
  if (call.find<std::vector<std::string>>("pool_strings")) fail("strings are not supported.");
  const Var tokens = call.input();
  const Var pool = int_list(graph, call.integers("pool_int64s"));
  Ints bounds = call.integers("ngram_counts");
  bounds.push_back(pool.dim(0).value());
  const std::int64_t shortest = call.integer("min_gram_length");
  const std::int64_t longest = call.integer("max_gram_length");
  const std::int64_t skips = call.integer("max_skip_count");
  std::vector<Var> parts;
  for (std::int64_t n = 1; n < std::ssize(bounds); ++n) {
    const Var grams =
        reshape(narrow(pool, 0, bounds[n - 1], Dim(bounds[n]) - bounds[n - 1]), {-1, n});
    Var counts = count_grams(tokens, grams, 1);
    if (n > 1) check_nodes(skips);
    for (std::int64_t skip = 1; n > 1 && skip <= skips; ++skip)
      counts = counts + count_grams(tokens, grams, skip + 1);
    parts.push_back(n >= shortest && n <= longest ? counts : zeros_like(counts));
  }
  return cast(concat(parts, -1), float32);
}

Results convert_tf_idf_vectorizer(Call& call) {
  Graph& graph = call.graph();
  call.text("mode");  // It has no default.
  const auto [saturates, weighs] = call.choice<std::pair<bool, bool>>(
      "mode", {{"TF", {false, false}}, {"IDF", {true, true}}, {"TFIDF", {false, true}}});
  const Ints places = call.integers("ngram_indexes");
  if (places.empty()) fail("ngram_indexes is empty.");
  const Var counts = count_pool(call);
  const Shape shape =
      ops::with_extent(counts.shape(), counts.rank() - 1, Dim(std::ranges::max(places)) + 1);
  Var y = scatter(full(graph, float32, shape, 0), int_list(graph, places), counts,
                  {.axis = -1, .reduction = ScatterReduction::add, .wrap = false});
  if (saturates) y = minimum(y, 1);
  const std::vector<double> given = call.numbers("weights");
  if (!weighs || given.empty()) return {y};
  const Var weights =
      graph.constant(Tensor::from<double>({std::ssize(given)}, given).cast(float32));
  if (known_number(all(equal(gather(weights, int_list(graph, places)), weights))) != 1) {
    fail(
        "weights that ngram_indexes would reorder are not supported: ONNX's text and its "
        "implementations disagree on their order.");
  }
  return {y * weights};
}

}  // namespace

Converters ngram_converters() { return {{"TfIdfVectorizer", convert_tf_idf_vectorizer}}; }

}  // namespace pullback::onnx
