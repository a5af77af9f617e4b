// What the subgraphs of If, Loop and Scan have in common.
#pragma once

#include "graph/symbols.hpp"
#include "io/onnx/import/call.hpp"
#include "pullback/ops/control.hpp"

namespace pullback::onnx {

/// Adds the subgraph in that attribute. Where an extent of a result seems to depend on what the
/// subgraph computes, as for a slice at the trip's number, the value that it is to be `like` or its
/// declaration tells the extent, and the run fails if that does not hold.
Values add_body(Call& call, std::string_view name, const Values& arguments = {},
                const Values& like = {});

/// x with zeros added or its end cut off, until it has that extent.
Var resized(Var x, std::int64_t axis, const Dim& extent);

Vars vars_between(const Vars& all, std::size_t begin, std::size_t end);

}  // namespace pullback::onnx
