#include "io/tensors/idx.hpp"

#include <array>
#include <map>

#include "core/format.hpp"
#include "core/memory.hpp"
#include "io/files/gzip.hpp"
#include "io/tensors/raw_tensor.hpp"

namespace pullback::io {
namespace {

// Two zeros, the dtype and the rank; then the extents, big-endian like the elements. `take` gives
// up to that many of the next bytes.
template <class Take>
std::optional<RawLayout> read_idx_header(const Take& take) {
  const std::map<char, DType> dtypes = {{0x08, uint8}, {0x09, int8},    {0x0b, int16},
                                        {0x0c, int32}, {0x0d, float32}, {0x0e, float64}};
  const std::string_view magic = take(4);
  if (magic.size() < 4 || magic[0] != 0 || magic[1] != 0 || !dtypes.contains(magic[2])) return {};
  RawLayout layout{dtypes.at(magic[2]), Ints(static_cast<unsigned char>(magic[3])),
                   std::endian::big};
  for (std::int64_t& extent : layout.shape) {
    std::string_view bytes = take(4);
    extent = static_cast<std::int64_t>(
        decode_unsigned(take_bytes(bytes, 4, "an extent"), std::endian::big));
  }
  return layout;
}

std::optional<Tensor> read_gzipped_idx(std::string_view compressed) {
  GzipReader stream(compressed);
  std::array<char, 4> word = {};
  const std::optional<RawLayout> layout =
      read_idx_header([&](std::size_t count) { return stream.read({word.data(), count}); });
  if (!layout) return {};
  // Deflate needs two bits for a run of 258 bytes.
  constexpr std::size_t best_ratio = 1032;
  const std::size_t needed = dense_bytes(layout->dtype, layout->shape);
  if (needed / best_ratio > compressed.size()) {
    fail("the data is cut short: {}{} takes {} bytes, which {} bytes of gzip cannot hold.",
         layout->dtype, layout->shape, needed, compressed.size());
  }
  // Asking for one byte more finds excess data, and reaches the checksum.
  const std::shared_ptr<std::byte> data = allocate_aligned(needed + 1);
  return decode_tensor(*layout,
                       {stream.read({reinterpret_cast<char*>(data.get()), needed + 1}), data});
}

}  // namespace

std::optional<Tensor> read_idx(std::string_view bytes) {
  if (bytes.starts_with(gzip_magic)) return read_gzipped_idx(bytes);
  const std::optional<RawLayout> layout = read_idx_header(
      [&](std::size_t count) { return take_bytes(bytes, std::min(count, bytes.size()), ""); });
  return layout ? std::optional(decode_tensor(*layout, {bytes})) : std::nullopt;
}

}  // namespace pullback::io
