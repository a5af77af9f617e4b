#include "cli/outputs.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <locale>

#include "cli/errors.hpp"
#include "pullback/io.hpp"

namespace pullback::cli {

std::string extension_of(const std::string& output, const std::vector<std::string_view>& known) {
  std::string extension = std::filesystem::path(output).extension().string();
  for (char& c : extension) c = std::tolower(c, std::locale::classic());
  if (std::ranges::find(known, extension) != known.end()) return extension;
  throw WrongCall("{} must end in {} or {}.", output,
                  fmt::join(known.begin(), known.end() - 1, ", "), known.back());
}

void check_model_output(const std::string& output) {
  extension_of(output, {".json", ".safetensors", ".onnx"});
  check_model_path(output);
}

void require_apart(const std::filesystem::path& output, const std::filesystem::path& file,
                   std::string_view what) {
  const auto resolved = [](const std::filesystem::path& path) {
    // A path that cannot be resolved comes out empty, and is reported where it is used.
    std::error_code unreadable;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, unreadable),
                                             unreadable);
  };
  if (resolved(output).empty() || resolved(output) != resolved(file)) return;
  throw WrongCall("saving {} would overwrite {}. Choose another name.", output.string(), what);
}

void require_apart(const std::filesystem::path& output, const std::vector<std::string>& arguments) {
  for (const std::string& argument : arguments) {
    for (const std::string& file : {argument, argument.substr(argument.find('=') + 1)})
      require_apart(output, file, "the data");
  }
}

}  // namespace pullback::cli
