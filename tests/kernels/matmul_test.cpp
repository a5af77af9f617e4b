#include "kernels/gemm/matmul.hpp"

#include <functional>
#include <numeric>

#include "kernels/gemm/blocking.hpp"
#include "kernels/kernel_trial.hpp"

namespace pullback::testing::trial {
namespace {

using kernels::matmul_kernel;
using kernels::MatmulShape;

/// Which matrix of a and of b each product takes.
using Pairing = std::vector<std::pair<std::int64_t, std::int64_t>>;

Values naive_matmul(const MatmulShape& s, const Pairing& pairing, const Values& a,
                    const Values& b) {
  Values c;
  for (const auto& [i, j] : pairing) {
    const double* left = a.data() + i * s.rows * s.depth;
    const double* right = b.data() + j * s.depth * s.columns;
    for (std::int64_t m = 0; m < s.rows; ++m) {
      for (std::int64_t n = 0; n < s.columns; ++n) {
        double sum = 0;
        for (std::int64_t k = 0; k < s.depth; ++k) {
          sum += left[s.transpose_a ? k * s.rows + m : m * s.depth + k] *
                 right[s.transpose_b ? n * s.depth + k : k * s.columns + n];
        }
        c.push_back(sum);
      }
    }
  }
  return c;
}

/// In all four transpositions, plain and with a bias and an epilogue.
void check_matmul(MatmulShape shape, const Pairing& pairing = {{0, 0}}) {
  std::mt19937 random(1);
  const auto matrices = [](const std::vector<std::int64_t>& batch) {
    return std::accumulate(batch.begin(), batch.end(), std::int64_t{1}, std::multiplies());
  };
  const Values a = noise(matrices(shape.a_batch) * shape.rows * shape.depth, random);
  const Values b = noise(matrices(shape.b_batch) * shape.depth * shape.columns, random);
  const Values bias = noise(shape.columns, random);
  for (const int form : {0, 1, 2, 3}) {
    shape.transpose_a = form / 2 == 1;
    shape.transpose_b = form % 2 == 1;
    CAPTURE(shape.rows, shape.columns, shape.depth, shape.transpose_a, shape.transpose_b);
    Values c = naive_matmul(shape, pairing, a, b);
    expect([&](DType dtype) { return matmul_kernel(dtype, shape, {}, most_threads); }, {a, b, {}},
           c, shape.depth);
    for (std::size_t i = 0; i < c.size(); ++i) c[i] = 2 * (c[i] + bias[i % bias.size()]) + 1;
    expect(
        [&](DType dtype) {
          return matmul_kernel(dtype, shape, double_and_increment(dtype), most_threads);
        },
        {a, b, bias}, c, shape.depth + 1);
  }
}

TEST_CASE("matmul is right at every edge of a register tile") {
  for (const std::int64_t rows : {1, 2, 3, 4, 5, 6, 7, 8, 13, 19}) {
    for (const std::int64_t columns : {1, 3, 16, 27, 67}) {
      for (const std::int64_t depth : {1, 2, 4, 5, 6, 19, 131})
        check_matmul({rows, columns, depth});
    }
  }
}

TEST_CASE("matmul is right across cache blocks and tasks") {
  check_matmul({1030, 17, 5});
  check_matmul({7, 530, 9});
  check_matmul({13, 150, 330});
  check_matmul({140, 70, 60});
  check_matmul({53, 130, 270});
  check_matmul({3, 37, 530});
}

TEST_CASE("matmul of a vector and a matrix is right on either side") {
  check_matmul({1, 531, 341});
  check_matmul({531, 1, 341});
  check_matmul({1, 1, 1003});
}

TEST_CASE("matmul adds the bias once to a sum that is split between tasks") {
  const kernels::GemmProblem problem{1, 9, 18, 7001, sizeof(float), 6, 16, 16};
  REQUIRE(kernels::choose_blocking(problem, 1).depth.parts > 1);
  check_matmul({problem.rows, problem.columns, problem.depth});
}

TEST_CASE("matmul has the same bits whatever number of threads it is planned for") {
  std::mt19937 random(5);
  for (MatmulShape shape : {MatmulShape{70, 150, 600}, {2, 900, 600}, {9, 300, 600}}) {
    const auto floats = [&](std::int64_t count) {
      const Values values = noise(count, random);
      return std::vector<float>(values.begin(), values.end());
    };
    const std::vector inputs = {floats(shape.rows * shape.depth),
                                floats(shape.depth * shape.columns), floats(shape.columns)};
    for (const int form : {0, 1, 2, 3}) {
      shape.transpose_a = form / 2 == 1;
      shape.transpose_b = form % 2 == 1;
      const kernels::ScratchKernel one = matmul_kernel(float32, shape, {}, 1);
      const kernels::ScratchKernel serial{[&](const Buffers& buffers) {
                                            const ThreadLimit limit(1);
                                            one.run(buffers);
                                          },
                                          one.scratch_bytes};
      const std::size_t count = shape.rows * shape.columns;
      CHECK((output_of(serial, inputs, count) ==
             output_of(matmul_kernel(float32, shape, {}, most_threads), inputs, count)));
    }
  }
}

TEST_CASE("matmul broadcasts batch axes as NumPy does") {
  const auto batched = [](const std::vector<std::int64_t>& a, const std::vector<std::int64_t>& b,
                          const Pairing& pairing) {
    CAPTURE(a, b);
    check_matmul({.rows = 5, .columns = 18, .depth = 3, .a_batch = a, .b_batch = b}, pairing);
    check_matmul({.rows = 5, .columns = 1, .depth = 3, .a_batch = a, .b_batch = b}, pairing);
  };
  batched({2}, {2}, {{0, 0}, {1, 1}});
  batched({3}, {}, {{0, 0}, {1, 0}, {2, 0}});
  batched({}, {1, 2}, {{0, 0}, {0, 1}});
  batched({2, 1}, {3}, {{0, 0}, {0, 1}, {0, 2}, {1, 0}, {1, 1}, {1, 2}});
  batched({3}, {2, 1}, {{0, 0}, {1, 0}, {2, 0}, {0, 1}, {1, 1}, {2, 1}});
  batched({2, 2}, {2, 1}, {{0, 0}, {1, 0}, {2, 1}, {3, 1}});
  batched({0}, {1}, {});
  batched({2, 1}, {0}, {});
}

TEST_CASE("matmul over no depth gives the bias, and takes other empty axes") {
  check_matmul({7, 18, 0});
  check_matmul({1, 1, 0});
  check_matmul({0, 3, 2});
  check_matmul({3, 0, 2});
}

TEST_CASE("integer matmul wraps") {
  using Bytes = std::vector<std::int8_t>;
  CHECK(output_of<std::int8_t>(matmul_kernel(int8, {2, 2, 2}, {}, most_threads),
                               {{100, 100, -1, 2}, {2, 1, 1, -3}, {}}, 4) == Bytes{44, 56, 0, -7});
  const MatmulShape transposed{
      .rows = 2, .columns = 2, .depth = 2, .transpose_a = true, .transpose_b = true};
  CHECK(output_of<std::int8_t>(
            matmul_kernel(int8, transposed, double_and_increment(int8), most_threads),
            {{1, 2, 3, 4}, {1, 0, -1, 2}, {10, 20}}, 4) == Bytes{23, 51, 25, 53});
  CHECK(output_of<std::uint16_t>(matmul_kernel(uint16, {1, 1, 1}, {}, most_threads),
                                 {{65535}, {65535}, {}}, 1)[0] == 1);
  const MatmulShape batched{.rows = 1, .columns = 1, .depth = 1, .a_batch = {2}, .b_batch = {2}};
  CHECK(output_of<std::int64_t>(matmul_kernel(int64, batched, {}, most_threads),
                                {{INT64_MAX, 3}, {2, 5}, {}},
                                2) == std::vector<std::int64_t>{-2, 15});
}

TEST_CASE("matmul keeps infinity and NaN in their own rows") {
  const double inf = std::numeric_limits<double>::infinity();
  expect([](DType dtype) { return matmul_kernel(dtype, {3, 2, 1}, {}, most_threads); },
         {{inf, 1, NAN}, {2, 0}, {}}, {inf, NAN, 2, 0, NAN, NAN}, 0);
}

}  // namespace
}  // namespace pullback::testing::trial
