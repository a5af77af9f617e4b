// How training is going, on standard error.
#pragma once

#include <chrono>

#include "pullback/train.hpp"

namespace pullback::cli {

/// A line per epoch, or per hundredth of the steps if that is longer. Between them: a bar that is
/// redrawn on a terminal, and elsewhere a line for each tenth of the steps and each minute.
/// What standard error cannot take at once is left out.
class ProgressDisplay {
 public:
  ProgressDisplay();
  /// Takes away a bar that an error has interrupted.
  ~ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;

  void show(const Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;
  std::string status_of(const Progress& progress, Clock::time_point now, bool is_epoch_line) const;
  void draw_bar(const Progress& progress, const std::string& status);
  void erase_bar();

  bool on_terminal_;
  bool bar_is_drawn_ = false;
  /// The first step that was shown, or 0, and its end. Planning and resuming come before that.
  std::int64_t first_step_ = 0;
  Clock::time_point first_time_, shown_time_;
  std::int64_t latest_epoch_line_ = 0;
};

}  // namespace pullback::cli
