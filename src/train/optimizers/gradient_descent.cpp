#include "train/optimizers/gradient_descent.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "pullback/ops/control.hpp"
#include "pullback/ops/math.hpp"
#include "train/checkpoint/stored.hpp"
#include "train/metrics/prediction.hpp"
#include "train/non_finite.hpp"

namespace pullback {

GradientDescent::GradientDescent(const Minimization& problem, const TrainerOptions& options)
    : problem_(problem),
      running_{.threads = options.threads, .observer = options.observer},
      processes_(options.processes.get()),
      builder_(problem, options),
      clipped_(builder_.prepare(problem.gradients)),
      norm_(options.check_gradients || options.clip_norm ? squared_norm(clipped_) : Var()),
      whole_(problem.inputs, with_guards(builder_.rate()), builder_.build(clipped_), running_) {}

// The outputs of a plan that takes a batch. A run that throws stores nothing.
std::vector<Var> GradientDescent::with_guards(Var second) const {
  std::vector<Var> outputs = {check_finite(problem_.loss), second, summed_or_zero(problem_.terms)};
  if (norm_.exists()) outputs.push_back(check_finite(norm_));
  return outputs;
}

std::span<const Tensor> GradientDescent::run_guarded(Objective& objective,
                                                     std::span<const Tensor> batch) const {
  PreparedPlan& plan = objective.prepare(batch);
  try {
    return objective.run(plan, batch);
  } catch (const LimitError&) {
    throw;
  } catch (const Error&) {
    report_non_finite("the loss", problem_.loss, problem_.inputs, batch, running_.threads);
    if (norm_.exists())
      report_non_finite("the gradient", norm_, problem_.inputs, batch, running_.threads);
    throw;
  }
}

GradientDescent::Halves& GradientDescent::halves() {
  if (halves_) return *halves_;
  Graph& graph = problem_.loss.graph();
  const Var weight = batch_weight(problem_.loss, problem_.inputs);
  const Var scale = graph.input("optimizer/scale", float64, {});
  std::vector<Var> sums, means(problem_.parameters.size());
  std::vector<Update> additions;
  for (const bool is_averaged : {true, false}) {
    const Var term = is_averaged ? problem_.terms.averaged : problem_.terms.summed;
    if (!term.exists()) continue;
    const std::vector<Var> gradients =
        term == problem_.loss ? problem_.gradients : problem_.gradients_of(term);
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      const Var parameter = problem_.parameters[i];
      const auto times = [&](Var factor, Var x) {
        return is_averaged ? cast(factor, x.dtype()) * x : x;
      };
      const Var sum = graph.state(fmt::format("optimizer/{}/{}_sum", parameter.name(),
                                              is_averaged ? "weighted" : "gradient"),
                                  Tensor(gradients[i].dtype(), parameter.value().shape()));
      sums.push_back(sum);
      additions.push_back({sum, sum + times(weight, gradients[i])});
      means[i] = means[i].exists() ? means[i] + times(scale, sum) : times(scale, sum);
    }
  }
  halves_.emplace(
      Halves{sums,
             {problem_.inputs, with_guards(weight), additions, running_},
             {{scale}, {builder_.rate()}, builder_.build(builder_.prepare(means)), running_}});
  if (processes_) {
    std::vector<Var> statistics;
    for (const Var state : problem_.updated_state) {
      (is_floating(state.dtype()) ? statistics : halves_->counters).push_back(state);
    }
    halves_->exchange.emplace(*processes_, sums, statistics);
  }
  return *halves_;
}

void GradientDescent::prepare(std::span<const Tensor> batch, bool to_accumulate) {
  (to_accumulate || processes_ ? halves().adding : whole_).prepare(batch);
}

double GradientDescent::step(std::span<const Tensor> batch) {
  if (processes_ || has_accumulated()) {
    accumulate(batch);
    return update();
  }
  const std::span<const Tensor> results = run_guarded(whole_, batch);
  learning_rate_ = results[1].values<double>().front();
  summed_loss_ = results[2].item();
  return results[0].item();
}

void GradientDescent::scale_learning_rate(double factor) {
  require_in_range("scale_learning_rate", {"the factor", factor});
  edit_value(builder_.rate_scale()).mutable_values<double>().front() *= factor;
}

double GradientDescent::accumulate(std::span<const Tensor> batch) {
  const std::span<const Tensor> results = run_guarded(halves().adding, batch);
  const double loss = results[0].item();
  const double weight = results[1].item();
  const bool has_rows = !batch.empty() && batch.front().rank() > 0;
  totals_.batches += 1;
  totals_.rows += has_rows ? static_cast<double>(batch.front().shape().front()) : 1;
  totals_.weight += weight;
  totals_.summed_loss += results[2].item();
  totals_.weighted_loss += weight * (loss - results[2].item());
  return loss;
}

void GradientDescent::combine_processes() {
  std::array all = {totals_.batches, totals_.rows, totals_.weight, totals_.weighted_loss,
                    totals_.summed_loss};
  processes_->all_reduce(all);
  const double own_rows = totals_.rows;
  totals_ = {all[0], all[1], all[2], all[3], all[4]};
  if (totals_.rows == 0) return;
  halves().exchange->run(own_rows / totals_.rows);
  copy_from_first(*processes_, halves().counters);
}

double GradientDescent::update() {
  if (processes_) combine_processes();
  if (!has_accumulated()) fail("there is no gradient to update from. Accumulate a batch first.");
  Halves& parts = halves();
  const double scale = totals_.weight == 0 ? 0 : 1 / totals_.weight;
  parts.scale.mutable_values<double>().front() = scale;
  learning_rate_ = parts.updating.run({&parts.scale, 1}).front().item();
  summed_loss_ = totals_.summed_loss;
  const double loss = summed_loss_ + totals_.weighted_loss * scale;
  discard_accumulated();
  return loss;
}

void GradientDescent::discard_accumulated() {
  if (!has_accumulated()) return;
  for (const Var sum : halves_->sums) {
    Tensor& value = edit_value(sum);
    std::fill_n(static_cast<char*>(value.mutable_data()), value.byte_size(), '\0');
  }
  totals_ = {};
}

}  // namespace pullback
