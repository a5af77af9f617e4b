#include "runtime/routine.hpp"

#include <algorithm>
#include <unordered_set>

#include "core/limits.hpp"
#include "graph/build.hpp"
#include "graph/copy.hpp"
#include "graph/format.hpp"
#include "graph/liveness.hpp"
#include "graph/op_names.hpp"
#include "lowering/loops/control.hpp"
#include "passes/legalize.hpp"
#include "runtime/registers/bound_control.hpp"

namespace pullback {
namespace {

using Place = Schedule::Buffer::Place;

// Takes the graph if it has to stop.
std::optional<BoundRoutine::Stop> find_stop(Graph& graph) {
  const std::vector<bool> live = live_variables(graph, graph.outputs());
  std::unordered_set<Var> late;
  std::vector<Var> settings, values;
  const auto is_late = [&](Var variable) { return late.contains(variable); };
  Node first_late;
  for (const Node& node : graph.nodes()) {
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
  if (!first_late) return {};
  if (settings.empty()) {
    fail("{}: {}: its shape {} depends on a symbol that no input or setting binds.",
         label(first_late), first_late.op().name, first_late.output());
  }
  std::vector<Var> frontier;
  std::unordered_set<Var> listed;
  for (const Var setting : settings) {
    if (listed.insert(setting).second) frontier.push_back(setting);
  }
  const std::size_t count = frontier.size();
  values.insert(values.end(), graph.outputs().begin(), graph.outputs().end());
  for (const Var value : values) {
    if (value.producer() && !is_late(value) && listed.insert(value).second)
      frontier.push_back(value);
  }
  return BoundRoutine::Stop{std::move(graph), std::move(frontier), count};
}

// Binding builds tables that grow with the tensors, so a call that cannot fit is refused first.
void require_room(const Schedule& schedule) {
  std::vector<bool> is_result(schedule.buffers.size());
  for (const std::size_t id : schedule.outputs) is_result[id] = true;
  std::size_t largest = 0;
  for (std::size_t id = 0; id < is_result.size(); ++id) {
    if (schedule.buffers[id].place == Place::arena && !is_result[id])
      largest = std::max(largest, schedule.buffers[id].bytes);
  }
  check_memory(largest);
}

std::optional<BoundRoutine::Places> places_of(const Schedule& schedule,
                                              const Schedule::Call& call) {
  if (!call.kernel) return {};
  const Node& node = call.kernel->node;
  const bool is_scatter = node.is(op::scatter) && node.flag("wrap");
  if (!is_scatter && !(node.is(op::gather) && schedule.elements(call.outputs[0]) > 0)) return {};
  return BoundRoutine::Places{is_scatter, node.axis(), node.input().dim(node.axis()).value()};
}

void list_operands(const Schedule::Call& call, BoundRoutine::Call& bound) {
  bound.buffers = call.inputs;
  bound.buffers.insert(bound.buffers.end(), call.outputs.begin(), call.outputs.end());
  bound.inputs = call.inputs.size();
  const auto position = [&](std::size_t id) {
    return std::ranges::find(bound.buffers, id) - bound.buffers.begin();
  };
  for (const auto& [output, input] : call.overwrites)
    bound.overwrites.emplace_back(position(output), position(input));
}

}  // namespace

BoundRoutine::BoundRoutine(Graph lowered, const std::vector<bool>& replaces,
                           std::span<const Weights> weights, const InterpreterOptions& options,
                           detail::DerivedValues& derived)
    : stop(find_stop(lowered)) {
  const std::vector<Var>& outputs = stop ? stop->frontier : lowered.outputs();
  const Schedule schedule = make_schedule(stop ? stop->graph : lowered, outputs,
                                          stop ? std::vector<bool>() : replaces, options.optimize);
  require_room(schedule);
  for (const Schedule::Buffer& buffer : schedule.buffers) {
    buffers.push_back({buffer.place, buffer.bytes, buffer.index, buffer.invariant});
    if (buffer.place != Place::constant) continue;
    buffers.back().index = constants.size();
    constants.push_back(buffer.variable.value());
  }
  for (const Schedule::Call& call : schedule.calls) {
    const auto control = call.kernel ? control_of(call.kernel->node) : nullptr;
    has_bodies |= control && control->kind != Control::Kind::block;
    auto [bound, held] = control ? bind_control(call.kernel->node, options)
                                 : BoundControl{bind_call(schedule, call, options)};
    held_bytes += held;
    Call& own = calls.emplace_back(Call{std::move(bound)});
    list_operands(call, own);
    own.may_fail = call.kernel.has_value();
    own.is_control = control != nullptr;
    own.places = places_of(schedule, call);
  }
  prologue = schedule.prologue;
  for (const Weights& each : weights.first(prologue > 0 ? weights.size() : 0))
    uses.push_back({derived.find(schedule, each), detail::prologue_weights(schedule, each)});
  for (std::size_t i = 0; i < outputs.size(); ++i)
    results.push_back({schedule.outputs[i], outputs[i].dtype(), to_ints(outputs[i].shape())});
}

std::size_t BoundRoutine::footprint() const {
  constexpr std::size_t usual_call_bytes = 4096;
  std::size_t bytes = held_bytes + calls.size() * usual_call_bytes;
  for (const Tensor& constant : constants) bytes += constant.byte_size();
  return bytes;
}

Graph BoundRoutine::Stop::rest(std::span<const Tensor> values) const {
  Graph copy = empty_like(graph);
  GraphCopier copier(graph, copy, {.keep_names = false});
  copier.copy(graph.inputs());
  for (std::size_t i = 0; i < frontier.size(); ++i) {
    copier.map(frontier[i],
               i < settings
                   ? copy.constant(values[i])
                   : add_variable(Access::data(copy),
                                  {.kind = VarKind::input, .type = frontier[i].type()}, "input"));
  }
  copy.set_outputs(copier.copy(graph.outputs()));
  return copy;
}

std::weak_ptr<const BoundRoutine>& Routines::find(const Outline::Pattern& pattern, Ints sizes) {
  if (known_.size() > 2 * swept_size_) {
    std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
    swept_size_ = known_.size();
  }
  return known_[{&pattern, std::move(sizes)}];
}

}  // namespace pullback
