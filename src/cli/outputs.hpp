// Checks on the files that a call is to write, before it does any work.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace pullback::cli {

/// The extension of `output` in lower case. Unless it is among `known`, the call is wrong.
std::string extension_of(const std::string& output, const std::vector<std::string_view>& known);

/// Throws unless a model can be saved there.
void check_model_output(const std::string& output);

/// The call is wrong if `output` is `file`, under any name, whether or not that exists yet.
void require_apart(const std::filesystem::path& output, const std::filesystem::path& file,
                   std::string_view what);
/// The same for the files of -i or --data.
void require_apart(const std::filesystem::path& output, const std::vector<std::string>& arguments);

}  // namespace pullback::cli
