#include "runtime/program.hpp"

#include <algorithm>

#include "core/memory.hpp"
#include "graph/format.hpp"
#include "lowering/loops/plan_control.hpp"
#include "lowering/lower.hpp"
#include "pullback/limits.hpp"
#include "runtime/recomputation.hpp"

namespace pullback {

// Lists the parts of a program one after the other, each with its routine.
class Program::Linker {
 public:
  Linker(Program& program, std::int64_t rules)
      : program_(program),
        outline_(*program.outline_),
        log_{program.context_.options.trace, program.context_.options.stop_after, rules},
        values_(Access::data(outline_.graph).variables.size()),
        routines_(outline_.patterns.size()) {
    for (const auto [value, type] : program.inputs_) {
      const std::size_t position = listing_.buffers.size();
      listing_.add({Listing::Place::input, 0, position});
      if (value != Listing::none) values_[value] = {position, type};
    }
    for (const Var constant : outline_.constants) {
      values_[Access::id(constant)].buffer =
          listing_.add({Listing::Place::constant, 0, 0, constant.value().data()});
    }
  }

  void link_from(std::size_t first) {
    for (std::size_t index = first; index < outline_.parts.size(); ++index) {
      const Outline::Part& part = outline_.parts[index];
      inputs_.clear();
      for (const std::size_t value : part.inputs) inputs_.push_back(values_[value].buffer);
      const BoundRoutine& routine = routine_for(part.pattern);
      if (!add(routine, part.use, index, outline_.patterns[part.pattern].weights[part.use])) return;
    }
    for (const std::size_t value : outline_.outputs) add_output(values_[value]);
    if (program_.context_.options.optimize) {
      fit_into_memory();
      listing_.defer(outline_.replacements);
    }
    program_.segment_.emplace(std::move(listing_), outline_, program_.context_);
  }

  void resume(const Stop& stop, std::span<const Tensor> settings) {
    const Graph rest = stop.routine->stop->rest(settings);
    Weights weights = stop.weights;
    weights.resize(stop.positions.size());
    const Outline::Pattern& pattern = outline_.patterns[outline_.parts[stop.part].pattern];
    const BoundRoutine& routine = *plan(rest, {}, pattern.replaces, {&weights, 1});
    inputs_ = stop.positions;
    if (add(routine, 0, stop.part, weights)) link_from(stop.part + 1);
  }

 private:
  struct Value {
    std::size_t buffer = Listing::none;
    const BoundRoutine::Result* type = nullptr;
  };

  std::shared_ptr<const BoundRoutine> plan(const Graph& graph, const Bindings& dims,
                                           const std::vector<bool>& replaces,
                                           std::span<const Weights> weights) {
    const PlanContext& context = program_.context_;
    // The body of a loop may come lowered.
    Graph lowered = Access::data(graph).planning.purpose != detail::Purpose::model
                        ? Access::shared_graph(graph)
                        : plan_control(lower(graph, dims, context.options.optimize, log_), log_);
    auto routine = std::make_shared<const BoundRoutine>(std::move(lowered), replaces, weights,
                                                        context.options, *context.derived);
    program_.footprint_ += routine->footprint();
    return program_.routines_.emplace_back(std::move(routine));
  }

  const BoundRoutine& routine_for(std::size_t index) {
    if (routines_[index] != nullptr) return *routines_[index];
    const Outline::Pattern& pattern = outline_.patterns[index];
    Ints sizes;
    for (const std::string& name : pattern.symbols)
      sizes.push_back(program_.dims_.at(name).value());
    std::weak_ptr<const BoundRoutine>& known = program_.context_.routines->find(pattern, sizes);
    std::shared_ptr<const BoundRoutine> routine = known.lock();
    if (routine) {
      program_.routines_.push_back(routine);
    } else {
      Bindings dims;
      for (const std::string& name : pattern.symbols) dims[name] = sizes[dims.size()];
      known = routine = plan(pattern.graph, dims, pattern.replaces, pattern.weights);
    }
    return *(routines_[index] = routine.get());
  }

  // False if the program stops there.
  bool add(const BoundRoutine& routine, std::size_t use, std::size_t index,
           const Weights& weights) {
    const Outline::Part& part = outline_.parts[index];
    const std::vector<std::size_t> results = listing_.add(routine, use, part, inputs_);
    if (routine.stop) {
      stop_in(Stop{index, &routine, weights}, results);
      return false;
    }
    for (std::size_t i = 0; i < results.size(); ++i)
      values_[part.outputs[i]] = {results[i], &routine.results[i]};
    for (const auto& [symbol, output, axis] : part.findings)
      program_.dims_[symbol] = routine.results[output].shape[axis];
    return true;
  }

