#include "io/files/file_pair.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <memory>
#include <optional>

namespace pullback::io {
namespace {

namespace fs = std::filesystem;

// Keeps the renames of two saves into one directory from interleaving. Readers need no lock. Where
// the file system has none, the save goes ahead without.
class RenameLock {
 public:
  explicit RenameLock(const fs::path& directory) : path_(temporary_path(directory, "lock")) {
    // Each holder removes the file, so a lock counts only if the path still names its file.
    for (;;) {
      file_.emplace(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666));
      if (::flock(file_->number(), LOCK_EX) != 0) {
        if (errno == EINTR) continue;
        return;
      }
      struct stat locked = {}, named = {};
      ::fstat(file_->number(), &locked);
      if (::stat(path_.c_str(), &named) == 0 && named.st_ino == locked.st_ino) return;
    }
  }
  ~RenameLock() {
    if (file_->number() < 0) return;
    ::unlink(path_.c_str());
    ::flock(file_->number(), LOCK_UN);
  }
  RenameLock(const RenameLock&) = delete;
  RenameLock& operator=(const RenameLock&) = delete;

 private:
  fs::path path_;
  std::optional<Descriptor> file_;
};

// The start of the spare names of one model's weights.
std::string spare_prefix(const fs::path& model) {
  const auto hash = std::hash<std::string>()(model.filename().string());
  return fmt::format("weights-{:08x}", hash & 0xffffffff);
}

// Those of saves that were cut off go too. The save has happened, so nothing here throws.
void remove_spares(const fs::path& folder, std::string_view prefix, std::string_view kept) {
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(::opendir(folder.c_str()), ::closedir);
  while (const dirent* entry = directory ? ::readdir(directory.get()) : nullptr) {
    if (std::string_view(entry->d_name).starts_with(prefix) && entry->d_name != kept)
      ::unlinkat(::dirfd(directory.get()), entry->d_name, 0);
  }
}

}  // namespace

PairTarget::PairTarget(const fs::path& model_path, const fs::path& weights_path) {
  const fs::path entry = directory_entry_of(model_path);
  // A model in another directory would go on naming the weights there, which stay as they are.
  std::error_code ignored;
  const bool is_elsewhere =
      fs::weakly_canonical(entry, ignored).parent_path() != entry.parent_path();
  const Links links = is_elsewhere ? Links::replace : Links::follow;
  model = writable_target(entry, links);
  name = name_beside(entry, weights_path);
  file_beside(entry, name.string());
  weights = with_path(name, [&] { return writable_target(entry.parent_path() / name, links); });
  if (weights == model || weights == entry)
    fail("the weights file needs a name of its own, such as {}.data.", entry.filename().string());
}

// No two files can be renamed at once. So the new model first names the new weights under a spare
// name, and goes over to their real name once that is theirs. Any program can read each stage.
void write_model_files(const PairTarget& target,
                       const std::function<void(AtomicFile&)>& write_weights,
                       const std::function<std::string(const std::string&)>& model_naming) {
  const fs::path& name = target.name;
  const fs::path directory = target.model.parent_path();
  const std::string prefix = spare_prefix(target.model);
  const std::string spare_name = prefix + random_digits().substr(8) + name.extension().string();
  const fs::path spare = directory / spare_name;

  AtomicFile interim(target.model, Links::replace), model(target.model, Links::replace);
  AtomicFile data = with_path(name, [&] { return AtomicFile(target.weights, Links::replace); });
  interim.write(model_naming(spare_name));
  model.write(model_naming(name.generic_string()));
  model.flush();
  with_path(name, [&] {
    write_weights(data);
    data.flush();
  });
  const RenameLock lock(directory);
  try {
    with_path(name, [&] { data.duplicate_as(spare); });
    interim.commit();
  } catch (...) {
    ::unlink(spare.c_str());
    throw;
  }
  with_path(name, [&] { data.commit(); });
  model.commit();
  remove_spares(directory, prefix, name.native());
}

Graph read_model_files(const fs::path& path, const std::function<Graph(const InputFile&)>& read) {
  constexpr int most_attempts = 100;
  for (int attempt = 1;; ++attempt) {
    // A link to the directory may be switched to another version, so it is resolved only once.
    const InputFile model(directory_entry_of(path));
    try {
      return read(model);
    } catch (const Error&) {
      if (attempt == most_attempts || model.is_current()) throw;
    }
  }
}

}  // namespace pullback::io
