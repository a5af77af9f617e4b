// Random tensors.
#include "pullback/ops/random.hpp"

#include <bit>

#include "io/onnx/import/converter.hpp"
#include "pullback/ops/math.hpp"

namespace pullback::onnx {
namespace {

// A seed, which here is a float, picks the stream that the node draws from.
std::optional<std::int64_t> seeded_stream(Call& call) {
  const std::optional<double> seed = call.find<double>("seed");
  if (!seed) return {};
  return std::bit_cast<std::uint32_t>(static_cast<float>(*seed)) & 0x7fff'ffff;
}

Var normal_values(Call& call, const Shape& shape, DType dtype) {
  return random_normal(call.graph(), shape,
                       {.mean = call.number("mean", 0),
                        .std = call.number("scale", 1),
                        .dtype = dtype,
                        .stream = seeded_stream(call)});
}

Var uniform_values(Call& call, const Shape& shape, DType dtype) {
  return random_uniform(call.graph(), shape,
                        {.low = call.number("low", 0),
                         .high = call.number("high", 1),
                         .dtype = dtype,
                         .stream = seeded_stream(call)});
}

using Distribution = Var(Call&, const Shape&, DType);

template <Distribution* Draw>
Results draw_in_shape(Call& call) {
  return {Draw(call, to_shape(call.integers("shape")), call.dtype("dtype", float32))};
}

template <Distribution* Draw>
Results draw_like(Call& call) {
  const Var x = call.input();
  return {Draw(call, x.shape(), call.dtype("dtype", x.dtype()))};
}

Results convert_bernoulli(Call& call) {
  const Var probabilities = call.input();
  return {cast(random_bernoulli(probabilities, {.stream = seeded_stream(call)}),
               call.dtype("dtype", probabilities.dtype()))};
}

Results convert_multinomial(Call& call) {
  const Var classes = random_categorical(
      call.input(), {.samples = call.integer("sample_size", 1), .stream = seeded_stream(call)});
  return {cast(classes, call.dtype("dtype", int32))};
}

}  // namespace

Converters random_converters() {
  return {
      {"Bernoulli", convert_bernoulli},
      {"Multinomial", convert_multinomial},
      {"RandomNormal", draw_in_shape<normal_values>, 1},
      {"RandomNormalLike", draw_like<normal_values>, 1},
      {"RandomUniform", draw_in_shape<uniform_values>, 1},
      {"RandomUniformLike", draw_like<uniform_values>, 1},
  };
}

}  // namespace pullback::onnx
