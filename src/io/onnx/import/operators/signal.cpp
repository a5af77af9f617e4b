// Fourier transforms; and windows and mel filters, which are computed in float64.
#include <numbers>

#include "io/onnx/import/converter.hpp"
#include "io/onnx/import/settings.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/fft.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::onnx {
namespace {

constexpr double full_turn = 2 * std::numbers::pi;

bool is_complex(Var x) {
  if (x.rank() < 2 || (x.dim(-1) != 1 && x.dim(-1) != 2))
    fail("the signal is {}, but its last axis must hold 1 or 2 parts of a number.", x);
  return x.dim(-1) == 2;
}

// The last axis of x and of the result holds the parts of a number.
Var fourier_transform(Var x, bool inverse, bool onesided, const FftOptions& options) {
  if (!is_complex(x) && onesided && !inverse) return rfft(squeeze(x, -1), options);
  const Var z = is_complex(x) ? x : concat({x, zeros_like(x)}, -1);
  if (inverse) return onesided ? unsqueeze(irfft(z, options), -1) : ifft(z, options);
  const Var spectrum = fft(z, options);
  return onesided ? narrow(spectrum, options.axis, 0, spectrum.dim(options.axis) / 2 + 1)
                  : spectrum;
}

Results convert_dft(Call& call) {
  Graph& graph = call.graph();
  const Var input = call.input();
  const bool complex = is_complex(input);
  const bool inverse = call.flag("inverse");
  const bool onesided = call.flag("onesided");
  const Var length = call.optional_input(1);
  const auto transform = [&](Var x, std::int64_t axis) {
    // Moving an axis that only the run knows leaves the last extent symbolic.
    if (x.dim(-1) != input.dim(-1))
      x = reshape(x, ops::with_extent(x.shape(), x.rank() - 1, complex ? 2 : 1));
    FftOptions options = {axis};
    if (length.exists()) options.length = to_extent(length);
    return fourier_transform(x, inverse, onesided, options);
  };
  Var axis = call.opset() < 20 ? from_dim(graph, call.integer("axis", 1)) : call.optional_input(2);
  axis = axis.exists() ? as_scalar(axis) : from_dim(graph, -2);
  if (const std::optional<Ints> known = known_ints(axis);
      known && normalize_axis(known->at(0), input) == input.rank() - 1) {
    fail("axis must not be the last of {}, which holds the parts of a number.", input);
  }
  // The second step fails a run that is fed the last axis.
  axis = from_front(from_front(axis, input.rank()), input.rank() - 1);
  return {along_axis(input, axis, transform)};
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
  Var frames = gather(x, places, 1);
  if (window.exists()) frames *= reshape(window, {n, 1});
  return {fourier_transform(frames, false, call.flag("onesided", true), {.axis = 2})};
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
