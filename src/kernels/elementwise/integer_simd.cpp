#include "kernels/elementwise/integer_loops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/integer_simd.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h has to come first.
#include <hwy/highway.h>

#include "kernels/simd/export.hpp"
#include "kernels/simd/lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

HWY_FLATTEN void add_words(const void* const* inputs, void* output, std::int64_t count) {
  const auto* const a = static_cast<const std::uint32_t*>(inputs[0]);
  const auto* const b = static_cast<const std::uint32_t*>(inputs[1]);
  for_each_vector<std::uint32_t>(count, [=](auto d, std::int64_t i) HWY_ATTR {
    hn::StoreU(hn::LoadU(d, a + i) + hn::LoadU(d, b + i), d,
               static_cast<std::uint32_t*>(output) + i);
  });
}

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT(Loop int32_add_loop(), add_words)
