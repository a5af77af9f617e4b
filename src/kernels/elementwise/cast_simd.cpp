// The casts that quantised and half-precision models make of whole activations.
#include <limits>

#include "kernels/elementwise/vector_loops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/cast_simd.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h has to come first.
#include <hwy/highway.h>

#include "kernels/simd/export.hpp"
#include "kernels/simd/narrow.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

template <class From>
HWY_FLATTEN void to_float(const void* const* inputs, void* output, std::int64_t count) {
  const From* const x = static_cast<const From*>(inputs[0]);
  for_each_vector<float>(count, [=](auto d, std::int64_t i) HWY_ATTR {
    hn::StoreU(load_as_float(d, x + i), d, static_cast<float*>(output) + i);
  });
}

template <class Byte>
HWY_FLATTEN void to_byte(const void* const* inputs, void* output, std::int64_t count) {
  using Limits = std::numeric_limits<Byte>;
  const auto* const x = static_cast<const float*>(inputs[0]);
  for_each_vector<float>(count, [=](auto d, std::int64_t i) HWY_ATTR {
    const auto value = hn::LoadU(d, x + i);
    const auto bounded = hn::Clamp(hn::IfThenZeroElse(hn::IsNaN(value), value),
                                   hn::Set(d, Limits::min()), hn::Set(d, Limits::max()));
    const hn::Rebind<Byte, decltype(d)> bytes;
    hn::StoreU(hn::DemoteTo(bytes, hn::ConvertTo(hn::RebindToSigned<decltype(d)>(), bounded)),
               bytes, static_cast<Byte*>(output) + i);
  });
}

constexpr VectorCast casts[] = {
    {float16, float32, to_float<Float16>},    {bfloat16, float32, to_float<BFloat16>},
    {int8, float32, to_float<std::int8_t>},   {uint8, float32, to_float<std::uint8_t>},
    {int32, float32, to_float<std::int32_t>}, {float32, int8, to_byte<std::int8_t>},
    {float32, uint8, to_byte<std::uint8_t>}};

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT(std::span<const VectorCast> vector_casts(), casts)
