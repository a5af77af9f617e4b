#include "python/interruption.hpp"

#include <unistd.h>

#include <atomic>

namespace pullback::python {
namespace {

// Only the main thread sets these, while its handler is not installed.
struct sigaction python_action = {};
std::stop_source stop_request;
int interrupts_needed = 0;
std::atomic<int> interrupts_heard = 0;
bool is_handler_installed = false;

// No callback is ever registered, so the request only sets a flag.
void on_interrupt(int number) {
  python_action.sa_handler(number);
  if (++interrupts_heard == interrupts_needed) stop_request.request_stop();
}

}  // namespace

InterruptWatch::InterruptWatch(int patience) {
  if (gettid() != getpid() || is_handler_installed) return;
  sigaction(SIGINT, nullptr, &python_action);
  if (python_action.sa_handler == SIG_DFL || python_action.sa_handler == SIG_IGN ||
      (python_action.sa_flags & SA_SIGINFO) != 0)
    return;
  if (stop_request.stop_requested()) stop_request = {};
  limit_.emplace(stop_request.get_token());
  interrupts_needed = patience;
  interrupts_heard = 0;
  struct sigaction own = python_action;
  own.sa_handler = on_interrupt;
  is_watching_ = is_handler_installed = sigaction(SIGINT, &own, nullptr) == 0;
}

InterruptWatch::~InterruptWatch() {
  if (!is_watching_) return;
  is_handler_installed = false;
  struct sigaction found = {};
  sigaction(SIGINT, &python_action, &found);
  // A callback has installed a handler of its own, which stays.
  if (found.sa_handler != on_interrupt) sigaction(SIGINT, &found, nullptr);
}

bool InterruptWatch::has_heard() const { return is_watching_ && interrupts_heard > 0; }

void raise_pending_signals() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace pullback::python
