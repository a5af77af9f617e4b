#include "train/checkpoint/differences.hpp"

#include <algorithm>
#include <set>
#include <sstream>

#include "graph/format.hpp"

namespace pullback {
namespace {

// The lines of a's listing that b's lacks. Each describes one variable or node.
std::vector<std::string> lines_only_in(const Graph& a, const Graph& b) {
  std::set<std::string> others;
  std::istringstream b_text(to_string(b)), a_text(to_string(a));
  for (std::string line; std::getline(b_text, line);) others.insert(line);
  std::vector<std::string> lines;
  for (std::string line; std::getline(a_text, line);) {
    if (!others.contains(line)) lines.push_back(line);
  }
  return lines;
}

std::string subject_of(const std::string& line) { return line.substr(0, line.find(": ")); }

std::string setting_of(const Settings& settings, const std::string& name) {
  const auto found = settings.find(name);
  return found == settings.end() ? "not set" : found->second;
}

}  // namespace

void require_same_model(const Graph& saved, const Graph& model) {
  constexpr std::string_view start = "the checkpoint is of another model";
  const std::vector<std::string> gone = lines_only_in(saved, model);
  const std::vector<std::string> added = lines_only_in(model, saved);
  if (!gone.empty()) {
    const auto instead = std::ranges::find(added, subject_of(gone.front()), subject_of);
    if (instead == added.end())
      fail("{}: it has `{}`, and this one does not.", start, gone.front());
    fail("{}: it has `{}`, and this one has `{}`.", start, gone.front(), *instead);
  }
  if (!added.empty()) fail("{}: it lacks `{}`.", start, added.front());
  for (const Var constant : model.variables(VarKind::constant)) {
    if (saved[constant.name()].value() == constant.value()) continue;
    fail("{}: its constant \"{}\" has other values.", start, constant.name());
  }
}

void require_same_settings(const Settings& saved, const Settings& settings, bool allow_changes) {
  Settings all = saved;
  all.insert(settings.begin(), settings.end());
  std::vector<std::string> changes;
  for (const auto& setting : all) {
    const std::string& name = setting.first;
    const std::string then = setting_of(saved, name), now = setting_of(settings, name);
    if (then == now) continue;
    const std::string change = fmt::format("{} was {} and is now {}", name, then, now);
    if (name.ends_with("optimizer")) fail("the checkpoint is of another optimiser: {}.", change);
    changes.push_back(change);
  }
  if (changes.empty() || allow_changes) return;
  fail(
      "the checkpoint has other settings: {}. To go on with the new ones, allow changes "
      "(allow_changes, or --allow-changes).",
      list_in_words(changes, "and"));
}

void require_values_for(const NamedTensors& saved, std::span<const Var> variables) {
  NamedTensors unused = saved;
  for (const Var variable : variables) {
    const auto found = unused.extract(variable.name());
    if (!found) fail("the checkpoint lacks \"{}\", which this run needs.", variable.name());
    const Tensor& value = found.mapped();
    if (value.dtype() == variable.dtype() && value.shape() == variable.value().shape()) continue;
    fail("the checkpoint has \"{}\" as {}{}, and this run as {}.", variable.name(), value.dtype(),
         value.shape(), variable);
  }
  if (!unused.empty())
    fail("the checkpoint has \"{}\", and this run does not.", unused.begin()->first);
}

}  // namespace pullback
