#include "io/files/snapshot.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <optional>
#include <vector>

#include "pullback/limits.hpp"

namespace pullback::io {
namespace {

namespace fs = std::filesystem;

std::atomic<std::uint64_t> snapshot_bytes_in_memory = 0;

std::optional<FileBytes> copy_in_memory(const InputFile& file) {
  // Every process of a distributed run has its own copy, so the share stays small.
  const std::uint64_t share = std::min<std::int64_t>(limits().memory / 8, 1 << 30);
  const std::size_t size = file.size();
  void* memory = MAP_FAILED;
  if (snapshot_bytes_in_memory.fetch_add(size) + size <= share)
    memory = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    snapshot_bytes_in_memory -= size;
    return {};
  }
  const std::shared_ptr<void> owner(memory, [size](void* start) {
    ::munmap(start, size);
    snapshot_bytes_in_memory -= size;
  });
  ::madvise(memory, size, MADV_HUGEPAGE);
  file.read(0, {static_cast<char*>(memory), size});
  return FileBytes{{static_cast<const char*>(memory), size}, owner};
}

// A copy must leave room for the run's own files, and one in a tmpfs would be in memory after all.
bool has_room_on_disk(const Descriptor& copy, std::uint64_t bytes) {
  struct statfs disk = {};
  return ::fstatfs(copy.number(), &disk) == 0 && disk.f_type != TMPFS_MAGIC &&
         disk.f_type != RAMFS_MAGIC && bytes + bytes / 4 <= disk.f_bavail * disk.f_bsize;
}

// False if the copy cannot be written. Holes stay holes.
bool copy_contents(const InputFile& file, const Descriptor& copy) {
  const auto size = static_cast<off_t>(file.size());
  if (::ftruncate(copy.number(), size) != 0) return false;
  std::vector<char> buffer(1 << 20);
  for (off_t offset = 0; offset < size;) {
    const off_t data = ::lseek(file.descriptor(), offset, SEEK_DATA);
    if (data >= size || (data < 0 && errno == ENXIO)) break;
    offset = std::max(offset, data);
    const auto count = static_cast<std::size_t>(std::min<off_t>(std::ssize(buffer), size - offset));
    file.read(offset, {buffer.data(), count});
    const ssize_t written = ::pwrite(copy.number(), buffer.data(), count, offset);
    if (written > 0) {
      offset += written;
    } else if (written == 0 || errno != EINTR) {
      return false;
    }
  }
  // A network file system reports a full disk only when it is made to write.
  return ::close(::fcntl(copy.number(), F_DUPFD_CLOEXEC, 0)) == 0;
}

std::optional<FileBytes> copy_on_disk(const InputFile& file, const fs::path& directory) {
  // Going past this limit would raise SIGXFSZ.
  rlimit largest = {};
  if (::getrlimit(RLIMIT_FSIZE, &largest) != 0 || file.size() > largest.rlim_cur) return {};
  const fs::path path = temporary_path(directory, random_digits());
  const Descriptor copy(::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (copy.number() < 0) return {};
  ::unlink(path.c_str());
  // A clone shares the blocks until one side writes, so it takes neither time nor room.
  const bool is_copied = ::ioctl(copy.number(), FICLONE, file.descriptor()) == 0 ||
                         (has_room_on_disk(copy, file.stored_size()) && copy_contents(file, copy));
  if (!is_copied) return {};
  file.require_unchanged();
  const std::size_t size = file.size();
  void* memory = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, copy.number(), 0);
  if (memory == MAP_FAILED) fail_to("map");
  return FileBytes{{static_cast<const char*>(memory), size},
                   std::shared_ptr<void>(memory, [size](void* start) { ::munmap(start, size); })};
}

}  // namespace

FileBytes snapshot(const InputFile& file) {
  constexpr std::size_t smallest_uncounted = 1 << 20;
  if (file.size() < smallest_uncounted) return file.read(0, file.size());
  if (std::optional<FileBytes> copy = copy_in_memory(file)) return *std::move(copy);
  const char* chosen = std::getenv("TMPDIR");
  for (const fs::path& directory :
       {fs::path(chosen != nullptr ? chosen : ""), directory_entry_of(file.path()).parent_path(),
        fs::path("/var/tmp"), fs::path("/tmp")}) {
    if (directory.empty()) continue;
    if (std::optional<FileBytes> copy = copy_on_disk(file, directory)) return *std::move(copy);
  }
  try {
    return file.read(0, file.size());
  } catch (const LimitError&) {
    rethrow_between("", " No disk has room for a copy either; TMPDIR can name one that has.");
  }
}

}  // namespace pullback::io
