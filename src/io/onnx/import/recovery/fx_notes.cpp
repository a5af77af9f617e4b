#include "io/onnx/import/recovery/fx_notes.hpp"

#include "io/onnx/import/recovery/draft.hpp"

namespace pullback::onnx {
namespace {

std::string_view note_of(const Properties& notes, std::string_view key) {
  const auto found = notes.find(key);
  return found == notes.end() ? std::string_view() : found->second;
}

// The parts in single quotes.
std::vector<std::string> quoted_parts(std::string_view text) {
  std::vector<std::string> parts;
  while (true) {
    const std::size_t open = text.find('\'');
    const std::size_t close = text.find('\'', open + 1);
    if (open == std::string_view::npos || close == std::string_view::npos) return parts;
    parts.emplace_back(text.substr(open + 1, close - open - 1));
    text.remove_prefix(close + 1);
  }
}

std::string leading_name(std::string_view text) {
  return std::string(text.substr(0, text.find_first_of(" ,:)]}")));
}

}  // namespace

// A line is "p_fc_weight: PARAMETER target='fc.weight'", or "linear: USER_OUTPUT".
Signature read_signature(const GraphProto& graph) {
  Signature signature;
  for (std::string_view rest = note_of(graph.metadata, signature_key); !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    const auto has = [&](std::string_view word) {
      return line.find(word) != std::string_view::npos;
    };
    if (has(": USER_OUTPUT")) signature.outputs.push_back(leading_name(line));
    // Older releases write one line of "InputSpec(kind=<InputKind.PARAMETER: 2>,
    // arg=TensorArgument(name='p_fc_weight'), target='fc.weight', persistent=None), ...".
    for (std::string_view entries = line;;) {
      const std::size_t target = entries.find("target='");
      if (target == std::string_view::npos) break;
      const std::string_view before = entries.substr(0, target);
      entries.remove_prefix(target + std::string_view("target='").size());
      const std::size_t name = before.rfind("name='");
      signature.members.push_back({name == std::string_view::npos
                                       ? leading_name(before)
                                       : quoted_parts(std::string(before.substr(name)) + "'")[0],
                                   std::string(entries.substr(0, entries.find('\''))),
                                   before.find("PARAMETER") != std::string_view::npos});
    }
  }
  return signature;
}

// "%linear : [num_users=1] = call_function[target=...](args = (%x, %p_w, None), kwargs = {})"
FxCall read_call(const NodeProto& node) {
  constexpr std::string_view opening = "(args = (";
  const std::string_view text = note_of(node.metadata, "pkg.torch.onnx.fx_node");
  const std::size_t start = text.find(opening);
  if (!text.starts_with('%') || start == std::string_view::npos) return {};
  FxCall call{.name = leading_name(text.substr(1)), .arguments = {""}};
  int depth = 0;
  bool is_positional = true;
  for (std::size_t i = start + opening.size(); i < text.size(); ++i) {
    if (text[i] == '(' || text[i] == '[') ++depth;
    if (text[i] == ')' || text[i] == ']') is_positional = --depth >= 0 && is_positional;
    const bool is_argument = is_positional && depth == 0;
    if (text[i] == ',' && is_argument) call.arguments.emplace_back();
    if (text[i] != '%') continue;
    call.values.push_back(leading_name(text.substr(i + 1)));
    if (is_argument) call.arguments.back() = call.values.back();
  }
  // The modules from the outermost inwards, and then the call.
  const auto scopes = quoted_parts(note_of(node.metadata, "pkg.torch.onnx.name_scopes"));
  if (scopes.size() > 1) call.module = scopes[scopes.size() - 2];
  return call;
}

std::unordered_map<std::string, std::vector<std::string>> read_lineages(const GraphProto& graph) {
  std::unordered_map<std::string, std::vector<std::string>> lineages;
  for (const auto* values : {&graph.inputs, &graph.outputs, &graph.value_info}) {
    for (const ValueInfo& value : *values) {
      const std::string_view note = note_of(value.metadata, "pkg.onnxscript.optimizer.folded_from");
      if (!note.empty()) lineages[value.name] = quoted_parts(note);
    }
  }
  return lineages;
}

std::string_view function_of(std::string_view name) {
  const std::size_t last = name.rfind('_');
  return last != std::string_view::npos && is_numbered(name.substr(last), "_")
             ? name.substr(0, last)
             : name;
}

}  // namespace pullback::onnx
