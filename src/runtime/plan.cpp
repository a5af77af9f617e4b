#include "runtime/plan.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/float_mode.hpp"
#include "core/thread_pool.hpp"
#include "graph/build.hpp"
#include "graph/copy.hpp"
#include "graph/format.hpp"
#include "graph/frozen.hpp"
#include "graph/liveness.hpp"
#include "graph/notes.hpp"
#include "graph/symbols.hpp"
#include "pullback/limits.hpp"

namespace pullback {
namespace {

void check_dims(const GraphData& graph, const Bindings& dims) {
  for (const auto& [name, size] : dims) {
    const auto known = graph.symbols.find(name);
    if (known == graph.symbols.end() || known->second != detail::no_node) {
      fail("no input has the symbol \"{}\".{}", name, suggest(name, graph.symbols_in_order));
    }
    if (size.value() < 0) fail("{} = {} is negative.", name, size);
  }
}

Ints bound_shape(Var input, const Bindings& dims) {
  const Shape shape = substitute(input.shape(), dims);
  for (const Dim& dim : shape) {
    if (dim.is_constant()) continue;
    fail("the input \"{}\" is {}, but {} has no size. Give it one.", input.name(), input,
         dim.symbols().front());
  }
  return to_ints(shape);
}

// " (with batch = 3)", since an error at planning is about sizes that the graph does not show.
std::string with_dims(const Bindings& dims) {
  std::vector<std::string> sizes;
  for (const auto& [name, size] : dims) sizes.push_back(fmt::format("{} = {}", name, size));
  return sizes.empty() ? "" : fmt::format(" (with {})", list_in_words(sizes, "and"));
}

// An attribute may use the symbol of an input whose value nothing reads.
void require_bound_attr(const Node& node, const Attr& attr, const Bindings& dims) {
  const GraphData& graph = Access::data(node.graph());
  for (const std::string& name : symbols_of(attr)) {
    if (dims.contains(name) || graph.symbols.at(name) != detail::no_node) continue;
    fail("it needs the size of {}. Feed an input that has it in its shape.", name);
  }
}

bool overlap(const Tensor& a, const Tensor& b) {
  const auto start = [](const Tensor& tensor) {
    return reinterpret_cast<std::uintptr_t>(tensor.data());
  };
  return std::max(start(a), start(b)) <
         std::min(start(a) + a.byte_size(), start(b) + b.byte_size());
}

// A tensor that has been moved from has the shape of a scalar, but no element.
bool is_moved_from(const Tensor& tensor) { return tensor.rank() == 0 && tensor.size() == 0; }

bool has_type(const Tensor& tensor, const Segment::Output& type) {
  return !is_moved_from(tensor) && tensor.dtype() == type.dtype && tensor.shape() == type.shape;
}

// Folding these again for each plan would repeat the work and the memory of packing them. Shapes
// and masks stay constants, for rules to look at.
bool is_read_as_weight(Var constant) {
  constexpr std::int64_t most_folded = 1024;
  return constant.value().size() > most_folded && constant.dtype() != int64 &&
         constant.dtype() != boolean;
}

class SoleUse {
 public:
  explicit SoleUse(std::atomic<bool>& is_used) : is_used_(is_used) {
    if (!is_used.exchange(true, std::memory_order_acquire)) return;
    fail("this plan is running already. Prepare one for each thread; they share the weights.");
  }
  ~SoleUse() { is_used_.store(false, std::memory_order_release); }
  SoleUse(const SoleUse&) = delete;
  SoleUse& operator=(const SoleUse&) = delete;

