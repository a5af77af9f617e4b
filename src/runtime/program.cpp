#include "runtime/program.hpp"

#include <algorithm>
#include <unordered_set>

#include "graph/build.hpp"
#include "graph/copy.hpp"
#include "graph/format.hpp"
#include "graph/liveness.hpp"
#include "lowering/loops/plan_control.hpp"
#include "lowering/lower.hpp"
#include "passes/legalize.hpp"

namespace pullback {
namespace {

Graph planned_graph(Graph model, const InterpreterOptions& options) {
  const RuleLog log{options.trace, options.stop_after};
  model = lower(std::move(model), options.optimize, log);
  return plan_control(std::move(model), log);
}

}  // namespace

Program::Program(Graph model, std::vector<Replacement> replacements, PlanContext context)
    : context_(std::move(context)),
      replacements_(std::move(replacements)),
      input_count_(model.inputs().size()),
      graph_(planned_graph(std::move(model), context_.options)) {
  find_frontier();
  head_.emplace(*graph_, frontier_,
                std::span(replacements_).first(setting_count_ == 0 ? replacements_.size() : 0),
                context_);
  if (setting_count_ == 0) {
    frontier_.clear();
    graph_.reset();
    return;
  }
  continuation_inputs_.resize(input_count_);
  for (const Segment::Output& type : head_->outputs()) {
    frontier_pointers_.push_back(
        frontier_values_.emplace_back(type.dtype, type.shape).mutable_data());
    if (frontier_pointers_.size() > setting_count_)
      continuation_inputs_.push_back(frontier_pointers_.back());
  }
}

void Program::find_frontier() {
  const std::vector<bool> live = live_variables(*graph_, graph_->outputs());
  std::unordered_set<Var> late;
  std::vector<Var> settings, values;
  const auto is_late = [&](Var variable) { return late.contains(variable); };
  Node first_late;
  for (const Node& node : graph_->nodes()) {
    if (!live[Access::id(node.output())]) continue;
    const bool has_fresh_symbols = !Access::data(node).symbols.empty();
    if (is_determined(node) && !has_fresh_symbols && std::ranges::none_of(node.inputs(), is_late))
      continue;
    if (!first_late) first_late = node;
    late.insert(node.outputs().begin(), node.outputs().end());
    for (std::size_t i = 0; i < node.inputs().size(); ++i) {
      const Var input = node.input(i);
      if (!input.exists() || is_late(input) || input.kind() == VarKind::constant) continue;
      (input_spec(node.op(), i).role == Role::setting ? settings : values).push_back(input);
    }
  }
  if (!first_late) {
    frontier_ = graph_->outputs();
    return;
  }
  if (settings.empty()) {
    fail("{}: {}: its shape {} depends on a symbol that no input or setting binds.",
         label(first_late), first_late.op().name, first_late.output());
  }
  std::unordered_set<Var> listed;
  for (const Var setting : settings) {
    if (listed.insert(setting).second) frontier_.push_back(setting);
  }
  setting_count_ = frontier_.size();
  values.insert(values.end(), graph_->outputs().begin(), graph_->outputs().end());
  for (const Var value : values) {
    if (value.producer() && !is_late(value) && listed.insert(value).second)
      frontier_.push_back(value);
  }
}

Program::Continuation Program::plan_continuation() const {
  Continuation next;
  Graph rest = empty_like(*graph_);
  {
    GraphCopier copier(*graph_, rest, {.keep_names = false});
    copier.copy(graph_->inputs());
    for (std::size_t i = 0; i < frontier_.size(); ++i) {
      const Var value = frontier_[i];
      if (i < setting_count_) {
        // The head writes to the frontier's memory in each run, so the setting needs its own.
        const Tensor& now = frontier_values_[i];
        next.settings.push_back(Tensor::borrow(now.dtype(), now.shape(), now.data()).owned());
        copier.map(value, rest.constant(next.settings.back()));
      } else {
        copier.map(value, add_variable(Access::data(rest),
                                       {.kind = VarKind::input, .type = value.type()}, "input"));
      }
    }
    rest.set_outputs(copier.copy(graph_->outputs()));
  }
  next.program = std::make_unique<Program>(std::move(rest), replacements_, context_);
  return next;
}

Program& Program::continuation() {
  const auto matches = [&](const Continuation& each) {
    return std::equal(each.settings.begin(), each.settings.end(), frontier_values_.begin());
  };
  const auto share = [](const Continuation& each) { return each.program->share_of_cache(); };
  return *continuations_.get(matches, [&] { return plan_continuation(); }, share).program;
}

Program::Ending Program::start(const void* const* inputs) {
  Program* program = this;
  for (; program->setting_count_ > 0; program = &program->continuation()) {
    program->head_->run(inputs, program->frontier_pointers_.data());
    std::copy_n(inputs, program->input_count_, program->continuation_inputs_.begin());
    inputs = program->continuation_inputs_.data();
  }
  return {*program->head_, inputs};
}

// NOLINTBEGIN(misc-no-recursion): once for each shape that depends on the one before.
std::size_t Program::shared_bytes() const {
  std::size_t bytes = head_->shared_bytes();
  for (const Continuation& each : continuations_.entries())
    bytes = std::max(bytes, each.program->shared_bytes());
  return bytes;
}

std::size_t Program::held_bytes() const {
  std::size_t bytes = head_->held_bytes();
  for (const Tensor& value : frontier_values_) bytes += value.byte_size();
  for (const Continuation& each : continuations_.entries()) bytes += each.program->held_bytes();
  return bytes;
}
// NOLINTEND(misc-no-recursion)

// A cache has room for 128 MiB, but for 16 programs of any size. One that stops or loops may come
// to hold more as it runs, so it counts as large.
double Program::share_of_cache() const {
  constexpr double room = 128 << 20, largest_share = 1.0 / 16;
  if (!is_complete() || head_->has_bodies()) return largest_share;
  return std::min(static_cast<double>(head_->footprint()) / room, largest_share);
}

std::vector<KernelCall> Program::calls() const {
  std::vector<KernelCall> all;
  for (const Program* program = this;;
       program = program->continuations_.entries().front().program.get()) {
    all.insert(all.end(), program->head_->calls().begin(), program->head_->calls().end());
    if (program->continuations_.entries().empty()) return all;
  }
}

std::string Program::describe() const {
  if (setting_count_ == 0) return head_->describe();
  return head_->describe() + "the rest is planned once a shape is known\n" +
         (continuations_.entries().empty() ? ""
                                           : continuations_.entries().front().program->describe());
}

PlannedBody plan_body(const Graph& body, const InterpreterOptions& options) {
  const PlanContext context{options, std::make_shared<detail::DerivedValues>(),
                            std::make_shared<SharedArena>()};
  if (Access::data(body).planning.purpose != detail::Purpose::model) {
    const auto segment =
        std::make_shared<Segment>(body, body.outputs(), std::span<const Replacement>(), context);
    return {[segment](const Buffers& buffers) { segment->run(buffers.inputs, buffers.outputs); },
            {segment->calls().begin(), segment->calls().end()},
            segment->shared_bytes() + segment->held_bytes()};
  }
  std::vector<Ints> shapes;
  for (const Var output : body.outputs()) shapes.push_back(to_ints(output.shape()));
  const auto program = std::make_shared<Program>(Access::unowned(Access::data(body)),
                                                 std::vector<Replacement>(), context);
  const auto run = [program, shapes](const Buffers& buffers) {
    const Program::Ending ending = program->start(buffers.inputs);
    if (!std::ranges::equal(ending.segment.outputs(), shapes, {}, &Segment::Output::shape)) {
      fail("the shapes of the body's results have changed.");
    }
    ending.segment.run(ending.inputs, buffers.outputs);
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
