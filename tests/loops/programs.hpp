// Short ways to build the loops of these tests, and to look at their plans.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>

#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace pullback::testing {

using Step = std::function<Vars(const Vars&)>;

inline Var number(Graph& graph, double value) { return graph.constant(Tensor::scalar(value)); }

/// `step` applied that many times: as a "scan", as a "while" loop that counts, or "unrolled".
inline Vars repeated(const std::string& form, std::int64_t times, Vars state, const Step& step) {
  if (form == "unrolled") {
    for (std::int64_t i = 0; i < times; ++i) state = step(state);
    return state;
  }
  if (form == "scan") {
    const auto each = [&](const Vars& carry, const Vars&) { return ScanResult{step(carry)}; };
    return scan(state, {}, each, {times}).carry;
  }
  state.push_back(from_dim(state[0].graph(), 0));
  state = while_loop(
      state, [&](const Vars& now) { return now.back() < times; },
      [&](const Vars& now) {
        Vars next = step({now.begin(), now.end() - 1});
        next.push_back(now.back() + 1);
        return next;
      });
  state.pop_back();
  return state;
}

/// Whether two lists of results agree to that relative tolerance.
inline void check_same(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected,
                       double tolerance = 1e-11) {
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    CAPTURE(i);
    CHECK_THAT(difference(actual[i], expected[i], tolerance), Catch::Equals(""));
  }
}

inline std::ptrdiff_t calls_of(const Plan& plan, const std::string& op) {
  return std::ranges::count(plan.calls(), op, &KernelCall::op);
}

/// How often each op's kernel is called in a run, those in bodies too, and with how many bytes.
struct Traffic {
  Traffic(const std::vector<Var>& outputs, const Feeds& feeds) {
    const auto observer = [&](const KernelCall& call, std::chrono::nanoseconds) {
      ++calls[call.op];
      bytes += call.bytes;
    };
    Signature signature{.outputs = outputs};
    std::vector<Tensor> values;
    for (const auto& [input, value] : feeds) {
      signature.inputs.push_back(input);
      values.push_back(value);
    }
    Plan plan = Interpreter(outputs[0].graph(), {.observer = observer}).prepare(signature);
    results = plan.run(values);
    description = plan.describe();
  }

  std::map<std::string, int> calls;
  std::size_t bytes = 0;
  std::vector<Tensor> results;
  std::string description;
};

}  // namespace pullback::testing
