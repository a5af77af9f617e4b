#include "io/files/file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

#include "io/files/input_file.hpp"
#include "io/files/snapshot.hpp"

namespace pullback::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view temporary_prefix = ".pullback-";

bool flush_to_disk(const fs::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file.number() >= 0 && ::fsync(file.number()) == 0;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

void fail_to(std::string_view action, int code) {
  if (code == ENOMEM)
    throw LimitError(Limit::system, fmt::format("cannot {} the file: out of memory.", action));
  fail("cannot {} the file: {}.", action, std::generic_category().message(code));
}

FileBytes read_file(const fs::path& path) { return snapshot(InputFile(path)); }

fs::path temporary_path(const fs::path& directory, std::string_view word) {
  return directory / fmt::format("{}{}.tmp", temporary_prefix, word);
}

std::string random_digits() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

fs::path writable_target(const fs::path& path, Links links) {
  std::error_code error;
  fs::path target = fs::absolute(path, error);
  if (!error) target = fs::weakly_canonical(target, error);
  if (error) fail_to("write", error.value());
  const bool replaces_link =
      fs::is_symlink(path, error) && (links == Links::replace || is_shared_blob(target));
  if (replaces_link) target = directory_entry_of(path);
  if (!fs::is_directory(target.parent_path(), error)) {
    fail("the directory {} does not exist.", target.parent_path().string());
  }
  if (::access(target.parent_path().c_str(), W_OK) != 0) fail_to("write");
  if (fs::exists(target, error)) {
    if (!fs::is_regular_file(target, error)) fail("this exists and is not a regular file.");
    if (!replaces_link && ::access(target.c_str(), W_OK) != 0) fail_to("replace");
  }
  return target;
}

void make_directory(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) fail("cannot make the directory: {}.", error.message());
}

void remove_abandoned_files(const fs::path& directory) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, ignored)) {
    const fs::path& path = entry.path();
    if (!path.filename().string().starts_with(temporary_prefix) || path.extension() != ".tmp")
      continue;
    const Descriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NONBLOCK));
    if (::flock(file.number(), LOCK_EX | LOCK_NB) == 0) fs::remove(path, ignored);
  }
}

// The file is made in the target's directory, since only a rename within a file system is atomic.
AtomicFile::AtomicFile(const fs::path& path, Links links)
    : target_(writable_target(path, links)),
      temporary_(temporary_path(target_.parent_path(), random_digits())),
      file_(::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
  if (file_.number() < 0) fail_to("create");
  // Tells remove_abandoned_files that this one is in use.
  ::flock(file_.number(), LOCK_EX | LOCK_NB);
  // A private file stays private. A file system without permissions may refuse, which is harmless.
  // A cache's blob is read-only, but the file that takes its link's place is the user's own.
  struct stat old = {};
  std::error_code ignored;
  if (::stat(target_.c_str(), &old) == 0)
    ::fchmod(file_.number(),
             (old.st_mode & 0777) | (fs::is_symlink(target_, ignored) ? S_IWUSR : 0));
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.number(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_to("write");
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void AtomicFile::flush() {
  if (::fsync(file_.number()) != 0) fail_to("write");
}

void AtomicFile::duplicate_as(const fs::path& path) {
  flush();
  if (::link(temporary_.c_str(), path.c_str()) != 0) {
    std::error_code error;
    if (!fs::copy_file(temporary_, path, error)) fail_to("write", error.value());
    if (!flush_to_disk(path)) fail_to("write");
  }
  flush_to_disk(path.parent_path());
}

void AtomicFile::commit() {
  const fs::path directory = target_.parent_path();
  flush();
  if (::rename(temporary_.c_str(), target_.c_str()) != 0) fail_to("replace");
  temporary_.clear();
  // Makes the rename outlast a power cut. The save has happened, so a failure here is not its own.
  flush_to_disk(directory);
}

}  // namespace pullback::io
