// A window of x whose place is an input: what dynamic_slice and dynamic_update_slice share.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

/// The attribute `axes`, or the `count` leading ones. Throws unless `starts` has an entry for each.
Ints window_axes(const Node& op, Var starts, std::int64_t count);

/// Throws if a window of that shape certainly does not fit in x.
void require_window_fits(Var x, const Shape& window);

/// Where each element of the window is among those of x, for examples with windows of their own.
Var window_positions(Var x, Var starts, const Shape& window, const Ints& axes);

/// Plans the way from the starts to the byte offset of the window in x. It throws if that leaves x.
std::function<std::int64_t(const std::int64_t* starts)> window_offset(Var x, const Ints& window,
                                                                      const Ints& axes);

}  // namespace pullback::ops
