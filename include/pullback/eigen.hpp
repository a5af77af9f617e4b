// Eigen's matrices and arrays as tensors, and back. Element (i, j) is element [i][j], whichever
// order Eigen stores them in. Only a program that includes this header needs Eigen.
#pragma once

#include <Eigen/Core>
#include <string>

#include "pullback/tensor.hpp"

namespace pullback {

/// A tensor's elements as Eigen sees them.
template <class Scalar>
using EigenView =
    Eigen::Map<const Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

/// A copy of a matrix, an array, a block or an expression, in the dtype of its scalars. It has
/// shape [n] if its type is a vector's, be that a row or a column, and otherwise [rows, columns].
template <class Derived>
Tensor to_tensor(const Eigen::DenseBase<Derived>& values) {
  using Scalar = typename Derived::Scalar;
  using Rows = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Tensor tensor(dtype_of<Scalar>, Derived::IsVectorAtCompileTime
                                      ? Ints{values.size()}
                                      : Ints{values.rows(), values.cols()});
  Eigen::Map<Rows>(tensor.mutable_values<Scalar>().data(), values.rows(), values.cols()) =
      values.derived().matrix();
  return tensor;
}

/// The tensor's own memory, without a copy, until the tensor is written to or gone. Scalar must be
/// its dtype's type. Shape [n] is a column, and [] has one element.
template <class Scalar>
EigenView<Scalar> as_eigen(const Tensor& tensor) {
  if (tensor.rank() > 2) {
    throw Error("Eigen has no matrix of shape " + to_string(to_shape(tensor.shape())) +
                ". Reshape the tensor to two axes first.");
  }
  return {tensor.values<Scalar>().data(), tensor.rank() > 0 ? tensor.shape()[0] : 1,
          tensor.rank() > 1 ? tensor.shape()[1] : 1};
}
/// It would outlive that memory. Use `to_eigen`.
template <class Scalar>
void as_eigen(const Tensor&& tensor) = delete;

/// A copy as a matrix or an array of that type, whose scalars must be the dtype's type and whose
/// fixed sizes must fit. Shape [n] is a column, or a row for a row vector's type.
template <class Matrix>
Matrix to_eigen(const Tensor& tensor) {
  const bool is_row = Matrix::RowsAtCompileTime == 1 && tensor.rank() == 1;
  const Tensor shaped = is_row ? tensor.reshape({1, tensor.size()}) : tensor;
  const auto view = as_eigen<typename Matrix::Scalar>(shaped);
  const auto check = [&](Eigen::Index extent, int fixed, int most, const std::string& what) {
    if ((fixed == Eigen::Dynamic || extent == fixed) && (most == Eigen::Dynamic || extent <= most))
      return;
    throw Error("to_eigen: a tensor of shape " + to_string(to_shape(tensor.shape())) + " has " +
                std::to_string(extent) + " " + what + ", but this Eigen type has " +
                (fixed == Eigen::Dynamic ? "at most " : "") + std::to_string(most) + ".");
  };
  check(view.rows(), Matrix::RowsAtCompileTime, Matrix::MaxRowsAtCompileTime, "rows");
  check(view.cols(), Matrix::ColsAtCompileTime, Matrix::MaxColsAtCompileTime, "columns");
  return Matrix(view);
}

}  // namespace pullback
