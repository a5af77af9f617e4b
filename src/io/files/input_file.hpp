// A file that is open for reading, while other programs may change or replace it.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <span>

#include "io/files/file.hpp"

namespace pullback::io {

/// Reads one version of a regular file, or throws. Messages leave the path to the caller.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  int descriptor() const { return file_.number(); }
  std::uint64_t size() const { return static_cast<std::uint64_t>(opened_.st_size); }
  /// The size without the holes of a sparse file.
  std::uint64_t stored_size() const;

  /// Fills `bytes` from that offset on.
  void read(std::uint64_t offset, std::span<char> bytes) const;
  /// The same into a new buffer, which counts against the memory limit.
  FileBytes read(std::uint64_t offset, std::size_t count) const;

  /// Throws if the file was written to since it was opened.
  void require_unchanged() const;
  /// Whether the path has named this file, as it is, ever since it was opened.
  bool is_current() const;
  void require_current() const;

 private:
  std::filesystem::path path_;
  Descriptor file_;
  struct stat opened_ = {};
};

}  // namespace pullback::io
