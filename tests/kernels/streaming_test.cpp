#include "kernels/simd/streaming.hpp"

#include <cstring>

#include "pullback/op_def.hpp"
#include "pullback/pullback.hpp"
#include "support/simd_targets.hpp"

namespace pullback::kernels::memory_bound {

TEST_CASE("a result that outgrows the cache equals its small parts, bit for bit") {
  constexpr std::int64_t parts = 4;
  constexpr std::int64_t count = std::int64_t{80} * 48 * 384;
  STATIC_REQUIRE(outgrows_cache(parts * count * 6));
  STATIC_REQUIRE(!outgrows_cache(count * 10));
  Graph graph;
  const Var x = graph.input("x", float32, {"batch", 80, 48, 384});
  std::vector<Var> outputs = {permute(x, {0, 2, 3, 1}), permute(x, {0, 3, 1, 2})};
  for (const std::int64_t axis : {1, 3}) {
    const Var vector = graph.constant(Sampler().floats({x.dim(axis).value()}).cast(float32));
    const Var y = maxout(x, {.axis = axis});
    outputs.insert(outputs.end(),
                   {affine_channel(x, vector, vector, {axis == 1 ? Layout::NCHW : Layout::NHWC}), y,
                    grad(y, x, y)});
  }

  Tensor whole(float32, {parts, 80, 48, 384});
  float* const values = whole.mutable_values<float>().data();
  for (std::int64_t i = 0; i < count; ++i) values[i] = static_cast<float>(i * 7919 % 65521);
  for (std::int64_t i = 1; i < parts; ++i) std::memcpy(values + i * count, values, count * 4);
  const Tensor part = Tensor::borrow(float32, {1, 80, 48, 384}, values);
  testing::for_each_simd_target([&] {
    Interpreter interpreter(graph);
    for (const Var output : outputs) {
      INFO(output.name());
      const Tensor small = interpreter.run(output, {{x, part}});
      const Tensor large = interpreter.run(output, {{x, whole}});
      for (std::int64_t i = 0; i < parts; ++i) {
        const float* const actual = large.values<float>().data() + i * small.size();
        CHECK(std::memcmp(static_cast<const void*>(actual), small.data(), small.byte_size()) == 0);
      }
    }
  });
}

}  // namespace pullback::kernels::memory_bound
