#include "cli/earlier_run.hpp"

#include <span>

#include "cli/arguments.hpp"
#include "cli/terminal.hpp"

namespace pullback::cli {
namespace {

EarlierRun run_saved_in(const std::filesystem::path& directory, const std::string& optimizer) {
  const std::filesystem::path file = checkpoint_file(directory);
  if (std::error_code unreadable; !std::filesystem::exists(file, unreadable)) {
    note(directory.string() + " has no checkpoint yet, so this starts afresh.");
    return {};
  }
  Metadata settings = load_metadata(file);
  EarlierRun run;
  if (settings["trainer/optimizer"] == optimizer)
    run.learning_rate = parse_number<double>(settings["trainer/learning_rate"]);
  if (!settings.contains("fit/split"))
    run.leading_rows = parse_number<std::int64_t>(settings["fit/rows"]);
  return run;
}

}  // namespace

EarlierRun read_earlier_run(const CheckpointOptions& checkpoints, const std::string& optimizer,
                            ProcessGroup* processes) {
  EarlierRun run;
  if (!checkpoints.resume) return run;
  if (processes == nullptr || processes->rank() == 0)
    run = run_saved_in(checkpoints.directory, optimizer);
  if (processes != nullptr) processes->broadcast(std::as_writable_bytes(std::span(&run, 1)));
  return run;
}

}  // namespace pullback::cli
