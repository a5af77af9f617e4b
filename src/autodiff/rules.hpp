// One step of reverse mode: a node's rule, with what keeps its results right.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback {

/// The gradients that the op's own rule gives, or else its expansion.
Gradients plain_gradients(const Backward& op);

/// The same, with the masks of the cotangents passed on, and with a user's rule made safe to
/// differentiate by its cotangents.
Gradients node_gradients(const Node& node, const std::vector<Var>& cotangents,
                         const std::vector<bool>& needs);

/// While it lives, this thread's gradients are built only to be transposed, as for forward mode.
class [[nodiscard]] Transposing {
 public:
  Transposing();
  ~Transposing();
  Transposing(const Transposing&) = delete;
  Transposing& operator=(const Transposing&) = delete;

 private:
  bool outer_;
};

}  // namespace pullback
