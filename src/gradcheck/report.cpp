// The results of a gradient check as text.
#include <algorithm>

#include "graph/format.hpp"
#include "pullback/gradcheck.hpp"

namespace pullback {

std::string to_string(const GradcheckReport& report) {
  std::size_t width = 8;
  for (const GradcheckResult& result : report.results)
    width = std::max(width, result.variable.size());
  std::string text =
      fmt::format("{:{}}  order  checked  kinks  result  worst element\n", "variable", width);
  for (const GradcheckResult& result : report.results) {
    const std::string worst =
        result.checked > 0 ? fmt::format("{}: symbolic {:.9g}, numerical {:.9g}",
                                         result.worst_index, result.symbolic, result.numerical)
        : result.passed    ? "none"
                           : "the outputs are not finite";
    text += fmt::format("{:{}}  {:5}  {:7}  {:5}  {:6}  {}\n", result.variable, width, result.order,
                        result.checked, result.skipped, result.passed ? "ok" : "FAILED", worst);
  }
  if (report.passed) return text + "The gradients agree.\n";
  if (report.faulty_op.empty())
    return text + "The gradients disagree, but no op fails on its own.\n";
  return text + fmt::format("The gradient of {} is wrong, at \"{}\".\n", report.faulty_op,
                            report.faulty_node);
}

}  // namespace pullback
