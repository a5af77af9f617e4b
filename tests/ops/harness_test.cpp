// Every sample of every op, in every way that an op can be built, run, stored and differentiated.
// This shows consistency; expected_test.cpp compares with independent sources.
#include <utility>

#include "gradcheck/check_op.hpp"
#include "gradcheck/sample_call.hpp"
#include "ops/selection.hpp"
#include "pullback/gradcheck.hpp"
#include "support/simd_targets.hpp"

namespace harness {

using namespace pullback;
using namespace pullback::op_check;
using namespace pullback::testing;

TEST_CASE("every op is consistent on each of its samples", "[harness]") {
  for (const OpDef* op : all_ops()) {
    if (op->family == "custom" || !is_selected(op->name, op->family)) continue;
    DYNAMIC_SECTION(op->name) {
      CHECK_FALSE(op->summary.empty());
      const std::vector<std::string> failures = check_op(op->name);
      CAPTURE(failures);
      CHECK(failures.empty());
    }
  }
}

// The choice of a target holds for the whole process, so `check_op` keeps to the best one.
TEST_CASE("every op computes float32 on each of the other SIMD targets", "[harness]") {
  bool is_best = true;
  for_each_simd_target([&] {
    if (std::exchange(is_best, false)) return;
    for (const OpDef* op : all_ops()) {
      if (op->family == "custom" || !is_selected(op->name, op->family)) continue;
      Sampler sampler;
      const Samples samples = op->samples(sampler);
      for (std::size_t i = 0; i < samples.size(); ++i) {
        if (!samples[i].error.empty() ||
            SampleCall(*op, samples[i], Inputs::fed).variables(*op).empty())
          continue;
        INFO(op->name << ", sample " << i);
        CHECK_NOTHROW(check_float32(*op, samples[i]));
      }
    }
  });
}

}  // namespace harness
