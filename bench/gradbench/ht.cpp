// Hand tracking: how far points lie from a skinned model of a hand, and the Jacobian of that.
#include "entry.hpp"

namespace pullback::gradbench {
namespace {

// The 4 x 4 rotation of each bone. After six global parameters, each finger has a turn about x and
// about z for its second bone, and about x for the next two.
Var joint_rotations(Var theta, std::int64_t bones) {
  const std::int64_t none = theta.dim(0).value();
  Ints bend(bones, none), spread(bones, none);
  for (std::int64_t finger = 0; finger < 5; ++finger) {
    const std::int64_t bone = 2 + 4 * finger, angle = 6 + 4 * finger;
    bend[bone] = angle;
    spread[bone] = angle + 1;
    bend[bone + 1] = angle + 2;
    bend[bone + 2] = angle + 3;
  }
  const Var angles = pad(theta, {0, 1});
  const Var cx = cos(angles[bend]), sx = sin(angles[bend]);
  const Var cz = cos(angles[spread]), sz = sin(angles[spread]);
  const Var o = zeros_like(cx), i = ones_like(cx);
  return reshape(
      stack({cz, -sz * cx, sz * sx, o, sz, cz * cx, -cz * sx, o, o, sx, cx, o, o, o, o, i}, 1),
      {bones, 4, 4});
}

// About an axis whose length is the angle.
Var axis_rotation(Var axis) {
  const Var angle = norm(axis);
  const Var unit = axis / angle;
  const Var identity = eye(axis.graph(), 3, {.dtype = float64});
  const Var turned = cos(angle) * identity + sin(angle) * cross(identity, unit) +
                     (1 - cos(angle)) * outer(unit, unit);
  return where(angle < 1e-4, identity, turned);
}

// What each bone does to a homogeneous position at rest, as [bones * 4, 3].
Var bone_transforms(Problem& problem, Var theta) {
  const Ints parents = problem.tensor("/data/model/parents").to_vector<std::int64_t>();
  Vars poses = unstack(matmul(problem.feed("/data/model/base_relatives"),
                              joint_rotations(theta, std::ssize(parents))));
  for (std::size_t bone = 0; bone < poses.size(); ++bone) {
    if (parents[bone] >= 0) poses[bone] = matmul(poses[parents[bone]], poses[bone]);
  }
  const Var moves = matmul(stack(poses), problem.feed("/data/model/inverse_base_absolutes"));
  const double mirror = problem.integer("/data/model/is_mirrored") != 0 ? -1 : 1;
  const Var global = axis_rotation(theta[Slice(0, 3)]) *
                     theta.graph().constant(Tensor::from<double>({3}, {mirror, 1, 1}));
  return reshape(einsum("ij,bjk->bki", {global, moves[{Slice(), Slice(0, 3)}]}), {-1, 3});
}

}  // namespace

Entry ht_entry(Problem& problem) {
  const Var theta = problem.feed("/theta"), us = problem.feed("/us");
  const Var matches = problem.feed("/data/correspondences", int64);
  const Var weights = problem.feed("/data/model/weights");
  const Var rest = problem.feed("/data/model/base_positions");
  const Var transforms = bone_transforms(problem, theta);
  const auto skinned = [&](Var shares, Var positions) {
    const Var terms = shares[{ellipsis, newaxis}] * positions[{ellipsis, newaxis, Slice()}];
    return matmul(flatten(terms, -2), transforms);
  };

  // A point matches a place on a triangle or, without `us`, a vertex. Only those vertices are
  // moved, if that makes fewer.
  const bool on_triangles = us.dim(0) != 0;
  const Var corners = on_triangles
                          ? transpose(problem.feed("/data/model/triangles", int64)[matches])
                          : matches[newaxis];
  const bool are_few = element_count(corners.shape()).value() < rest.dim(0).value();
  const Var mesh = are_few ? Var() : skinned(weights, rest);
  Vars at;
  for (const Var corner : unstack(corners))
    at.push_back(are_few ? skinned(weights[corner], rest[corner]) : mesh[corner]);
  const Var place = on_triangles ? at[2] + us[{Slice(), Slice(0, 1)}] * (at[0] - at[2]) +
                                       us[{Slice(), Slice(1, 2)}] * (at[1] - at[2])
                                 : at[0];
  const Var error = reshape(problem.feed("/data/points") - place - theta[Slice(3, 6)], {-1});
  if (problem.function == "objective") return {{error}};

  // Each point has its own pair in `us`, so one tangent gives a column for all points.
  Vars columns;
  for (std::int64_t i = 0; on_triangles && i < 2; ++i) {
    const Var direction = broadcast_to(eye(problem.graph, 2, {.dtype = float64})[i], us.shape());
    columns.push_back(jvp({error}, {us}, {direction})[0][{Slice(), newaxis}]);
  }
  columns.push_back(jacobian(error, theta));
  return {{concat(columns, 1)}};
}

}  // namespace pullback::gradbench
