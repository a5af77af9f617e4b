// Storing weights in few bits.
#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "core/fail.hpp"
#include "core/thread_pool.hpp"
#include "graph/build.hpp"
#include "graph/copy.hpp"
#include "graph/notes.hpp"
#include "ops/quantization/shared/codes.hpp"
#include "passes/edit/weight_uses.hpp"
#include "pullback/ops/math.hpp"
#include "pullback/ops/quantization.hpp"
#include "pullback/ops/shape.hpp"
#include "pullback/transform.hpp"

namespace pullback {
namespace {

// The codes of a block, from `low` to `high`, and its scale. The largest element decides the first
// guess. With 4 bits, nearby guesses are tried too, each with the scale of least squared error.
float quantize_block(std::span<const float> x, int low, int high, std::span<std::int8_t> codes) {
  const float peak = *std::ranges::max_element(x, {}, [](float each) { return std::abs(each); });
  if (peak == 0) return 0;
  const auto assign = [&](double reach) {
    double product = 0, square = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double code = std::clamp<double>(std::rint(x[i] * (reach / peak)), low, high);
      codes[i] = static_cast<std::int8_t>(code);
      product += code * x[i];
      square += code * code;
    }
    return std::pair(product * product / square, product / square);
  };
  if (low == -high) {
    assign(std::copysign(high, peak));
    return std::abs(peak) / static_cast<float>(high);
  }
  double best = low, most = 0;
  for (const double shift : {0.0, -0.6, -0.3, 0.3, 0.6, 1.0}) {
    const double explained = assign(low + shift).first;
    if (explained > most) std::tie(best, most) = std::pair(low + shift, explained);
  }
  return static_cast<float>(assign(best).second);
}

// Of a matrix [outputs, inputs].
std::pair<Tensor, Tensor> codes_and_scales(const Tensor& matrix, bool has_outputs_first,
                                           const DequantizeOptions& form) {
  const std::int64_t rows = matrix.shape()[has_outputs_first ? 0 : 1];
  const std::int64_t columns = matrix.size() / rows;
  const std::int64_t block = form.block == 0 ? columns : form.block;
  const std::int64_t blocks = (columns - 1) / block + 1;
  const Tensor wide = matrix.cast(float32);
  const std::span values = wide.values<float>();
  if (!std::ranges::all_of(values, [](float each) { return std::isfinite(each); }))
    fail("it holds NaN or a number beyond float32.");
  Tensor codes(int8, {rows, columns}), scales(float32, {rows, blocks});
  const std::span all_codes = codes.mutable_values<std::int8_t>();
  const std::span all_scales = scales.mutable_values<float>();
  parallel_for(rows, 16 * columns, [&](std::int64_t begin, std::int64_t end) {
    std::vector<float> x(columns);
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t i = 0; i < columns; ++i)
        x[i] = values[has_outputs_first ? row * columns + i : i * rows + row];
      const std::span own = all_codes.subspan(row * columns, columns);
      for (std::int64_t i = 0; i < blocks; ++i) {
        const std::int64_t count = std::min(block, columns - i * block);
        all_scales[row * blocks + i] =
            quantize_block(std::span(x).subspan(i * block, count), form.bits == 4 ? -8 : -127,
                           form.bits == 4 ? 7 : 127, own.subspan(i * block, count));
      }
      for (std::int8_t& code : own.first(form.bits == 4 ? columns : 0)) code += 8;
    }
  });
  return {form.bits == 4 ? ops::packed_nibbles(codes) : codes, scales};
}

}  // namespace

Graph quantize(const Graph& graph, const QuantizeOptions& options) try {
  if (options.bits != 8 && options.bits != 4) fail("bits is {}, but must be 8 or 4.", options.bits);
  if (options.block < 1) fail("block is {}, but must be at least 1.", options.block);
  std::unordered_map<Var, WeightUse> chosen;
  for (const WeightUse& use : weight_uses(graph, options.pattern)) {
    if (use.values == use.stored && use.values.value().size() > 0 && !is_adapter(use.stored) &&
        !notes_of(use.stored).is_optional_input && use.stored.kind() != VarKind::state)
      chosen.try_emplace(use.stored, use);
  }
  if (chosen.empty())
    fail("the weights that \"{}\" matches are quantised already.", options.pattern);
  reserve_threads(available_threads());
  const ThreadLimit threads(available_threads());
  Graph result = empty_like(graph);
  const auto stored_in_few_bits = [&](Var leaf) {
    const auto found = chosen.find(leaf);
    if (found == chosen.end()) return Var();
    const WeightUse& use = found->second;
    const bool is_int4 = options.bits == 4;
    const DequantizeOptions form{
        {}, options.bits, is_int4 ? options.block : 0, is_int4 && use.inputs() % 2 == 1};
    const auto [codes, scales] =
        with_context([&] { return fmt::format("cannot quantise \"{}\"", leaf.name()); },
                     [&] { return codes_and_scales(leaf.value(), use.has_outputs_first, form); });
    const Var named_codes = result.constant(leaf.name(), codes);
    Var values = dequantize(named_codes, result.constant(leaf.name() + "_scales", scales), form);
    if (leaf.dtype() != float32) values = cast(values, leaf.dtype());
    if (!use.has_outputs_first) values = transpose(values);
    // The codes have the weight's name.
    Access::data(values).name_is_generated = false;
    return values;
  };
  GraphCopier(graph, result, {.leaf = stored_in_few_bits}).copy_model(graph.variables());
  return result;
} catch (...) {
  rethrow_to_user();
}

}  // namespace pullback
