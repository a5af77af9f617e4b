// What training minimises.
#pragma once

#include <functional>
#include <string>

#include "pullback/graph.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// A loss is attached to a private copy of the model, which stays as it is. A standard loss uses
/// the model's own input `target`, if it has one. It passes over first outputs that are not
/// floating-point, such as a predicted label.
class Loss {
 public:
  /// The mean of a floating-point variable of the model.
  Loss(Var variable);
  /// The mean of what `build` makes in a copy of the model, to which it may add inputs. Checkpoints
  /// tell losses apart by `name`.
  Loss(std::string name, std::function<Var(Graph& model)> build);

  /// Softmax cross-entropy between the model's first output, with classes on its last axis, and
  /// the class numbers in a new int64 input `target`. An output that is a softmax already is not
  /// normalised twice, and has its classes where that softmax has them. A label of -100 counts for
  /// nothing.
  static Loss cross_entropy();
  /// The same for a language model, whose logits [..., positions, classes] are each against the
  /// label of the next position. So `target` is the text's own ids, with -100 for what is not to be
  /// learnt.
  static Loss next_token();
  /// Between the first output and the probabilities in a new input `target` of its type. The output
  /// holds logits, unless it comes from a sigmoid or a softmax.
  static Loss binary_cross_entropy();
  /// The mean squared and the mean absolute error against such a `target`.
  static Loss mse();
  static Loss mae();
  /// The model's variable of that name, or else "cross-entropy", "binary-cross-entropy",
  /// "next-token", "mse" or "mae".
  static Loss by_name(const Graph& model, std::string_view name);

  /// What checkpoints know it by.
  const std::string& name() const { return name_; }
  /// Builds the loss in `model`, which finds a variable by its name, and returns the scalar.
  Var attach(Graph& model) const;

 private:
  std::string name_;
  std::function<Var(Graph&)> build_;
};

}  // namespace pullback
#pragma GCC visibility pop
