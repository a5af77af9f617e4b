// A graph file may take some values from its weights and draw the others, and the weights may hold
// more than it needs. Both at once can also be a wrong name, and that must not pass for a model.
#include <algorithm>
#include <set>

#include "core/format.hpp"
#include "core/memory.hpp"
#include "io/json/graph_entry.hpp"
#include "io/json/graph_json.hpp"
#include "io/json/json_data.hpp"
#include "io/size_tally.hpp"

namespace pullback::io {
namespace {

// What stays of a tensor when another program saves it: whether it is floating-point, and its
// extents in any order, without those of 1.
using Outline = std::pair<bool, Ints>;

Outline outline_of(std::optional<DType> dtype, Ints shape) {
  std::erase(shape, 1);
  std::ranges::sort(shape);
  return {!dtype || is_floating(*dtype), std::move(shape)};
}

// The name in lower case with one kind of separator, then the same without its first part, and so
// on.
std::vector<std::string> name_endings(std::string name) {
  constexpr std::size_t most_parts = 16;
  for (char& c : name) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
    if (c == '/' || c == ':' || c == '_') c = '.';
  }
  std::vector<std::string> endings = {name};
  for (std::size_t dot = name.find('.'); dot != name.npos && endings.size() < most_parts;
       dot = name.find('.', dot + 1))
    endings.push_back(name.substr(dot + 1));
  return endings;
}

std::string first_names(const std::vector<std::string>& names) {
  constexpr std::size_t most_listed = 8;
  std::vector<std::string> shown;
  for (std::size_t i = 0; i < std::min(names.size(), most_listed); ++i)
    shown.push_back(quote(names[i]));
  if (names.size() > most_listed)
    shown.push_back(fmt::format("{} more", names.size() - most_listed));
  return list_in_words(shown, "and");
}

// What is missing or of the wrong kind is left to the reader, which has more to say about it.
class WeightsMatch {
 public:
  explicit WeightsMatch(const ListedTensors& weights) : weights_(weights) {}

  void add_graph(const JsonObject& graph, bool is_body) {
    for (const char* section : stored_sections)
      for_each_entry(graph, section, [&](auto&&, auto& stored) { add_stored(stored, is_body); });
    for_each_entry(graph, "nodes", [&](auto&&, auto& node) {
      for_each_body(node, [&](const JsonObject& body) { add_graph(body, true); });
    });
  }

  void require_no_strays() const {
    if (unmatched_.empty() || used_.size() == weights_.size()) return;
    std::vector<std::string> strays;
    // Strays by their whole names, by any ending of those, and by their outlines.
    std::map<std::string, std::string> by_name, by_ending;
    std::map<Outline, std::string> by_outline;
    for (const auto& [name, tensor] : weights_) {
      if (used_.contains(name)) continue;
      strays.push_back(name);
      const std::vector<std::string> endings = name_endings(name);
      by_name.emplace(endings.front(), name);
      for (const std::string& ending : endings) by_ending.emplace(ending, name);
      by_outline.emplace(outline_of(tensor.dtype, tensor.shape), name);
    }
    const auto stray_for = [&](const Unmatched& variable) -> std::optional<std::string> {
      const std::vector<std::string> endings = name_endings(variable.name);
      if (by_ending.contains(endings.front())) return by_ending.at(endings.front());
      for (const std::string& ending : endings) {
        if (by_name.contains(ending)) return by_name.at(ending);
      }
      if (by_outline.contains(variable.outline)) return by_outline.at(variable.outline);
      return {};
    };
    for (const Unmatched& variable : unmatched_) {
      if (const auto stray = stray_for(variable)) refuse(strays, variable.name, *stray);
    }
    if (used_.empty() || !std::ranges::all_of(unmatched_, &Unmatched::has_initializer))
      refuse(strays, unmatched_.front().name, "");
  }

 private:
  struct Unmatched {
    std::string name;
    Outline outline;
    bool has_initializer;
  };

  void add_stored(const JsonObject& stored, bool is_in_body) {
    const auto key = wanted_tensor(stored, is_in_body);
    if (const auto found = key ? weights_.find(*key) : weights_.end(); found != weights_.end()) {
      const ListedTensor& tensor = found->second;
      if (used_.insert(found->first).second && tensor.dtype && !tensor.loaded) {
        with_context([] { return "the weights up to here"; },
                     [&] { size_.add(dense_bytes(*tensor.dtype, tensor.shape)); });
      }
      return;
    }
    if (stored.find("data") != nullptr || stored.find("tensor") != nullptr) return;
    const auto name = stored.find("name", read_text);
    const auto dtype = stored.find("dtype", read_dtype);
    const auto shape = stored.find("shape", list_of(read_number<std::int64_t>));
    if (name && dtype && shape)
      unmatched_.push_back({*name, outline_of(dtype, *shape), stored.find("init") != nullptr});
  }

  [[noreturn]] void refuse(std::vector<std::string> strays, const std::string& variable,
                           const std::string& likely) const {
    std::vector<std::string> names;
    for (const Unmatched& each : unmatched_) names.push_back(each.name);
    std::ranges::stable_partition(names, [&](const std::string& name) { return name == variable; });
    std::ranges::stable_partition(strays, [&](const std::string& name) { return name == likely; });
    fail(R"(the weights have no tensor for {}, while no variable takes their {}. Rename them, or )"
         R"(give {} the key "tensor": {}. With "tensor": false a variable starts from its "init".)",
         first_names(names), first_names(strays), quote(variable), quote(strays.front()));
  }

  const ListedTensors& weights_;
  std::set<std::string_view> used_;
  std::vector<Unmatched> unmatched_;
  SizeTally size_;
};

}  // namespace

void check_weights(const Json& document, const ListedTensors& weights) {
  WeightsMatch match(weights);
  match.add_graph(JsonObject(document), false);
  match.require_no_strays();
}

}  // namespace pullback::io
