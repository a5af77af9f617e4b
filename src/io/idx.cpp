#include "io/idx.hpp"

#include <zlib.h>

#include <algorithm>
#include <map>

#include "core/memory.hpp"
#include "io/raw_tensor.hpp"

namespace pullback::io {
namespace {

// Up to `count` bytes. The buffer grows with what arrives, so a false header allocates nothing.
std::string read_up_to(gzFile file, std::size_t count) {
  constexpr std::size_t chunk = 1 << 20;
  std::string bytes;
  while (bytes.size() < count) {
    const std::size_t done = bytes.size();
    const std::size_t wanted = std::min(chunk, count - done);
    bytes.resize(done + wanted);
    const int received = gzread(file, bytes.data() + done, static_cast<unsigned>(wanted));
    int status = Z_OK;
    gzerror(file, &status);
    if (status == Z_BUF_ERROR) fail("the gzip stream is cut short.");
    if (status != Z_OK) fail("the gzip stream is damaged.");
    bytes.resize(done + static_cast<std::size_t>(received));
    if (static_cast<std::size_t>(received) < wanted) break;
  }
  return bytes;
}

}  // namespace

std::optional<Tensor> read_idx(const std::filesystem::path& path) {
  const std::map<char, DType> dtypes = {{0x08, uint8}, {0x09, int8},    {0x0b, int16},
                                        {0x0c, int32}, {0x0d, float32}, {0x0e, float64}};
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) fail("cannot open the file.");

  // Two zeros, the dtype and the rank; then the extents, big-endian like the elements.
  const std::string magic = read_up_to(file.get(), 4);
  if (magic.size() < 4 || magic[0] != 0 || magic[1] != 0 || !dtypes.contains(magic[2])) return {};
  RawLayout layout{dtypes.at(magic[2]), Ints(static_cast<unsigned char>(magic[3])),
                   std::endian::big};
  const std::string extents = read_up_to(file.get(), 4 * layout.shape.size());
  std::string_view rest = extents;
  for (std::int64_t& extent : layout.shape) {
    extent = static_cast<std::int64_t>(
        decode_unsigned(take_bytes(rest, 4, "an extent"), std::endian::big));
  }
  // Asking for one byte more finds excess data, and makes zlib verify its checksum.
  const auto data = std::make_shared<const std::string>(
      read_up_to(file.get(), dense_bytes(layout.dtype, layout.shape) + 1));
  return decode_tensor(layout, {*data, data});
}

}  // namespace pullback::io
