#include "kernels/pool/maxout.hpp"

#include <cmath>
#include <cstdint>
#include <vector>

#include "kernels/guarded_run.hpp"

namespace pullback::kernels::memory_bound {
namespace {

// So few values that most groups hold a tie, and many a NaN or nothing but -infinity.
template <class T>
void check_maxout(AroundAxis shape) {
  CAPTURE(shape.outer, shape.extent, shape.inner);
  const T choices[] = {-INFINITY, -INFINITY, -1, -0.0, 0, 2, 2, INFINITY, NAN};
  std::vector<T> x;
  for (const int choice : uniform_values<int>(element_count(shape), 0, 9)) {
    x.push_back(choices[choice]);
  }
  const std::int64_t groups = shape.outer * shape.inner;
  std::vector<T> dy = uniform_values<T>(groups, -2, -1);
  for (std::int64_t i = 0; i < groups; i += 5) dy[i] = INFINITY;

  std::vector<T> y;
  std::vector<T> dx(x.size(), 0);
  for (std::int64_t group = 0; group < groups; ++group) {
    const std::int64_t first =
        group / shape.inner * shape.extent * shape.inner + group % shape.inner;
    std::int64_t winner = first;
    for (std::int64_t i = 1; i < shape.extent && !std::isnan(x[winner]); ++i) {
      const std::int64_t member = first + i * shape.inner;
      if (std::isnan(x[member]) || x[member] > x[winner]) winner = member;
    }
    y.push_back(x[winner]);
    dx[winner] = dy[group];
  }
  require_same(run_guarded<T>({maxout_kernel(dtype_of<T>, shape)}, {x}, {groups})[0], y);
  require_same(
      run_guarded<T>({maxout_backward_kernel(dtype_of<T>, shape)}, {dy, x}, {std::ssize(x)}, 1)[0],
      dx);
}

}  // namespace

TEST_CASE("a maxout group's first NaN or first maximum wins, and takes the whole gradient") {
  for_each_float_and_target([]<class T>() {
    for (const std::int64_t size : {1, 2, 3, 4, 5, 19}) {
      for (std::int64_t n = 0; n <= 33; ++n) {
        check_maxout<T>({n, size, 1});
        check_maxout<T>({3, size, n});
      }
      check_maxout<T>({40000 / size + 1, size, 1});
      check_maxout<T>({400 / size, size, 101});
    }
  });
}

TEST_CASE("maxout kernels refuse empty groups") {
  CHECK_THROWS_WITH(maxout_kernel(float32, {2, 0, 1}), mentions("empty group"));
}

}  // namespace pullback::kernels::memory_bound
