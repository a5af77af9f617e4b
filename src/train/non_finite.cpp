// The search goes backwards from the result, through values that are not finite. The first such
// value in the graph would not do: a mask of -infinity is as it should be.
#include "train/non_finite.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>

#include "graph/copy.hpp"
#include "graph/format.hpp"
#include "graph/origin.hpp"
#include "pullback/interpreter.hpp"
#include "pullback/ops/math.hpp"
#include "pullback/ops/reduce.hpp"

namespace pullback {
namespace {

struct Extremes {
  double least = 0, greatest = 0;

  bool has_nan() const { return std::isnan(least) || std::isnan(greatest); }
  bool overflows() const { return greatest == std::numeric_limits<double>::infinity(); }
  bool is_finite() const {
    return !has_nan() && !overflows() && least != -std::numeric_limits<double>::infinity();
  }
};

// A copy of what one result needs, with the extremes of each floating-point variable.
class Postmortem {
 public:
  Postmortem(Var result, const std::vector<Var>& inputs, std::span<const Tensor> batch, int threads)
      : graph_(empty_like(result.graph())),
        interpreter_(graph_, {.threads = threads, .optimize = false, .cached_plans = 1}) {
    {
      GraphCopier copier(result.graph(), graph_, {.share_storage = true});
      for (const Var input : copier.copy(inputs)) feeds_.push_back({input, batch[feeds_.size()]});
      result_ = copier.copy({&result, 1}).front();
    }
    measure(graph_.variables());
  }

  void report(std::string_view what) {
    if (of(result_).is_finite()) return;
    std::string text = fmt::format("{} is {}. ", what, of(result_).has_nan() ? "NaN" : "infinite");
    Var origin = result_;
    for (Var input = origin; input.exists(); input = carrier_of_nan(origin)) origin = input;
    if (of(origin).has_nan() && carrier_of_infinity(origin).exists()) {
      text += fmt::format("{} made that of an infinity, which", name_of(origin.producer()));
    } else {
      text += "It";
    }
    for (Var input = origin; input.exists(); input = carrier_of_infinity(origin)) origin = input;
    conclude(text, origin);
  }

 private:
  Extremes of(Var variable) const {
    const auto known = extremes_.find(variable);
    return known == extremes_.end() ? Extremes() : known->second;
  }

  void measure(std::vector<Var> variables) {
    std::erase_if(variables, [](Var each) { return !is_floating(each.dtype()); });
    std::vector<Var> outputs;
    for (const Var each : variables) outputs.insert(outputs.end(), {min(each), max(each)});
    const std::vector<Tensor> values = interpreter_.run(outputs, feeds_);
    for (std::size_t i = 0; i < variables.size(); ++i) {
      extremes_[variables[i]] = {values[2 * i].item(), values[2 * i + 1].item()};
    }
  }

  Var carrier_of_nan(Var variable) const {
    if (const Node node = variable.producer()) {
      for (const Var input : node.inputs()) {
        if (of(input).has_nan()) return input;
      }
    }
    return {};
  }

  // None if the node would go wrong on finite inputs too. Masks are negative and mostly constant,
  // so other infinities are followed first.
  Var carrier_of_infinity(Var variable) {
    const Node node = variable.producer();
    if (!node) return {};
    std::vector<Var> carriers, repaired;
    for (const Var input : node.inputs()) {
      const bool is_sound = of(input).is_finite();
      if (!is_sound) carriers.push_back(input);
      repaired.push_back(is_sound ? input : where(is_finite(input), input, 1));
    }
    if (carriers.empty()) return {};
    const Var again = graph_.apply(
        node.op().name, repaired, node.attrs(),
        node.outputs()
            .size())[std::ranges::find(node.outputs(), variable) - node.outputs().begin()];
    measure({again});
    if (!of(again).is_finite()) return {};
    return std::ranges::max(carriers, {}, [&](Var each) {
      return std::pair(each.kind() != VarKind::constant, of(each).overflows());
    });
  }

  static std::string name_of(const Node& node) {
    return fmt::format("{} ({})", label(node), node.op().name);
  }

  std::string ranges_of_inputs(const Node& node) const {
    std::vector<std::string> ranges;
    for (const Var input : node.inputs()) {
      if (!extremes_.contains(input)) continue;
      const auto [least, greatest] = of(input);
      if (least == greatest) ranges.push_back(fmt::format("{:.4g}", least));
      if (least < greatest) ranges.push_back(fmt::format("{:.4g} to {:.4g}", least, greatest));
    }
    if (ranges.empty()) return "";
    return fmt::format(", whose {} {}", ranges.size() == 1 ? "input is" : "inputs are",
                       list_in_words(ranges, "and"));
  }

  [[noreturn]] void conclude(const std::string& text, Var origin) const {
    if (const Node node = origin.producer()) {
      fail("{} first appears in {}{}.", text, name_of(node), ranges_of_inputs(node));
    }
    const bool is_weight = origin.kind() == VarKind::parameter;
    try {
      fail("{} comes from the {} \"{}\".{}{}", text, origin.kind(), origin.name(),
           is_weight ? " " : "", is_weight ? gradient_advice : "");
    } catch (const Error& error) {
      if (is_weight) throw NonFiniteWeight(error);
      const auto feed = std::ranges::find(feeds_, origin, &Feed::input);
      if (feed != feeds_.end()) throw NonFiniteInput(error, feed - feeds_.begin());
      throw;
    }
  }

  Graph graph_;
  Interpreter interpreter_;
  Feeds feeds_;
  Var result_;
  std::unordered_map<Var, Extremes> extremes_;
};

}  // namespace

void report_non_finite(std::string_view what, Var result, const std::vector<Var>& inputs,
                       std::span<const Tensor> batch, int threads) {
  std::optional<Postmortem> postmortem;
  try {
    postmortem.emplace(result, inputs, batch, threads);
  } catch (const Error&) {
    // The step failed for this other reason, which the caller has in its own words.
    return;
  }
  postmortem->report(what);
}

}  // namespace pullback
