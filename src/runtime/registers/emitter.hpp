// Turns a `Control`, with all that is nested in it, into one register program.
#pragma once

#include "lowering/loops/control.hpp"
#include "pullback/interpreter.hpp"
#include "runtime/registers/values.hpp"

namespace pullback::registers {

/// The program that is being written.
struct Emitter {
  Assembler code;
  /// For the kernels that it calls.
  InterpreterOptions options;
  /// What it holds beside its frame and its scratch.
  std::size_t held_bytes = 0;
  bool calls_kernels = false;
};

using Calls = std::vector<KernelCall>;

/// The call as descriptions show it, without its body.
KernelCall describe_control(const Node& node);

/// Adds the instructions of a node with a `Control`, and completes its description. Where
/// `destinations` has an address for a result, a large one may be computed there.
Values emit_control(Emitter& emitter, const Node& node, const Values& inputs, KernelCall& call,
                    const Registers& destinations = {});

/// The same for one run of a body. It may overwrite the arguments that are owned.
Values emit_body(Emitter& emitter, const Graph& body, const Values& arguments, Calls& calls,
                 const Registers& destinations = {});

}  // namespace pullback::registers
