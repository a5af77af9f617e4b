// The instructions of one body: its own for small values, and calls of kernels for the rest.
#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "graph/data.hpp"
#include "graph/format.hpp"
#include "lowering/loops/bodies.hpp"
#include "runtime/program.hpp"
#include "runtime/registers/body_order.hpp"
#include "runtime/registers/emitter.hpp"
#include "runtime/registers/instructions.hpp"

// NOLINTBEGIN(misc-no-recursion): the limit on nesting bounds it.
namespace pullback::registers {
namespace {

// Calls a graph that is planned by itself. `results` has room for its outputs.
void emit_call(Emitter& emitter, const Graph& graph, const Values& arguments, const Values& results,
               Calls& calls) {
  PlannedBody planned = plan_body(graph, emitter.options);
  calls.insert(calls.end(), planned.calls.begin(), planned.calls.end());
  emitter.held_bytes += planned.arena_bytes;
  emitter.calls_kernels = true;
  Registers addresses;
  for (const Values* values : {&arguments, &results}) {
    for (const Value& value : *values) addresses.push_back(address_of(emitter.code, value));
  }
  emitter.code.invoke([kernel = std::move(planned.kernel), addresses, inputs = arguments.size(),
                       table = std::vector<void*>(addresses.size())](std::byte* frame) mutable {
    for (std::size_t i = 0; i < table.size(); ++i) table[i] = in_frame<void*>(frame, addresses[i]);
    kernel({table.data(), table.data() + inputs, nullptr});
  });
}

class BodyEmitter {
 public:
  BodyEmitter(Emitter& emitter, const Graph& body, Calls& calls, const Registers& destinations)
      : emitter_(emitter),
        body_(body),
        calls_(calls),
        values_(Access::data(body).variables.size()),
        unread_(values_.size()) {
    for (std::size_t i = 0; i < destinations.size(); ++i) {
      if (destinations[i] != no_register && !is_small(body.outputs()[i]))
        destinations_[behind_views(body.outputs()[i])] = destinations[i];
    }
  }

  Values emit(const Values& arguments) {
    if (Access::data(body_).planning.purpose == detail::Purpose::model)
      return call_whole(arguments);
    const Vars inputs = body_.inputs();
    for (std::size_t i = 0; i < inputs.size(); ++i) values_[Access::id(inputs[i])] = arguments[i];
    const std::vector<Stage> stages = order_body(body_);
    for (const Stage& stage : stages) {
      for (const Node& node : stage.nodes) count_reads(node.inputs(), 1);
    }
    count_reads(body_.outputs(), 1);
    for (const Stage& stage : stages) emit(stage);
    list_instructions();
    Values results;
    for (const Var output : body_.outputs()) results.push_back(value_of(output));
    return results;
  }

 private:
  Values call_whole(const Values& arguments) {
    Values results;
    for (const Var output : body_.outputs()) {
      results.push_back(room_for(output));
      destinations_.erase(behind_views(output));
    }
    emit_call(emitter_, body_, arguments, results, calls_);
    return results;
  }

  void count_reads(std::span<const Var> variables, int change) {
    for (const Var each : variables) {
      if (each.exists()) unread_[Access::id(behind_views(each))] += change;
    }
  }

  Value value_of(Var variable) {
    const Var source = behind_views(variable);
    std::optional<Value>& known = values_[Access::id(source)];
    if (!known) known = constant_value(emitter_.code, source.value());
    Value value = *known;
    value.dtype = variable.dtype();
    return value;
  }

  // A value is the node's to overwrite only if nothing else is still to read it.
  Values operands_of(const Node& node) {
    Values operands;
    for (const Var input : node.inputs()) {
      Value& operand = operands.emplace_back(input.exists() ? value_of(input) : Value());
      operand.is_owned = operand.is_owned && unread_[Access::id(behind_views(input))] == 1;
    }
    return operands;
  }

