#include "io/onnx/import/operators/stored_weights.hpp"

#include "graph/data.hpp"
#include "ops/kit/op.hpp"
#include "ops/quantization/shared/codes.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/linalg.hpp"
#include "pullback/ops/quantization.hpp"

namespace pullback::onnx {
namespace {

// Codes that were folded into another shape take the name of those in the file.
Var inheriting(Call& call, Var codes, Var original) {
  if (codes != original && codes.kind() == VarKind::constant &&
      original.kind() == VarKind::constant) {
    if (Access::data(codes).name_is_generated)
      codes.named(call.import().free_name(original.name()));
    call.import().heirs.emplace_back(codes.name(), original.name());
  }
  return codes;
}

}  // namespace

Var dequantized_weights(Call& call, std::int64_t axis, std::int64_t block) {
  constexpr std::int64_t few_elements = 1024;
  const Var x = call.codes(0);
  Var scales = call.setting(1), zeros = call.codes(2);
  if (x.kind() != VarKind::constant || x.rank() < 2 || block < 0 ||
      x.value().size() <= few_elements || (x.dtype() != int8 && x.dtype() != uint8) ||
      !is_floating(scales.dtype()))
    return {};
  const bool is_one_scale = element_count(scales.shape()) == 1;
  axis = is_one_scale ? 0 : normalize_axis(axis, x);
  if (is_one_scale) block = 0;
  if (x.rank() > 2 && (axis != 0 || block > 0)) return {};
  // A row of ours shares one scale, or has blocks along it.
  const bool flips = !is_one_scale && (block > 0) == (axis == 0);
  const auto turned = [&](Var each) { return flips ? transpose(each) : each; };
  const auto by_rows = [&](Var each) {
    if (is_one_scale) return reshape(each, Shape());
    return block > 0 ? turned(each) : reshape(each, {x.dim(axis), 1});
  };
  Var codes = x.rank() > 2 ? reshape(x, {x.dim(0), -1}) : turned(x);
  scales = by_rows(scales);
  if (zeros.exists()) zeros = by_rows(zeros);
  DequantizeOptions options{zeros, 8, block};
  if (call.has_4_bits(x)) {
    const std::int64_t offset = x.dtype() == int8 ? 8 : 0;
    options = {zeros.exists() ? cast(zeros + offset, uint8) : Var(), 4, block,
               codes.dim(1).value() % 2 == 1};
    if (!zeros.exists() && offset == 0)
      options.zero_points = x.graph().constant(Tensor(uint8, to_ints(scales.shape())));
    codes = x.graph().constant(ops::packed_nibbles((codes + offset).value()));
  }
  const Var values = dequantize(inheriting(call, codes, x), scales, options);
  return x.rank() > 2 ? reshape(values, x.shape()) : turned(values);
}

Results convert_matmul_n_bits(Call& call) {
  call.ignore("accuracy_level");  // It only allows less than float32.
  const std::int64_t depth = call.integer("K"), columns = call.integer("N");
  const std::int64_t bits = call.integer("bits", 4), block = call.integer("block_size");
  if (bits != 4 && bits != 8) fail("bits is {}, but only 4 and 8 are supported.", bits);
  if (depth < 1 || columns < 1 || block < 2 || block % 2 == 1)
    fail("K = {} and N = {} must be positive, and block_size = {} even.", depth, columns, block);
  const Dim blocks = (Dim(depth) - 1) / block + 1;
  const auto bytes_for = [&](const Dim& count) { return (count * bits + 7) / 8; };
  const auto as_matrix = [&](Var x, std::string_view name, const Dim& length) {
    if (ops::differ(element_count(x.shape()), length * columns))
      fail("{} is {}, but K, N and block_size need {} elements.", name, x, length * columns);
    return reshape(x, {columns, length});
  };
  const Var b = call.input(1), given_zeros = call.optional_setting(3);
  if (b.dtype() != uint8) fail("B is {}, but must be uint8.", b);
  if (given_zeros.exists() && given_zeros.dtype() != uint8)
    fail("zero_points is {}, but only uint8 is supported.", given_zeros);
  Var zeros;
  if (given_zeros.exists()) {
    zeros = as_matrix(given_zeros, "zero_points", bytes_for(blocks));
    if (bits == 4) zeros = ops::unpacked_nibbles(zeros, blocks);
  } else if (bits == 8) {
    zeros = full(call.graph(), uint8, {columns, blocks}, 128);
  }
  Var codes = as_matrix(b, "B", bytes_for(blocks * block));
  if (depth % block != 0) codes = narrow(codes, 1, 0, bytes_for(depth));
  const Var w = dequantize(inheriting(call, codes, b), as_matrix(call.setting(2), "scales", blocks),
                           {zeros, bits, block, bits == 4 && depth % 2 == 1});
  return {matmul(call.input(), w, {.transpose_b = true, .bias = call.optional_input(5)})};
}

// The table is of int4 or uint4, or of bytes that hold one code or two.
Results convert_gather_block_quantized(Call& call) {
  const Var table = call.codes(0).exists() ? call.codes(0) : call.input(), scales = call.setting(2);
  const std::int64_t bits = call.integer("bits", 4), block = call.integer("block_size", 128);
  if (bits != 4 && bits != 8) fail("bits is {}, but only 4 and 8 are supported.", bits);
  if (normalize_axis(call.integer("quantize_axis", 1), table) != table.rank() - 1)
    fail("only blocks along the last axis are supported.");
  DequantizeOptions options{call.codes(3), call.has_4_bits(table) ? 8 : bits, block};
  if (options.bits == 4 && options.zero_points.exists())
    options.zero_points = ops::unpacked_nibbles(options.zero_points, scales.dim(-1));
  if (bits == 8 && !options.zero_points.exists())
    options.zero_points = full(call.graph(), uint8, scales.shape(), 128);
  return {
      gather(dequantize(table, scales, options), call.input(1), call.integer("gather_axis", 0))};
}

}  // namespace pullback::onnx
