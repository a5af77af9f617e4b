// How training is going, on standard error.
#pragma once

#include <chrono>

#include "pullback/train.hpp"

namespace pullback::cli {

/// A line per epoch. Between them: a bar that is redrawn on a terminal, and elsewhere a line for
/// each tenth of the steps.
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
  void draw_bar(const Progress& progress, const std::string& status);
  void erase_bar();

  bool on_terminal_;
  bool bar_is_drawn_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_redraw_ = start_;
};

}  // namespace pullback::cli
