#include "graph/registry.hpp"

#include <mutex>
#include <shared_mutex>

#include "graph/format.hpp"
#include "graph/schema.hpp"

namespace pullback {
namespace {

void check_definition(const OpDef& op) {
  if (op.name.empty()) fail("an op needs a name.");
  with_context([&] { return op.name; },
               [&] {
                 if (!op.infer && !op.expand) fail("an op needs `infer` or `expand`.");
                 if (!op.kernel && !op.loop && !op.expand && !op.lower && !op.traits.view) {
                   fail("an op needs `kernel`, `loop` or `expand`.");
                 }
                 if (!op.vjp && !op.jvp && !op.expand && op.no_gradient.empty()) {
                   fail(
                       "an op needs `vjp`, `jvp`, `expand`, or the reason that it has no gradient "
                       "in `no_gradient`.");
                 }
                 for (const InputSpec& input : op.inputs) {
                   if (input.arity == Arity::variadic && &input != &op.inputs.back()) {
                     fail("only the last input may be variadic, not {}.", input.name);
                   }
                 }
                 for (const AttrSpec& spec : op.attrs)
                   conform(spec, spec.default_value.value_or(Attr()));
               });
}

// An op that passes its input's type on says nothing about values, and must not be folded to them.
auto without_contents(std::function<Types(const Inference&)> infer) {
  return [infer = std::move(infer)](const Inference& op) {
    Types types = infer(op);
    for (Type& type : types) type.contents.reset();
    return types;
  };
}

class Registry {
 public:
  Registry() {
    for (OpDef& op : builtin_ops()) add(std::move(op));
  }

  const OpDef& add(OpDef op) {
    check_definition(op);
    const std::scoped_lock lock(mutex_);
    const auto [entry, is_new] = ops_.try_emplace(op.name);
    if (!is_new) fail("an op named \"{}\" is registered already.", op.name);
    entry->second = std::move(op);
    return entry->second;
  }

  const OpDef* find(std::string_view name) const {
    const std::shared_lock lock(mutex_);
    const auto found = ops_.find(name);
    return found == ops_.end() ? nullptr : &found->second;
  }

  std::vector<const OpDef*> all() const {
    const std::shared_lock lock(mutex_);
    std::vector<const OpDef*> ops;
    for (const auto& entry : ops_) ops.push_back(&entry.second);
    return ops;
  }

 private:
  mutable std::shared_mutex mutex_;
  std::map<std::string, OpDef, std::less<>> ops_;
};

Registry& registry() {
  static Registry instance;
  return instance;
}

}  // namespace

const OpDef& register_op(OpDef op) {
  if (!op.name.empty() && !is_users(op)) {
    fail("names without a dot are kept for built-in ops. Call it \"my.{}\", say.", op.name);
  }
  if (op.infer) op.infer = without_contents(std::move(op.infer));
  return registry().add(std::move(op));
}

const OpDef& find_op(std::string_view name) {
  if (const OpDef* op = registry().find(name)) return *op;
  std::vector<std::string> known;
  for (const OpDef* op : all_ops()) known.push_back(op->name);
  fail("unknown op \"{}\".{}", name, suggest(name, known));
}

std::vector<const OpDef*> all_ops() { return registry().all(); }

}  // namespace pullback
