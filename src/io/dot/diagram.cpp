#include "io/dot/diagram.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "graph/build.hpp"
#include "graph/format.hpp"
#include "graph/symbols.hpp"
#include "io/dot/captions.hpp"
#include "io/dot/scopes.hpp"

namespace pullback::dot {
namespace {

// A frame, and the level of the scopes that lie directly in it.
struct Place {
  std::size_t frame = 0;
  std::int64_t level = 1;
};

void extend(std::string& name, const std::string& part) {
  if (!part.empty()) name += (name.empty() ? "" : "/") + part;
}

// Adds one graph to a diagram: the model, or a body of the node `owner`.
class Draughtsman {
 public:
  Draughtsman(Diagram& diagram, const DotOptions& options, const Graph& graph, Node owner = {})
      : diagram_(diagram),
        options_(options),
        graph_(graph),
        owner_(owner),
        nodes_(graph.nodes()),
        names_(place_nodes(graph)),
        outputs_(graph.outputs().begin(), graph.outputs().end()),
        read_(outputs_) {
    for (const Node& node : nodes_) read_.insert(node.inputs().begin(), node.inputs().end());
    for (const Var state : graph.variables(VarKind::state)) {
      if (const Var next = graph.update(state); next.exists()) updated_.emplace(next, state);
    }
  }

  void draw(Place place) {
    draw_inputs(place);
    draw_unfolded_values(place);
    draw_contents(nodes_, 0, place);
    for (const Node& node : nodes_) {
      for (const Var input : node.inputs()) {
        if (input.exists() && !is_stored(input))
          connect(input, boxes_.at(node.output()), derivative_order(node));
      }
    }
    draw_outputs(place);
  }

 private:
  const ScopedName& name_of(const Node& node) const { return names_[Access::id(node)]; }

  Type type_of(Var variable) const {
    return {variable.dtype(), substitute(variable.shape(), options_.dims)};
  }

  bool collapses(Place place) const { return options_.depth > 0 && place.level >= options_.depth; }

  std::size_t add_box(Place place, Box box) {
    diagram_.frames[place.frame].boxes.push_back(diagram_.boxes.size());
    diagram_.boxes.push_back(std::move(box));
    return diagram_.boxes.size() - 1;
  }

  Place add_frame(Place place, Frame frame) {
    diagram_.frames[place.frame].frames.push_back(diagram_.frames.size());
    diagram_.frames.push_back(std::move(frame));
    return {diagram_.frames.size() - 1, place.level + 1};
  }

  // A body's inputs have no names. They stand for the last inputs of its node, if it has enough.
  void draw_inputs(Place place) {
    const std::vector<Var> inputs = graph_.inputs();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (owner_ && !read_.contains(inputs[i])) continue;
      Box box{Box::Kind::input,
              {{Line::Kind::title, owner_ ? fmt::format("argument {}", i) : inputs[i].name()}}};
      if (owner_ && inputs.size() <= owner_.inputs().size()) {
        const Var outer = owner_.inputs().last(inputs.size())[i];
        if (outer.exists() && !has_generated_name(outer))
          box.lines.push_back({Line::Kind::detail, "from " + outer.name()});
      }
      if (!read_.contains(inputs[i]))
        box.lines.push_back({Line::Kind::detail, to_string(type_of(inputs[i]))});
      boxes_[inputs[i]] = add_box(place, std::move(box));
    }
  }

  // The stored values that are outputs, or that no node reads.
  void draw_unfolded_values(Place place) {
    for (const Var variable : graph_.variables()) {
      const bool is_idle = !read_.contains(variable) && !has_generated_name(variable);
      if (!is_stored(variable) || !(is_idle || outputs_.contains(variable))) continue;
      const bool is_parameter = variable.kind() == VarKind::parameter;
      boxes_[variable] = add_box(
          place,
          {is_parameter ? Box::Kind::op_with_parameters : Box::Kind::op,
           {{Line::Kind::title, std::string(to_string(variable.kind()))}, stored_line(variable)}});
    }
  }

  void draw_outputs(Place place) {
    std::size_t position = 0;
    for (const Var output : graph_.outputs()) {
      const std::string title = owner_ ? fmt::format("result {}", position++) : output.name();
      connect(output, add_box(place, {Box::Kind::output, {{Line::Kind::title, title}}}),
              order_of(output));
    }
  }

  // `nodes` agree in their first `known` scopes, which have been drawn.
  void draw_contents(std::span<const Node> nodes, std::size_t known, Place place) {
    std::map<std::string, std::vector<Node>> scopes;
    for (const Node& node : nodes) {
      if (const Path& scope = name_of(node).scope; scope.size() > known)
        scopes[scope[known]].push_back(node);
    }
    for (const Node& node : nodes) {
      const Path& scope = name_of(node).scope;
      // A frame around one node would be clutter, so its scope becomes part of its name.
      if (scope.size() == known || scopes[scope[known]].size() == 1) {
        draw_node(node, known, place);
      } else if (scopes[scope[known]].front() == node) {
        draw_scope(scopes[scope[known]], known, place);
      }
    }
  }

