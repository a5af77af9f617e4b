// The pullback of one trip of a loop, in two halves. On the way out, a trip leaves residuals. On
// the way back, it computes the rest again from those, and passes the cotangents on.
#pragma once

#include "ops/control/shared/control.hpp"

namespace pullback::ops {

class TripPullback {
 public:
  /// The inputs of the op and of its attribute `body` are the carry, the sequences and shared
  /// values. Their results are the carry and what is stacked.
  TripPullback(const Backward& op, std::size_t carries, std::size_t sequences);

  /// Whether no input gets a gradient.
  bool is_zero() const { return targets_.empty(); }
  bool has_residuals() const { return !residuals_.empty(); }

  /// Builds a trip on the way out. Its outputs are the residuals.
  ScanResult out(const Vars& carry, const Vars& slices) const;

  /// What the way back starts with: the cotangents of the carry, and zero for each sum over trips.
  const Vars& first_carry() const { return first_carry_; }
  /// The sequences that it reads beside the residuals.
  const Vars& sequences() const { return sequences_; }
  /// Builds a trip on the way back, from slices of the residuals and then of those sequences.
  ScanResult back(const Vars& carry, const Vars& slices) const;

  /// The op's gradients, from the last carry and then the stacked outputs of the way back.
  Gradients gradients(const Vars& results) const;

 private:
  void differentiate(const Backward& op);
  void choose_residuals();
  ScanResult copy(const Vars& from, const Vars& to, const Vars& results, std::size_t carries) const;

  Node op_;
  std::size_t carries_, stepped_;
  /// One trip and its pullback. The variables that follow, up to `first_carry_`, are of this graph.
  Graph trip_;
  Vars arguments_, results_, residuals_;
  /// The nodes of the trip itself come first.
  std::size_t forward_nodes_ = 0;
  Vars back_carry_, back_slices_, back_results_;
  Vars first_carry_, sequences_;
  /// For each result of the way back, the input whose gradient it is.
  std::vector<std::size_t> targets_;
};

}  // namespace pullback::ops
