#include "graph/origin.hpp"

namespace pullback {

namespace {

constexpr std::string_view spliced_label = "the spliced input ";

}  // namespace

Origin origin_of(const Node& node) {
  const Origin& own = Access::data(node).origin;
  return own ? own : Origin{Origin::Kind::variable, node.output().name()};
}

Origin derivative_of(Origin origin) {
  ++origin.order;
  return origin;
}

std::string origin_text(const Origin& origin) {
  std::string text;
  for (int i = 0; i < origin.order; ++i) text += gradient_label;
  if (origin.kind == Origin::Kind::spliced_input) text += spliced_label;
  return text + '"' + origin.name + '"';
}

Origin parse_origin(std::string_view text) {
  if (text.empty()) return {};
  Origin origin{Origin::Kind::variable};
  for (; text.starts_with(gradient_label); ++origin.order)
    text.remove_prefix(gradient_label.size());
  if (text.starts_with(spliced_label)) {
    origin.kind = Origin::Kind::spliced_input;
    text.remove_prefix(spliced_label.size());
  }
  const bool is_quoted = text.size() > 1 && text.front() == '"' && text.back() == '"';
  origin.name = is_quoted ? text.substr(1, text.size() - 2) : text;
  return origin;
}

}  // namespace pullback
