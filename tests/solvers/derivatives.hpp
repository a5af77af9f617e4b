// Checks the derivatives of a solver's answer against those of its closed form.
#pragma once

#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace pullback::testing {

inline Var along_ones(Var y, Var x) { return jvp({y}, {x}, {Var()})[0]; }

/// Of the values, the first derivatives by x in both modes, and if asked the four second ones.
inline void check_like(Var found, Var exact, Var x, const Feeds& feeds, double tolerance,
                       bool second_order = true) {
  const auto derivatives = [&](Var y) {
    const Var loss = sum(y * cos(y));
    Vars all = {y, along_ones(y, x), grad(loss, x)};
    if (!second_order) return all;
    for (const Var first : {all[1], all[2]})
      all.insert(all.end(), {along_ones(first, x), grad(first, x)});
    return all;
  };
  Interpreter interpreter(x.graph(), {.poison_memory = true});
  const std::vector<Tensor> actual = interpreter.run(derivatives(found), feeds);
  const std::vector<Tensor> expected = interpreter.run(derivatives(exact), feeds);
  for (std::size_t i = 0; i < actual.size(); ++i) {
    CAPTURE(i);
    CHECK_THAT(difference(actual[i], expected[i], tolerance), Catch::Matchers::Equals(""));
  }
}

/// One optimised run.
inline Tensor solved(Var y, const Feeds& feeds = {}) {
  return Interpreter(y.graph()).run(y, feeds);
}

}  // namespace pullback::testing
