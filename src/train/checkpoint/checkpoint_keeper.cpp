#include "train/checkpoint/checkpoint_keeper.hpp"

#include "io/files/file.hpp"
#include "train/optimizers/optimizer.hpp"
#include "train/replicas.hpp"

namespace pullback {

CheckpointKeeper::CheckpointKeeper(const detail::Training& training,
                                   const CheckpointOptions& options)
    : training_(training), options_(options) {
  require_in_range("checkpoints", {"every_steps", static_cast<double>(options.every_steps)});
  require_in_range("checkpoints", {"every_seconds", options.every_seconds});
  if (!options.directory.empty()) file_ = checkpoint_file(options.directory);
  if (options.resume && file_.empty()) fail("to resume, name the checkpoint's directory.");
}

// Returns whether it holds a checkpoint.
bool CheckpointKeeper::prepare_directory() const {
  io::with_path(options_.directory, [&] { io::make_directory(options_.directory); });
  const bool exists =
      std::filesystem::exists(io::with_path(file_, [&] { return io::writable_target(file_); }));
  if (exists && !options_.resume) {
    fail("{} is the checkpoint of an earlier run. Resume that, or choose another directory.",
         file_.string());
  }
  io::remove_abandoned_files(options_.directory);
  return exists;
}

std::optional<Checkpoint> CheckpointKeeper::open() {
  if (file_.empty()) return std::nullopt;
  bool exists = training_.is_first_process() && prepare_directory();
  if (training_.processes()) exists = holds_anywhere(*training_.processes(), exists);
  if (!exists) return std::nullopt;
  Checkpoint checkpoint = read_checkpoint(file_, training_.processes());
  saved_step_ = checkpoint.fit.step;
  return checkpoint;
}

void CheckpointKeeper::save() {
  if (file_.empty() || saved_step_ == training_.fit.step) return;
  // The directory may have been removed since the last time.
  if (training_.is_first_process())
    io::with_path(options_.directory, [&] { io::make_directory(options_.directory); });
  training_.save(file_, {});
  saved_step_ = training_.fit.step;
  saved_time_ = Clock::now();
}

void CheckpointKeeper::save_if_due() {
  if (file_.empty()) return;
  const std::chrono::duration<double> period(options_.every_seconds);
  if ((options_.every_steps > 0 && training_.fit.step % options_.every_steps == 0) ||
      (options_.every_seconds > 0 && Clock::now() - saved_time_ >= period)) {
    save();
  }
}

}  // namespace pullback
