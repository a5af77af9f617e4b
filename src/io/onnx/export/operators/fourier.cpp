// Fourier transforms, as DFT, whose inverse alone divides by the length.
#include "ops/fft/shared/fourier.hpp"

#include "io/onnx/export/exporter.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback::onnx::exporting {
namespace {

Var emit_dft(const Call& op, Var x, const Shape& shape, bool inverse, bool onesided) {
  const Var y =
      op.emit_as({x.dtype(), shape}, "DFT", {x, Var(), op.scalar(ops::signal_axis(op))},
                 {{"inverse", std::int64_t{inverse}}, {"onesided", std::int64_t{onesided}}});
  const double power = (inverse ? 1 : 0) - ops::norm_power(op, inverse);
  return power == 0 ? y : y * pow(op.scalar(ops::signal_length(op), x.dtype()), power);
}

template <bool inverse>
Results export_complex_transform(const Call& op) {
  // A reader must see that the last extent is 2, and not 1.
  const Shape& shape = op.output().shape();
  const Var z = op.input().shape() == shape ? op.input() : reshape(op.input(), shape);
  return {emit_dft(op, z, shape, inverse, false)};
}

Results export_rfft(const Call& op) {
  return {emit_dft(op, unsqueeze(op.input(), -1), op.output().shape(), false, true)};
}

// Not all runtimes invert one side, so this writes out the other: z[n - k] = conjugate z[k].
Results export_irfft(const Call& op) {
  const std::int64_t axis = ops::signal_axis(op);
  const Dim n = ops::signal_length(op);
  const Var k = range(op.graph(), n);
  const Var image = op.scalar(n) - k;
  const Var whole = gather(op.input(), minimum(k, image), axis);
  const Var negated = stack({k<0, k> image}, -1);
  Shape along = ops::with_extent(Shape(whole.rank(), 1), axis, n);
  along.back() = 2;
  const Var spectrum = where(reshape(negated, along), -whole, whole);
  return {emit_dft(op, spectrum, spectrum.shape(), true, false)[{ellipsis, 0}]};
}

}  // namespace

Exporters fourier_exporters() {
  return {
      {"fft", export_complex_transform<false>, wide_floats},
      {"ifft", export_complex_transform<true>, wide_floats},
      {"irfft", export_irfft, wide_floats},
      {"rfft", export_rfft, wide_floats},
  };
}

}  // namespace pullback::onnx::exporting
