// The instructions for one node, by its `Handling`. Each function takes a value for each input of
// the node, and gives its result, which is not empty.
#pragma once

#include <optional>

#include "runtime/registers/values.hpp"

namespace pullback::registers {

Value emit_elementwise(Assembler& code, const Node& node, const Values& inputs);
Value emit_reduction(Assembler& code, const Node& node, const Values& inputs);
Value emit_product(Assembler& code, const Node& node, const Values& inputs);
/// Nothing if the kernel refuses its constant indices, as it then must when it runs.
std::optional<Value> emit_rearrangement(Assembler& code, const Node& node, const Values& inputs);

Value emit_lookup(Assembler& code, const Node& node, const Values& inputs);
Value emit_update(Assembler& code, const Node& node, const Values& inputs);

}  // namespace pullback::registers
