// What a picture of a graph shows, apart from how it looks.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pullback/io.hpp"

namespace pullback::dot {

/// A line of plain text in a box.
struct Line {
  enum class Kind : std::uint8_t { title, name, detail, parameter, state, constant };
  Kind kind;
  std::string text;
};

struct Box {
  enum class Kind : std::uint8_t { input, output, op, op_with_parameters, gradient };
  Kind kind;
  std::vector<Line> lines;
  /// Whether it stands for a whole scope.
  bool is_collapsed = false;
};

/// A frame around boxes and other frames, which it lists by their positions in the diagram.
struct Frame {
  enum class Kind : std::uint8_t { scope, gradient, body };
  Kind kind;
  std::string title;
  std::vector<std::size_t> boxes = {}, frames = {};
};

struct Arrow {
  /// `saved` is a value of the forward pass that a gradient reads, and `body` leads from an op to
  /// the frame of its body.
  enum class Kind : std::uint8_t { value, gradient, saved, body };
  Kind kind;
  std::size_t from, to;
  std::optional<Type> type = {};
  /// Whether it is the first that leaves its box, and so the one to keep straight.
  bool is_main = false;
  /// Whether it points against the reading direction, which lays a gradient beside its forward
  /// pass.
  bool runs_back = false;
  /// The frame at which it ends, short of the box.
  std::optional<std::size_t> frame = {};
};

struct Diagram {
  std::vector<Box> boxes;
  /// The first is the page.
  std::vector<Frame> frames;
  std::vector<Arrow> arrows;
};

Diagram diagram_of(const Graph& graph, const DotOptions& options);

}  // namespace pullback::dot
