#include "cli/interruption.hpp"

#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <ctime>

namespace pullback::cli {
namespace {

std::atomic<int> noted_signal = 0;
std::atomic<std::int64_t> noted_millisecond = 0;

void end_by(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// Programs such as `timeout` send each signal twice, to the process and to its group. A
// terminal and its shell each send a SIGHUP, and neither shows impatience.
void note_signal(int signal) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const std::int64_t millisecond = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  std::int64_t first = 0;
  if (noted_millisecond.compare_exchange_strong(first, millisecond)) {
    noted_signal = signal;
  } else if (millisecond - first > 1000 && signal != SIGHUP) {
    end_by(signal);
  }
}

}  // namespace

void defer_interruptions() {
  struct sigaction action = {};
  action.sa_handler = note_signal;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // A shell has its background jobs ignore the Ctrl-C that is meant for another program, and
    // nohup has them ignore SIGHUP.
    struct sigaction inherited = {};
    sigaction(signal, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }
}

void survive_failed_writes() {
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
}

bool is_interrupted() { return noted_signal != 0; }

void obey_interruption() {
  if (!is_interrupted()) return;
  std::fflush(stdout);
  end_by(noted_signal);
}

}  // namespace pullback::cli