  void add_output(const Value& value) {
    // Only now is the size of an input or a constant of the outline needed.
    listing_.buffers[value.buffer].bytes = dense_bytes(value.type->dtype, value.type->shape);
    listing_.add_output(value.buffer);
    program_.outputs_.push_back(value.type);
  }

  // A run also needs its outputs, but for those that take the place of stored values.
  void fit_into_memory() {
    std::vector<bool> replaces(listing_.outputs.size());
    for (const Replacement& each : outline_.replacements) replaces[each.output] = true;
    auto room = static_cast<double>(limits().memory - memory_in_use()) +
                static_cast<double>(program_.context_.arena->size());
    for (std::size_t i = 0; i < replaces.size(); ++i) {
      if (!replaces[i]) room -= static_cast<double>(listing_.buffers[listing_.outputs[i]].bytes);
    }
    recompute_to_fit(listing_, static_cast<std::size_t>(std::max(room, 0.0)));
  }

  // All that the rest reads becomes an output of the segment, and an input of the continuation.
  void stop_in(Stop stop, std::span<const std::size_t> frontier) {
    stop.next_inputs = program_.inputs_;
    const auto hold = [&](std::size_t id, const Value& value) {
      add_output(value);
      stop.next_inputs.push_back({id, value.type});
      return stop.next_inputs.size() - 1;
    };
    const BoundRoutine& routine = *stop.routine;
    const std::size_t settings = routine.stop->settings;
    for (std::size_t i = 0; i < settings; ++i) add_output({frontier[i], &routine.results[i]});

    std::vector<bool> is_needed(values_.size());
    for (const std::size_t id : outline_.outputs) is_needed[id] = true;
    for (const Outline::Part& part : std::span(outline_.parts).subspan(stop.part)) {
      for (const std::size_t id : part.inputs) is_needed[id] = true;
    }
    // By buffer: where the continuation has it. Its constants follow its inputs, as ours do.
    std::map<std::size_t, std::size_t> positions;
    const std::size_t given = program_.inputs_.size(), constants = outline_.constants.size();
    for (std::size_t id = 0; id < values_.size(); ++id) {
      const auto [buffer, type] = values_[id];
      if (!is_needed[id] || type == nullptr) continue;
      if (buffer < given && program_.inputs_[buffer].value == id) {
        stop.next_inputs[buffer].type = type;
      } else {
        positions[buffer] = hold(id, values_[id]);
      }
    }
    std::vector<std::size_t> held;
    for (std::size_t i = settings; i < frontier.size(); ++i)
      held.push_back(hold(Listing::none, {frontier[i], &routine.results[i]}));
    for (const std::size_t buffer : inputs_) {
      stop.positions.push_back(buffer < given ? buffer
                               : buffer < given + constants
                                   ? buffer - given + stop.next_inputs.size()
                                   : positions.at(buffer));
    }
    stop.positions.insert(stop.positions.end(), held.begin(), held.end());

    program_.segment_.emplace(std::move(listing_), outline_, program_.context_);
    stop.next_pointers.resize(given);
    for (const BoundRoutine::Result* type : program_.outputs_) {
      stop.pointers.push_back(stop.values.emplace_back(type->dtype, type->shape).mutable_data());
      if (stop.pointers.size() > settings) stop.next_pointers.push_back(stop.pointers.back());
    }
    program_.stop_ = std::move(stop);
  }

