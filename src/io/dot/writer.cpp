// A diagram in the DOT language. Names appear only inside labels, never as identifiers.
#include <utf8.h>

#include <array>

#include "core/fail.hpp"
#include "core/format.hpp"
#include "io/dot/diagram.hpp"

namespace pullback {
namespace dot {
namespace {

// In the order of Line::Kind.
constexpr std::array<std::string_view, 6> line_markup = {
    R"(<b>{}</b>)",
    R"(<font point-size="11">{}</font>)",
    R"(<font point-size="10" color="#57606a">{}</font>)",
    R"(<font point-size="10" color="#0a4fa8">{}</font>)",
    R"(<font point-size="10" color="#7a3bb8">{}</font>)",
    R"(<font point-size="10" color="#7a5a00">{}</font>)"};

// In the order of Box::Kind.
constexpr std::array<std::string_view, 5> box_styles = {
    R"(color="#2f8a4c", fillcolor="#d7f2df")",
    R"(color="#2d3845", fillcolor="#2d3845", fontcolor=white)",
    R"(color="#8c959f", fillcolor=white)", R"(color="#4a86cf", fillcolor="#e1eefc")",
    R"(color="#d9772b", fillcolor="#ffe6cf")"};

// In the order of Frame::Kind.
constexpr std::array<std::string_view, 3> frame_styles = {
    R"(style="rounded,filled"; color="#c3cad2"; fillcolor="#5a708a12"; fontcolor="#424a53")",
    R"(style="rounded,filled"; color="#edbf98"; fillcolor="#f0883012"; fontcolor="#a8500f")",
    R"(style="rounded,filled,dashed"; color="#57606a"; fillcolor=white; fontcolor="#424a53")"};

// In the order of Arrow::Kind.
constexpr std::array<std::string_view, 4> arrow_styles = {
    R"(color="#57606a")", R"(color="#d9772b", fontcolor="#a8500f")",
    R"(color="#a9b1ba", style=dashed)", R"(color="#57606a", style=dotted, arrowhead=none)"};

template <std::size_t Size, class Kind>
std::string_view style_of(const std::array<std::string_view, Size>& styles, Kind kind) {
  return styles[static_cast<std::size_t>(kind)];
}

// Cuts between characters, and keeps both ends, where names differ.
std::string abridged(std::string text) {
  constexpr std::size_t kept = 32;
  const std::u32string characters = utf8::utf8to32(text);
  if (characters.size() <= 2 * kept) return text;
  return utf8::utf32to8(characters.substr(0, kept) + U'…' +
                        characters.substr(characters.size() - kept));
}

// For an HTML-like label, in which Graphviz also expands escapes such as \N. It refuses an element
// without text, or with nothing but ].
std::string escaped(std::string_view text) {
  std::string markup;
  for (const char c : abridged(printable(text))) {
    switch (c) {
      case '&': markup += "&amp;"; break;
      case '<': markup += "&lt;"; break;
      case '>': markup += "&gt;"; break;
      case '\\': markup += "\\\\"; break;
      case ']': markup += markup.empty() ? "&#93;" : "]"; break;
      default: markup += c;
    }
  }
  return markup.empty() ? " " : markup;
}

std::string label_of(const Box& box) {
  std::string rows;
  for (const auto& [kind, text] : box.lines) {
    rows += "<tr><td>" + fmt::format(fmt::runtime(style_of(line_markup, kind)), escaped(text)) +
            "</td></tr>";
  }
  return R"(<table border="0" cellspacing="0" cellpadding="1">)" + rows + "</table>";
}

void write_frame(const Diagram& diagram, const Frame& frame, const std::string& indent,
                 std::string& text) {
  for (const std::size_t id : frame.boxes) {
    const Box& box = diagram.boxes[id];
    text += fmt::format("{}n{} [{}{}, label=<{}>];\n", indent, id, style_of(box_styles, box.kind),
                        box.is_collapsed ? R"(, shape=box3d, style=filled, margin="0.14,0.1")" : "",
                        label_of(box));
  }
  for (const std::size_t id : frame.frames) {
    const Frame& inner = diagram.frames[id];
    text += fmt::format("{0}subgraph cluster{1} {{\n{0}  {2}; margin=10; label=<<b>{3}</b>>;\n",
                        indent, id, style_of(frame_styles, inner.kind), escaped(inner.title));
    write_frame(diagram, inner, indent + "  ", text);
    text += indent + "}\n";
  }
}

std::string arrow_text(const Arrow& arrow, bool horizontal) {
  std::string attributes(style_of(arrow_styles, arrow.kind));
  // Enough to outweigh the pull of the frames, so that chains are straight.
  if (arrow.is_main) attributes += ", weight=200";
  if (arrow.type) {
    attributes += fmt::format(", label=<  {}{}{} >", arrow.type->dtype,
                              horizontal ? " <br/>  " : "", escaped(to_string(arrow.type->shape)));
  }
  if (arrow.frame) attributes += fmt::format(", lhead=cluster{}", *arrow.frame);
  if (arrow.runs_back)
    return fmt::format("  n{} -> n{} [{}, dir=back];\n", arrow.to, arrow.from, attributes);
  return fmt::format("  n{} -> n{} [{}];\n", arrow.from, arrow.to, attributes);
}

}  // namespace
}  // namespace dot

std::string to_dot(const Graph& graph, const DotOptions& options) try {
  const dot::Diagram diagram = dot::diagram_of(graph, options);
  std::string text = fmt::format(
      R"(digraph model {{
  graph [rankdir={}, compound=true, ranksep=0.22, nodesep=0.3, pad=0.15,
         bgcolor=white, fontname=Helvetica, fontsize=11, labeljust=l];
  node [shape=box, style="rounded,filled", margin="0.1,0.04", height=0.3, width=0.6,
        fontname=Helvetica, fontsize=12, fontcolor="#1f2328"];
  edge [arrowsize=0.7, fontname=Helvetica, fontsize=10, fontcolor="#57606a"];
)",
      options.horizontal ? "LR" : "TB");
  dot::write_frame(diagram, diagram.frames.front(), "  ", text);
  for (const dot::Arrow& arrow : diagram.arrows) text += dot::arrow_text(arrow, options.horizontal);
  return text + "}\n";
} catch (...) {
  rethrow_to_user();
}

}  // namespace pullback
