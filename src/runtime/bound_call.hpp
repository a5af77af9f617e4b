// Makes the kernel of one scheduled call.
#pragma once

#include "lowering/schedule.hpp"
#include "pullback/interpreter.hpp"

namespace pullback {

struct BoundCall {
  Kernel kernel;
  std::size_t scratch_bytes = 0;
  KernelCall description;
};

BoundCall bind_call(const Schedule& schedule, const Schedule::Call& call,
                    const InterpreterOptions& options);

}  // namespace pullback
