#include "runtime/registers/bound_control.hpp"

#include <algorithm>
#include <chrono>
#include <functional>
#include <unordered_map>

#include "core/fail.hpp"
#include "lowering/loops/handling.hpp"
#include "runtime/registers/emitter.hpp"

namespace pullback {
namespace {

// Shows an observer the kernels that a program calls, and then the program with the rest of the
// time.
class Watch {
 public:
  Watch(KernelObserver observer, std::string place)
      : observer_(std::move(observer)), place_(std::move(place)) {}

  void see_inner(const KernelCall& call, std::chrono::nanoseconds time) {
    const auto [entry, is_new] = relabelled_.try_emplace(&call);
    KernelCall& shown = entry->second;
    // A program that is planned in a run may come to lie where another did.
    if (is_new || shown.op != call.op || shown.types != call.types) {
      shown = call;
      shown.node += " in " + place_;
    }
    inside_ += time;
    observer_(shown, time);
  }

  void run(const Kernel& kernel, const Buffers& buffers, const KernelCall& call) {
    inside_ = {};
    const auto start = std::chrono::steady_clock::now();
    kernel(buffers);
    observer_(call, std::chrono::steady_clock::now() - start - inside_);
  }

 private:
  KernelObserver observer_;
  std::string place_;
  std::unordered_map<const KernelCall*, KernelCall> relabelled_;
  std::chrono::nanoseconds inside_{};
};

void emit_kernel(registers::Emitter& emitter, const Node& node, KernelCall& call) {
  registers::Assembler& code = emitter.code;
  registers::Values inputs;
  for (const Var input : node.inputs()) {
    inputs.push_back(input.kind() == VarKind::constant
                         ? registers::constant_value(code, input.value())
                         : registers::load(code, input.type(), code.input(inputs.size())));
  }
  registers::Registers outputs, destinations;
  for (const Var output : node.outputs()) {
    outputs.push_back(code.output(outputs.size()));
    destinations.push_back(is_small(output) ? registers::no_register : outputs.back());
  }
  const registers::Values results = emit_control(emitter, node, inputs, call, destinations);
  for (std::size_t i = 0; i < results.size(); ++i) store(code, results[i], outputs[i]);
}

}  // namespace

BoundControl bind_control(const Node& node, const InterpreterOptions& options) {
  BoundControl bound{{[](const Buffers&) {}, 0, registers::describe_control(node)}};
  KernelCall& call = bound.call.description;
  if (std::ranges::all_of(node.outputs(), [](Var each) { return byte_size(each) == 0; }))
    return bound;
  registers::Emitter emitter{{}, options};
  const auto watch =
      options.observer ? std::make_shared<Watch>(options.observer, call.node) : nullptr;
  if (watch) emitter.options.observer = std::bind_front(&Watch::see_inner, watch);
  with_context([&] { return call.node + ": " + call.op; },
               [&] {
                 emit_kernel(emitter, node, call);
                 bound.held_bytes = emitter.held_bytes + emitter.code.frame_bytes();
                 kernels::ScratchKernel program = std::move(emitter.code).finish();
                 bound.call.kernel = std::move(program.run);
                 bound.call.scratch_bytes = program.scratch_bytes;
               });
  if (!watch) return bound;
  KernelCall shown = call;
  if (emitter.calls_kernels) shown.flops = 0;
  bound.call.kernel = [watch, kernel = std::move(bound.call.kernel),
                       shown](const Buffers& buffers) { watch->run(kernel, buffers, shown); };
  return bound;
}

}  // namespace pullback
