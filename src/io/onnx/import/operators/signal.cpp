// Fourier transforms, windows and mel filters, all computed in float64.
#include <cmath>
#include <numbers>

#include "io/onnx/import/converter.hpp"
#include "io/onnx/import/settings.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/linalg.hpp"

namespace pullback::onnx {
namespace {

constexpr double full_turn = 2 * std::numbers::pi;

// Complex numbers, of which real ones have no imaginary part.
struct Signal {
  Var real, imaginary;

  Signal map(const std::function<Var(Var)>& apply) const {
    return {apply(real), imaginary.exists() ? apply(imaginary) : Var()};
  }
  Signal transposed() const {
    return map([](Var part) { return swap_axes(part, -1, -2); });
  }
  Signal first(const Dim& count) const {
    return map([&](Var part) { return narrow(part, -1, 0, count); });
  }
};

// The product of a and a complex b, for any bilinear product of their parts.
Signal complex_product(const Signal& a, const Signal& b, Var (*times)(Var, Var)) {
  const Signal product = {times(a.real, b.real), times(a.real, b.imaginary)};
  if (!a.imaginary.exists()) return product;
  return {product.real - times(a.imaginary, b.imaginary),
          product.imaginary + times(a.imaginary, b.real)};
}

// exp(sign * 2 pi i * row * column / n).
Signal unit_roots(Graph& graph, const Dim& rows, const Dim& columns, const Dim& n, double sign) {
  const Var phase = mod(outer(range(graph, rows), range(graph, columns)), from_dim(graph, n));
  const Var angle = cast(phase, float64) * (sign * full_turn) / from_dim(graph, n, float64);
  return {cos(angle), sin(angle)};
}

// The largest factor of n up to its root, or 1 if one matrix product is the better way.
std::int64_t radix_of(const Dim& n) {
  if (!n.is_constant() || n.value() <= 64) return 1;
  // The search is bounded, since a file may give any length.
  auto radix =
      static_cast<std::int64_t>(std::min(std::sqrt(static_cast<double>(n.value())), 0x1p16));
  while (n.value() % radix != 0) --radix;
  return radix;
}

// The unscaled transform of the last axis. A long one is cut into two shorter ones, after Cooley
// and Tukey, so that no matrix of n * n roots is needed.
Signal fourier(const Signal& x, double sign) {  // NOLINT(misc-no-recursion): lengths shrink.
  Graph& graph = x.real.graph();
  const Shape shape = x.real.shape();
  const Dim& n = shape.back();
  const std::int64_t radix = radix_of(n);
  if (radix == 1) {
    return complex_product(x, unit_roots(graph, n, n, n, sign),
                           [](Var a, Var b) { return matmul(a, b); });
  }
  Shape folded = ops::with_extent(shape, x.real.rank() - 1, radix);
  folded.push_back(n / radix);
  const Signal columns = x.map([&](Var part) { return reshape(part, folded); }).transposed();
  const Signal twisted =
      complex_product(fourier(columns, sign), unit_roots(graph, n / radix, radix, n, sign),
                      [](Var a, Var b) { return a * b; });
  const Signal rows = fourier(twisted.transposed(), sign).transposed();
  return rows.map([&](Var part) { return reshape(part, shape); });
}

bool is_complex(Var x) {
  if (x.rank() < 2 || (x.dim(-1) != 1 && x.dim(-1) != 2))
    fail("the signal is {}, but its last axis must hold 1 or 2 parts of a number.", x);
  return x.dim(-1) == 2;
}

Signal signal_parts(Var x, bool complex) {
  const auto part = [&](int index) { return squeeze(narrow(cast(x, float64), -1, index, 1), -1); };
  return {part(0), complex ? part(1) : Var()};
}

// The last axis, cut or filled up with zeros.
Signal with_length(const Signal& x, const Dim& length) {
  const Dim missing = max(length - x.real.dim(-1), 0);
  return x.map([&](Var part) { return pad(part, {0, missing}, {.axes = -1}); }).first(length);
}

// The whole spectrum of a real signal from its first half, by X[n - k] = conjugate X[k].
Signal mirrored(const Signal& half, const Dim& n) {
  const Var k = range(half.real.graph(), n);
  const Var source = minimum(k, from_dim(k.graph(), n) - k);
  Signal whole =
      with_length(half, n / 2 + 1).map([&](Var part) { return gather(part, source, -1); });
  if (whole.imaginary.exists())
    whole.imaginary = where(equal(source, k), whole.imaginary, -whole.imaginary);
  return whole;
}

Results convert_dft(Call& call) {
  Graph& graph = call.graph();
  const Var input = call.input();
  const bool complex = is_complex(input);
  const bool inverse = call.flag("inverse");
  const bool onesided = call.flag("onesided");
  const Var length = call.optional_input(1);
  const auto transform = [&](Var x, std::int64_t axis) {
    const Signal given = signal_parts(move_axes(x, axis, -2), complex);
    const bool to_real = inverse && onesided;
    const Dim n = length.exists() ? to_extent(length)
                  : to_real       ? 2 * (x.dim(axis) - 1)
                                  : x.dim(axis);
    Signal y = fourier(to_real ? mirrored(given, n) : with_length(given, n), inverse ? 1 : -1);
    if (inverse) y = y.map([&](Var part) { return part / from_dim(graph, n, float64); });
    if (onesided && !inverse) y = y.first(n / 2 + 1);
    return move_axes(to_real ? unsqueeze(y.real, -1) : stack({y.real, y.imaginary}, -1), -2, axis);
  };
  Var axis = call.opset() < 20 ? from_dim(graph, call.integer("axis", 1)) : call.optional_input(2);
  axis = axis.exists() ? as_scalar(axis) : from_dim(graph, -2);
  if (const std::optional<Ints> known = known_ints(axis);
      known && normalize_axis(known->at(0), input) == input.rank() - 1) {
    fail("axis must not be the last of {}, which holds the parts of a number.", input);
  }
  // The second step fails a run that is fed the last axis.
  axis = from_front(from_front(axis, input.rank()), input.rank() - 1);
  return {cast(along_axis(input, axis, transform), input.dtype())};
}

Results convert_stft(Call& call) {
  Graph& graph = call.graph();
  // PyTorch's TorchScript exporter leaves out the last axis of a real signal.
  const Var x = call.input().rank() == 2 ? unsqueeze(call.input(), 2) : call.input();
  if (x.rank() != 3) fail("the signal is {}, but must be [batch, length, 1 or 2].", x);
  const Dim step = to_extent(call.input(1));
  const Var window = call.optional_setting(2);
  const Var given_length = call.optional_input(3);
  const Dim n = given_length.exists() ? to_extent(given_length)
                : window.exists()     ? window.dim(0)
                                      : x.dim(1);
  const Var starts = range(graph, (x.dim(1) - n) / step + 1) * from_dim(graph, step);
  const Var places = unsqueeze(starts, 1) + range(graph, n);
  const Signal frames = signal_parts(x, is_complex(x)).map([&](Var part) {
    const Var samples = gather(part, places, 1);
    return window.exists() ? samples * reshape(window, {n}) : samples;
  });
  const Signal y = fourier(frames, -1).first(call.flag("onesided", true) ? n / 2 + 1 : n);
  return {cast(stack({y.real, y.imaginary}, -1), x.dtype())};
}

// a0 - a1 cos(angle) + a2 cos(2 angle), over one turn.
Results cosine_window(Call& call, double a0, double a1, double a2) {
  Graph& graph = call.graph();
  const Dim size = to_extent(call.input());
  const Var period = from_dim(graph, call.flag("periodic", true) ? size : size - 1, float64);
  const Var angle = range(graph, size, {.dtype = float64}) * full_turn / period;
  return {cast(a0 - a1 * cos(angle) + a2 * cos(2 * angle), call.dtype("output_datatype", float32))};
}

Results convert_hamming_window(Call& call) {
  if (call.opset() < 29) return cosine_window(call, 25.0 / 46, 21.0 / 46, 0);
  return cosine_window(call, call.number("alpha", 0.54), call.number("beta", 0.46), 0);
}

// Triangles whose corners are evenly spaced in log(1 + hertz / 700), each rounded down to a bin.
Results convert_mel_weight_matrix(Call& call) {
  Graph& graph = call.graph();
  const Dim bands = to_extent(call.input(0));
  const Dim length = to_extent(call.input(1));
  const auto number = [&](std::size_t index) {
    return cast(as_scalar(call.setting(index)), float64);
  };
  const Var mel = linspace(log1p(number(3) / 700), log1p(number(4) / 700), bands + 2, false);
  const Var corners = floor((number(1) + 1) * (700 * expm1(mel)) / number(2));
  const Var left = narrow(corners, 0, 0, bands);
  const Var peak = narrow(corners, 0, 1, bands);
  const Var right = narrow(corners, 0, 2, bands);
  const Var bin = unsqueeze(range(graph, length / 2 + 1, {.dtype = float64}), 1);
  const Var reach = maximum(where(bin < peak, peak - left, right - peak), 1);
  return {
      cast(maximum(reach - abs(bin - peak), 0) / reach, call.dtype("output_datatype", float32))};
}

}  // namespace

Converters signal_converters() {
  return {
      {"BlackmanWindow", [](Call& call) { return cosine_window(call, 0.42, 0.5, 0.08); }},
      {"DFT", convert_dft},
      {"HammingWindow", convert_hamming_window},
      {"HannWindow", [](Call& call) { return cosine_window(call, 0.5, 0.5, 0); }},
      {"MelWeightMatrix", convert_mel_weight_matrix},
      {"STFT", convert_stft},
  };
}

}  // namespace pullback::onnx
