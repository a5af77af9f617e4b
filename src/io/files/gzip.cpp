#include "io/files/gzip.hpp"

#include <algorithm>
#include <new>

#include "core/fail.hpp"

namespace pullback::io {

GzipReader::GzipReader(std::string_view compressed) : rest_(compressed) {
  constexpr int gzip_header = 16;
  if (inflateInit2(&stream_, MAX_WBITS + gzip_header) != Z_OK) throw std::bad_alloc();
}

GzipReader::~GzipReader() { inflateEnd(&stream_); }

std::string_view GzipReader::read(std::span<char> buffer) {
  // zlib counts in 32 bits.
  constexpr std::size_t piece = 1 << 30;
  std::size_t done = 0;
  while (done < buffer.size() && !has_ended_) {
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(rest_.data()));
    stream_.next_out = reinterpret_cast<Bytef*>(buffer.data() + done);
    const uInt offered = stream_.avail_in = static_cast<uInt>(std::min(rest_.size(), piece));
    const uInt room = stream_.avail_out = static_cast<uInt>(std::min(buffer.size() - done, piece));
    const int status = inflate(&stream_, Z_NO_FLUSH);
    rest_.remove_prefix(offered - stream_.avail_in);
    done += room - stream_.avail_out;
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status == Z_BUF_ERROR) fail("the gzip stream is cut short.");
    if (status == Z_OK) continue;
    if (status != Z_STREAM_END) fail("the gzip stream is damaged.");
    // Parallel compressors write one member after another.
    has_ended_ = !rest_.starts_with(gzip_magic);
    inflateReset(&stream_);
  }
  return {buffer.data(), done};
}

}  // namespace pullback::io