  Value room_for(Var result) {
    const auto given = destinations_.find(behind_views(result));
    return given == destinations_.end() ? new_value(emitter_.code, result.type())
                                        : load(emitter_.code, result.type(), given->second);
  }

  void emit(const Stage& stage) {
    const Node& node = stage.nodes[0];
    if (stage.handling == Handling::control) {
      list_instructions();
      KernelCall call = describe_control(node);
      const Values results = emit_control(emitter_, node, operands_of(node), call);
      calls_.push_back(std::move(call));
      for (std::size_t i = 0; i < results.size(); ++i)
        values_[Access::id(node.output(i))] = results[i];
    } else if (std::optional<Value> result = in_registers(stage.handling, node)) {
      values_[Access::id(node.output())] = std::move(result);
      ++op_counts_[node.op().name];
    } else {
      call_kernels(stage);
      return;
    }
    count_reads(node.inputs(), -1);
  }

  std::optional<Value> in_registers(Handling handling, const Node& node) {
    if (handling == Handling::kernel || handling == Handling::kernel_update) return {};
    Assembler& code = emitter_.code;
    if (byte_size(node.output()) == 0) return Value{node.output().dtype()};
    const Values operands = operands_of(node);
    switch (handling) {
      case Handling::elementwise: return emit_elementwise(code, node, operands);
      case Handling::rearrangement: return emit_rearrangement(code, node, operands);
      case Handling::reduction: return emit_reduction(code, node, operands);
      case Handling::lookup: return emit_lookup(code, node, operands);
      case Handling::update: return emit_update(code, node, operands);
      default: break;
    }
    const Var a = node.input();
    const Dim& depth = a.dim(a.rank() > 1 && node.flag("transpose_a") ? -2 : -1);
    flops_ += 2 * static_cast<double>((element_count(node.output().shape()) * depth).value());
    return emit_product(code, node, operands);
  }

  void call_kernels(const Stage& stage) {
    list_instructions();
    const Value array =
        stage.handling == Handling::kernel_update ? operands_of(stage.nodes[0])[0] : Value();
    Vars inputs, outputs;
    std::unordered_set<Var> known;
    for (const Node& node : stage.nodes) {
      for (const Var input : node.inputs()) {
        const Var source = input.exists() ? behind_views(input) : input;
        if (source.exists() && source.kind() != VarKind::constant && known.insert(source).second)
          inputs.push_back(source);
      }
      known.insert(node.outputs().begin(), node.outputs().end());
      count_reads(node.inputs(), -1);
    }
    Values arguments, results;
    for (const Var input : inputs) arguments.push_back(value_of(input));
    for (const Node& node : stage.nodes) {
      for (const Var output : node.outputs()) {
        if (unread_[Access::id(output)] == 0) continue;
        outputs.push_back(output);
        results.push_back(array.is_owned ? array : room_for(output));
        values_[Access::id(output)] = results.back();
      }
    }
    emit_call(emitter_, cut_body(body_, inputs, outputs), arguments, results, calls_);
  }

  // Describes the ops that have become instructions since the last call.
  void list_instructions() {
    if (op_counts_.empty()) return;
    std::string text;
    for (const auto& [name, count] : std::exchange(op_counts_, {}))
      text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, name);
    calls_.push_back({"in registers", "", "(" + text + ")", std::exchange(flops_, 0)});
  }

  Emitter& emitter_;
  const Graph& body_;
  Calls& calls_;
  std::unordered_map<Var, Register> destinations_;
  // By the ids of variables that are not views.
  std::vector<std::optional<Value>> values_;
  std::vector<int> unread_;
  std::map<std::string_view, std::size_t> op_counts_;
  double flops_ = 0;
};

}  // namespace

Values emit_body(Emitter& emitter, const Graph& body, const Values& arguments, Calls& calls,
                 const Registers& destinations) {
  return BodyEmitter(emitter, body, calls, destinations).emit(arguments);
}

}  // namespace pullback::registers
// NOLINTEND(misc-no-recursion)
