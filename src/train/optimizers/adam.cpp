// Adam and AdaMax (Kingma and Ba, 2015), and their descendants.
#include "pullback/ops/math.hpp"
#include "train/optimizers/optimizer.hpp"

namespace pullback {
namespace {

// `formula` is called with the descent, the options and the first moment.
template <class Options, class Formula>
detail::OptimizerRule adam_like(const char* name, const Options& options, Formula formula) {
  return {name,
          options.learning_rate,
          options.weight_decay,
          {{"beta1", options.beta1, 1}, {"beta2", options.beta2, 1}, {"epsilon", options.epsilon}},
          [options, formula](const Descent& descent) {
            return formula(descent, options,
                           descent.running_mean("first_moment", descent.gradient, options.beta1));
          }};
}

// The weight that a running mean has given to all of its terms so far.
Var bias_correction(const Descent& descent, double beta) { return 1 - pow(beta, descent.step); }

Var second_moment(const Descent& descent, double beta) {
  return descent.running_mean("second_moment", square(descent.gradient), beta);
}

// rate * (m / c1) / (sqrt(v / c2) + epsilon), with the corrections moved into two scalars.
Var corrected_ratio(const Descent& descent, const AdamOptions& options, Var m, Var v) {
  const Var root_c2 = sqrt(bias_correction(descent, options.beta2));
  const Var rate = descent.rate * root_c2 / bias_correction(descent, options.beta1);
  return descent.narrow(rate) * m / (sqrt(v) + descent.narrow(options.epsilon * root_c2));
}

Var adam_formula(const Descent& descent, const AdamOptions& options, Var m) {
  return corrected_ratio(descent, options, m, second_moment(descent, options.beta2));
}

// PyTorch's SparseAdam leaves epsilon uncorrected.
Var lazy_adam_formula(const Descent& descent, const AdamOptions& options, Var m) {
  if (!descent.is_table) return adam_formula(descent, options, m);
  const Var rate = descent.rate * sqrt(bias_correction(descent, options.beta2)) /
                   bias_correction(descent, options.beta1);
  return descent.narrow(rate) * m / (sqrt(second_moment(descent, options.beta2)) + options.epsilon);
}

// Reddi et al. (2018).
Var amsgrad_formula(const Descent& descent, const AdamOptions& options, Var m) {
  const Var v = second_moment(descent, options.beta2);
  const Var peak = descent.moment("peak", 0, [&](Var old) { return maximum(old, v); });
  return corrected_ratio(descent, options, m, peak);
}

// Algorithm 2 of Zhuang et al. (2020), which adds epsilon inside the running mean too.
Var adabelief_formula(const Descent& descent, const AdamOptions& options, Var m) {
  const Var s = descent.moment("variance", 0, [&](Var old) {
    return options.beta2 * old + (1 - options.beta2) * square(descent.gradient - m) +
           options.epsilon;
  });
  return corrected_ratio(descent, options, m, s);
}

Var adamax_formula(const Descent& descent, const AdamaxOptions& options, Var m) {
  const Var u = descent.moment("peak", 0, [&](Var old) {
    return maximum(options.beta2 * old, abs(descent.gradient) + options.epsilon);
  });
  return descent.narrow(descent.rate / bias_correction(descent, options.beta1)) * m / u;
}

// Dozat (2016): a blend of this gradient and of the moment as the next step would weigh it.
Var nadam_formula(const Descent& descent, const NadamOptions& options, Var m) {
  const auto momentum_at = [&](Var step) {
    return options.beta1 * (1 - 0.5 * pow(0.96, step * options.momentum_decay));
  };
  const Var now = momentum_at(descent.step);
  const Var next = momentum_at(descent.step + 1);
  const Var product = descent.scalar("momentum_product", 1, [&](Var old) { return old * now; });
  const Var root_c2 = sqrt(bias_correction(descent, options.beta2));
  const Var rate = descent.rate * root_c2;
  const Var blend = descent.narrow(rate * (1 - now) / (1 - product)) * descent.gradient +
                    descent.narrow(rate * next / (1 - product * next)) * m;
  const Var v = second_moment(descent, options.beta2);
  return blend / (sqrt(v) + descent.narrow(options.epsilon * root_c2));
}

}  // namespace

Optimizer adam(const AdamOptions& options) {
  return adam_like("adam", options, adam_formula).optimizer();
}

Optimizer lazy_adam(const AdamOptions& options) {
  detail::OptimizerRule rule = adam_like("lazy_adam", options, lazy_adam_formula);
  rule.idle_rows = IdleRows::are_skipped;
  return rule.optimizer();
}

// Loshchilov and Hutter (2019).
Optimizer adamw(const AdamwOptions& options) {
  require_in_range("adamw", {"weight_decay", options.weight_decay});
  const AdamOptions plain = {options.learning_rate, options.beta1, options.beta2, options.epsilon};
  return adam_like("adamw", plain, adam_formula)
      .optimizer()
      .with_decoupled_decay(options.weight_decay);
}

Optimizer amsgrad(const AdamOptions& options) {
  return adam_like("amsgrad", options, amsgrad_formula).optimizer();
}

Optimizer adabelief(const AdamOptions& options) {
  return adam_like("adabelief", options, adabelief_formula).optimizer();
}

Optimizer adamax(const AdamaxOptions& options) {
  return adam_like("adamax", options, adamax_formula).optimizer();
}

Optimizer nadam(const NadamOptions& options) {
  detail::OptimizerRule rule = adam_like("nadam", options, nadam_formula);
  rule.others.push_back({"momentum_decay", options.momentum_decay});
  return rule.optimizer();
}

}  // namespace pullback
