// Derivatives, solvers and gradient checks.
#include "python/casters.hpp"
#include "python/interruption.hpp"

namespace pullback::python {
namespace {

using Map = std::function<Var(Var)>;

void bind_solvers(nb::module_& module) {
  module
      .def(
          "find_root",
          [](const Map& f, Var guess, std::optional<double> tolerance,
             std::int64_t max_iterations) {
            return find_root(f, guess, {tolerance, max_iterations});
          },
          "f"_a, "guess"_a, nb::kw_only(), "tolerance"_a = nb::none(),
          "max_iterations"_a = RootOptions().max_iterations, "A z at which f(z) is zero.")
      .def(
          "conjugate_gradient",
          [](const Map& times, Var b, std::optional<double> tolerance,
             std::optional<std::int64_t> max_iterations, const std::optional<Map>& preconditioner) {
            return conjugate_gradient(
                times, b, {tolerance, max_iterations, preconditioner.value_or(nullptr)});
          },
          "times"_a, "b"_a, nb::kw_only(), "tolerance"_a = nb::none(),
          "max_iterations"_a = nb::none(), "preconditioner"_a = nb::none(),
          "The x with times(x) = b, for a symmetric, positive definite map.")
      .def(
          "odeint",
          [](const std::function<Var(Var, Var)>& f, Var y0, Var times, double rtol, double atol,
             std::int64_t max_steps) { return odeint(f, y0, times, {rtol, atol, max_steps}); },
          "f"_a, "y0"_a, "times"_a, nb::kw_only(), "rtol"_a = OdeOptions().rtol,
          "atol"_a = OdeOptions().atol, "max_steps"_a = OdeOptions().max_steps,
          "The solution of dy/dt = f(y, t) at each of the times.");
}

GradcheckReport check_gradients(const OneOrMore& outputs, const std::optional<FeedMap>& given,
                                const Vars& wrt, int order, double step, double rtol, double atol,
                                std::int64_t max_elements, std::uint64_t seed, int threads) {
  if (outputs.variables.empty()) throw Error("gradcheck: there are no outputs.");
  std::vector<Tensor> keep;
  const Feeds feeds = to_feeds(outputs.variables[0].graph(), given, keep);
  return interruptible([&] {
    return gradcheck(outputs.variables, feeds,
                     {wrt, order, step, rtol, atol, max_elements, seed, threads});
  });
}

void bind_gradcheck(nb::module_& module) {
  nb::class_<GradcheckReport>(module, "GradcheckReport", "It is true if the check has passed.")
      .def_ro("passed", &GradcheckReport::passed)
      .def_ro("faulty_op", &GradcheckReport::faulty_op)
      .def("__bool__", [](const GradcheckReport& self) { return self.passed; })
      .def("__repr__", [](const GradcheckReport& self) { return to_string(self); });
  const GradcheckOptions usual;
  module.def("gradcheck", check_gradients, "outputs"_a, "feeds"_a = nb::none(), nb::kw_only(),
             "wrt"_a = nb::tuple(), "order"_a = usual.order, "step"_a = usual.step,
             "rtol"_a = usual.rtol, "atol"_a = usual.atol, "max_elements"_a = usual.max_elements,
             "seed"_a = usual.seed, "threads"_a = usual.threads,
             "Compares gradients with central differences, in float64.");
}

}  // namespace

void bind_derivatives(nb::module_& module) {
  module
      .def(
          "grad",
          [](Var y, Var x, std::optional<Var> seed) { return grad(y, x, seed.value_or(Var())); },
          "y"_a, "x"_a, "seed"_a = nb::none(), "The gradient of sum(y), or of sum(y * seed).")
      .def(
          "grad",
          [](Var y, const Vars& xs, std::optional<Var> seed) {
            return grad(y, xs, seed.value_or(Var()));
          },
          "y"_a, "xs"_a, "seed"_a = nb::none())
      .def(
          "vjp",
          [](const OneOrMore& ys, const OneOrMore& xs, const OneOrMore& cotangents) {
            return OneOrMore{vjp(ys.variables, xs.variables, cotangents.variables), xs.is_one};
          },
          "ys"_a, "xs"_a, "cotangents"_a,
          "For each x, the gradient of the sum of ys times their cotangents.")
      .def(
          "jvp",
          [](const OneOrMore& ys, const OneOrMore& xs, const OneOrMore& tangents) {
            return OneOrMore{jvp(ys.variables, xs.variables, tangents.variables), ys.is_one};
          },
          "ys"_a, "xs"_a, "tangents"_a,
          "For each y, its rate of change as the xs move along their tangents.")
      .def(
          "hvp",
          [](Var y, const OneOrMore& xs, const OneOrMore& vectors) {
            return OneOrMore{hvp(y, xs.variables, vectors.variables), xs.is_one};
          },
          "y"_a, "xs"_a, "vectors"_a, "The Hessian of sum(y) times a vector.")
      .def("jacobian", jacobian, "y"_a, "x"_a, "The derivative of each element of y by each of x.")
      .def("hessian", hessian, "y"_a, "x"_a, "The second derivatives of sum(y).");
  using Sparse = std::tuple<Var, Tensor, Tensor>;
  const auto sparse = [](SparseMatrix (*build)(Var, Var)) {
    return [build](Var y, Var x) {
      const auto [values, rows, columns] = build(y, x);
      return Sparse{values, Tensor::from({std::ssize(rows)}, rows),
                    Tensor::from({std::ssize(columns)}, columns)};
    };
  };
  module
      .def("sparse_jacobian", sparse(sparse_jacobian), "y"_a, "x"_a,
           "The values, rows and columns of the elements that may be other than 0.")
      .def("sparse_hessian", sparse(sparse_hessian), "y"_a, "x"_a,
           "The same for the lower triangle of the Hessian of sum(y).");
  bind_solvers(module);
  bind_gradcheck(module);
}

}  // namespace pullback::python
