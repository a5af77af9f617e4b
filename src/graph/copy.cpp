#include "graph/copy.hpp"

#include <algorithm>

#include "graph/build.hpp"
#include "graph/format.hpp"
#include "graph/liveness.hpp"
#include "graph/op_names.hpp"
#include "graph/random.hpp"
#include "graph/symbols.hpp"

namespace pullback {

namespace {

// The types of the original's results, if inference would see nothing new in the copy.
Types unchanged_types(const detail::NodeData& original, const detail::NodeData& copy) {
  if (!original.symbols.empty() || original.attrs != copy.attrs) return {};
  for (std::size_t i = 0; i < copy.inputs.size(); ++i) {
    if (!copy.inputs[i].exists()) continue;
    const Type& before = original.inputs[i].type();
    const Type& now = copy.inputs[i].type();
    if (before.dtype != now.dtype || before.shape != now.shape || before.contents || now.contents ||
        input_spec(*copy.op, i).role == Role::setting)
      return {};
  }
  Types types;
  types.reserve(original.outputs.size());
  for (const Var output : original.outputs) {
    if (types.emplace_back(output.type()).contents) return {};
  }
  return types;
}

// Once sizes decide a predicate, the other branch need not fit them, so this one stands for both.
const Attr* branch_taken(const Node& original, const detail::NodeData& copy) {
  if (!original.is(op::cond)) return nullptr;
  const auto& known = copy.inputs[0].type().contents;
  if (!known || known->size() != 1 || !known->front().is_constant()) return nullptr;
  return &original.attr(known->front() != 0 ? "then_branch" : "else_branch");
}

}  // namespace

Graph empty_like(const Graph& graph) {
  Graph empty({.seed = graph.seed()});
  Access::data(empty).is_body = Access::data(graph).is_body;
  empty.set_metadata(graph.metadata());
  return empty;
}

GraphCopier::GraphCopier(const Graph& source, Graph& target, CopyOptions options)
    : source_(source),
      target_(Access::data(target)),
      options_(std::move(options)),
      reserved_(target_.building.is_reserved, target_.building.is_reserved) {
  if (!options_.keep_names) return;
  target_.building.is_reserved = [this,
                                  outer = target_.building.is_reserved](const std::string& name) {
    return source_.find(name).exists() || (outer && outer(name));
  };
}

Var GraphCopier::operator[](Var from) const {
  const std::size_t id = Access::id(from), page = id / page_size;
  return from.exists() && page < pages_.size() && !pages_[page].empty()
             ? pages_[page][id % page_size]
             : Var();
}

void GraphCopier::map(Var from, Var to) {
  const std::size_t id = Access::id(from), page = id / page_size;
  pages_.resize(std::max(pages_.size(), page + 1));
  pages_[page].resize(page_size);
  pages_[page][id % page_size] = to;
  // Fresh symbols are whole extents, so the counterpart's shape tells what they have become.
  const auto& symbols = Access::data(source_).symbols;
  const std::size_t rank = symbols.empty() ? 0 : std::min(from.shape().size(), to.shape().size());
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const Dim& dim = from.shape()[axis];
    if (!dim.is_symbol() || dim == to.shape()[axis]) continue;
    const auto known = symbols.find(to_string(dim));
    if (known != symbols.end() && known->second != detail::no_node) {
      options_.bindings.try_emplace(known->first, to.shape()[axis]);
    }
  }
  if (options_.on_copy) options_.on_copy(from, to);
}

void GraphCopier::record(Var from, Var to) {
  map(from, to);
  if (!options_.keep_names || !Access::data(to).name_is_generated) return;
  Access::data(to).notes = Access::data(from).notes;
  std::string name = target_.building.scope + from.name();
  // Two graphs that are joined have generated the same names.
  if (target_.self.find(name).exists() && has_default_name(from)) return;
  set_name(to, std::move(name));
}

Var GraphCopier::copy_leaf(Var leaf) {
  if (options_.leaf) {
    if (const Var given = options_.leaf(leaf); given.exists()) return given;
  }
  const detail::VarData& original = Access::data(leaf);
  detail::VarData copy{.kind = original.kind,
                       .type = original.type,
                       .storage = original.storage,
                       .thawed = original.thawed,
                       .weight = original.weight,
                       .is_literal = original.is_literal};
  copy.type.shape = substitute(copy.type.shape, options_.bindings);
  if (copy.type.contents && !copy.storage)
    copy.type.contents = substitute(*copy.type.contents, options_.bindings);
  if (copy.storage && !options_.share_storage) {
    copy.storage = std::make_shared<detail::Storage>(detail::Storage{copy.storage->value});
  }
  return add_variable(target_, std::move(copy), to_string(original.kind));
}

