// Where symbolic links may lead a model's reader, and which of them a save goes through.
#pragma once

#include <filesystem>
#include <string_view>

namespace pullback::io {

/// What a save does with a symbolic link. One to a shared blob is always replaced.
enum class Links { follow, replace };

/// The absolute path with the links among its directories resolved, but not its last part.
std::filesystem::path directory_entry_of(const std::filesystem::path& path);

/// Whether this resolved path belongs to a cache, which names files by their contents.
bool is_shared_blob(const std::filesystem::path& file);

/// The file that a model or an index names for its weights, with links followed. Throws unless it
/// lies inside the model's directory, or in the cache that the model is part of.
std::filesystem::path file_beside(const std::filesystem::path& model, std::string_view name);

/// The name that a model records for the file `weights`, which is absolute or relative to the
/// model's directory. Throws unless it lies inside that.
std::filesystem::path name_beside(const std::filesystem::path& model,
                                  const std::filesystem::path& weights);

}  // namespace pullback::io
