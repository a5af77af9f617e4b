// Curves for TensorBoard.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

#include "pullback/train/fit.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// Writes a new event file into a directory, which is made if need be. TensorBoard takes the files
/// of one directory as one run, and drops what earlier ones have from this file's first step on.
class TensorBoardWriter {
 public:
  explicit TensorBoardWriter(const std::filesystem::path& directory);
  TensorBoardWriter(TensorBoardWriter&&) noexcept;
  TensorBoardWriter& operator=(TensorBoardWriter&&) noexcept;
  ~TensorBoardWriter();

  /// One point of the curve `tag`. A failure to write stops no training: `flush` reports it.
  void add(std::string_view tag, std::int64_t step, double value);
  /// train/loss and train/learning_rate, and at the end of an epoch train/epoch_loss,
  /// validation/loss and validation/accuracy, at the number of steps that the model has taken.
  void add(const Progress& progress);

  /// Writes what is buffered, as the destructor does, and `add` once a second. Throws if any point
  /// could not be written.
  void flush();

 private:
  struct [[gnu::visibility("hidden")]] Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace pullback
#pragma GCC visibility pop
