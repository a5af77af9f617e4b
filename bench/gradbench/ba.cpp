// Bundle adjustment: reprojection errors, and their sparse Jacobian in compressed rows.
#include "entry.hpp"

namespace pullback::gradbench {
namespace {

constexpr std::int64_t camera_size = 11, block_width = camera_size + 3 + 1;

// By Rodrigues's formula, for an axis whose length is the angle.
Vars rotated(const Vars& axis, const Vars& v) {
  const Var squared = square(axis[0]) + square(axis[1]) + square(axis[2]);
  const Var turns = squared > 0;
  const Var angle = sqrt(where(turns, squared, 1));
  const Var cosine = where(turns, cos(angle), 1);
  const Var across = where(turns, sin(angle) / angle, 1);
  const Var along =
      (axis[0] * v[0] + axis[1] * v[1] + axis[2] * v[2]) * (1 - cosine) / square(angle);
  Vars result;
  for (std::size_t i = 0; i < 3; ++i) {
    const std::size_t j = (i + 1) % 3, k = (i + 2) % 3;
    result.push_back(cosine * v[i] + across * (axis[j] * v[k] - axis[k] * v[j]) + along * axis[i]);
  }
  return result;
}

// The unknowns are a camera's rotation (3), centre (3), focal length, principal point (2) and
// distortion (2), then the point (3) and the observation's weight.
Vars reprojection_error(const Vars& u, Var feature) {
  const Vars seen = rotated({u[0], u[1], u[2]}, {u[11] - u[3], u[12] - u[4], u[13] - u[5]});
  const Var x = seen[0] / seen[2], y = seen[1] / seen[2];
  const Var radius = square(x) + square(y);
  const Var zoom = u[6] * (1 + radius * (u[9] + radius * u[10]));
  return {u[14] * (x * zoom + u[7] - feature[0]), u[14] * (y * zoom + u[8] - feature[1])};
}

Tensor copies(const Tensor& item, std::int64_t count) {
  Ints shape = item.shape();
  shape.insert(shape.begin(), count);
  Graph graph;
  return Interpreter(graph).run(broadcast_to(graph.constant(item), to_shape(shape)));
}

Tensor in_turn(std::int64_t period, std::int64_t count) {
  Ints indices(count);
  for (std::int64_t i = 0; i < count; ++i) indices[i] = i % period;
  return Tensor::from({count}, indices);
}

// GradBench takes the first block of a list, and the last element of the list that ends it.
Tensor ends_of(const Tensor& first, const Tensor& last) {
  std::vector<double> numbers =
      first.reshape({first.size()}).rows(0, 2 * block_width).to_vector<double>();
  numbers.push_back(last.rows(last.size() - 1, last.size()).item());
  return Tensor::from({std::ssize(numbers)}, numbers).cast(first.dtype());
}

}  // namespace

Entry ba_entry(Problem& problem) {
  Graph& graph = problem.graph;
  const std::int64_t n = problem.integer("/n"), m = problem.integer("/m"),
                     p = problem.integer("/p");
  const Var cameras = problem.feed(copies(problem.tensor("/cam"), n));
  const Var points = problem.feed(copies(problem.tensor("/x"), m));
  const Var weights = problem.feed(copies(problem.tensor("/w"), p));
  const Var features = problem.feed(copies(problem.tensor("/feat"), p));
  const Var camera_of = problem.feed(in_turn(n, p)), point_of = problem.feed(in_turn(m, p));

  const bool is_objective = problem.function == "objective";
  const Vars values = vmap({camera_of, point_of, weights, features}, [&](const Vars& each) -> Vars {
    Vars unknowns = unstack(cameras[each[0]]);
    for (const Var coordinate : unstack(points[each[1]])) unknowns.push_back(coordinate);
    unknowns.push_back(each[2]);
    const Vars error = reprojection_error(unknowns, each[3]);
    const Var penalty = 1 - square(each[2]);
    if (is_objective) return {stack(error), penalty};
    Vars block = grad(error[0], unknowns);
    for (const Var slope : grad(error[1], unknowns)) block.push_back(slope);
    return {stack(block), grad(penalty, each[2])};
  });
  if (is_objective) {
    return {values, [p](const std::vector<Tensor>& errors) {
              return Fields{{"/reproj_error/elements", errors[0].rows(0, 1).reshape({2})},
                            {"/reproj_error/repeated", Tensor::scalar(p)},
                            {"/w_err/element", errors[1].rows(0, 1).reshape({})},
                            {"/w_err/repeated", Tensor::scalar(p)}};
            }};
  }

  const auto upto = [&](std::int64_t count) { return range(graph, count, {.dtype = int32}); };
  const auto columns_of = [&](Var item, std::int64_t size) {
    return size * cast(item, int32)[{Slice(), newaxis}] + upto(size);
  };
  const Var weight_columns = camera_size * n + 3 * m + upto(p);
  const Vars row = {columns_of(camera_of, camera_size), camera_size * n + columns_of(point_of, 3),
                    weight_columns[{Slice(), newaxis}]};
  const Var columns = concat({row[0], row[1], row[2], row[0], row[1], row[2]}, 1);
  const Var starts = concat({block_width * upto(2 * p), 2 * p * block_width + upto(p + 1)});
  return {{values[0], values[1], columns, weight_columns, starts},
          [](const std::vector<Tensor>& parts) {
            return Fields{{"/vals", ends_of(parts[0], parts[1])},
                          {"/cols", ends_of(parts[2], parts[3])},
                          {"/rows", ends_of(parts[4], parts[4])}};
          }};
}

}  // namespace pullback::gradbench
