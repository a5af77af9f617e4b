// Which ops vmap has no better way for than a loop, and which it refuses.
#include <algorithm>
#include <set>

#include "gradcheck/check_vmap.hpp"
#include "support/catch.hpp"

namespace vmap_coverage {

using namespace pullback;
using namespace pullback::op_check;
using Names = std::set<std::string>;

// NOLINTNEXTLINE(misc-no-recursion)
bool loops_over_examples(const Graph& graph) {
  for (const Node& node : graph.nodes()) {
    if (node.is("scan") && node.attr("length") == Attr(Dim("examples"))) return true;
    for (const auto& [name, attr] : node.attrs()) {
      const auto* body = std::get_if<Subgraph>(&attr.value());
      if (body != nullptr && loops_over_examples(**body)) return true;
    }
  }
  return false;
}

TEST_CASE("under vmap few ops loop, and only those whose values decide a shape are refused") {
  Names looping, refused;
  for (const OpDef* op : all_ops()) {
    if (op->family == "custom") continue;
    Sampler sampler;
    for (const Sample& sample : op->samples(sampler)) {
      if (!sample.error.empty()) continue;
      for (const Subset& subset : mapped_subsets(*op, sample)) {
        INFO(op->name);
        SampleCall call(*op, sample, Inputs::constant);
        if (!apply_mapped(call, *op, sample, subset, "examples")) refused.insert(op->name);
        if (loops_over_examples(call.graph)) looping.insert(op->name);
      }
    }
  }
  CHECK(looping == Names{"conjugate_gradient", "factorize", "find_root", "invert_permutation",
                         "nonzero_static", "odeint", "odeint_backward", "roi_align",
                         "suppress_boxes"});
  CHECK(refused == Names{"bincount", "boolean_mask", "compress", "list_diff", "non_max_suppression",
                         "nonzero", "repeat", "segment_max", "segment_mean", "segment_min",
                         "segment_prod", "segment_sum", "sequence_mask", "unique"});
}

}  // namespace vmap_coverage
