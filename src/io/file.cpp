#include "io/file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <system_error>

#include "core/memory.hpp"

namespace pullback::io {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to(std::string_view action, int code = errno) {
  if (code == ENOMEM)
    throw LimitError(Limit::system, fmt::format("cannot {} the file: out of memory.", action));
  fail("cannot {} the file: {}.", action, std::generic_category().message(code));
}

FileBytes map_contents(const Descriptor& file, std::size_t size) {
  void* memory = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (memory == MAP_FAILED) fail_to("map");
  return {{static_cast<const char*>(memory), size},
          std::shared_ptr<void>(memory, [size](void* start) { ::munmap(start, size); })};
}

FileBytes read_contents(const Descriptor& file, std::size_t size) {
  const std::shared_ptr<std::byte> memory = allocate_aligned(size);
  std::size_t done = 0;
  while (done < size) {
    const ssize_t count = ::read(file.number(), memory.get() + done, size - done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail_to("read");
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return {{reinterpret_cast<const char*>(memory.get()), done}, memory};
}

constexpr std::string_view temporary_prefix = ".pullback-";

std::string random_digits() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

// In the target's directory, since only a rename within one file system is atomic.
fs::path temporary_beside(const fs::path& target) {
  return target.parent_path() / fmt::format("{}{}.tmp", temporary_prefix, random_digits());
}

bool flush_to_disk(const fs::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file.number() >= 0 && ::fsync(file.number()) == 0;
}

bool lies_inside(const fs::path& file, const fs::path& directory) {
  return !directory.empty() && std::ranges::mismatch(directory, file).in1 == directory.end();
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

FileBytes read_file(const fs::path& path) {
  constexpr std::size_t smallest_mapped = 1 << 20;
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  struct stat status = {};
  if (file.number() < 0 || ::fstat(file.number(), &status) != 0) fail_to("open");
  if (S_ISDIR(status.st_mode)) fail_to("read", EISDIR);
  if (!S_ISREG(status.st_mode)) fail("this is a pipe or a device, not a regular file.");
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) fail("the file is empty.");
  return size >= smallest_mapped ? map_contents(file, size) : read_contents(file, size);
}

// A model from elsewhere must not be able to name any file of the machine, not even by a link.
// Download caches link a model and its weights into one other directory, so that one counts too.
fs::path file_beside(const fs::path& model, std::string_view name) {
  std::error_code ignored;  // A path that cannot be resolved is empty, and so lies nowhere.
  const fs::path directory = fs::absolute(model, ignored).parent_path();
  const fs::path relative = fs::path(name).lexically_normal();
  fs::path file = fs::weakly_canonical(directory / relative, ignored);
  const bool is_inside =
      !file.empty() && (lies_inside(file, fs::weakly_canonical(directory, ignored)) ||
                        file.parent_path() == fs::canonical(model, ignored).parent_path());
  if (relative.empty() || relative.is_absolute() || *relative.begin() == ".." ||
      name.find('\0') != name.npos || !is_inside) {
    fail(
        "the weights file \"{}\" must be named relative to the model's directory, and lie inside "
        "it, as must the target of a link.",
        name);
  }
  return file;
}

fs::path writable_target(const fs::path& path) {
  std::error_code error;
  fs::path target = fs::absolute(path, error);
  if (!error) target = fs::weakly_canonical(target, error);
  if (error) fail_to("write", error.value());
  if (!fs::is_directory(target.parent_path(), error)) {
    fail("the directory {} does not exist.", target.parent_path().string());
  }
  if (::access(target.parent_path().c_str(), W_OK) != 0) fail_to("write");
  if (fs::exists(target, error)) {
    if (!fs::is_regular_file(target, error)) fail("this exists and is not a regular file.");
    if (::access(target.c_str(), W_OK) != 0) fail_to("replace");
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

AtomicFile::AtomicFile(const fs::path& path)
    : target_(writable_target(path)),
      temporary_(temporary_beside(target_)),
      file_(::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
  if (file_.number() < 0) fail_to("create");
  // Tells remove_abandoned_files that this one is in use.
  ::flock(file_.number(), LOCK_EX | LOCK_NB);
  // A private file stays private. A file system without permissions may refuse, which is harmless.
  struct stat old = {};
  if (::stat(target_.c_str(), &old) == 0) ::fchmod(file_.number(), old.st_mode & 0777);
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

// No two files can be renamed at once. So the new model first names the new weights under a spare
// name, and goes over to their real name once that is theirs. Any program can read each stage.
void write_model_files(const fs::path& path, const fs::path& weights,
                       const std::function<void(AtomicFile&)>& write_weights,
                       const std::function<std::string(const std::string&)>& model_naming) {
  const std::string name = weights.generic_string();
  const std::string spare_name =
      (weights.parent_path() / ("weights-" + random_digits() + weights.extension().string()))
          .generic_string();
  const fs::path target = file_beside(path, name);
  const fs::path spare = file_beside(path, spare_name);
  if (target == writable_target(path))
    fail("the weights file needs a name of its own, such as {}.data.", path.filename().string());

  AtomicFile interim(path), model(path);
  AtomicFile data = with_path(name, [&] { return AtomicFile(target); });
  interim.write(model_naming(spare_name));
  model.write(model_naming(name));
  model.flush();
  try {
    with_path(name, [&] {
      write_weights(data);
      data.duplicate_as(spare);
    });
    interim.commit();
  } catch (...) {
    ::unlink(spare.c_str());
    throw;
  }
  with_path(name, [&] { data.commit(); });
  model.commit();
  ::unlink(spare.c_str());
}

}  // namespace pullback::io
