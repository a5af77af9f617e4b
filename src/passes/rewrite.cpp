#include "passes/rewrite.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>
#include "graph/format.hpp"
#include "graph/liveness.hpp"
#include "graph/origin.hpp"
#include "ops/kit/op.hpp"
#include "passes/readers.hpp"

namespace pullback {
namespace {

using detail::Readers;

// A wrong rule or expansion would otherwise corrupt memory when the plan runs.
void verify_replacement(const Node& node, const Results& results) {
  if (results.size() < node.outputs().size()) {
    fail("its {} results were rewritten to {}.", node.outputs().size(), results.size());
  }
  for (std::size_t i = 0; i < node.outputs().size(); ++i) {
    const Var declared = node.output(i);
    if (results[i].dtype() != declared.dtype() ||
        ops::differ(results[i].shape(), declared.shape())) {
      fail("result {} is inferred as {}, but was rewritten to {}.", i, declared, results[i]);
    }
  }
}

class Rewriter {
 public:
  Rewriter(const Rules& rules, Readers& readers, RuleLog& log)
      : rules_(rules), readers_(readers), log_(log) {}

  Results operator()(const Node& node) {
    if (depth_ == 0) readers_.begin(node);
    const Override deeper(depth_, depth_ + 1);
    const Rewrite offer = Access::rewrite(node, &readers_);
    Results results;
    for (const Rule* rule : rules_for(node.op())) {
      results = attempt(*rule, offer);
      if (!results.empty()) break;
    }
    if (depth_ == 1 && !lines_.empty()) {
      for (const std::string& line : std::exchange(lines_, {})) log_.trace(line);
    }
    return results;
  }

 private:
  const std::vector<const Rule*>& rules_for(const OpDef& op) {
    const auto [entry, is_new] = by_op_.try_emplace(&op);
    for (const Rule& rule : std::span(rules_).first(is_new ? rules_.size() : 0)) {
      if (rule.op == any_op || rule.op == op.name) entry->second.push_back(&rule);
    }
    return entry->second;
  }

  // A rule has its number and its line before those that fire on what it builds.
  Results attempt(const Rule& rule, const Rewrite& node) {
    if (!rule.is_required && log_.limit && log_.count >= *log_.limit) return {};
    const std::int64_t number = rule.is_required ? 0 : ++log_.count;
    const auto position = std::ssize(lines_);
    Results results = rule.apply(node);
    if (results.empty()) {
      if (number != 0 && log_.count == number) --log_.count;
      return results;
    }
    verify_replacement(node, results);
    if (log_.trace) {
      lines_.insert(
          lines_.begin() + position,
          fmt::format("{:>4} {:{}}{}: {} of {}", number == 0 ? "" : std::to_string(number), "",
                      2 * (depth_ - 1), rule.name, node.op().name, label(node)));
    }
    return results;
  }

  const Rules& rules_;
  std::unordered_map<const OpDef*, std::vector<const Rule*>> by_op_;
  Readers& readers_;
  RuleLog& log_;
  int depth_ = 0;
  std::vector<std::string> lines_;
};

}  // namespace

Graph rewrite(const Graph& source, const Rules& rules, RewriteOptions options) {
  std::vector<Var> roots = source.outputs();
  roots.insert(roots.end(), options.also.begin(), options.also.end());
  for (const Var update : kept_updates(source, roots)) roots.push_back(update);
  Readers readers(count_uses(source, roots));
  options.copy.on_copy = [&](Var from, Var to) { readers.record(from, to); };
  RuleLog silent;
  Rewriter rewriter(rules, readers, options.log != nullptr ? *options.log : silent);

  Graph target = empty_like(source);
  Access::data(target).planning.purpose = options.purpose;
  const Override interceptor(Access::data(target).building.interceptor, [&](const Node& node) {
    return with_context([&] { return node.op().name; }, [&] { return rewriter(node); });
  });
  GraphCopier(source, target, std::move(options.copy)).copy_model(options.also);
  return target;
}

}  // namespace pullback
