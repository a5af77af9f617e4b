#include "kernels/winograd/winograd.hpp"

#include <algorithm>
#include <utility>

#include "kernels/winograd/blocking.hpp"
#include "kernels/winograd/product.hpp"
#include "kernels/winograd/transform.hpp"

namespace pullback::kernels::winograd {

bool applies(const ConvShape& shape) {
  const auto fits = [](const WindowAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1 && axis.input > 0 &&
           axis.output > 0;
  };
  return shape.window.size() == 2 && std::ranges::all_of(shape.window, fits) && shape.groups == 1 &&
         shape.batch > 0 && shape.input_channels > 0 && shape.output_channels > 0;
}

bool pays(Pass pass, const ConvShape& shape) {
  if (!applies(shape)) return false;
  // The direct method runs at two vector multiply-adds a cycle, at best. It is the more accurate
  // one, so it also keeps the convolutions that are too small to matter.
  constexpr double least_saving = 20e3;
  const std::int64_t pixels = shape.batch * shape.window[0].output * shape.window[1].output;
  const double direct = 9 * static_cast<double>(pixels) *
                        static_cast<double>(shape.input_channels * shape.output_channels) /
                        static_cast<double>(2 * transforms().lanes);
  return direct > least_saving &&
         choose_blocking(pass, operands_of(pass, shape).shape()).cost < direct - least_saving;
}

ScratchKernel kernel(Pass pass, const ConvShape& shape, int threads, Epilogue epilogue) {
  const Operands operands = operands_of(pass, shape);
  return product_kernel(operands, choose_blocking(pass, operands.shape()), threads,
                        std::move(epilogue));
}

}  // namespace pullback::kernels::winograd
