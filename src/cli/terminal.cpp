#include "cli/terminal.hpp"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <cstdio>

#include "pullback/io.hpp"

namespace pullback::cli {
namespace {

std::size_t code_points(std::string_view text) { return utf8::distance(text.begin(), text.end()); }

}  // namespace

void note(std::string_view text) { std::fputs((printable(text) + "\n").c_str(), stderr); }

void print_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], code_points(printable(row[i])));
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      line += cell + std::string(widths[i] - code_points(cell) + 2, ' ');
    }
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

std::string with_commas(std::int64_t number) {
  std::string digits = std::to_string(number);
  for (std::int64_t at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

std::vector<std::string> describe(const Evaluation& evaluation) {
  std::vector<std::string> figures = {fmt::format("loss {:.4g}", evaluation.loss)};
  if (evaluation.perplexity)
    figures.push_back(fmt::format("perplexity {:.4g}", *evaluation.perplexity));
  if (evaluation.accuracy) {
    figures.push_back(fmt::format("accuracy {:.1f}%", 100 * *evaluation.accuracy));
  }
  return figures;
}

}  // namespace pullback::cli
