// Loops for element-wise functions that have no SIMD form.
#pragma once

#include "ops/kit/elementwise.hpp"

namespace pullback::ops {

/// The plain loop of a stateless function, in the dtype of the node's first input.
template <class Function>
Loop floating_loop(const Node& op, Function function) {
  return dispatch_floating(op.input().dtype(), [&]<class T>() { return plain_loop<T>(function); });
}

/// The same for integers. A bool is a uint8.
template <class Function>
Loop integer_loop(const Node& op, Function function) {
  const DType dtype = op.input().dtype();
  return dispatch_integer(dtype == boolean ? uint8 : dtype,
                          [&]<class T>() { return plain_loop<T>(function); });
}

template <class Function>
Loop numeric_loop(const Node& op, Function function) {
  return is_floating(op.input().dtype()) ? floating_loop(op, function) : integer_loop(op, function);
}

}  // namespace pullback::ops
