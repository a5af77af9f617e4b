#include "cli/limit_arguments.hpp"

#include <algorithm>
#include <array>
#include <limits>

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

// "512M", in powers of 1024.
std::optional<std::int64_t> parse_bytes(const std::string& text) {
  const std::size_t unit =
      text.empty() ? std::string::npos : std::string("KMGkmg").find(text.back());
  if (unit == std::string::npos) return parse_number<std::int64_t>(text);
  const std::int64_t factor = std::int64_t{1} << (10 * (unit % 3 + 1));
  const std::optional<std::int64_t> count =
      parse_number<std::int64_t>(text.substr(0, text.size() - 1));
  if (!count || *count < 0 || *count > std::numeric_limits<std::int64_t>::max() / factor) return {};
  return *count * factor;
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
                    is_memory ? "whole bytes, K, M or G, such as 512M," : "an integer", field->name,
                    text);
  }
  Limits changed = limits();
  changed.*field->member = *value;
  as_called([&] { set_limits(changed); });
}

}  // namespace

void add_limits(CLI::App& app) {
  app.add_option("--limit",
                 "Change a limit on models: rank, nesting, nodes, or memory in bytes, K, M or G")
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
