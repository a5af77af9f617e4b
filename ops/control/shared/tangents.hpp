// Forward mode through branches and loops: the same op, with tangents beside its values. It gives
// the node's own results too, so that a plan can let it stand for the node.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

Tangents cond_jvp(const Forward& op);
Tangents scan_jvp(const Forward& op);
Tangents while_loop_jvp(const Forward& op);

/// The tangent of each input.
std::vector<Var> tangents_of(const Forward& op);

/// What a body gives, and the tangents of that, with none for zero.
struct BodyWithTangents {
  Results results;
  Tangents tangents;
};

/// Builds a copy of the body on the arguments, which move along the tangents. Only the results that
/// are `wanted` get a tangent; all do if that is empty.
BodyWithTangents push_through_body(Graph& graph, const Graph& body, std::vector<Var> arguments,
                                   std::span<const Var> tangents,
                                   const std::vector<bool>& wanted = {});

}  // namespace pullback::ops
