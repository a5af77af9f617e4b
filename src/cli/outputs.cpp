#include "cli/outputs.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <locale>

#include "cli/errors.hpp"
#include "cli/feeds.hpp"
#include "pullback/io.hpp"

namespace pullback::cli {
namespace {

namespace fs = std::filesystem;

bool is_same_file(const fs::path& first, const fs::path& second) {
  const auto resolved = [](const fs::path& path) {
    // A path that cannot be resolved comes out empty, and is reported where it is used.
    std::error_code unreadable;
    return fs::weakly_canonical(fs::absolute(path, unreadable), unreadable);
  };
  return !resolved(first).empty() && resolved(first) == resolved(second);
}

bool is_there(const fs::path& path) {
  std::error_code unreadable;
  return fs::exists(path, unreadable);
}

bool is_checkpoint(const fs::path& path) {
  if (lower_case_extension(path) != ".safetensors" || !is_there(path)) return false;
  return load_metadata(path).contains("checkpoint");
}

}  // namespace

std::string lower_case_extension(const fs::path& path) {
  std::string extension = path.extension().string();
  for (char& c : extension) c = std::tolower(c, std::locale::classic());
  return extension;
}

std::string extension_of(const std::string& output, const std::vector<std::string_view>& known) {
  std::string extension = lower_case_extension(output);
  if (std::ranges::find(known, extension) != known.end()) return extension;
  throw WrongCall("{} must end in {} or {}.", output,
                  fmt::join(known.begin(), known.end() - 1, ", "), known.back());
}

std::vector<fs::path> written_files(const std::string& output, const std::string& weights) {
  if (weights.empty()) return {output};
  return {output, fs::path(output).parent_path() / weights};
}

void check_model_output(const std::string& output, const std::string& source,
                        const std::string& weights) {
  extension_of(output, {".json", ".safetensors", ".onnx"});
  check_model_path(output, {.weights = weights});
  const std::vector<fs::path> files = written_files(output, weights);
  if (!is_same_file(output, source)) {
    require_apart_from_model(output, source);
    if (!weights.empty()) require_apart_from_model(files.back(), source);
    return;
  }
  // ONNX's external data is raw bytes, whatever its name.
  if (lower_case_extension(source) == ".onnx") return;
  for (const fs::path& file : model_files(source)) {
    if (!is_checkpoint(file)) continue;
    for (const fs::path& written : files)
      require_apart(written, file, "the checkpoint, and lose the optimiser's state");
  }
}

void require_apart(const fs::path& output, const fs::path& file, std::string_view what) {
  if (is_same_file(output, file))
    throw WrongCall("saving {} would overwrite {}. Choose another name.", output.string(), what);
}

void require_apart(const fs::path& output, const std::vector<std::string>& arguments) {
  for (const std::string& argument : arguments)
    require_apart(output, parse_data_argument(argument).file, "the data");
}

void require_apart_from_model(const fs::path& output, const fs::path& model) {
  // A new file is none of the model's, and the model is then parsed only once.
  if (!is_there(output)) return;
  for (const fs::path& file : model_files(model))
    require_apart(output, file, file == model ? "the model" : "the weights of " + model.string());
}

}  // namespace pullback::cli
