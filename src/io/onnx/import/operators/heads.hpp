// What the converters of attention share.
#pragma once

#include <limits>

#include "ops/kit/op.hpp"

namespace pullback::onnx {

inline constexpr double hidden_score = -std::numeric_limits<double>::infinity();

/// [batch, length, heads * features] as [batch, length, heads, features].
inline Var cut_heads(Var x, std::int64_t heads) {
  if (x.rank() != 3 || heads < 1 || ops::differ(x.dim(2) % heads, 0))
    fail("\"{}\" is {}, but must be [batch, length, {} heads * features].", x.name(), x, heads);
  return reshape(x, {x.dim(0), x.dim(1), heads, x.dim(2) / heads});
}

inline Var join_heads(Var x) { return reshape(x, {x.dim(0), x.dim(1), x.dim(2) * x.dim(3)}); }

inline Var after_cache(Var cache, Var x) { return cache.exists() ? concat({cache, x}, 2) : x; }

/// A mask, which may be none, that also hides what is not `visible`.
inline Var restricted(Var mask, Var visible) {
  if (!mask.exists()) return visible;
  return mask.dtype() == boolean ? mask & visible : where(visible, mask, hidden_score);
}

}  // namespace pullback::onnx
