#include "pullback/eigen.hpp"

#include "pullback/ops/linalg.hpp"
#include "support/run.hpp"

namespace pullback::testing {
namespace {

const Tensor two_by_three = tensor({2, 3}, {1, 2, 3, 4, 5, 6}, float64);

template <class T>
concept ViewsTemporary = requires { as_eigen<T>(Tensor()); };

}  // namespace

TEST_CASE("a matrix keeps its rows as a tensor, whichever order Eigen stores it in") {
  const Eigen::MatrixXd columns{{1, 2, 3}, {4, 5, 6}};
  const Eigen::Matrix<double, 2, 3, Eigen::RowMajor> rows = columns;
  CHECK(to_tensor(columns) == two_by_three);
  CHECK(to_tensor(rows) == two_by_three);
  CHECK(to_tensor(Eigen::MatrixXf(0, 3)) == Tensor(float32, {0, 3}));
}

TEST_CASE("blocks, vectors and expressions become tensors of their own shape and dtype") {
  const Eigen::MatrixXd a{{1, 2, 3}, {4, 5, 6}};
  CHECK(to_tensor(a.rightCols(2)) == tensor({2, 2}, {2, 3, 5, 6}, float64));
  CHECK(to_tensor(a.rightCols(1)) == tensor({2, 1}, {3, 6}, float64));
  CHECK(to_tensor(a.row(1)) == tensor({3}, {4, 5, 6}, float64));
  CHECK(to_tensor(a.col(1).cast<int>()) == tensor({2}, {2, 5}, int32));
  CHECK(to_tensor(a.transpose()) == tensor({3, 2}, {1, 4, 2, 5, 3, 6}, float64));
  CHECK(to_tensor(a.array() > 2) == tensor({2, 3}, {0, 0, 1, 1, 1, 1}, boolean));
}

TEST_CASE("a tensor becomes a matrix, a vector or a view with the same elements") {
  const Eigen::MatrixXd expected{{1, 2, 3}, {4, 5, 6}};
  CHECK(to_eigen<Eigen::MatrixXd>(two_by_three) == expected);
  CHECK(to_eigen<Eigen::ArrayXXd>(two_by_three)(0, 1) == 2);
  CHECK(as_eigen<double>(two_by_three) == expected);
  CHECK(as_eigen<double>(two_by_three).data() == two_by_three.data());
  const Tensor list = tensor({3}, {1, 2, 3});
  CHECK(to_eigen<Eigen::Vector3f>(list) == Eigen::Vector3f(1, 2, 3));
  CHECK(to_eigen<Eigen::RowVectorXf>(list) == Eigen::RowVector3f(1, 2, 3));
  CHECK(to_eigen<Eigen::MatrixXd>(Tensor::scalar(7.0)).value() == 7);
}

TEST_CASE("a product in a graph equals Eigen's") {
  const Eigen::MatrixXd a{{1, 2, 3}, {4, 5, 6}};
  const Eigen::Matrix<double, 3, 2> b{{1, 0}, {2, -1}, {0, 3}};
  Graph graph;
  const Var product = matmul(graph.constant(to_tensor(a)), graph.constant(to_tensor(b)));
  CHECK(to_eigen<Eigen::Matrix2d>(run(product)) == a * b);
  CHECK(run(product) == to_tensor(a * b));
}

TEST_CASE("a tensor that does not fit the Eigen type is refused") {
  CHECK_THROWS_WITH(to_eigen<Eigen::Matrix2d>(two_by_three),
                    mentions("has 3 columns, but this Eigen type has 2"));
  CHECK_THROWS_AS(to_eigen<Eigen::VectorXd>(two_by_three), Error);
  CHECK_THROWS_WITH(to_eigen<Eigen::MatrixXf>(two_by_three), mentions("float64"));
  CHECK_THROWS_WITH(to_eigen<Eigen::MatrixXf>(Tensor(float32, {1, 2, 3})), mentions("two axes"));
  STATIC_REQUIRE_FALSE(ViewsTemporary<float>);
}

}  // namespace pullback::testing
