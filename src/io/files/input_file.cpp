#include "io/files/input_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/memory.hpp"

namespace pullback::io {
namespace {

[[noreturn]] void fail_as_changed() {
  fail("the file changed while it was being read. Try again once it has been written.");
}

bool is_same_time(const timespec& a, const timespec& b) {
  return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

}  // namespace

// Without O_NONBLOCK, opening a pipe would wait for a writer.
InputFile::InputFile(std::filesystem::path path)
    : path_(std::move(path)),
      file_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) {
  if (file_.number() < 0 || ::fstat(file_.number(), &opened_) != 0) fail_to("open");
  if (S_ISDIR(opened_.st_mode)) fail_to("read", EISDIR);
  if (!S_ISREG(opened_.st_mode)) fail("this is a pipe or a device, not a regular file.");
  if (opened_.st_size == 0) fail("the file is empty.");
}

std::uint64_t InputFile::stored_size() const {
  return std::min(size(), static_cast<std::uint64_t>(opened_.st_blocks) * S_BLKSIZE);
}

void InputFile::read(std::uint64_t offset, std::span<char> bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = ::pread(file_.number(), bytes.data() + done, bytes.size() - done,
                                  static_cast<off_t>(offset + done));
    if (count == 0) fail_as_changed();
    if (count < 0 && errno != EINTR) fail_to("read");
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  require_unchanged();
}

FileBytes InputFile::read(std::uint64_t offset, std::size_t count) const {
  const std::shared_ptr<std::byte> memory = allocate_aligned(count);
  const std::span bytes(reinterpret_cast<char*>(memory.get()), count);
  read(offset, bytes);
  return {{bytes.data(), count}, memory};
}

// A rename or a removal leaves the contents alone, and moves only the time of the status.
void InputFile::require_unchanged() const {
  struct stat now = {};
  if (::fstat(file_.number(), &now) != 0) fail_to("read");
  if (now.st_size != opened_.st_size || !is_same_time(now.st_mtim, opened_.st_mtim))
    fail_as_changed();
}

// While the file is open, no other can be given its number.
bool InputFile::is_current() const {
  struct stat now = {};
  return ::stat(path_.c_str(), &now) == 0 && now.st_dev == opened_.st_dev &&
         now.st_ino == opened_.st_ino && is_same_time(now.st_ctim, opened_.st_ctim);
}

void InputFile::require_current() const {
  if (!is_current()) fail_as_changed();
}

}  // namespace pullback::io
