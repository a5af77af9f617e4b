// What random ops share.
#pragma once

#include <algorithm>

#include "core/dispatch.hpp"
#include "core/philox.hpp"
#include "pullback/op_def.hpp"

namespace pullback::ops {

/// Adds the trait `random`, the key as the last input and the attribute `stream`. Samples get a
/// key, so that they draw the same in every run.
OpDef drawing(OpDef op, std::string key_name = "key");

/// `drawing`, for an op without other inputs that has the attributes `shape` and `dtype` first.
/// `check` throws for bad parameters. Samples are added to the op's own.
OpDef distribution(OpDef op, void (*check)(const Node& op));

/// The node's key, checked; none if it has none.
Var key_of(const Node& op);

/// Several keys, as vmap gives, each draw what they would alone, at their place along the leading
/// axes. Throws if the node's keys certainly do not suit this shape.
void require_keys_for(const Node& op, const Shape& shape);
std::int64_t key_count(const Node& op);

/// Uniform values in [0, 1) from the node's key and stream.
Var draw_uniform(const Node& op, const Shape& shape, DType dtype);

/// For an op with the flag `training`: the node in that mode.
Results with_training_flag(const Node& op, Mode mode);

/// The random bits of one node in one run.
class Draws {
 public:
  Draws(const std::uint64_t* key, std::int64_t stream) : key_(key_of_stream(key, stream)) {}

  std::uint64_t key() const { return key_; }

  /// `round` counts the draws of a position that needs several.
  RandomBits at(std::int64_t position, std::uint64_t round = 0) const {
    return philox(key_, round, static_cast<std::uint64_t>(position));
  }

 private:
  std::uint64_t key_;
};

/// The kernel of a `distribution`: `fill(draws, result, begin, end)` for ranges of elements, each
/// of which begins at a multiple of 4.
template <class Fill>
Kernel distribution_kernel(const Binding& op, const Fill& fill) {
  const std::int64_t keys = key_count(op);
  const std::int64_t count = element_count(op.output().shape()).value() / keys;
  const std::int64_t stream = op.integer("stream");
  return dispatch_among<Float16, BFloat16, float, double>(
      op.output().dtype(), [&]<class T>() -> Kernel {
        return [keys, count, stream, fill](const Buffers& buffers) {
          constexpr std::int64_t cost_of_four = 32;
          const std::int64_t fours = (count + 3) / 4;
          parallel_for(keys * fours, cost_of_four, [&](std::int64_t begin, std::int64_t end) {
            for (std::int64_t key = begin / fours; key * fours < end; ++key) {
              fill(Draws(buffers.input<std::uint64_t>() + 2 * key, stream),
                   buffers.output<T>() + key * count,
                   4 * std::max<std::int64_t>(begin - key * fours, 0),
                   std::min(count, 4 * (end - key * fours)));
            }
          });
        };
      });
}

/// Completes the definition of a normal distribution that is cut off `limit` deviations from its
/// mean.
OpDef normal_distribution(OpDef op, double limit);

}  // namespace pullback::ops