  Program& program_;
  const Outline& outline_;
  RuleLog log_;
  Listing listing_;
  std::vector<Value> values_;
  // By pattern.
  std::vector<const BoundRoutine*> routines_;
  // The buffers that the part at hand reads.
  std::vector<std::size_t> inputs_;
};

Program::Program(std::shared_ptr<const Outline> outline, Bindings dims, PlanContext context,
                 std::int64_t rules)
    : outline_(std::move(outline)), dims_(std::move(dims)), context_(std::move(context)) {
  for (const std::size_t value : outline_->inputs) inputs_.push_back({value});
  Linker(*this, rules).link_from(0);
}

Program::Program(const Program& before, std::span<const Tensor> settings)
    : outline_(before.outline_),
      dims_(before.dims_),
      context_(before.context_),
      inputs_(before.stop_->next_inputs) {
  Linker(*this, 0).resume(*before.stop_, settings);
}

Program& Program::continuation() {
  const std::span now = std::span(stop_->values).first(stop_->routine->stop->settings);
  const auto matches = [&](const Continuation& each) {
    return std::ranges::equal(each.settings, now);
  };
  const auto plan = [&] {
    Continuation next;
    // The segment writes to those tensors in each run, so the settings need their own memory.
    for (const Tensor& each : now)
      next.settings.push_back(Tensor::borrow(each.dtype(), each.shape(), each.data()).owned());
    next.program.reset(new Program(*this, next.settings));
    return next;
  };
  const auto share = [](const Continuation& each) { return each.program->share_of_cache(); };
  return *continuations_.get(matches, plan, share).program;
}

Program::Ending Program::start(const void* const* inputs) {
  Program* program = this;
  for (; program->stop_; program = &program->continuation()) {
    Stop& stop = *program->stop_;
    program->segment_->run(inputs, stop.pointers.data());
    std::copy_n(inputs, program->inputs_.size(), stop.next_pointers.begin());
    inputs = stop.next_pointers.data();
  }
  return {*program, inputs};
}

// NOLINTBEGIN(misc-no-recursion): once for each shape that depends on the one before.
std::size_t Program::shared_bytes() const {
  std::size_t bytes = segment_->arena_bytes();
  for (const Continuation& each : continuations_.entries())
    bytes = std::max(bytes, each.program->shared_bytes());
  return bytes;
}

std::size_t Program::held_bytes() const {
  std::size_t bytes = 0;
  for (const auto& routine : routines_) bytes += routine->held_bytes;
  for (std::size_t i = 0; stop_ && i < stop_->values.size(); ++i)
    bytes += stop_->values[i].byte_size();
  for (const Continuation& each : continuations_.entries()) bytes += each.program->held_bytes();
  return bytes;
}
// NOLINTEND(misc-no-recursion)

// A cache has room for 128 MiB, but for 16 programs of any size. One that stops or loops may come
// to hold more as it runs, so it counts as large.
double Program::share_of_cache() const {
  constexpr double room = 128 << 20, largest_share = 1.0 / 16;
  const auto has_bodies = [](const auto& routine) { return routine->has_bodies; };
  if (stop_ || std::ranges::any_of(routines_, has_bodies)) return largest_share;
  return std::min(static_cast<double>(footprint_ + segment_->footprint()) / room, largest_share);
}

std::vector<KernelCall> Program::calls() const {
  std::vector<KernelCall> all;
  for (const Program* program = this;;
       program = program->continuations_.entries().front().program.get()) {
    std::ranges::move(program->segment_->calls(), std::back_inserter(all));
    if (program->continuations_.entries().empty()) return all;
  }
}

std::string Program::describe() const {
  if (!stop_) return segment_->describe();
  return segment_->describe() + "the rest is planned once a shape is known\n" +
         (continuations_.entries().empty() ? ""
                                           : continuations_.entries().front().program->describe());
}

PlannedBody plan_body(const Graph& body, const InterpreterOptions& options) {
  std::vector<Ints> shapes;
  for (const Var output : body.outputs()) shapes.push_back(to_ints(output.shape()));
  const auto program = std::make_shared<Program>(
      std::make_shared<const Outline>(Access::shared_graph(body), std::vector<Replacement>()),
      Bindings(), PlanContext{options, std::make_shared<detail::DerivedValues>()});
  const auto run = [program, shapes](const Buffers& buffers) {
    const Program::Ending ending = program->start(buffers.inputs);
    for (std::size_t i = 0; !program->is_complete() && i < shapes.size(); ++i) {
      if (ending.program.output(i).shape != shapes[i])
        fail("the shapes of the body's results have changed.");
    }
    ending.finish(buffers.outputs);
  };
  return {run, program->calls(), program->arena_bytes()};
}

CompiledBody compile_body(const Graph& body, const InterpreterOptions& options) {
  // The body's calls count as part of the one that runs it.
  InterpreterOptions unobserved = options;
  unobserved.observer = nullptr;
  const PlannedBody planned = plan_body(body, unobserved);
  CompiledBody compiled{planned.kernel};
  for (const KernelCall& call : planned.calls) compiled.flops += call.flops;
  return compiled;
}

}  // namespace pullback
