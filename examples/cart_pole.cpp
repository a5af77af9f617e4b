// Trajectory optimisation: Ipopt solves the problem of cart_pole.hpp from Pullback's sparse
// Jacobian and Hessian. The cart must move by 1 m and stay within 2 m, with a force of at most 20
// N.
#include "cart_pole.hpp"

#include <IpIpoptApplication.hpp>
#include <IpTNLP.hpp>
#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>
#include <numbers>

namespace {

using namespace pullback;
using Ipopt::Index;

constexpr Index steps = 200, width = 5, unknowns = (steps + 1) * width, constraints = steps * 4;
constexpr std::array<double, 4> goal = {1, std::numbers::pi, 0, 0};

class SwingUp : public Ipopt::TNLP {
 public:
  double optimum = 0;

  bool get_nlp_info(Index& n, Index& m, Index& in_jacobian, Index& in_hessian,
                    IndexStyleEnum& style) override {
    n = unknowns;
    m = constraints;
    in_jacobian = static_cast<Index>(jacobian_.rows.size());
    in_hessian = static_cast<Index>(hessian_.rows.size());
    style = C_STYLE;
    return true;
  }

  bool get_bounds_info(Index /*n*/, double* low, double* high, Index m, double* least,
                       double* most) override {
    constexpr std::array<double, width> limits = {2, 1e20, 1e20, 1e20, 20};
    for (Index i = 0; i < unknowns; ++i) {
      high[i] = limits[i % width];
      low[i] = -high[i];
    }
    for (Index i = 0; i < 4; ++i) {
      low[i] = high[i] = 0;
      low[steps * width + i] = high[steps * width + i] = goal[i];
    }
    std::fill_n(least, m, 0);
    std::fill_n(most, m, 0);
    return true;
  }

  // A straight line from rest to the goal.
  bool get_starting_point(Index n, bool /*sets_z*/, double* z, bool /*sets_bounds*/,
                          double* /*low*/, double* /*high*/, Index /*m*/, bool /*sets_multipliers*/,
                          double* /*multipliers*/) override {
    for (Index i = 0; i < n; ++i) {
      const Index time = i / width;
      z[i] = i % width < 4 ? goal[i % width] * time / steps : 0;
    }
    return true;
  }

  bool eval_f(Index /*n*/, const double* z, bool /*is_new*/, double& value) override {
    return compute(effort_, &value, z);
  }
  bool eval_grad_f(Index /*n*/, const double* z, bool /*is_new*/, double* values) override {
    return compute(gradient_, values, z);
  }
  bool eval_g(Index /*n*/, const double* z, bool /*is_new*/, Index /*m*/, double* values) override {
    return compute(defects_, values, z);
  }
  // Without room for values, Ipopt asks for the pattern.
  bool eval_jac_g(Index /*n*/, const double* z, bool /*is_new*/, Index /*m*/, Index /*count*/,
                  Index* rows, Index* columns, double* values) override {
    return values != nullptr ? compute(jacobian_.values, values, z)
                             : tell(jacobian_, rows, columns);
  }
  bool eval_h(Index /*n*/, const double* z, bool /*is_new*/, double weight, Index /*m*/,
              const double* multipliers, bool /*are_new*/, Index /*count*/, Index* rows,
              Index* columns, double* values) override {
    if (values == nullptr) return tell(hessian_, rows, columns);
    return compute(hessian_.values, values, z,
                   {{weight_, Tensor::scalar(weight)},
                    {multipliers_, Tensor::borrow(float64, {steps, 4}, multipliers)}});
  }

  void finalize_solution(Ipopt::SolverReturn /*status*/, Index /*n*/, const double* /*z*/,
                         const double* /*low*/, const double* /*high*/, Index /*m*/,
                         const double* /*defects*/, const double* /*multipliers*/, double value,
                         const Ipopt::IpoptData* /*data*/,
                         Ipopt::IpoptCalculatedQuantities* /*more*/) override {
    optimum = value;
  }

 private:
  bool compute(Var wanted, double* values, const double* z, Feeds feeds = {}) {
    feeds.push_back({z_, Tensor::borrow(float64, {steps + 1, width}, z)});
    const Tensor result = interpreter_.run(wanted, feeds);
    std::ranges::copy(result.values<double>(), values);
    return true;
  }

  static bool tell(const SparseMatrix& matrix, Index* rows, Index* columns) {
    const auto narrow = [](std::int64_t i) { return static_cast<Index>(i); };
    std::ranges::transform(matrix.rows, rows, narrow);
    std::ranges::transform(matrix.columns, columns, narrow);
    return true;
  }

  Graph graph_;
  Var z_ = graph_.input("z", float64, {steps + 1, width});
  Var weight_ = graph_.input("weight", float64, {});
  Var multipliers_ = graph_.input("multipliers", float64, {steps, 4});
  Var effort_ = cart_pole::effort(z_);
  Var defects_ = cart_pole::defects(z_);
  Var gradient_ = grad(effort_, z_);
  SparseMatrix jacobian_ = sparse_jacobian(defects_, z_);
  SparseMatrix hessian_ = sparse_hessian(weight_ * effort_ + sum(multipliers_ * defects_), z_);
  Interpreter interpreter_{graph_};
};

}  // namespace

int main() try {
  auto* const problem = new SwingUp;
  const Ipopt::SmartPtr<Ipopt::TNLP> owner = problem;
  const Ipopt::SmartPtr<Ipopt::IpoptApplication> ipopt = IpoptApplicationFactory();
  ipopt->Options()->SetIntegerValue("print_level", 3);
  if (ipopt->Initialize() != Ipopt::Solve_Succeeded ||
      ipopt->OptimizeTNLP(owner) != Ipopt::Solve_Succeeded)
    throw Error("Ipopt has found no solution.");
  // What CasADi 3.8 finds with its own derivatives, from the same start.
  constexpr double reference = 58.8278255388;
  std::cout.precision(10);
  std::cout << "least effort: " << problem->optimum << " (CasADi: " << reference << ")\n";
  return std::abs(problem->optimum - reference) < 1e-6 * reference ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
