#include "runtime/bound_call.hpp"

#include <algorithm>

#include "graph/format.hpp"
#include "graph/origin.hpp"
#include "lowering/forms/clamp.hpp"
#include "lowering/fusion/formulas.hpp"
#include "runtime/program.hpp"

namespace pullback {
namespace {

// The bounds, if the loops are a chain from the kernel's result that does nothing but limit it.
std::optional<Epilogue::Bounds> clamp_of(const Schedule::Call& call) {
  if (call.outputs.size() > 1) return {};
  Epilogue::Bounds all = ops::unbounded;
  std::size_t value = call.kernel->outputs[0];
  for (const auto& [node, inputs, outputs] : call.loops) {
    const std::optional<Epilogue::Bounds> own = ops::clamp_bounds(node);
    if (!own || inputs[0] != value) return {};
    all = {std::clamp(all.low, own->low, own->high), std::clamp(all.high, own->low, own->high)};
    value = outputs[0];
  }
  return all;
}

Epilogue epilogue_of(const Schedule& schedule, const Schedule::Call& call, const Buffers& buffers) {
  const auto size = static_cast<std::int64_t>(size_of(call.kernel->node.output().dtype()));
  const auto pass = std::make_shared<const kernels::ElementwisePass>(formulas_of(schedule, call));
  return Epilogue(
      [pass, buffers, size](void* values, std::int64_t count) {
        const std::int64_t begin =
            (static_cast<std::byte*>(values) - buffers.output<std::byte>()) / size;
        pass->run(buffers, begin, begin + count);
      },
      clamp_of(call));
}

void bind_op(const Schedule& schedule, const Schedule::Call& call,
             const InterpreterOptions& options, BoundCall& bound) {
  // An epilogue is not told the call's buffers, so the kernel leaves them in a table for it.
  const std::size_t inputs = call.inputs.size(), outputs = call.outputs.size();
  std::shared_ptr<void*[]> table;
  Epilogue epilogue;
  if (!call.loops.empty()) {
    table = std::make_shared<void*[]>(inputs + outputs);
    epilogue = epilogue_of(schedule, call, {table.get(), table.get() + inputs, nullptr});
  }
  const Node& node = call.kernel->node;
  Binding binding = Access::binding(node, options.threads, std::move(epilogue),
                                    [&](const Graph& body) { return compile_body(body, options); });
  bound.kernel = node.op().kernel(binding);
  bound.scratch_bytes = Access::scratch_bytes(binding);
  bound.description.flops = Access::flops(binding);
  if (!table) return;
  bound.kernel = [=, kernel = std::move(bound.kernel)](const Buffers& buffers) {
    std::copy_n(const_cast<void* const*>(buffers.inputs), inputs, table.get());
    std::copy_n(buffers.outputs, outputs, table.get() + inputs);
    kernel(buffers);
  };
}

kernels::ScratchKernel pass_of(const Schedule& schedule, const Schedule::Call& call, int threads) {
  kernels::ElementwisePass pass(formulas_of(schedule, call));
  const std::vector<kernels::Fold> folds = folds_of(call);
  if (folds.empty()) return {std::move(pass)};
  const DType dtype = schedule.buffers[call.outputs[folds[0].position]].variable.dtype();
  return kernels::folding_kernel(std::move(pass), folds, dtype, call.outputs.size(), threads);
}

KernelCall describe(const Schedule& schedule, const Schedule::Call& call) {
  KernelCall description{.node = label(call.kernel ? call.kernel->node : call.loops.back().node)};
  if (call.kernel) description.op = call.kernel->node.op().name;
  for (const Schedule::Operation& loop : call.loops)
    description.op += (description.op.empty() ? "" : "+") + loop.node.op().name;

  const auto listed = [&](std::span<const std::size_t> buffers, std::span<const Var> seen_as) {
    std::string text;
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      if (buffers[i] == Schedule::none) continue;
      const Schedule::Buffer& buffer = schedule.buffers[buffers[i]];
      description.bytes += buffer.bytes;
      text += (text.empty() ? "" : ", ") +
              to_string((i < seen_as.size() ? seen_as[i] : buffer.variable).type());
    }
    return text;
  };
  description.types =
      "(" + listed(call.inputs, call.kernel ? call.kernel->node.inputs() : std::span<const Var>());
  description.types += ") -> " + listed(call.outputs, {});
  return description;
}

// All-ones bytes are a NaN in every floating-point dtype.
Kernel poisoned(const Schedule& schedule, const Schedule::Call& call, const BoundCall& bound) {
  std::vector<std::size_t> sizes;
  for (const std::size_t id : call.outputs) sizes.push_back(schedule.buffers[id].bytes);
  return [sizes, kernel = bound.kernel, scratch_bytes = bound.scratch_bytes,
          inputs = call.inputs.size()](const Buffers& buffers) {
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const bool in_place =
          std::count(buffers.inputs, buffers.inputs + inputs, buffers.outputs[i]) > 0;
      if (!in_place) std::fill_n(buffers.output<std::uint8_t>(i), sizes[i], 0xff);
    }
    std::fill_n(buffers.scratch, scratch_bytes, std::byte{0xff});
    kernel(buffers);
  };
}

}  // namespace

BoundCall bind_call(const Schedule& schedule, const Schedule::Call& call,
                    const InterpreterOptions& options) {
  BoundCall bound{[](const Buffers&) {}, 0, describe(schedule, call)};
  if (std::ranges::all_of(call.outputs,
                          [&](std::size_t id) { return schedule.buffers[id].bytes == 0; }))
    return bound;

  with_context([&] { return bound.description.node + ": " + bound.description.op; },
               [&] {
                 if (call.kernel) return bind_op(schedule, call, options, bound);
                 kernels::ScratchKernel pass = pass_of(schedule, call, options.threads);
                 bound.kernel = std::move(pass.run);
                 bound.scratch_bytes = pass.scratch_bytes;
               });
  if (options.poison_memory) bound.kernel = poisoned(schedule, call, bound);
  return bound;
}

}  // namespace pullback
