#include <set>

#include "pullback/pullback.hpp"
#include "sparse/agreement.hpp"
#include "sparse/colouring.hpp"
#include "support/run.hpp"

namespace sparse_test {

using namespace pullback;
using namespace pullback::testing;

// The pattern is that of the dense matrix at a point where nothing is zero by chance.
void check_exact(const Ints& shape, const std::function<Var(Var)>& f) {
  Graph graph;
  const Var x = graph.input("x", float64, to_shape(shape));
  const Var y = f(x);
  CAPTURE(shape);
  const Feeds feeds = {{x, Sampler().floats(shape, 0.5, 1.5)}};
  CHECK(structural_zeros(sparse_jacobian(y, x), jacobian(y, x), x, feeds, false) == 0);
  const Var energy = sin(y) * y;
  CHECK(structural_zeros(sparse_hessian(energy, x), hessian(energy, x), x, feeds, true) == 0);
}

Var list(Var like, const Ints& values) {
  return like.graph().constant(Tensor::from({std::ssize(values)}, values));
}

TEST_CASE("stencils and moves have exact patterns") {
  check_exact({9},
              [](Var x) { return x[Slice(2, {})] - 2 * exp(x[Slice(1, -1)]) + x[Slice(0, -2)]; });
  check_exact({4, 5},
              [](Var x) { return x * roll(x, 1, 0) + transpose(reverse(transpose(x), 0)); });
  check_exact({6}, [](Var x) { return stack({x[0] * x[5], sin(x[2]), x[1] / x[3]}); });
  check_exact({2, 3}, [](Var x) { return concat({square(x), ones_like(x)}, 1); });
  check_exact({3, 3}, [](Var x) { return tril(x) * exp(x); });
  check_exact({}, [](Var x) { return x * x; });
}

TEST_CASE("sums and products have exact patterns") {
  check_exact({4, 3}, [](Var x) { return mean(x * x, 1) + sum(x[0]); });
  check_exact({3, 4}, [](Var x) { return softmax(x, 1) * x; });
  check_exact({7}, [](Var x) { return cumsum(x, {.exclusive = true, .reverse = true}); });
  check_exact({2, 3, 2}, [](Var x) { return matmul(x, x, {.transpose_a = true}); });
  check_exact({4, 4}, [](Var x) { return matmul(diag(x[0]), x[1]); });
  check_exact({3, 2, 2}, [](Var x) { return inverse(x + 3 * eye(x.graph(), 2)); });
}

TEST_CASE("the values of constants count") {
  check_exact({4}, [](Var x) {
    return matmul(x.graph().constant(Tensor::from<double>({2, 4}, {1, 0, 0, 2, 0, 0, 3, 0})), x);
  });
  check_exact({5}, [](Var x) {
    const Var flows = x[Ints{0, 1, 3}] * x[Ints{1, 2, 4}];
    return scatter(zeros_like(x), list(x, {2, 2, 0}), flows, {.reduction = ScatterReduction::add});
  });
  check_exact({4}, [](Var x) { return scatter(x, list(x, {1}), x[Slice(3, 4)]); });
  check_exact({6}, [](Var x) { return where(range(x.graph(), 6) < 2, x, reverse(x, 0)); });
}

TEST_CASE("windows have exact patterns") {
  check_exact({1, 2, 5, 4}, [](Var x) {
    return conv(x, x.graph().parameter("w", float64, {2, 1, 2, 3}, init::normal()), {.groups = 2});
  });
  check_exact({1, 1, 4, 6}, [](Var x) { return average_pool(x, {.kernel = {2, 2}}); });
}

TEST_CASE("loops, branches and vmap have exact patterns") {
  check_exact({6}, [](Var x) {
    const auto step = [](const Vars& last, const Vars& now) {
      return ScanResult{{now[0]}, {last[0] * now[0]}};
    };
    return scan({x[0]}, {x}, step).outputs[0];
  });
  check_exact({9}, [](Var x) {
    const auto step = [](const Vars& u, const Vars&) {
      return ScanResult{{tanh(u[0] + roll(u[0], 1, 0))}};
    };
    return scan({x}, {}, step, {.length = 3}).carry[0];
  });
  check_exact({5}, [](Var x) {
    const auto step = [&](const Vars& i, const Vars&) {
      return ScanResult{{i[0] + 1}, {x[i[0]] * x[i[0] + 1]}};
    };
    return scan({x.graph().constant(0)}, {}, step, {.length = 4}).outputs[0];
  });
  check_exact({3, 2}, [](Var x) {
    return while_loop(
        {x}, [](const Vars& u) { return sum(u[0]) < 9; },
        [](const Vars& u) { return Vars{u[0] + 0.3 * sqrt(reverse(u[0], 1))}; })[0];
  });
  check_exact({4, 3}, [](Var x) {
    return vmap({x},
                [](const Vars& row) { return Vars{stack({row[0][0] * row[0][1], row[0][2]})}; })[0];
  });
}

TEST_CASE("a loop that counts has an exact pattern") {
  check_exact({6}, [](Var x) {
    const auto step = [&](const Vars& s) {
      return Vars{s[0] + 1, scatter(s[1], s[0], x[s[0]] * x[s[0] + 1])};
    };
    return while_loop(
        {x.graph().constant(0), zeros_like(x)}, [](const Vars& s) { return s[0] < 5; }, step)[1];
  });
}

TEST_CASE("the members of a batch of matrices or signals stay apart") {
  Graph graph;
  const Var x = graph.input("x", float64, {5, 3, 3});
  const Var a = matmul(x, x, {.transpose_b = true}) + eye(graph, 3, {.dtype = float64});
  const Var fixed =
      graph.constant(Sampler().floats({3, 3}, 0, 0.2)) + eye(graph, 3, {.dtype = float64});
  const Var mapped =
      vmap({a, x}, [](const Vars& each) { return Vars{solve(each[0], each[1][0])}; })[0];
  for (const Var y : {mapped, solve(fixed, x), cholesky(a), det(a), eigh(a).values, rfft(x)}) {
    const SparseMatrix matrix = sparse_jacobian(y, x);
    structural_zeros(matrix, jacobian(y, x), x, {{x, Sampler().floats({5, 3, 3})}}, false);
    const std::int64_t rows = element_count(y.shape()).value() / 5;
    for (std::size_t k = 0; k < matrix.rows.size(); ++k)
      REQUIRE(matrix.rows[k] / rows == matrix.columns[k] / 9);
  }
}

TEST_CASE("a pattern holds for whatever is fed") {
  Graph graph;
  const Var x = graph.input("x", float64, {4, 2});
  const Var row = graph.input("row", int64, {});
  const Var chosen = cond(row < 2, [&] { return Vars{x[0]}; }, [&] { return Vars{x[3]}; })[0];
  const Var y = concat({square(x[row]), chosen, relu(x[1])});
  const SparseMatrix matrix = sparse_jacobian(y, x);
  CHECK(matrix.columns == Ints{0, 2, 4, 6, 1, 3, 5, 7, 0, 6, 1, 7, 2, 3});
  for (const std::int64_t fed : {0, 3})
    structural_zeros(matrix, jacobian(y, x), x,
                     {{x, Sampler().floats({4, 2})}, {row, Tensor::scalar(fed)}}, false);
}

TEST_CASE("what has no derivative has no elements") {
  Graph graph;
  const Var x = graph.input("x", float32, {3});
  const SparseMatrix flat = sparse_jacobian(floor(x) + stop_gradient(x), x);
  CHECK(flat.rows.empty());
  CHECK(Interpreter(graph).run(flat.values, {{x, Tensor(float32, {3})}}) == Tensor(float32, {0}));
  CHECK(sparse_hessian(3 * x + relu(x), x).rows.empty());
  CHECK(sparse_hessian(sum(square(x)[Slice(0, 2)] * graph.input("w", float32, {2})), x).rows ==
        Ints{0, 1});
}

TEST_CASE("a full row and a full column take a few passes, in memory that follows the elements") {
  constexpr std::int64_t n = 20000;
  Graph graph;
  const Var x = graph.input("x", float64, {n});
  const SparseMatrix arrow = sparse_hessian(sum(square(x)) * 0.5 + x[0] * sum(x), x);
  REQUIRE(arrow.rows.size() == 2 * n - 1);
  Plan plan = Interpreter(graph).prepare({{x}, {}, {arrow.values}});
  CHECK(plan.arena_bytes() < 400 * n);
  const std::vector<double> values = plan.run({Tensor(float64, {n})})[0].to_vector<double>();
  CHECK(values[0] == 3);
  CHECK(std::ranges::count(values, 1) == 2 * n - 2);
}

TEST_CASE("a running sum over many columns gives one row") {
  Graph graph;
  const Var x = graph.input("x", float64, {3000});
  const auto step = [](const Vars& total, const Vars& each) {
    return ScanResult{{total[0] + square(each[0])}};
  };
  CHECK(sparse_jacobian(scan({graph.constant(0.0)}, {x}, step).carry[0], x).columns.size() == 3000);
}

TEST_CASE("sparse values are differentiated again, by a constant or a result too") {
  Graph graph;
  const Var x = graph.constant("x", Tensor::from<double>({3}, {0, 2, 3}));
  const SparseMatrix matrix = sparse_jacobian(x * x * x, x);
  CHECK(matrix.columns == Ints{0, 1, 2});
  CHECK(Interpreter(graph).run(grad(matrix.values, x)).to_vector<double>() ==
        std::vector<double>{0, 12, 18});
  const Var middle = reverse(x, 0);
  CHECK(sparse_jacobian(middle * middle, middle).columns == Ints{0, 1, 2});
}

TEST_CASE("a constant that gave a pattern stays a constant") {
  Graph graph;
  const Var x = graph.input("x", float64, {2});
  const Var mask = graph.constant("mask", Tensor::from<double>({2}, {0, 1}));
  CHECK(sparse_jacobian(mask * x, x).columns == Ints{1});
  CHECK_THROWS_WITH(graph.unfreeze(mask), mentions("sparse derivative"));
  const Var frozen = graph.parameter("frozen", Tensor::from<double>({2}, {0, 1}));
  graph.freeze(frozen);
  CHECK(sparse_jacobian(frozen * x, x).columns == Ints{0, 1});
}

TEST_CASE("extents of the matrix must be numbers, but not those on the way") {
  Graph graph;
  const Var data = graph.input("data", float64, {"batch", 2});
  const Var w = graph.input("w", float64, {2});
  const std::size_t before = graph.variables().size();
  CHECK_THROWS_WITH(sparse_jacobian(data, w), mentions("extents that are numbers"));
  CHECK(graph.variables().size() == before);
  const Var loss = square(matmul(data, w));
  const Feeds feeds = {{data, Sampler().floats({5, 2})}, {w, Sampler().floats({2})}};
  CHECK(structural_zeros(sparse_hessian(loss, w), hessian(loss, w), w, feeds, true) == 0);
}

TEST_CASE("columns that share a row get different colours, beyond one word of them too") {
  sparse::Pattern band{300};
  for (std::int64_t i = 0; i < 200; ++i, band.end_row()) {
    for (std::int64_t j = i; j < i + 100; ++j) band.columns.push_back(j);
  }
  const sparse::Colouring colouring = sparse::colour_columns(band);
  CHECK(colouring.count == 100);
  CHECK(colouring.colours.back() == -1);
  for (std::int64_t i = 0; i < 200; i += 37) {
    std::set<std::int64_t> colours;
    for (const std::int64_t j : band.row(i)) colours.insert(colouring.colours[j]);
    CHECK(colours.size() == 100);
  }
}

}  // namespace sparse_test