  void draw_scope(std::span<const Node> nodes, std::size_t known, Place place) {
    const Path& first = name_of(nodes.front()).scope;
    const auto goes_on_alike = [&](const Node& node) {
      const Path& scope = name_of(node).scope;
      return scope.size() > known && scope[known] == first[known];
    };
    std::string title;
    while (std::ranges::all_of(nodes, goes_on_alike)) extend(title, first[known++]);
    const bool is_gradient = is_gradient_node(nodes.front());
    if (!collapses(place)) {
      const Frame::Kind kind = is_gradient ? Frame::Kind::gradient : Frame::Kind::scope;
      return draw_contents(nodes, known, add_frame(place, {kind, title}));
    }
    std::vector<Line> lines = contents_lines(nodes);
    lines.insert(lines.begin(), {Line::Kind::title, title});
    const Box::Kind kind = kind_of(nodes.front(), lines);
    const std::size_t box = add_box(place, {kind, std::move(lines), true});
    for (const Node& node : nodes) {
      for (const Var result : node.outputs()) boxes_[result] = box;
    }
  }

  static Box::Kind kind_of(const Node& node, std::span<const Line> lines) {
    if (is_gradient_node(node)) return Box::Kind::gradient;
    return std::ranges::count(lines, Line::Kind::parameter, &Line::kind) > 0
               ? Box::Kind::op_with_parameters
               : Box::Kind::op;
  }

  void draw_node(const Node& node, std::size_t known, Place place) {
    const auto& [scope, leaf] = name_of(node);
    std::string name;
    for (const std::string& part : std::span(scope).subspan(known)) extend(name, part);
    if (!outputs_.contains(node.output()) && (name.empty() || !is_gradient_node(node)))
      extend(name, leaf);

    std::vector<Line> lines = {{Line::Kind::title, node.op().name}};
    if (!name.empty() && name != node.op().name) lines.push_back({Line::Kind::name, name});
    std::ranges::move(operand_lines(node, scope, options_.dims), std::back_inserter(lines));
    bool has_arrow = false;
    for (const Var result : node.outputs()) {
      has_arrow = has_arrow || read_.contains(result);
      const auto [first, last] = updated_.equal_range(result);
      for (auto update = first; update != last; ++update)
        lines.push_back({Line::Kind::state, "updates " + update->second.name()});
    }
    if (!has_arrow) lines.push_back({Line::Kind::detail, to_string(type_of(node.output()))});

    const Box::Kind kind = kind_of(node, lines);
    const std::size_t box = add_box(place, {kind, std::move(lines)});
    for (const Var result : node.outputs()) boxes_[result] = box;
    for (const AttrSpec& spec : node.op().attrs) {
      if (spec.type == AttrType::graph && node.has(spec.name)) draw_body(node, spec.name, place);
    }
  }

  void draw_body(const Node& node, const std::string& attribute, Place place) {
    const Graph& body = *node.subgraph(attribute);
    const std::size_t box = boxes_.at(node.output());
    if (collapses(place) || body.outputs().empty()) {
      const std::size_t count = body.nodes().size();
      diagram_.boxes[box].lines.push_back(
          {Line::Kind::detail,
           fmt::format("{}: {} op{}", attribute, count, count == 1 ? "" : "s")});
      diagram_.boxes[box].is_collapsed = true;
      return;
    }
    const Place inside =
        add_frame(place, {Frame::Kind::body, fmt::format("{} of {}", attribute, node.op().name)});
    diagram_.arrows.push_back({.kind = Arrow::Kind::body,
                               .from = box,
                               .to = diagram_.boxes.size(),
                               .frame = inside.frame});
    Draughtsman(diagram_, options_, body, node).draw(inside);
  }

  static int order_of(Var variable) {
    return variable.producer() ? derivative_order(variable.producer()) : 0;
  }

  void connect(Var variable, std::size_t to, int reader_order) {
    const std::size_t from = boxes_.at(variable);
    if (from == to || !connected_.emplace(Access::id(variable), to).second) return;
    const int order = order_of(variable);
    if (order < reader_order && !owner_) {
      // One arrow says that a gradient reads from a box, and the forward arrows give the types.
      if (saved_.emplace(from, to).second)
        diagram_.arrows.push_back({Arrow::Kind::saved, from, to});
      return;
    }
    // Further arrows of the value that a box first sent out, as skip connections are, need no
    // label.
    const auto [first, is_main] = first_sent_.emplace(from, variable);
    const bool is_labelled = is_main || first->second != variable;
    diagram_.arrows.push_back({order > 0 ? Arrow::Kind::gradient : Arrow::Kind::value, from, to,
                               is_labelled ? std::optional(type_of(variable)) : std::nullopt,
                               is_main, order % 2 == 1 && !owner_});
  }

  Diagram& diagram_;
  const DotOptions& options_;
  const Graph& graph_;
  Node owner_;
  std::vector<Node> nodes_;
  std::vector<ScopedName> names_;
  std::unordered_set<Var> outputs_, read_;
  /// From each next value to the state that it updates.
  std::unordered_multimap<Var, Var> updated_;
  /// Where each variable's arrows start.
  std::unordered_map<Var, std::size_t> boxes_;
  std::unordered_map<std::size_t, Var> first_sent_;
  /// The arrows so far: from a variable to a box, and from a box to a box.
  std::set<std::pair<std::size_t, std::size_t>> connected_, saved_;
};

}  // namespace

Diagram diagram_of(const Graph& graph, const DotOptions& options) {
  if (options.depth < 0) fail("the depth {} is negative. Use 0 for every node.", options.depth);
  const GraphData& data = Access::data(graph);
  for (const auto& binding : options.dims) {
    if (data.symbols.contains(binding.first)) continue;
    fail("the graph has no symbol \"{}\".{}", binding.first,
         suggest(binding.first, data.symbols_in_order));
  }
  Diagram diagram{.frames = {{Frame::Kind::scope, ""}}};
  Draughtsman(diagram, options, graph).draw({});
  return diagram;
}

}  // namespace pullback::dot
