#include "kernels/movement/strided_copy.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

#include "kernels/guarded_run.hpp"

namespace pullback::kernels::memory_bound {
namespace {

// The place of each element of the view, in row-major order.
std::vector<std::int64_t> places_in(const std::vector<std::int64_t>& shape, const View& view) {
  std::vector<std::int64_t> places = {view.offset};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::vector<std::int64_t> longer;
    for (const std::int64_t place : places) {
      for (std::int64_t i = 0; i < shape[axis]; ++i) {
        longer.push_back(place + i * view.strides[axis]);
      }
    }
    places = std::move(longer);
  }
  return places;
}

// Whatever lies outside the target's view has to keep the ones that it is filled with.
template <class Word>
void check_copy_of(const std::vector<std::int64_t>& shape, const View& source, const View& target) {
  CAPTURE(shape, source.strides, target.strides, sizeof(Word));
  const std::vector<std::int64_t> from = places_in(shape, source);
  const std::vector<std::int64_t> to = places_in(shape, target);
  std::vector<Word> x(from.empty() ? 0 : std::ranges::max(from) + 1);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<Word>(i * 0x9e3779b97f4a7c15U >> 7);
  std::vector<Word> expected(to.empty() ? 3 : std::ranges::max(to) + 1,
                             std::numeric_limits<Word>::max());
  for (std::size_t i = 0; i < to.size(); ++i) expected[to[i]] = x[from[i]];
  testing::for_each_simd_target([&] {
    const Copy copy = strided_copy(shape, source, target, sizeof(Word));
    const Kernel kernel = [&](const Buffers& buffers) {
      copy(buffers.inputs[0], buffers.outputs[0]);
    };
    REQUIRE((run_guarded<Word>({kernel}, {x}, {std::ssize(expected)})[0] == expected));
  });
}

void check_copy(const std::vector<std::int64_t>& shape, const View& source, const View& target) {
  check_copy_of<std::uint8_t>(shape, source, target);
  check_copy_of<std::uint16_t>(shape, source, target);
  check_copy_of<std::uint32_t>(shape, source, target);
  check_copy_of<std::uint64_t>(shape, source, target);
}

void check_every_permutation(const std::vector<std::int64_t>& stored) {
  const View whole = dense_view(stored);
  std::vector<std::size_t> order(stored.size());
  std::iota(order.begin(), order.end(), 0);
  do {
    std::vector<std::int64_t> shape;
    View source;
    for (const std::size_t axis : order) {
      shape.push_back(stored[axis]);
      source.strides.push_back(whole.strides[axis]);
    }
    check_copy(shape, source, dense_view(shape));
  } while (std::ranges::next_permutation(order).found);
}

}  // namespace

TEST_CASE("a dense view is row-major") {
  CHECK(dense_view(std::vector<std::int64_t>{2, 3, 4}).strides ==
        std::vector<std::int64_t>{12, 4, 1});
  CHECK(dense_view({}).strides.empty());
}

TEST_CASE("a strided copy permutes axes in any order") {
  check_every_permutation({});
  check_every_permutation({2, 0, 3});
  check_every_permutation({3, 1, 17, 9});
  check_every_permutation({2, 131, 135});
  check_every_permutation({3, 11003});
  check_every_permutation({17, 2003});
  for (std::int64_t side = 2; side <= 33; ++side) check_every_permutation({side, 19});
}

TEST_CASE("a strided copy slices, reverses, broadcasts and pads") {
  for (const std::int64_t n : {1, 3, 4, 8, 9, 31, 32, 33, 70}) {
    const View dense = {0, {n, 1}};
    check_copy({5, n}, {7, {3 * n, 2}}, dense);
    check_copy({5, n}, {5 * n - 1, {-n, -1}}, dense);
    check_copy({5, n}, dense, {5 * n - 1, {-n, -1}});
    check_copy({5, n}, {0, {1, 0}}, {2, {n + 3, 1}});
    check_copy({5, n}, {0, {0, 1}}, dense);
    check_copy({5, n}, {0, {0, 0}}, {1, {4 * n, 3}});
    check_copy({5, n}, dense, {n + 3, {n + 2, 1}});
    check_copy({20, n}, {20 * (n - 1), {1, -20}}, {0, {n + 1, 1}});
  }
  check_copy({40001}, {0, {0}}, {0, {1}});
  check_copy({1}, {2, {std::numeric_limits<std::int64_t>::max()}}, {0, {1}});
}

TEST_CASE("a strided copy has no limit on rank") {
  const std::vector<std::int64_t> shape(12, 2);
  View reversed = dense_view(shape);
  std::ranges::reverse(reversed.strides);
  check_copy(shape, reversed, dense_view(shape));
}

}  // namespace pullback::kernels::memory_bound
