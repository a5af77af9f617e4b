// Discrete Fourier transforms of any length, with NumPy's conventions. A complex tensor is a real
// one with a last axis of 2, for the real and the imaginary part. As in NumPy, `axis` does not
// count that one: -1 is the last axis of the signal, whether it is real or complex.
#pragma once

#include "pullback/graph.hpp"
#include "pullback/ops/axes.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// Which direction divides by the length n. With `ortho`, both divide by its square root.
enum class FftNorm : std::uint8_t { backward, ortho, forward };

/// Options of the Fourier transforms.
struct FftOptions {
  std::int64_t axis = -1;
  FftNorm norm = FftNorm::backward;
  /// The signal's length n. The operand is cut off or filled up with zeros to suit it.
  std::optional<Dim> length = {};
};

/// result[k] = sum over j of z[j] exp(-2 pi i j k / n), from complex to complex.
Var fft(Var z, const FftOptions& options = {});
Var fft(Var z, Integral auto axis) { return fft(z, FftOptions{Axis(axis).index}); }
/// The inverse of `fft`.
Var ifft(Var z, const FftOptions& options = {});
Var ifft(Var z, Integral auto axis) { return ifft(z, FftOptions{Axis(axis).index}); }

/// The first n / 2 + 1 terms of the transform of a real signal. The others are their conjugates.
Var rfft(Var x, const FftOptions& options = {});
Var rfft(Var x, Integral auto axis) { return rfft(x, FftOptions{Axis(axis).index}); }
/// The inverse of `rfft`. From m terms it makes 2 (m - 1) samples, so give an odd `length`
/// yourself.
Var irfft(Var z, const FftOptions& options = {});
Var irfft(Var z, Integral auto axis) { return irfft(z, FftOptions{Axis(axis).index}); }

}  // namespace pullback
#pragma GCC visibility pop