void GraphCopier::copy_node(const Node& node) {
  const detail::NodeData& original = Access::data(node);
  const auto add_copy = [&] {
    detail::NodeData copy{.op = original.op,
                          .symbols = original.symbols,
                          .payload = original.payload,
                          .origin = original.origin,
                          .differentiated = original.differentiated};
    for (const Var input : original.inputs) copy.inputs.push_back((*this)[input]);
    copy.attrs.reserve(original.attrs.size());
    const Attr* const taken = options_.bindings.empty() ? nullptr : branch_taken(node, copy);
    for (const Attr& own : original.attrs) {
      const Attr& attr = taken != nullptr ? *taken : own;
      copy.attrs.push_back(
          substitute(options_.attr ? options_.attr(node, attr) : attr, options_.bindings));
    }
    // Whatever a rewrite makes of the node is still known to the user by the node's name.
    const Override origin(target_.building.origin,
                          target_.building.interceptor ? origin_of(node) : target_.building.origin);
    Types known = unchanged_types(original, copy);
    return add_node(target_, std::move(copy), original.outputs.size(), std::move(known));
  };
  const Results results = with_context([&] { return label(node); }, add_copy);
  // A rewrite may have merged the node with its equal, or built it again.
  if (const Node copy = results[0].producer();
      original.differentiated && copy && &copy.op() == original.op)
    Access::data(copy).differentiated = true;
  for (std::size_t i = 0; i < original.outputs.size(); ++i) {
    if (!(*this)[original.outputs[i]].exists()) record(original.outputs[i], results[i]);
  }
}

std::vector<Var> GraphCopier::copy(std::span<const Var> roots) {
  const std::vector<Var> needed =
      needed_variables(source_, roots, [&](Var variable) { return (*this)[variable].exists(); });
  // A rewrite may ask for the key before the copy comes to it. Inputs keep their order.
  const Var key = source_.find(random_key_name);
  if (key.exists() && Access::data(key).storage && std::ranges::count(needed, key) > 0 &&
      !(*this)[key].exists() && target_.building.interceptor)
    record(key, copy_leaf(key));
  for (const Var variable : needed) {
    if ((*this)[variable].exists()) continue;
    if (const Node node = variable.producer()) {
      copy_node(node);
    } else {
      record(variable, copy_leaf(variable));
    }
  }
  std::vector<Var> counterparts;
  for (const Var root : roots) counterparts.push_back((*this)[root]);
  return counterparts;
}

std::vector<Var> GraphCopier::copy_with_updates(std::span<const Var> roots) {
  std::vector<Var> all(roots.begin(), roots.end());
  const auto is_given = [&](Var variable) { return (*this)[variable].exists(); };
  for (const Var update : kept_updates(source_, roots, is_given)) all.push_back(update);
  std::vector<Var> counterparts = copy(all);
  for (const Var each : source_.variables()) {
    if (!Access::data(each).update.exists()) continue;
    const Var next = (*this)[Access::data(each).update];
    const Var state = (*this)[each];
    // An update that changes nothing must not displace one that a rewrite has declared.
    if (next.exists() && state.exists() && next != state && state.kind() == each.kind())
      Access::data(state).update = next;
  }
  counterparts.resize(roots.size());
  return counterparts;
}

void GraphCopier::copy_model(std::span<const Var> also) {
  std::vector<Var> roots = source_.inputs();
  roots.insert(roots.end(), source_.outputs().begin(), source_.outputs().end());
  roots.insert(roots.end(), also.begin(), also.end());
  copy_with_updates(roots);
  for (const Var output : source_.outputs()) {
    Var copy = (*this)[output];
    if (options_.keep_names && !target_.is_body && copy.name() != output.name()) {
      // A rewrite has merged the output with another variable, and outputs keep their names.
      const Override plain(target_.building.interceptor, nullptr);
      copy = target_.self.find(output.name());
      if (!copy.exists()) copy = apply_op("identity", {(*this)[output]}).named(output.name());
    }
    target_.outputs.push_back(copy);
  }
}

}  // namespace pullback
