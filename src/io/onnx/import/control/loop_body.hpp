// The body of a Loop, whose carried values may change their extents from trip to trip.
#pragma once

#include <set>

#include "graph/body.hpp"
#include "io/onnx/import/control/bodies.hpp"

namespace pullback::onnx {

/// Its state is the trip's number, the condition and the tensors of the carried values. One that is
/// only appended to stays empty, and its new parts are stacked. Any other that changes is padded to
/// a capacity, and the extents that it really has follow the rest of the state.
class LoopBody {
 public:
  /// With `trusts_shapes`, an extent that the body computes is taken to stay as it was.
  LoopBody(Call& call, const Values& start, bool trusts_shapes);

  /// Whether a condition that holds may come to fail.
  bool may_stop() const { return may_stop_; }
  bool is_random() const { return is_random_; }
  bool has_outputs() const { return !appended_.empty() || body().outputs().size() > start_.size(); }

  /// The extents that have a capacity, before the first trip.
  Shape first_extents() const;
  /// The same after so many trips, if each trip adds the same to them.
  std::optional<Shape> extents_after(const Dim& trips) const;

  Vars first_state(const Shape& capacities) const;
  ScanResult step(const Vars& state) const;
  /// The last variables of a state.
  Vars extents_in(const Vars& state) const;
  /// The outputs of the node. `is_full` says that the extents have reached their capacities.
  Values results(ScanResult last, bool is_full) const;

 private:
  /// A variable of the state, and one of its axes.
  using Place = std::pair<std::size_t, std::int64_t>;

  const Graph& body() const { return *closure_.bodies[0]; }
  Values add_trip(Call& call, Values arguments) const;
  void find_forms(Call& call, const Values& start);
  bool trace(Call& call, const Values& start);
  bool find_changes(const Vars& arguments, const Vars& next, std::size_t outer_nodes);
  bool is_only_appended_to(Place place) const;
  /// Whether an extent in the body with these arguments may differ from trip to trip.
  bool varies(const Dim& extent, const Vars& arguments, std::size_t outer_nodes) const;

  Graph& graph_;
  bool trusts_shapes_;
  Forms forms_;
  Vars start_;
  Closure closure_;
  std::set<Place> changing_;
  std::vector<Place> appended_, padded_;
  bool may_stop_ = false, is_random_ = false;
};

}  // namespace pullback::onnx
