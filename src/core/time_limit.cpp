#include <cmath>
#include <limits>
#include <utility>

#include "core/fail.hpp"
#include "pullback/limits.hpp"

namespace pullback {
namespace {

thread_local const TimeLimit* innermost_limit = nullptr;

}  // namespace

TimeLimit::TimeLimit(std::chrono::duration<double> time, std::stop_token stop)
    : time_(time), stop_(std::move(stop)), outer_(innermost_limit) {
  if (std::isnan(time.count())) fail("a time limit cannot be NaN.");
  innermost_limit = this;
}

TimeLimit::TimeLimit(std::stop_token stop)
    : TimeLimit(std::chrono::duration<double>(std::numeric_limits<double>::infinity()),
                std::move(stop)) {}

TimeLimit::~TimeLimit() { innermost_limit = outer_; }

void TimeLimit::check() {
  for (const TimeLimit* limit = innermost_limit; limit != nullptr; limit = limit->outer_) {
    if (limit->stop_.stop_requested()) throw LimitError(Limit::time, "the run was cancelled.");
    if (std::chrono::steady_clock::now() - limit->start_ < limit->time_) continue;
    throw LimitError(Limit::time,
                     fmt::format("the time limit of {:g} s has passed.", limit->time_.count()));
  }
}

}  // namespace pullback
