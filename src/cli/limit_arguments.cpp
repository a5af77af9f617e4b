#include "cli/limit_arguments.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <locale>

#include "cli/arguments.hpp"
#include "cli/errors.hpp"
#include "pullback/limits.hpp"

namespace pullback::cli {
namespace {

struct LimitField {
  Limit limit;
  std::string_view name;
  std::int64_t Limits::* member;
};

constexpr std::array limit_fields = {LimitField{Limit::rank, "rank", &Limits::rank},
                                     LimitField{Limit::nesting, "nesting", &Limits::nesting},
                                     LimitField{Limit::nodes, "nodes", &Limits::nodes},
                                     LimitField{Limit::memory, "memory", &Limits::memory}};

// As GNU's tools read units: "G", "Gi" and "GiB" are powers of 1024, and "GB" is a power of 1000.
std::optional<double> bytes_in_unit(std::string unit) {
  std::erase(unit, ' ');
  for (char& c : unit) c = std::tolower(c, std::locale::classic());
  if (unit.empty() || unit == "b" || unit == "bytes") return 1;
  const std::size_t position = std::string_view("kmgtp").find(unit.front());
  const std::string rest = unit.substr(1);
  if (position == std::string_view::npos) return {};
  if (rest == "b") return std::pow(1000.0, position + 1);
  if (rest.empty() || rest == "i" || rest == "ib") return std::pow(1024.0, position + 1);
  return {};
}

std::optional<std::int64_t> parse_bytes(const std::string& text) {
  if (const auto exact = parse_number<std::int64_t>(text)) return exact;
  const char* end = text.data() + text.size();
  double count = 0;
  const auto [rest, error] =
      std::from_chars(text.data() + std::min(text.find_first_not_of(' '), text.size()), end, count);
  const std::optional<double> unit = bytes_in_unit({rest, end});
  if (error != std::errc() || !unit) return {};
  // "1.5" lacks its unit, and a size that rounds to 0 would stand for the default.
  const double bytes = std::round(count * *unit);
  const bool is_size =
      count == 0 || (bytes >= 1 && bytes < 0x1p63 && (*unit > 1 || bytes == count));
  return is_size ? std::optional(static_cast<std::int64_t>(bytes)) : std::nullopt;
}

void apply_limit(const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  const auto* field =
      std::ranges::find(limit_fields, assignment.substr(0, equals), &LimitField::name);
  if (equals == std::string::npos || field == limit_fields.end()) {
    throw WrongCall("--limit: expected rank=N, nesting=N, nodes=N or memory=N, not \"{}\".",
                    assignment);
  }
  const bool is_memory = field->limit == Limit::memory;
  const std::string text = assignment.substr(equals + 1);
  const std::optional<std::int64_t> value =
      is_memory ? parse_bytes(text) : parse_number<std::int64_t>(text);
  if (!value) {
    throw WrongCall("--limit: expected {} for {}, not \"{}\".",
                    is_memory ? "a size such as 512M, 1.5G, 2GiB or 2GB" : "an integer",
                    field->name, text);
  }
  Limits changed = limits();
  changed.*field->member = *value;
  as_called([&] { set_limits(changed); });
}

}  // namespace

void add_limits(CLI::App& app) {
  app.add_option("--limit",
                 "Change a limit on models: rank, nesting, nodes, or memory, as in memory=1.5G")
      ->type_name("NAME=N")
      ->take_all()
      ->each(apply_limit);
}

std::string with_hint(const LimitError& error) {
  const auto* field = std::ranges::find(limit_fields, error.limit(), &LimitField::limit);
  if (field == limit_fields.end()) return error.what();
  return fmt::format("{} Raise it with --limit {}=N.", error.what(), field->name);
}

}  // namespace pullback::cli
