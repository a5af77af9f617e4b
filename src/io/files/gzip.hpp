// Decompressing gzip, piece by piece.
#pragma once

#include <zlib.h>

#include <span>
#include <string_view>

namespace pullback::io {

inline constexpr std::string_view gzip_magic = "\x1f\x8b";

class GzipReader {
 public:
  /// The bytes must outlive it.
  explicit GzipReader(std::string_view compressed);
  ~GzipReader();
  GzipReader(const GzipReader&) = delete;
  GzipReader& operator=(const GzipReader&) = delete;

  /// Fills the buffer unless the stream ends first, and returns the part that it filled. The
  /// checksum is verified at that end.
  std::string_view read(std::span<char> buffer);

 private:
  z_stream stream_ = {};
  std::string_view rest_;
  bool has_ended_ = false;
};

}  // namespace pullback::io
