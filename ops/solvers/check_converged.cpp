#include <algorithm>
#include <limits>
#include <span>
#include <string>

#include "core/dispatch.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback::ops::check_converged_op {
namespace {

Types infer(const Inference& op) {
  require_shape(op.input(1), "holds", {});
  return {like(op.input())};
}

// For formats that have no way to fail a run.
Results expand(const Node& op) {
  return {where(op.input(1), op.input(), std::numeric_limits<double>::quiet_NaN())};
}

template <class T>
std::string filled_in(std::string message, std::span<const T> figures) {
  for (const T figure : figures) {
    const std::size_t place = message.find("{}");
    if (place != std::string::npos) message.replace(place, 2, fmt::format("{:.7g}", figure));
  }
  return message;
}

Kernel kernel(Binding& op) {
  const std::int64_t count = element_count(op.input().shape()).value();
  const auto figures = static_cast<std::size_t>(element_count(op.input(2).shape()).value());
  return dispatch_floating(op.input().dtype(), [&]<class T>() -> Kernel {
    return [count, figures, message = op.text("message")](const Buffers& buffers) {
      if (!*buffers.input<bool>(1))
        fail("{}", filled_in(message, std::span(buffers.input<T>(2), figures)));
      if (buffers.output<T>() != buffers.input<T>())
        std::copy_n(buffers.input<T>(), count, buffers.output<T>());
    };
  });
}

Samples samples(Sampler& make) {
  const Attrs message = {{"message", "{} after {}"}};
  const Tensor figures = Tensor::from<double>({2}, {0.5, 3});
  return {
      {{make.floats({2, 3}), Tensor::scalar(true), figures}, message},
      {{make.floats({0}), Tensor::scalar(true), figures}, message},
      {{make.floats({}), Tensor::scalar(false), figures}, message, "0.5 after 3"},
      {{make.floats({2}), make.bools({2}), figures}, message, "must have shape []"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "check_converged",
      .summary =
          "x, unless `holds` is false, which fails the run with the figures in the message's "
          "braces. It guards the answers of solvers.",
      .inputs = {{"x"}, {"holds", Role::condition}, {"figures"}},
      .domain = Domain::floating,
      .attrs = {{"message", AttrType::text}},
      .traits = {.in_place = 0},
      .infer = infer,
      .vjp = [](const Backward& op) -> Gradients { return {op.grad()}; },
      .expand = expand,
      .kernel = kernel,
      .samples = samples,
  };
}

}  // namespace pullback::ops::check_converged_op
