#include "cli/safekeeping.hpp"

#include <functional>
#include <random>

#include "cli/errors.hpp"

namespace pullback::cli {
namespace {

namespace fs = std::filesystem;

// A file that stands in for another, until this ends.
class StandIn {
 public:
  /// Both are relative to `directory`. An empty path stands for itself.
  StandIn(fs::path directory, fs::path original)
      : directory_(std::move(directory)), original_(std::move(original)), path_(original_) {
    if (original_.empty()) return;
    path_.replace_filename(fmt::format(".pullback-trial-{:08x}{}", std::random_device()(),
                                       original_.extension().string()));
  }
  ~StandIn() {
    std::error_code absent;
    if (!path_.empty()) fs::remove(directory_ / path_, absent);
  }
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;

  const fs::path& path() const { return path_; }

  std::string naming_original(std::string message) const {
    const std::string own = path_.filename().string();
    for (std::size_t at = 0; !own.empty() && (at = message.find(own)) != std::string::npos;)
      message.replace(at, own.size(), original_.filename().string());
    return message;
  }

 private:
  fs::path directory_, original_, path_;
};

// Has `fill` write into a new directory, named after the output, in the first place where that
// works. The later places are often on other disks.
std::optional<fs::path> fill_spare_directory(const fs::path& output, std::string_view suffix,
                                             const std::function<void(const fs::path&)>& fill) {
  std::error_code error;
  const fs::path temporary = fs::temp_directory_path(error);
  for (const fs::path& place :
       {output.parent_path(), fs::path(), temporary, fs::path("/var/tmp")}) {
    const std::string name = fmt::format("{}.{}", (place / output.filename()).string(), suffix);
    fs::path directory = name;
    for (int n = 2; fs::exists(fs::symlink_status(directory, error)); ++n)
      directory = name + std::to_string(n);
    if (!fs::create_directory(directory, error)) continue;
    try {
      fill(directory);
      return directory;
    } catch (const std::exception&) {
      fs::remove(directory, error);
    }
  }
  return std::nullopt;
}

}  // namespace

void Destination::rehearse(const Graph& model) const {
  const fs::path directory = fs::path(path).parent_path();
  const StandIn trial({}, path), trial_weights(directory, weights);
  try {
    save_model(model, trial.path(), {.weights = trial_weights.path()});
  } catch (const LimitError&) {
    throw;
  } catch (const Error& error) {
    const bool is_onnx = fs::path(path).extension() == ".onnx";
    fail("{} Nothing has been trained.{}",
         trial_weights.naming_original(trial.naming_original(error.what())),
         is_onnx ? " A .safetensors output holds any model, and --weights names a weights file."
                 : "");
  }
}

void Destination::save(const Graph& model) const try {
  save_model(model, path, {.weights = weights});
} catch (const std::exception& error) {
  constexpr std::string_view file = "model.safetensors";
  const std::optional<fs::path> spare = fill_spare_directory(
      path, "rescued", [&](const fs::path& directory) { save_model(model, directory / file); });
  if (!spare) fail("{} No other place took the trained model either.", error.what());
  fail("{} The trained model is kept in {}, and `pullback convert` can take it from there.",
       error.what(), (*spare / file).string());
}

std::optional<fs::path> Destination::leave_checkpoint(const Trainer& trainer) const {
  return fill_spare_directory(path, "checkpoint", [&](const fs::path& directory) {
    trainer.save_checkpoint(checkpoint_file(directory));
  });
}

}  // namespace pullback::cli