 private:
  std::atomic<bool>& is_used_;
};

}  // namespace

void require_input(const Graph& graph, Var variable) {
  require_member(graph, variable);
  if (variable.kind() != VarKind::input && !notes_of(variable).is_optional_input) {
    fail("cannot feed the {} \"{}\". Only inputs are fed.", variable.kind(), variable.name());
  }
}

void require_feed_dtype(Var input, const Tensor& value) {
  if (is_moved_from(value))
    fail("the input \"{}\" is fed a tensor that has been moved from.", input.name());
  if (value.dtype() != input.dtype()) {
    fail("the input \"{}\" is {}, but it is fed {}{}. Cast the tensor to {}.", input.name(), input,
         value.dtype(), value.shape(), input.dtype());
  }
}

PreparedPlan::PreparedPlan(std::shared_ptr<GraphData> source, Signature wanted,
                           const InterpreterOptions& settings, std::shared_ptr<SharedArena> arena)
    : graph(std::move(source)),
      signature(std::move(wanted)),
      options(settings),
      arena_(std::move(arena)) {
  check_dims(*graph, signature.dims);
  std::unordered_set<Var> fed;
  for (const Var input : signature.inputs) {
    require_input(graph->self, input);
    if (!fed.insert(input).second) fail("the input \"{}\" is fed twice.", input.name());
    input_shapes_.push_back(bound_shape(input, signature.dims));
  }
  for (const Var output : signature.outputs) require_member(graph->self, output);
  build();
}

bool PreparedPlan::fits(std::span<const Tensor> inputs) const {
  return std::ranges::equal(input_shapes_, inputs, {}, {}, &Tensor::shape) &&
         std::ranges::equal(signature.inputs, inputs, {}, &Var::dtype, &Tensor::dtype);
}

std::vector<Update> PreparedPlan::all_updates() const {
  std::vector<Update> updates = signature.updates;
  std::vector<Var> roots = signature.outputs;
  std::unordered_set<Var> targets;
  for (const auto& [target, next] : updates) {
    require_member(graph->self, target);
    require_valid_update(target, next);
    if (!targets.insert(target).second) fail("\"{}\" is updated twice.", target.name());
    roots.push_back(next);
  }
  // A declared update that is overridden reads nothing.
  const auto is_overridden = [&](Var state) { return targets.contains(state); };
  for (const Var state : updated_state(graph->self, roots, is_overridden))
    updates.push_back({state, graph->self.update(state)});
  std::erase_if(updates, [](const Update& update) { return update.target == update.next; });
  return updates;
}

void PreparedPlan::build() {
  const DefaultFloatMode float_mode;
  std::vector<Update> updates = all_updates();
  std::vector<Var> roots = signature.outputs;
  std::unordered_set<Var> targets;
  for (const auto& [target, next] : updates) {
    roots.push_back(next);
    targets.insert(target);
  }

  // A copy with concrete shapes, in which parameters and state are inputs too. As in any rewrite,
  // its nodes remember what the user calls them, so it needs no names.
  Graph model;
  Access::data(model).building.interceptor = [](const Node& /*node*/) { return Results(); };
  const auto add_input = [&](DType dtype, const Shape& shape) {
    require_addressable(dtype, shape);
    return add_variable(Access::data(model), {.kind = VarKind::input, .type = {dtype, shape}},
                        "input");
  };
  std::vector<Stored> stored;
  std::vector<std::shared_ptr<const detail::Storage>> named_constants;
  std::unordered_map<Var, std::size_t> positions;
  const auto stored_as_input = [&](Var leaf) {
    if (leaf.kind() == VarKind::constant && !is_read_as_weight(leaf)) {
      if (!Access::data(leaf).name_is_generated)
        named_constants.push_back(Access::data(leaf).storage);
      return is_fixed(leaf) ? Var() : model.constant(leaf.value());
    }
    if (leaf.kind() == VarKind::input)
      fail("the input \"{}\" ({}) is needed, but not fed.", leaf.name(), leaf);
    positions[leaf] = signature.inputs.size() + stored.size();
    stored.push_back({Access::data(leaf).storage, targets.contains(leaf)});
    const Var input = add_input(leaf.dtype(), leaf.shape());
    if (!stored.back().is_updated) Access::data(input).weight = stored.back().storage;
    return input;
  };
  const auto checked_attr = [&](const Node& node, const Attr& attr) {
    require_bound_attr(node, attr, signature.dims);
    return attr;
  };
  std::optional<GraphCopier> copier(std::in_place, graph->self, model,
                                    CopyOptions{.bindings = signature.dims,
                                                .keep_names = false,
                                                .leaf = stored_as_input,
                                                .attr = checked_attr});
  for (std::size_t i = 0; i < signature.inputs.size(); ++i) {
    const Var input = signature.inputs[i];
    copier->map(input, add_input(input.dtype(), to_shape(input_shapes_[i])));
  }
  try {
    model.set_outputs(copier->copy(roots));
    copier.reset();
    std::vector<Replacement> replacements;
    for (std::size_t i = 0; i < updates.size(); ++i) {
      if (const auto read = positions.find(updates[i].target); read != positions.end())
        replacements.push_back({signature.outputs.size() + i, read->second});
    }
    program =
        std::make_unique<Program>(std::move(model), std::move(replacements),
                                  PlanContext{options, detail::DerivedValues::of(*graph), arena_});
  } catch (const std::exception&) {
    rethrow_between("", with_dims(signature.dims));
  }
  stored_ = std::move(stored);
  updates_ = std::move(updates);
  input_pointers_.resize(signature.inputs.size() + stored_.size());
  output_pointers_.resize(roots.size());
  revision_ = graph->planning.revision;
  named_constants_ = std::move(named_constants);
  constants_version_ = detail::version_of(named_constants_);
}

bool PreparedPlan::is_outdated() const {
  return revision_ != graph->planning.revision ||
         constants_version_ != detail::version_of(named_constants_);
}

std::vector<Tensor> PreparedPlan::take_inputs(std::span<const Tensor> inputs) {
  if (inputs.size() != input_shapes_.size()) {
    fail("the plan takes {} inputs, but {} were given.", input_shapes_.size(), inputs.size());
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    require_feed_dtype(signature.inputs[i], inputs[i]);
    if (inputs[i].shape() != input_shapes_[i]) {
      fail(
          "the plan is for shape {} in \"{}\", but it is fed shape {}. Prepare another plan for "
          "it.",
          input_shapes_[i], signature.inputs[i].name(), inputs[i].shape());
    }
  }
  for (std::size_t i = 0; i < stored_.size(); ++i) {
    // A value that may be overwritten first parts from the copies that others hold.
    Tensor& value = stored_[i].storage->value;
    input_pointers_[inputs.size() + i] =
        stored_[i].is_updated ? value.mutable_data() : value.data();
  }
  // A feed that still lies in such a value is that very tensor, or borrows from it.
  std::vector<Tensor> copies;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& feed = inputs[i];
    input_pointers_[i] = feed.data();
    const auto overwrites_feed = [&](const Stored& stored) {
      return stored.is_updated && overlap(feed, stored.storage->value);
    };
    if (std::ranges::none_of(stored_, overwrites_feed)) continue;
    copies.push_back(Tensor::borrow(feed.dtype(), feed.shape(), feed.data()).owned());
    input_pointers_[i] = copies.back().data();
  }
  return copies;
}

