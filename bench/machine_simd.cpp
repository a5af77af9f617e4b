// Compiled for the processor of the machine that builds it.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "machine.hpp"

namespace pullback::bench {

namespace hn = hwy::HWY_NAMESPACE;

double multiply_add(int rounds) {
  // Enough chains to hide the latency of two units, and few enough for sixteen registers.
  constexpr int chains = 12;
  const hn::ScalableTag<float> tag;
  // Volatile, so that the compiler knows no value and has to keep the result.
  volatile float opaque = 0.5F;
  const auto factor = hn::Set(tag, opaque);
  const auto run = [&](auto... sums) {
    for (int round = 0; round < rounds; ++round) ((sums = hn::MulAdd(sums, factor, factor)), ...);
    opaque = (hn::GetLane(sums) + ...);
  };
  [&]<int... Chain>(std::integer_sequence<int, Chain...>) {
    run(hn::Set(tag, opaque + Chain)...);
  }(std::make_integer_sequence<int, chains>());
  return 2.0 * rounds * chains * static_cast<double>(hn::Lanes(tag));
}

void streaming_copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  constexpr std::size_t ahead = 2048;
  const hn::ScalableTag<std::uint8_t> tag;
  for (std::size_t i = 0; i < bytes; i += hn::Lanes(tag)) {
    hwy::Prefetch(from + std::min(i + ahead, bytes - 1));
    hn::Stream(hn::Load(tag, reinterpret_cast<const std::uint8_t*>(from + i)), tag,
               reinterpret_cast<std::uint8_t*>(to + i));
  }
  hwy::FlushStream();
}

}  // namespace pullback::bench
