#include "cli/progress.hpp"

#include <fmt/ranges.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "cli/terminal.hpp"

namespace pullback::cli {
namespace {

// "1:05", or "2:01:05".
std::string clock_text(double seconds) {
  const std::int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

// Not so for a pipe that nobody empties, or for a terminal that has been paused.
bool takes_text_at_once() {
  pollfd stream = {.fd = STDERR_FILENO, .events = POLLOUT, .revents = 0};
  return poll(&stream, 1, 0) == 1 && stream.revents == POLLOUT;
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
  using namespace std::chrono_literals;
  const Clock::time_point now = Clock::now();
  const bool is_first = first_step_ == 0;
  if (is_first) {
    first_step_ = progress.step;
    first_time_ = now;
    if (progress.step > 1 && takes_text_at_once())
      note(fmt::format("Resumed after step {}.", progress.step - 1));
  }
  const auto has_passed_mark = [&](std::int64_t since, std::size_t parts) {
    return parts_done(progress.step, progress, parts) > parts_done(since, progress, parts);
  };
  const bool is_epoch_line = progress.ends_epoch && (progress.total_epochs <= 100 ||
                                                     has_passed_mark(latest_epoch_line_, 100));
  const bool is_due = is_first || now - shown_time_ >= (on_terminal_ ? 100ms : 60'000ms) ||
                      (!on_terminal_ && has_passed_mark(progress.step - 1, 10));
  if ((!is_due && !is_epoch_line) || !takes_text_at_once()) return;

  shown_time_ = now;
  if (is_epoch_line) latest_epoch_line_ = progress.step;
  const std::string status = status_of(progress, now, is_epoch_line);
  if (on_terminal_ && !is_epoch_line) return draw_bar(progress, status);
  erase_bar();
  note(status);
}

std::string ProgressDisplay::status_of(const Progress& progress, Clock::time_point now,
                                       bool is_epoch_line) const {
  std::string status =
      fmt::format("epoch {}/{}  step {}/{}  loss {:.4g}", progress.epoch, progress.total_epochs,
                  progress.step, progress.total_steps, progress.mean_loss);
  if (progress.step > first_step_) {
    const double elapsed = std::chrono::duration<double>(now - first_time_).count();
    const double rate = static_cast<double>(progress.step - first_step_) / elapsed;
    const auto steps_left = static_cast<double>(progress.total_steps - progress.step);
    status += fmt::format("  {:.{}f} steps/s  ", rate, rate < 1 ? 2 : rate < 100 ? 1 : 0);
    status += steps_left > 0 ? clock_text(steps_left / rate) + " left" : clock_text(elapsed);
  }
  if (is_epoch_line && progress.validation) {
    status += fmt::format("  validation {}", fmt::join(describe(*progress.validation), ", "));
  }
  return status;
}

void ProgressDisplay::draw_bar(const Progress& progress, const std::string& status) {
  // The figures matter more than the bar, which takes what they leave.
  const std::size_t columns = terminal_columns() - 1;
  const std::size_t width =
      std::min<std::size_t>(12, columns - std::min(columns, status.size() + 3));
  const std::string done(parts_done(progress.step, progress, width), '#');
  const std::string line = width < 4 ? status : fmt::format("[{:.<{}}] {}", done, width, status);
  // A line that wraps could not be redrawn.
  std::fputs(fmt::format("\r{}\x1b[K", line.substr(0, columns)).c_str(), stderr);
  bar_is_drawn_ = true;
}

void ProgressDisplay::erase_bar() {
  if (bar_is_drawn_ && takes_text_at_once()) std::fputs("\r\x1b[K", stderr);
  bar_is_drawn_ = false;
}

}  // namespace pullback::cli
