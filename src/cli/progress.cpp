#include "cli/progress.hpp"

#include <fmt/ranges.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>

#include "cli/terminal.hpp"

namespace pullback::cli {
namespace {

// "1:05".
std::string minutes_and_seconds(double seconds) {
  const std::int64_t whole = std::llround(seconds);
  return fmt::format("{}:{:02}", whole / 60, whole % 60);
}

std::size_t terminal_columns() {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  return size.ws_col > 0 ? size.ws_col : 80;
}

// The whole parts, out of `parts`, that `step` of the steps make.
std::size_t parts_done(std::int64_t step, const Progress& progress, std::size_t parts) {
  return static_cast<std::size_t>(static_cast<double>(step) * static_cast<double>(parts) /
                                  static_cast<double>(progress.total_steps));
}

}  // namespace

ProgressDisplay::ProgressDisplay() : on_terminal_(isatty(STDERR_FILENO) == 1) {}

ProgressDisplay::~ProgressDisplay() { erase_bar(); }

void ProgressDisplay::show(const Progress& progress) {
  const Clock::time_point now = Clock::now();
  const bool is_due = on_terminal_ ? now >= next_redraw_
                                   : parts_done(progress.step, progress, 10) >
                                         parts_done(progress.step - 1, progress, 10);
  if (!is_due && !progress.ends_epoch) return;

  const double elapsed = std::chrono::duration<double>(now - start_).count();
  const double rate = static_cast<double>(progress.step) / elapsed;
  std::string status = fmt::format("epoch {}/{}  step {}/{}  loss {:.4g}  {:.1f} steps/s  ",
                                   progress.epoch, progress.total_epochs, progress.step,
                                   progress.total_steps, progress.mean_loss, rate);
  if (progress.ends_epoch) {
    status += minutes_and_seconds(elapsed);
    if (progress.validation) {
      status += fmt::format("  validation {}", fmt::join(describe(*progress.validation), ", "));
    }
  } else {
    const auto steps_left = static_cast<double>(progress.total_steps - progress.step);
    status += minutes_and_seconds(steps_left / rate) + " left";
  }

  if (on_terminal_ && !progress.ends_epoch) {
    draw_bar(progress, status);
    next_redraw_ = now + std::chrono::milliseconds(100);
  } else {
    erase_bar();
    note(status);
  }
}

void ProgressDisplay::draw_bar(const Progress& progress, const std::string& status) {
  constexpr std::size_t width = 12;
  const std::string done(parts_done(progress.step, progress, width), '#');
  const std::string line = fmt::format("[{:.<{}}] {}", done, width, status);
  // A line that wraps could not be redrawn.
  fmt::print(stderr, "\r{}\x1b[K", line.substr(0, terminal_columns() - 1));
  bar_is_drawn_ = true;
}

void ProgressDisplay::erase_bar() {
  if (bar_is_drawn_) std::fputs("\r\x1b[K", stderr);
  bar_is_drawn_ = false;
}

}  // namespace pullback::cli
