#include "ops/fft/shared/fourier.hpp"

#include <cmath>

#include "graph/op_names.hpp"
#include "graph/transaction.hpp"
#include "kernels/fft/fft.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback::ops {
namespace {

std::int64_t fourier_axis(Var x, bool is_complex, std::int64_t axis) {
  if (!is_complex) return normalize_axis(axis, x);
  if (x.rank() < 2 || differ(x.dim(-1), 2)) {
    fail(
        "{} is no complex signal, whose last axis holds the 2 parts of each number. For a real "
        "one, use rfft, or stack it with zeros.",
        x);
  }
  const std::int64_t rank = x.rank() - 1;
  if (axis < -rank || axis >= rank) {
    fail(
        "axis {} is out of range for the complex signal {}. Without the last, its axes are {} to "
        "{}.",
        axis, x, -rank, rank - 1);
  }
  return axis < 0 ? axis + rank : axis;
}

void require_samples(const Dim& length) {
  if (is_less(length, 1) == Truth::yes)
    fail("the signal's length is {}, but must be at least 1.", length);
}

Types infer_fourier(const Inference& op, FourierKind kind) {
  const Var x = op.input();
  const std::int64_t axis = signal_axis(op);
  const Dim length = signal_length(op);
  require_samples(length);
  if (kind.is_real && kind.is_inverse && differ(x.dim(axis), length / 2 + 1))
    fail("{} samples have {} terms, which axis {} of {} does not hold.", length, length / 2 + 1,
         axis, x);
  Shape shape = subshape(x.shape(), 0, x.rank() - (kind.takes_complex() ? 1 : 0));
  if (kind.is_real) shape[axis] = kind.is_inverse ? length : length / 2 + 1;
  if (!kind.is_real || !kind.is_inverse) shape.emplace_back(2);
  return {{x.dtype(), shape}};
}

Kernel bind_fourier(Binding& op, FourierKind kind) {
  const Shape& signal = (kind.is_inverse ? op.output() : op.input()).shape();
  const kernels::AroundAxis shape = around_axis(
      subshape(signal, 0, std::ssize(signal) - (kind.is_real ? 0 : 1)), signal_axis(op));
  const auto length = static_cast<double>(shape.extent);
  op.count_flops(2.5 * static_cast<double>(element_count(signal).value()) * std::log2(length));
  const double scale = std::pow(length, -norm_power(op, kind.is_inverse));
  return with_scratch(
      op, kernels::fourier_kernel(op.input().dtype(), {kind.is_real, kind.is_inverse, shape, scale},
                                  op.threads()));
}

Samples fourier_samples(Sampler& make, FourierKind kind) {
  const auto call = [&](Ints shape, std::int64_t axis, FftNorm norm) {
    Attrs attrs = {{"axis", axis}, {"norm", norm}};
    if (kind.is_real && kind.is_inverse) {
      std::int64_t& extent = shape[axis < 0 ? axis + std::ssize(shape) : axis];
      attrs.emplace_back("length", extent);
      extent = extent / 2 + 1;
    }
    if (kind.takes_complex()) shape.push_back(2);
    return Sample{{make.floats(shape)}, attrs};
  };
  Samples samples = {
      call({2, 6}, -1, FftNorm::backward),
      call({5, 2}, 0, FftNorm::ortho),
      call({2, 4, 3}, -2, FftNorm::forward),
      call({1}, 0, FftNorm::backward),
      call({0, 3}, 1, FftNorm::backward),
      call({0}, 0, FftNorm::backward),
      {{make.floats({3, 2})}, {{"axis", 2}}, "out of range"},
  };
  samples[5].error = "at least 1";
  if (kind.takes_complex()) samples.push_back({{make.floats({4, 3})}, {}, "no complex signal"});
  if (kind.is_real && kind.is_inverse) {
    samples.push_back({{make.floats({3, 2})}});
    samples.push_back({{make.floats({3, 2})}, {{"length", 6}}, "6 samples have 4 terms"});
  }
  return samples;
}

}  // namespace

Var apply_fourier(std::string_view op, FourierKind kind, Var x, const FftOptions& options) {
  Transaction transaction(x.graph());
  Attrs attrs = {{"axis", options.axis}, {"norm", options.norm}};
  const bool takes_half = kind.is_real && kind.is_inverse;
  if (takes_half) attrs.emplace_back("length", options.length);
  if (options.length) {
    with_context([&] { return op; },
                 [&] {
                   require_samples(*options.length);
                   const std::int64_t axis = fourier_axis(x, kind.takes_complex(), options.axis);
                   const Dim missing =
                       (takes_half ? *options.length / 2 + 1 : *options.length) - x.dim(axis);
                   if (missing != 0) x = pad(x, {0, missing}, {.axes = axis});
                 });
  }
  const Var y = apply_op(op, {x}, attrs);
  transaction.commit();
  return y;
}

OpDef fourier(OpDef op, FourierKind kind) {
  op.inputs = {{kind.takes_complex() ? "z" : "x"}};
  op.domain = Domain::floating;
  op.attrs = {{"axis", AttrType::integer, -1},
              {"norm", AttrType::text, "backward", {"backward", "ortho", "forward"}}};
  if (kind.is_real && kind.is_inverse) op.attrs.push_back({"length", AttrType::dim, Attr()});
  op.infer = [kind](const Inference& node) { return infer_fourier(node, kind); };
  op.jvp = [](const Forward& node) { return reapply(node, {node.tangent()}); };
  op.axes = {Carried::leading, {"axis"}};
  op.kernel = [kind](Binding& node) { return bind_fourier(node, kind); };
  op.samples = [kind](Sampler& make) { return fourier_samples(make, kind); };
  return op;
}

std::int64_t signal_axis(const Node& op) {
  return fourier_axis(op.input(), !op.is(op::rfft), op.integer("axis"));
}

Dim signal_length(const Node& op) {
  const Dim& extent = op.input().dim(signal_axis(op));
  if (!op.is(op::irfft)) return extent;
  return op.has("length") ? op.dim("length") : 2 * (extent - 1);
}

double norm_power(const Node& op, bool is_inverse) {
  const auto norm = op.choice<FftNorm>("norm");
  if (norm == FftNorm::ortho) return 0.5;
  return (norm == FftNorm::backward) == is_inverse ? 1 : 0;
}

FftOptions adjoint_options(const Node& op) {
  constexpr FftNorm opposite[] = {FftNorm::forward, FftNorm::ortho, FftNorm::backward};
  return {signal_axis(op), opposite[op.choice<std::size_t>("norm")], signal_length(op)};
}

Var multiplicities(const Node& op) {
  const Var spectrum = op.is(op::rfft) ? op.output() : op.input();
  const std::int64_t axis = signal_axis(op);
  const Var twice = 2 * range(op.graph(), spectrum.dim(axis));
  const Var is_paired = twice > 0 && twice < from_dim(op.graph(), signal_length(op));
  return reshape(cast(is_paired, spectrum.dtype()) + 1,
                 with_extent(Shape(spectrum.rank(), 1), axis, spectrum.dim(axis)));
}

}  // namespace pullback::ops
