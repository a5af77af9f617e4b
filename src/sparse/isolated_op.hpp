// One node's op alone, to be run on constants, on sets or on probes.
#pragma once

#include <optional>

#include "pullback/interpreter.hpp"

namespace pullback::sparse {

/// The node's op, with `floats` in place of its floating-point dtype if that is given. The plan
/// takes a tensor for each input that is present.
Plan isolated(const Node& node, std::optional<DType> floats = {}, const Attrs& changes = {});

/// Likewise, for what `build` makes of inputs of these types.
Plan isolated(const std::vector<Type>& inputs,
              const std::function<Var(const std::vector<Var>&)>& build);

}  // namespace pullback::sparse
