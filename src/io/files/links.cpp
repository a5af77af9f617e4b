#include "io/files/links.hpp"

#include <algorithm>
#include <string>
#include <system_error>

#include "core/fail.hpp"

namespace pullback::io {
namespace {

namespace fs = std::filesystem;

// A path that cannot be resolved is empty, and so lies nowhere.
fs::path resolved(const fs::path& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
}

bool lies_inside(const fs::path& file, const fs::path& directory) {
  return !directory.empty() && std::ranges::mismatch(directory, file).in1 == directory.end();
}

// The directory "blobs" that holds the file, at once or by the first digits of its name; or empty.
fs::path blob_store_of(const fs::path& file) {
  for (const fs::path& directory : {file.parent_path(), file.parent_path().parent_path()}) {
    if (directory.filename() == "blobs") return directory;
  }
  return {};
}

// Hugging Face's cache links CACHE/REPOSITORY/snapshots/REVISION/... to REPOSITORY/blobs, whose
// entries may be links in turn, to CACHE/blobs. The model itself may have been saved over its link.
bool is_in_cache_of(const fs::path& model, const fs::path& file) {
  const fs::path entry = directory_entry_of(model);
  const fs::path store = blob_store_of(file);
  for (fs::path above = entry.parent_path().parent_path(); above.has_relative_path();
       above = above.parent_path()) {
    const fs::path repository = above.parent_path();
    if (above.filename() == "snapshots" &&
        (store == repository / "blobs" || store == repository.parent_path() / "blobs"))
      return true;
  }
  // Wherever a cache is, a model that is a link has its weights in the same place as its own bytes.
  const fs::path target = resolved(model);
  return target != entry && (file.parent_path() == target.parent_path() ||
                             (!store.empty() && store == blob_store_of(target)));
}

}  // namespace

fs::path directory_entry_of(const fs::path& path) {
  const fs::path directory = resolved(path.has_parent_path() ? path.parent_path() : ".");
  return directory.empty() ? path : directory / path.filename();
}

bool is_shared_blob(const fs::path& file) {
  constexpr std::size_t shortest_hash = 30;
  const std::string name = file.filename().string();
  return !blob_store_of(file).empty() ||
         (name.size() >= shortest_hash && name.find_first_not_of("0123456789abcdef") == name.npos);
}

// A model from elsewhere must not be able to name any file of the machine, not even by a link.
fs::path file_beside(const fs::path& model, std::string_view name) {
  const fs::path directory = directory_entry_of(model).parent_path();
  const fs::path relative = fs::path(name).lexically_normal();
  fs::path file = resolved(directory / relative);
  if (relative.empty() || relative.is_absolute() || *relative.begin() == ".." ||
      name.find('\0') != name.npos || file.empty() ||
      !(lies_inside(file, directory) || is_in_cache_of(model, file))) {
    fail(
        "the weights file \"{}\" must be named relative to the model's directory, and lie inside "
        "it, as must the target of a link.",
        name);
  }
  return file;
}

fs::path name_beside(const fs::path& model, const fs::path& weights) {
  const fs::path directory = directory_entry_of(model).parent_path();
  const fs::path entry = directory_entry_of(directory / weights);
  if (!lies_inside(entry.parent_path(), directory)) {
    fail("the weights file {} is outside the model's directory, {}, but must lie inside it.",
         weights.string(), directory.string());
  }
  return entry.lexically_relative(directory);
}

}  // namespace pullback::io
