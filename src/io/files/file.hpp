// Reading a whole file, and replacing one atomically. Messages leave the path to the caller.
#pragma once

#include <cerrno>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "core/fail.hpp"
#include "io/files/links.hpp"

namespace pullback::io {

/// Runs `body`, and puts the path before the message of any Error that it throws.
template <class Body>
decltype(auto) with_path(const std::filesystem::path& path, const Body& body) {
  return with_context([&] { return path.string(); }, body);
}

/// Throws "cannot ACTION the file", with the system's reason.
[[noreturn]] void fail_to(std::string_view action, int code = errno);

/// Bytes, and what keeps them alive.
struct FileBytes {
  std::string_view bytes;
  /// A buffer or a mapping, which tensors may share.
  std::shared_ptr<const void> owner;
};

/// The contents of a regular file, which nothing that happens to the file afterwards can change.
FileBytes read_file(const std::filesystem::path& path);

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor();
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int number() const { return number_; }

 private:
  int number_;
};

/// The file that a save to `path` replaces. Throws if it cannot be written.
std::filesystem::path writable_target(const std::filesystem::path& path,
                                      Links links = Links::follow);

/// "DIRECTORY/.pullback-WORD.tmp": the name of a file that lives no longer than a call.
std::filesystem::path temporary_path(const std::filesystem::path& directory, std::string_view word);

/// 16 hexadecimal digits.
std::string random_digits();

/// Makes a directory and those above it, unless it is there.
void make_directory(const std::filesystem::path& path);

/// Removes the temporary files of saves whose processes were killed.
void remove_abandoned_files(const std::filesystem::path& directory);

/// A temporary file that takes its target's place on `commit`, and is removed otherwise.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path, Links links = Links::follow);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::string_view bytes);
  /// Waits until the disk has it all. Files that belong together are all flushed before any commit.
  void flush();
  /// Gives the contents a second, new name: as a hard link, or else as a copy.
  void duplicate_as(const std::filesystem::path& path);
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  Descriptor file_;
};

/// Replaces a file with what `fill` writes to an AtomicFile. Errors name the path.
template <class Fill>
void write_file(const std::filesystem::path& path, const Fill& fill) {
  with_path(path, [&] {
    AtomicFile file(path);
    fill(file);
    file.commit();
  });
}

}  // namespace pullback::io
