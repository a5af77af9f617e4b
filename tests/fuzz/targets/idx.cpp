// IDX files. Changed bytes rarely pass gzip's checksum, so plain ones are also tried compressed.
#include <zlib.h>

#include <optional>

#include "fuzz/target.hpp"

namespace pullback::fuzz {
namespace {

std::optional<Tensor> loaded(const std::filesystem::path& path) {
  std::optional<Tensor> tensor;
  succeeds([&] { tensor = load_tensor(path); });
  return tensor;
}

}  // namespace

void test_input(std::string_view bytes) {
  const std::optional<Tensor> plain = loaded(file_of(bytes, "tensor.idx"));
  if (!bytes.starts_with('\0')) return;
  const std::filesystem::path path = file_of("", "tensor.idx.gz");
  gzFile file = gzopen(path.c_str(), "ab");
  gzwrite(file, bytes.data(), static_cast<unsigned>(bytes.size()));
  gzclose(file);
  if (loaded(path) != plain) report("gzip changes the result.");
}

}  // namespace pullback::fuzz
