#include <algorithm>
#include <map>
#include <string>
#include <string_view>

#include "ops/kit/op.hpp"
#include "ops/linalg/shared/contraction.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/linalg.hpp"

namespace pullback {

Var einsum(std::string_view equation, const std::vector<Var>& operands) {
  return apply_op("einsum", operands, {{"equation", std::string(equation)}});
}

namespace ops::einsum_op {
namespace {

// A letter's label is its code. The axes of an ellipsis are labelled ..., -2, -1, so they align at
// the end.
struct Subscripts {
  explicit Subscripts(std::string_view written) : text(written) {
    for (std::size_t i = 0; i < text.size(); ++i) {
      const char c = text[i];
      if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
        letters.push_back(c);
      } else if (!ellipsis && text.substr(i, 3) == "...") {
        ellipsis = std::ssize(letters);
        i += 2;
      } else {
        fail("the subscripts \"{}\" may hold only letters and one \"...\".", text);
      }
    }
  }

  Ints labels(std::int64_t unnamed) const {
    Ints all = letters;
    for (std::int64_t label = -1; ellipsis && label >= -unnamed; --label)
      all.insert(all.begin() + *ellipsis, label);
    return all;
  }

  std::string_view text;
  Ints letters;
  std::optional<std::int64_t> ellipsis;
};

std::vector<Labelled> label_operands(const Node& op, std::string_view text) {
  const auto count = static_cast<std::size_t>(std::ranges::count(text, ',') + 1);
  if (count != op.inputs().size())
    fail("\"{}\" names {} operands, but {} are given.", text, count, op.inputs().size());
  std::vector<Labelled> terms;
  for (const Var x : op.inputs()) {
    const Subscripts subscripts(text.substr(0, text.find(',')));
    text.remove_prefix(std::min(text.size(), subscripts.text.size() + 1));
    const std::int64_t unnamed = x.rank() - std::ssize(subscripts.letters);
    if (unnamed < 0 || (unnamed > 0 && !subscripts.ellipsis)) {
      fail("\"{}\" names {} axes, but operand {} is {}.", subscripts.text,
           subscripts.letters.size(), terms.size(), x);
    }
    terms.push_back({x, subscripts.labels(unnamed)});
  }
  return terms;
}

// Without an arrow: the ellipsis, then the letters that occur once, in order of their codes.
Ints result_labels(const std::vector<Labelled>& terms, std::optional<std::string_view> text) {
  std::map<std::int64_t, int> uses;
  for (const Labelled& term : terms) {
    for (const std::int64_t label : term.labels) ++uses[label];
  }
  if (!text) {
    Ints labels;
    for (const auto& [label, count] : uses) {
      if (label < 0 || count == 1) labels.push_back(label);
    }
    return labels;
  }
  const Subscripts subscripts(*text);
  for (const std::int64_t letter : subscripts.letters) {
    if (!uses.contains(letter)) fail("the result's label {:c} is in no operand.", letter);
    if (std::ranges::count(subscripts.letters, letter) > 1)
      fail("the result has the label {:c} twice.", letter);
  }
  return subscripts.labels(uses.empty() ? 0 : -uses.begin()->first);
}

// A label that an operand repeats selects a diagonal.
void take_diagonals(Labelled& term) {
  for (const std::int64_t label : Ints(term.labels)) {
    Ints& labels = term.labels;
    const std::int64_t first = std::ranges::find(labels, label) - labels.begin();
    const std::int64_t second =
        std::find(labels.begin() + first + 1, labels.end(), label) - labels.begin();
    if (second == std::ssize(labels)) continue;
    if (differ(term.value.dim(first), term.value.dim(second)))
      fail("the axes of {} with the label {:c} must have the same extent.", term.value, label);
    term.value = diagonal(term.value, {.axis1 = first, .axis2 = second});
    labels.erase(labels.begin() + second);
    labels.erase(labels.begin() + first);
    labels.push_back(label);
  }
}

void broadcast_labels(std::vector<Labelled>& terms) {
  std::map<std::int64_t, Dim> extents;
  for (const auto& [x, labels] : terms) {
    for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
      Dim& extent = extents.try_emplace(labels[axis], 1).first->second;
      if (!broadcast_shapes({extent}, {x.dim(axis)})) {
        const std::string name = labels[axis] < 0 ? "..." : fmt::format("{:c}", labels[axis]);
        fail("\"{}\" has extent {} in {}, but {} in an earlier operand. They must be equal or 1.",
             name, x.dim(axis), x, extent);
      }
      extent = broadcast(extent, x.dim(axis));
    }
  }
  for (auto& [x, labels] : terms) {
    Shape shape;
    for (const std::int64_t label : labels) shape.push_back(extents[label]);
    if (shape != x.shape()) x = broadcast_to(x, shape);
  }
}

Results expand(const Node& op) {
  std::string compact = op.text("equation");
  std::erase(compact, ' ');
  const std::string_view equation = compact;
  const std::size_t arrow = equation.find("->");
  std::vector<Labelled> terms = label_operands(op, equation.substr(0, arrow));
  const Ints result = result_labels(terms, arrow == std::string_view::npos
                                               ? std::nullopt
                                               : std::optional(equation.substr(arrow + 2)));
  std::ranges::for_each(terms, take_diagonals);
  broadcast_labels(terms);
  return {contract(std::move(terms), result)};
}

Samples samples(Sampler& make) {
  const auto call = [&](const char* equation, std::initializer_list<Ints> shapes,
                        const char* error = "") {
    Sample sample = {{}, {{"equation", equation}}, error};
    for (const Ints& shape : shapes) sample.inputs.emplace_back(make.floats(shape));
    return sample;
  };
  return {
      call("bqd, bkd -> bqk", {{2, 3, 2}, {2, 2, 2}}),
      call("...ij,...jk", {{2, 1, 2, 3}, {2, 3, 2}}),
      call("ij,jk,k->i", {{2, 3}, {3, 4}, {4}}),
      call("iji->j", {{2, 3, 2}}),
      call("ij,ji->", {{2, 3}, {3, 2}}),
      call("i,,j->ji", {{2}, {}, {3}}),
      call("ij,jk", {{2, 0}, {0, 3}}),
      call("ij,jk", {{2, 3}, {2, 3}}, "\"j\" has extent 2"),
      call("ij,jk", {{2, 3}}, "names 2 operands"),
      call("ij", {{2}}, "names 2 axes"),
      call("ii", {{2, 3}}, "the same extent"),
      call("i->j", {{2}}, "j is in no operand"),
      call("i->ii", {{2}}, "twice"),
      call("i.->i", {{2}}, "only letters"),
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "einsum",
      .summary = "A sum of products in Einstein's notation, as in NumPy.",
      .inputs = {{"operands", Role::value, Arity::variadic}},
      .domain = Domain::numeric,
      .attrs = {{"equation", AttrType::text}},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::einsum_op
}  // namespace pullback
