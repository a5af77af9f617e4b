// Limited-memory BFGS: algorithm 7.5 of Nocedal and Wright. The graph gives losses and gradients,
// and the rest works on all parameters as one float64 vector.
#include "train/optimizers/lbfgs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"
#include "kernels/elementwise/vector_loops.hpp"
#include "train/checkpoint/stored.hpp"
#include "train/non_finite.hpp"
#include "train/objective.hpp"
#include "train/optimizers/line_search.hpp"
#include "train/optimizers/master_weights.hpp"
#include "train/optimizers/optimizer.hpp"
#include "train/optimizers/update_builder.hpp"

namespace pullback {
namespace {

using Flat = std::vector<double>;

double inner(std::span<const double> a, std::span<const double> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

void add_multiple(Flat& target, double factor, std::span<const double> source) {
  for (std::size_t i = 0; i < target.size(); ++i) target[i] += factor * source[i];
}

void append_elements(Flat& target, const Tensor& values) {
  const Flat elements = values.to_vector<double>();
  target.insert(target.end(), elements.begin(), elements.end());
}

// The latest moves s and the changes y that they made to the gradient, in two rings.
class Curvature {
 public:
  Curvature(Graph& graph, std::int64_t history, std::int64_t size)
      : history_(history),
        size_(size),
        count_(graph.state("optimizer/pairs", Tensor::scalar<std::int64_t>(0))),
        moves_(graph.state("optimizer/moves", Tensor(float64, {history, size}))),
        changes_(graph.state("optimizer/gradient_changes", Tensor(float64, {history, size}))) {}

  std::int64_t count() const { return count_.value().item<std::int64_t>(); }
  void forget() const { set_count(0); }

  // A pair that shows no upward curve would make the estimate indefinite.
  void add(const Flat& move, const Flat& change) const {
    constexpr double least_cosine = 1e-10;
    const double lengths = std::sqrt(inner(move, move) * inner(change, change));
    if (!(inner(move, change) > least_cosine * lengths)) return;
    const std::int64_t offset = count() % history_ * size_;
    std::ranges::copy(move, edit_value(moves_).mutable_values<double>().begin() + offset);
    std::ranges::copy(change, edit_value(changes_).mutable_values<double>().begin() + offset);
    set_count(count() + 1);
  }

  // Minus the estimated inverse Hessian times the gradient, by the two-loop recursion.
  Flat direction(const Flat& gradient) const {
    Flat q(gradient.size());
    add_multiple(q, -1, gradient);
    const std::int64_t pairs = std::min(count(), history_);
    if (pairs == 0) return q;
    Flat alpha(pairs), rho(pairs);
    for (std::int64_t age = 0; age < pairs; ++age) {
      rho[age] = 1 / inner(row(moves_, age), row(changes_, age));
      alpha[age] = rho[age] * inner(row(moves_, age), q);
      add_multiple(q, -alpha[age], row(changes_, age));
    }
    const double scale = 1 / (rho[0] * inner(row(changes_, 0), row(changes_, 0)));
    for (double& element : q) element *= scale;
    for (std::int64_t age = pairs - 1; age >= 0; --age) {
      add_multiple(q, alpha[age] - rho[age] * inner(row(changes_, age), q), row(moves_, age));
    }
    return q;
  }

 private:
  void set_count(std::int64_t count) const { edit_value(count_) = Tensor::scalar(count); }
  std::span<const double> row(Var ring, std::int64_t age) const {
    return ring.value().values<double>().subspan((count() - 1 - age) % history_ * size_, size_);
  }

  std::int64_t history_, size_;
  Var count_, moves_, changes_;
};

class Lbfgs : public Stepper {
 public:
  Lbfgs(const Minimization& problem, const LbfgsOptions& options, const InterpreterOptions& running)
      : problem_(problem),
        weight_decay_(options.weight_decay),
        threads_(running.threads),
        objective_(problem.inputs, loss_and_gradients(), {}, running),
        curvature_(problem.loss.graph(), options.history, std::ssize(position())) {}

  void prepare(std::span<const Tensor> batch, bool to_accumulate) override {
    if (to_accumulate) refuse_parts();
    objective_.prepare(batch);
  }

  // Every trial starts from the same state, and so draws the same random numbers. The state that is
  // kept is from the run at the old parameters, as with other optimisers.
  double step(std::span<const Tensor> batch) override {
    Rollback parameters(problem_.parameters), masters(problem_.masters),
        state(problem_.updated_state);
    const NamedTensors state_before = values_of(problem_.updated_state);
    const Flat origin = position();
    const Measure here = is_known(batch, origin) ? known_->measure : measure(batch);
    {
      const Rollback state_after(problem_.updated_state);
      set_values(problem_.loss.graph(), state_before);
      require_finite(here, batch);
      descend(batch, origin, here);
    }
    ++edit_value(problem_.steps).mutable_values<std::int64_t>().front();
    parameters.cancel();
    masters.cancel();
    state.cancel();
    summed_loss_ = here.summed_loss;
    return here.loss;
  }

  double summed_loss() const override { return summed_loss_; }
  double learning_rate() const override { return distance_; }
  void scale_learning_rate(double /*factor*/) override { fail("lbfgs: it has no learning rate."); }
  double accumulate(std::span<const Tensor> /*batch*/) override { refuse_parts(); }
  double update() override { refuse_parts(); }
  bool has_accumulated() const override { return false; }
  void discard_accumulated() override {}

 private:
  struct Measure {
    double loss, summed_loss;
    Flat gradient;
  };
  // A line search has mostly ended on the point at which the next step starts.
  struct Known {
    std::vector<Tensor> batch;
    Flat position;
    NamedTensors state;
    Measure measure;
  };

  [[noreturn]] static void refuse_parts() {
    fail("lbfgs: it cannot accumulate gradients, since its line search needs the whole batch.");
  }

  std::vector<Var> loss_and_gradients() const {
    std::vector<Var> outputs = problem_.gradients;
    outputs.insert(outputs.end(), {summed_or_zero(problem_.terms), problem_.loss});
    return outputs;
  }

  Flat position() const {
    Flat elements;
    for (std::size_t i = 0; i < problem_.parameters.size(); ++i) {
      const Flat part = precise_elements(problem_.parameters[i], problem_.masters[i]);
      elements.insert(elements.end(), part.begin(), part.end());
    }
    return elements;
  }

  void move_to(Flat origin, double distance, const Flat& direction) const {
    add_multiple(origin, distance, direction);
    const double* rest = origin.data();
    for (std::size_t i = 0; i < problem_.parameters.size(); ++i) {
      const Var parameter = problem_.parameters[i], master = problem_.masters[i];
      Tensor& value = edit_value(master);
      const void* source = rest;
      kernels::cast_loop(float64, value.dtype())(&source, value.mutable_data(), value.size());
      rest += value.size();
      if (master != parameter) edit_value(parameter) = value.cast(parameter.dtype());
    }
  }

  NamedTensors state_that_is_read() const {
    return values_of(needed_by({problem_.loss}, VarKind::state));
  }

  bool is_known(std::span<const Tensor> batch, const Flat& at) const {
    return known_ && problem_.updated_state.empty() && known_->position == at &&
           std::ranges::equal(known_->batch, batch) && known_->state == state_that_is_read();
  }

  Measure measure(std::span<const Tensor> batch) {
    const std::span<const Tensor> results = objective_.run(batch);
    Measure result{results.back().item(), results[results.size() - 2].item()};
    for (const Tensor& part : results.first(results.size() - 2))
      append_elements(result.gradient, part);
    return result;
  }

  void require_finite(const Measure& here, std::span<const Tensor> batch) const {
    if (std::isfinite(here.loss) && std::isfinite(inner(here.gradient, here.gradient))) return;
    report_non_finite("the loss", problem_.loss, problem_.inputs, batch, threads_);
    StepGradients gradients;
    for (const Var gradient : problem_.gradients) gradients.push_back({gradient});
    report_non_finite("the gradient", squared_norm(gradients), problem_.inputs, batch, threads_);
    fail("lbfgs: the loss or its gradient is not finite.");
  }

  // With the weight decay, and as yet without a distance and a slope.
  LinePoint penalised(Measure measure, const Flat& at) const {
    add_multiple(measure.gradient, weight_decay_, at);
    return {0, measure.loss + weight_decay_ / 2 * inner(at, at), 0, std::move(measure.gradient)};
  }

  void descend(std::span<const Tensor> batch, const Flat& origin, const Measure& here) {
    LinePoint start = penalised(here, origin);
    const Flat direction = curvature_.direction(start.gradient);
    start.slope = inner(start.gradient, direction);
    Known latest{{}, origin, state_that_is_read(), here};
    const auto at = [&](double distance) {
      const Rollback same_draws(problem_.updated_state);
      move_to(origin, distance, direction);
      latest.position = position();
      latest.measure = measure(batch);
      LinePoint point = penalised(latest.measure, latest.position);
      point.distance = distance;
      point.slope = inner(point.gradient, direction);
      return point;
    };

    double total = 0, largest = 0;
    for (const double element : direction) {
      total += std::abs(element);
      largest = std::max(largest, std::abs(element));
    }
    const double guess = curvature_.count() == 0 ? std::min(1.0, 1 / total) : 1;
    LinePoint end = start.slope < 0 ? search_line(at, start, guess, 1e-9 / largest) : start;
    distance_ = end.distance;
    move_to(origin, distance_, direction);

    Flat move(origin.size());
    add_multiple(move, distance_, direction);
    add_multiple(end.gradient, -1, start.gradient);
    // Where the estimate leads nowhere, the next step tries the gradient itself.
    if (distance_ == 0) curvature_.forget();
    curvature_.add(move, end.gradient);
    for (const Tensor& tensor : batch) latest.batch.push_back(tensor.owned());
    known_ = std::move(latest);
  }

  const Minimization& problem_;
  double weight_decay_;
  int threads_;
  Objective objective_;
  Curvature curvature_;
  std::optional<Known> known_;
  double distance_ = 0, summed_loss_ = 0;
};

}  // namespace

Optimizer lbfgs(const LbfgsOptions& options) {
  if (options.history < 1) fail("lbfgs: history is {}, but must be at least 1.", options.history);
  return detail::OptimizerRule{.name = "lbfgs",
                               .learning_rate = 0,
                               .weight_decay = options.weight_decay,
                               .others = {{"history", static_cast<double>(options.history)}},
                               .lbfgs = options}
      .optimizer();
}

std::unique_ptr<Stepper> lbfgs_stepper(const Minimization& problem, const TrainerOptions& options) {
  if (options.schedule.name() != RateSchedule().name() || !options.groups.empty() ||
      options.clip_value || options.clip_norm || options.processes) {
    fail("lbfgs: it goes with no schedule, parameter group, clipping or process group.");
  }
  return std::make_unique<Lbfgs>(
      problem, *detail::OptimizerRule::of(options.optimizer).lbfgs,
      InterpreterOptions{.threads = options.threads, .observer = options.observer});
}

}  // namespace pullback
