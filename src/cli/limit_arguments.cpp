#include "cli/limit_arguments.hpp"

#include <limits>
#include <map>

#include "cli/arguments.hpp"
#include "cli/errors.hpp"
#include "pullback/limits.hpp"

namespace pullback::cli {
namespace {

const std::map<std::string, std::int64_t Limits::*> limit_fields = {{"rank", &Limits::rank},
                                                                    {"nesting", &Limits::nesting},
                                                                    {"nodes", &Limits::nodes},
                                                                    {"memory", &Limits::memory}};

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
  const auto field = limit_fields.find(assignment.substr(0, equals));
  if (equals == std::string::npos || field == limit_fields.end()) {
    throw WrongCall("--limit: expected rank=N, nesting=N, nodes=N or memory=N, not \"{}\".",
                    assignment);
  }
  const bool is_memory = field->second == &Limits::memory;
  const std::string text = assignment.substr(equals + 1);
  const std::optional<std::int64_t> value =
      is_memory ? parse_bytes(text) : parse_number<std::int64_t>(text);
  if (!value) {
    throw WrongCall("--limit: expected {} for {}, not \"{}\".",
                    is_memory ? "whole bytes, K, M or G, such as 512M," : "an integer",
                    field->first, text);
  }
  Limits changed = limits();
  changed.*field->second = *value;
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
  std::string message = error.what();
  for (const auto& field : limit_fields) {
    if (message.find(fmt::format("the limit {} = ", field.first)) != std::string::npos)
      return fmt::format("{} Raise it with --limit {}=N.", message, field.first);
  }
  return message;
}

}  // namespace pullback::cli