void PreparedPlan::take_outputs(const Segment& last, std::span<const Tensor> inputs,
                                std::span<Tensor> outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    Tensor& output = outputs[i];
    const Segment::Output& type = last.outputs()[i];
    const auto shares_memory = [&](const Tensor& other) {
      return (output.is_borrowed() || other.is_borrowed()) && overlap(output, other);
    };
    const auto is_in_use = [&](const Tensor& other) {
      return &other == &output || shares_memory(other);
    };
    if (std::ranges::any_of(inputs, is_in_use) ||
        std::ranges::any_of(outputs.first(i), shares_memory)) {
      fail("the memory for the output \"{}\" is also an input or another output.",
           signature.outputs[i].name());
    }
    if (!has_type(output, type)) {
      if (output.is_borrowed()) {
        fail("the output \"{}\" is {}{}, but the memory for it is {}{}.",
             signature.outputs[i].name(), type.dtype, type.shape, output.dtype(), output.shape());
      }
      output = Tensor(type.dtype, type.shape);
    }
    const void* const lent = output.is_borrowed() ? output.data() : nullptr;
    output_pointers_[i] = output.mutable_data();
    if (lent != nullptr && lent != output_pointers_[i]) {
      output = Tensor::borrow(type.dtype, type.shape, lent);
      fail("the memory for the output \"{}\" is read-only.", signature.outputs[i].name());
    }
  }
  for (std::size_t i = 0; i < updates_.size(); ++i) {
    detail::Storage& storage = *Access::data(updates_[i].target).storage;
    const Segment::Output& type = last.outputs()[outputs.size() + i];
    if (!has_type(storage.value, type)) {
      fail("cannot store {}{} in \"{}\", which is {}.", type.dtype, type.shape,
           updates_[i].target.name(), updates_[i].target);
    }
    Tensor& next = type.in_place ? storage.value : storage.spare;
    if (!has_type(next, type)) next = Tensor(type.dtype, type.shape);
    output_pointers_[outputs.size() + i] = next.mutable_data();
  }
}

void PreparedPlan::run(std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  if (outputs.size() != signature.outputs.size()) {
    fail("the plan has {} outputs, but room for {} was given.", signature.outputs.size(),
         outputs.size());
  }
  const SoleUse sole_use(is_running_);
  const DefaultFloatMode float_mode;
  TimeLimit::check();
  if (is_outdated()) build();
  const std::vector<Tensor> copied_feeds = take_inputs(inputs);

  const ThreadLimit limit(options.threads);
  const Program::Ending ending = program->start(input_pointers_.data());
  take_outputs(ending.segment, inputs, outputs);
  ending.segment.run(ending.inputs, output_pointers_.data());
  for (std::size_t i = 0; i < updates_.size(); ++i) {
    detail::Storage& storage = *Access::data(updates_[i].target).storage;
    if (!ending.segment.outputs()[outputs.size() + i].in_place)
      std::swap(storage.value, storage.spare);
    ++storage.version;
  }
}

void Plan::run(std::span<const Tensor> inputs, std::span<Tensor> outputs) try {
  impl_->run(inputs, outputs);
} catch (...) {
  rethrow_to_user();
}

std::vector<Tensor> Plan::run(std::span<const Tensor> inputs) try {
  std::vector<Tensor> outputs(impl_->signature.outputs.size());
  impl_->run(inputs, outputs);
  return outputs;
} catch (...) {
  rethrow_to_user();
}

std::size_t Plan::arena_bytes() const { return impl_->program->arena_bytes(); }

std::vector<KernelCall> Plan::calls() const { return impl_->program->calls(); }

bool Plan::is_complete() const { return impl_->program->is_complete(); }

std::string Plan::describe() const { return impl_->program->describe(); }

}  // namespace pullback
