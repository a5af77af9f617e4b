#include "derivatives.hpp"

#include <cmath>
#include <map>

#include "../examples/cart_pole.hpp"

namespace pullback::bench {
namespace {

// Numbers without a pattern, which each engine can make for itself.
Tensor scattered(DType dtype, const Ints& shape, double scale) {
  Tensor values(float64, shape);
  double i = 0;
  for (double& value : values.mutable_values<double>()) {
    i += 1;
    value = scale * std::sin(0.37 * i * i);
  }
  return values.cast(dtype);
}

Var fed(DerivativeCase& work, const Tensor& value) {
  work.inputs.push_back(value);
  return work.graph.input("x" + std::to_string(work.inputs.size()), value.dtype(),
                          to_shape(value.shape()));
}

Var network_derivative(DerivativeCase& work, DType dtype, const Ints& widths,
                       Var (*derive)(Var, Var)) {
  const Var x = fed(work, scattered(dtype, {widths[0]}, 1));
  Var y = x;
  for (std::size_t i = 1; i < widths.size(); ++i) {
    const double scale = 1 / std::sqrt(widths[i - 1]);
    const NameScope scope = work.graph.scope("layer" + std::to_string(i));
    y = matmul(y, work.graph.parameter("w", scattered(dtype, {widths[i - 1], widths[i]}, scale))) +
        work.graph.parameter("b", scattered(dtype, {widths[i]}, 0.1));
    if (i + 1 < widths.size()) y = tanh(y);
  }
  return derive(y, x);
}

Var lennard_jones_gradient(DerivativeCase& work) {
  const Var x = fed(work, scattered(float64, {200, 3}, 10));
  const Var is_self = eye(work.graph, 200, {.dtype = boolean});
  const Var squared = sum(square(x[{Slice(), newaxis}] - x), -1);
  const Var inverse = 1 / where(is_self, 1, squared);
  const Var sixth = inverse * inverse * inverse;
  return grad(2 * sum(sixth * sixth - sixth), x);
}

Var pendulum_gradient(DerivativeCase& work) {
  constexpr double dt = 0.002;
  const Var angle = fed(work, Tensor::scalar(1.0)), speed = fed(work, Tensor::scalar(0.0));
  const Var gravity = fed(work, Tensor::scalar(9.81)), damping = fed(work, Tensor::scalar(0.1));
  const auto push = [&](Var q, Var v) { return -gravity * sin(q) - damping * v; };
  const auto step = [&](const Vars& state, const Vars& /*slices*/) {
    const Var q = state[0], v = state[1];
    const Var middle_q = q + dt / 2 * v, middle_v = v + dt / 2 * push(q, v);
    return ScanResult{{q + dt * middle_v, v + dt * push(middle_q, middle_v)}, {}};
  };
  const Vars last = scan({angle, speed}, {}, step, {.length = 5000}).carry;
  return stack(grad(square(last[0]) + square(last[1]), {angle, speed, gravity, damping}));
}

Var heat_equation(DerivativeCase& work, bool differentiates) {
  const Var start = fed(work, scattered(float64, {128, 128}, 1));
  const auto step = [&](const Vars& state, const Vars& /*slices*/) {
    const Var u = state[0];
    const Var around = roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + roll(u, -1, 1);
    return ScanResult{{u + 0.1 * (around - 4 * u)}, {}};
  };
  const Var energy = sum(square(scan({start}, {}, step, {.length = 1000}).carry[0]));
  return differentiates ? grad(energy, start) : energy;
}

// The summary is the product with a vector, which does not depend on the order of the entries.
Var sparse_values(DerivativeCase& work, const SparseMatrix& matrix, std::int64_t rows) {
  work.summary = [matrix, rows](const Tensor& values) {
    std::vector<double> product(rows);
    for (std::int64_t i = 0; i < values.size(); ++i)
      product[matrix.rows[i]] += values.values<double>()[i] * std::cos(matrix.columns[i]);
    return product;
  };
  return matrix.values;
}

Var cart_pole_derivative(DerivativeCase& work, bool is_hessian) {
  constexpr std::int64_t stages = 1000;
  const Var z = fed(work, scattered(float64, {stages + 1, 5}, 1));
  const Var defects = cart_pole::defects(z);
  if (!is_hessian) return sparse_values(work, sparse_jacobian(defects, z), 4 * stages);
  const Var multipliers = fed(work, scattered(float64, {stages, 4}, 1));
  const Var lagrangian = cart_pole::effort(z) + sum(multipliers * defects);
  return sparse_values(work, sparse_hessian(lagrangian, z), 5 * (stages + 1));
}

}  // namespace

DerivativeCase build_derivative(const std::string& name) {
  using Work = DerivativeCase&;
  const std::map<std::string, Var (*)(Work)> cases = {
      {"jacobian-square",
       [](Work w) { return network_derivative(w, float32, {64, 256, 256, 64}, jacobian); }},
      {"jacobian-tall",
       [](Work w) { return network_derivative(w, float32, {6, 128, 128, 1000}, jacobian); }},
      {"hessian",
       [](Work w) { return network_derivative(w, float64, {48, 128, 128, 1}, hessian); }},
      {"lennard-jones", lennard_jones_gradient},
      {"pendulum", pendulum_gradient},
      {"heat", [](Work w) { return heat_equation(w, false); }},
      {"heat-gradient", [](Work w) { return heat_equation(w, true); }},
      {"cart-pole-jacobian", [](Work w) { return cart_pole_derivative(w, false); }},
      {"cart-pole-hessian", [](Work w) { return cart_pole_derivative(w, true); }},
  };
  DerivativeCase work;
  work.graph.set_outputs({cases.at(name)(work)});
  return work;
}

}  // namespace pullback::bench
