// A saddle point, by descent on the result of an ascent. The function's name gives their modes.
#include "descent.hpp"
#include "entry.hpp"

namespace pullback::gradbench {

Entry saddle_entry(Problem& problem) {
  const Var start = problem.feed("/start");
  const char outer = problem.function.at(0), inner = problem.function.at(1);
  const auto payoff = [](Var x, Var y) { return sum(square(x)) - sum(square(y)); };
  const auto best_reply = [&](Var x, char mode) {
    return descend([&](Var y) { return -payoff(x, y); }, start, mode);
  };
  const Var x = descend([&](Var at) { return payoff(at, best_reply(at, inner)); }, start, outer);
  return {{concat({x, best_reply(x, outer)})}};
}

}  // namespace pullback::gradbench
