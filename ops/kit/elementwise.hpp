// What element-wise ops share.
#pragma once

#include "core/dispatch.hpp"
#include "kernels/elementwise/vector_loops.hpp"
#include "pullback/op_def.hpp"

namespace pullback::ops {

/// One element of an op's result from those of its operands, for tensors that hold extents; nothing
/// if that is unknown.
using ContentsRule = std::optional<Dim> (*)(const Shape& operands);

/// Completes the definition of an op with a `loop`: its inputs broadcast, its result has the dtype
/// of its last input unless `infer` is given, and permutes sink through it.
OpDef elementwise(OpDef op, ContentsRule contents = nullptr);

/// The same, for a result of bool.
OpDef predicate(OpDef op, ContentsRule contents = nullptr);

/// The type of an element-wise result.
Type elementwise_type(const Node& op, DType dtype, ContentsRule contents = nullptr);

/// 1, 0 or nothing: a comparison's contents.
std::optional<Dim> as_contents(Truth truth);

/// Scalar, empty and odd-sized operands in [low, high); for two, broadcasting and a mismatch too.
Samples unary_samples(Sampler& make, double low = -2, double high = 2);
Samples binary_samples(Sampler& make, double low = -2, double high = 2);
/// `binary_samples`, and some of integers.
Samples numeric_samples(Sampler& make);
/// One operand: `unary_samples`, and signed and unsigned integers.
Samples signed_samples(Sampler& make);
/// One operand: `unary_samples`, and NaN and the infinities.
Samples nonfinite_samples(Sampler& make);
/// Two operands that are bool, integers, or either.
Samples bool_samples(Sampler& make);
Samples integer_samples(Sampler& make);
Samples bit_samples(Sampler& make);

/// An integer in a type whose arithmetic wraps.
template <class T>
std::uint64_t wrapping(T value) {
  return static_cast<std::uint64_t>(
      static_cast<std::conditional_t<std::is_signed_v<T>, std::int64_t, T>>(value));
}

/// The loop of a stateless function of one or two T. Its result is stored as T, or as bool if it
/// is.
template <class T, class Function>
Loop plain_loop(Function /*function*/) {
  return [](const void* const* inputs, void* output, std::int64_t count) {
    const auto at = [&](std::int64_t i) {
      const T first = static_cast<const T*>(inputs[0])[i];
      if constexpr (std::is_invocable_v<Function, T>) {
        return Function()(first);
      } else {
        return Function()(first, static_cast<const T*>(inputs[1])[i]);
      }
    };
    using Result = std::conditional_t<std::is_same_v<decltype(at(0)), bool>, bool, T>;
    for (std::int64_t i = 0; i < count; ++i)
      static_cast<Result*>(output)[i] = static_cast<Result>(at(i));
  };
}

/// The SIMD loop for a floating-point node, else the plain loop of `function`. A bool is a uint8.
template <class Function>
Loop arithmetic_loop(const Node& op, Loop kernels::ArithmeticLoops::* simd, Function function) {
  const DType dtype = op.inputs().back().dtype();
  if (is_floating(dtype)) return kernels::arithmetic_loops(dtype).*simd;
  return dispatch_integer(dtype == boolean ? uint8 : dtype,
                          [&]<class T>() { return plain_loop<T>(function); });
}

}  // namespace pullback::ops
