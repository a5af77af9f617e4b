#include "kernels/tiling/offsets.hpp"

#include "core/checked.hpp"
#include "core/limits.hpp"

namespace pullback::kernels {

void check_table(std::int64_t entries, std::size_t entry_bytes) {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(entries, entry_bytes, &bytes)) bytes = SIZE_MAX;
  with_context([&] { return fmt::format("a table of {} positions", entries); },
               [&] { check_memory(bytes); });
}

Offsets strided_offsets(std::int64_t count, std::int64_t stride, std::int64_t first) {
  check_table(count, sizeof(std::int64_t));
  Offsets result(count);
  for (std::int64_t i = 0; i < count; ++i) result[i] = first + i * stride;
  return result;
}

Offsets nested_offsets(const Offsets& outer, const Offsets& inner) {
  check_table(checked_mul(std::ssize(outer), std::ssize(inner)), sizeof(std::int64_t));
  Offsets result;
  result.reserve(outer.size() * inner.size());
  for (const std::int64_t base : outer) {
    for (const std::int64_t offset : inner) result.push_back(base + offset);
  }
  return result;
}

}  // namespace pullback::kernels
