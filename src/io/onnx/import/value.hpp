// What a name in an ONNX graph stands for, and how it passes through a branch or a loop.
#pragma once

#include <variant>

#include "pullback/op_def.hpp"

namespace pullback::onnx {

/// Its `items`, if their number is known at import. If not, they have one shape and are its `rows`.
struct Sequence {
  Results items = {};
  Var rows = {};

  Var stacked() const;
};

using Value = std::variant<Var, Sequence>;
using Values = std::vector<Value>;

/// Throws for a sequence.
Results tensors_of(const Values& values);

/// The tensors that a value is made of.
struct Form {
  bool is_sequence = false;
  /// None for the rows of a sequence.
  std::optional<std::size_t> count = 1;
  /// The type of a sequence's first item, if it has one.
  std::optional<Type> item = {};
};
using Forms = std::vector<Form>;

Forms forms_of(const Values& values);

/// Changes `forms` so that they can hold the `others` too, and tells whether it had to.
bool widen(Forms& forms, const Forms& others);

Results pack(Graph& graph, const Values& values, const Forms& forms);
/// Tensors beyond those of the forms stand for themselves.
Values unpack(std::span<const Var> tensors, const Forms& forms);

}  // namespace pullback::onnx
