#include "runtime/plan.hpp"

#include <algorithm>
#include <unordered_set>

#include "core/float_mode.hpp"
#include "core/growing_tensor.hpp"
#include "core/memory.hpp"
#include "core/thread_pool.hpp"
#include "graph/build.hpp"
#include "graph/format.hpp"
#include "graph/notes.hpp"
#include "graph/symbols.hpp"
#include "lowering/parts/size_checks.hpp"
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

bool overlap(const Tensor& a, const Tensor& b) {
  const auto start = [](const Tensor& tensor) {
    return reinterpret_cast<std::uintptr_t>(tensor.data());
  };
  return std::max(start(a), start(b)) <
         std::min(start(a) + a.byte_size(), start(b) + b.byte_size());
}

// A tensor that has been moved from has the shape of a scalar, but no element.
bool is_moved_from(const Tensor& tensor) { return tensor.rank() == 0 && tensor.size() == 0; }

bool has_type(const Tensor& tensor, const BoundRoutine::Result& type) {
  return !is_moved_from(tensor) && tensor.dtype() == type.dtype && tensor.shape() == type.shape;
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

PreparedPlan::PreparedPlan(std::shared_ptr<Blueprints> blueprints, Signature wanted,
                           PlanContext context, bool may_append)
    : signature(std::move(wanted)),
      blueprints_(std::move(blueprints)),
      context_(std::move(context)),
      may_append_(may_append) {
  GraphData* const graph = &blueprints_->graph();
  check_dims(*graph, signature.dims);
  std::unordered_set<Var> fed;
  for (const Var input : signature.inputs) {
    require_input(graph->self, input);
    if (!fed.insert(input).second) fail("the input \"{}\" is fed twice.", input.name());
    input_shapes_.push_back(bound_shape(input, signature.dims));
    dense_bytes(input.dtype(), input_shapes_.back());
  }
  for (const Var output : signature.outputs) require_member(graph->self, output);
  build();
}

bool PreparedPlan::fits(std::span<const Tensor> inputs) const {
  return std::ranges::equal(input_shapes_, inputs, {}, {}, &Tensor::shape) &&
         std::ranges::equal(signature.inputs, inputs, {}, &Var::dtype, &Tensor::dtype);
}

void PreparedPlan::build() {
  const DefaultFloatMode float_mode;
  std::shared_ptr<const Blueprint> latest = blueprints_->get(signature, may_append_);
  try {
    Bindings dims = signature.dims;
    if (latest->checks) check_sizes(*latest->checks, dims);
    std::vector<Growth> growths;
    for (const Appending& each : latest->appendings) {
      const std::int64_t length = each.length.substitute(signature.dims).value();
      const std::int64_t capacity = detail::GrowingTensor::capacity_for(length);
      growths.push_back({&each, length, capacity});
      dims.try_emplace(each.spare, capacity - length);
    }
    program = std::make_unique<Program>(latest->outline, std::move(dims), context_, latest->rules);
    blueprint_ = std::move(latest);
    growths_ = std::move(growths);
  } catch (const std::exception&) {
    rethrow_between("", with_dims(signature.dims));
  }
  input_pointers_.resize(signature.inputs.size() + blueprint_->stored.size());
  output_pointers_.resize(signature.outputs.size() + blueprint_->updates.size());
  grows_.assign(signature.inputs.size() + signature.outputs.size(), false);
  for (const Appending& each : blueprint_->appendings)
    grows_[each.input] = grows_[signature.inputs.size() + each.output] = true;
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
  const std::vector<Blueprint::Stored>& stored = blueprint_->stored;
  for (std::size_t i = 0; i < stored.size(); ++i) {
    // A value that may be overwritten first parts from the copies that others hold.
    Tensor& value = stored[i].storage->value;
    input_pointers_[inputs.size() + i] = stored[i].is_updated ? value.mutable_data() : value.data();
  }
  // A feed that still lies in such a value is that very tensor, or borrows from it.
  std::vector<Tensor> copies;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (grows_[i]) continue;
    const Tensor& feed = inputs[i];
    input_pointers_[i] = feed.data();
    const auto overwrites_feed = [&](const Blueprint::Stored& each) {
      return each.is_updated && overlap(feed, each.storage->value);
    };
    if (std::ranges::none_of(stored, overwrites_feed)) continue;
    copies.push_back(Tensor::borrow(feed.dtype(), feed.shape(), feed.data()).owned());
    input_pointers_[i] = copies.back().data();
  }
  return copies;
}

void PreparedPlan::take_outputs(const Program& last, std::span<const Tensor> inputs,
                                std::span<Tensor> outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (grows_[inputs.size() + i]) continue;
    Tensor& output = outputs[i];
    const BoundRoutine::Result& type = last.output(i);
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
  const std::vector<Update>& updates = blueprint_->updates;
  for (std::size_t i = 0; i < updates.size(); ++i) {
    detail::Storage& storage = *Access::data(updates[i].target).storage;
    const BoundRoutine::Result& type = last.output(outputs.size() + i);
    if (!has_type(storage.value, type)) {
      fail("cannot store {}{} in \"{}\", which is {}.", type.dtype, type.shape,
           updates[i].target.name(), updates[i].target);
    }
    Tensor& next = last.is_in_place(outputs.size() + i) ? storage.value : storage.spare;
    if (!has_type(next, type)) next = Tensor(type.dtype, type.shape);
    output_pointers_[outputs.size() + i] = next.mutable_data();
  }
}

void PreparedPlan::extend(std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  for (const auto& [appending, length, capacity] : growths_) {
    auto [longer, block] =
        detail::GrowingTensor::extend(inputs[appending->input], appending->axis, length, capacity);
    outputs[appending->output] = std::move(longer);
    input_pointers_[appending->input] = output_pointers_[appending->output] = block;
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
  if (blueprint_->is_outdated()) build();
  const std::vector<Tensor> copied_feeds = take_inputs(inputs);
  extend(inputs, outputs);

  const ThreadLimit limit(context_.options.threads);
  const Program::Ending ending = program->start(input_pointers_.data());
  take_outputs(ending.program, inputs, outputs);
  ending.finish(output_pointers_.data());
  for (std::size_t i = 0; i < blueprint_->updates.size(); ++i) {
    detail::Storage& storage = *Access::data(blueprint_->updates[i].target).storage;
    if (!ending.program.is_in_place(outputs.size() + i)) std::swap(storage.value, storage.spare);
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
