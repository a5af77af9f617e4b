// Checks on the files that a call is to write, before it does any work.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace pullback::cli {

std::string lower_case_extension(const std::filesystem::path& path);

/// The extension of `output` in lower case. Unless it is among `known`, the call is wrong.
std::string extension_of(const std::string& output, const std::vector<std::string_view>& known);

/// `output`, and the file of its `weights` if it has one.
std::vector<std::filesystem::path> written_files(const std::string& output,
                                                 const std::string& weights);

/// Throws unless a model can be saved there, with that file of `weights` if any, at no loss to the
/// model `source` that the call reads. It may replace `source`, unless that is a checkpoint.
void check_model_output(const std::string& output, const std::string& source,
                        const std::string& weights = "");

/// The call is wrong if `output` is `file`, under any name, whether or not that exists yet.
void require_apart(const std::filesystem::path& output, const std::filesystem::path& file,
                   std::string_view what);
/// The same for the files of -i or --data.
void require_apart(const std::filesystem::path& output, const std::vector<std::string>& arguments);
/// The same for the files that a model consists of.
void require_apart_from_model(const std::filesystem::path& output,
                              const std::filesystem::path& model);

}  // namespace pullback::cli
