// Axes are spelled alike for all ops, and no spelling is taken for another.
#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace axes_test {

using namespace pullback;
using namespace pullback::testing;

TEST_CASE("every reduction takes one axis, a list, or none") {
  Graph graph;
  const Var x = graph.input("x", float32, {2, 3, 4});
  const auto check = [](const auto& spellings) {
    const std::vector<Shape> expected = {{3, 4}, {3, 4}, {2, 3}, {4}, {3}, {}, {2, 3, 4}};
    for (std::size_t i = 0; i < expected.size(); ++i) CHECK(spellings[i].shape() == expected[i]);
  };
  check(Vars{sum(x, 0), sum(x, {0}), sum(x, -1), sum(x, {0, 1}), sum(x, Ints{0, 2}), sum(x, {}),
             sum(x, Ints{})});
  check(Vars{max(x, 0), min(x, {0}), mean(x, -1), prod(x, {0, 1}), logsumexp(x, Ints{0, 2}),
             any(x, {}), mean(x, Ints{})});
  check(Vars{all(x, 0), count_nonzero(x, {0}), stddev(x, -1), variance(x, {0, 1}),
             moments(x, {0, 2}).mean, variance(x, {}), max(x, Ints{})});
  check(Vars{norm(x, 0), argmax(x, {0}), argmin(x, -1), euclidean_distance(x, x, {0, 1}),
             manhattan_distance(x, x, {0, 2}), hamming_distance(x, x, {}),
             sum(x, {.axes = Ints{}})});
  CHECK(sum(x, {std::size_t{0}, 1, x.rank() - 1}).shape().empty());
}

TEST_CASE("options keep their meaning beside bare axes") {
  Graph graph;
  const Var x = graph.constant(tensor({2, 2}, {1, -3, 5, 11}));
  CHECK(sum(x, {1, true}).shape() == Shape{2, 1});
  CHECK(sum(x, {.axes = 1, .keepdims = true}).shape() == Shape{2, 1});
  CHECK(sum(x, {.keepdims = true}).shape() == Shape{1, 1});
  CHECK(numbers(variance(x, {1, false, 1})) == Numbers{8, 18});
  CHECK(numbers(norm(x, {.p = 1})) == Numbers{20});
  CHECK(numbers(norm(x, {.p = 1, .axes = 1})) == Numbers{4, 16});
  CHECK(numbers(argmax(x, {})) == Numbers{3});
}

TEST_CASE("an op along one axis takes it after its operands") {
  Graph graph;
  const Var x = graph.constant(tensor({2, 2}, {4, 3, 1, 2}));
  const Var first = graph.constant(Tensor::from<std::int64_t>({1}, {0}));
  CHECK(numbers(cumsum(x, 1)) == Numbers{4, 7, 1, 3});
  CHECK(numbers(cumprod(x, 1)) == Numbers{4, 12, 1, 2});
  CHECK(numbers(linear_recurrence(x, x, 1)) == Numbers{4, 15, 1, 4});
  CHECK(numbers(sort(x, 0)) == Numbers{1, 2, 4, 3});
  CHECK(numbers(argsort(x, 0)) == Numbers{1, 1, 0, 0});
  CHECK(numbers(top_k(x, 1, 0).values) == Numbers{4, 3});
  CHECK(numbers(unique(x, 0).values) == Numbers{1, 2, 4, 3});
  CHECK(numbers(roll(x, 1, 1)) == Numbers{3, 4, 2, 1});
  CHECK(numbers(roll(x, {1}, {0})) == Numbers{1, 2, 4, 3});
  CHECK(numbers(scatter(x, first, 9, 1)) == Numbers{9, 3, 9, 2});
  CHECK(numbers(tensordot(x, x, 0, 0)) == Numbers{17, 14, 14, 13});
  CHECK(one_hot(first, 3, 0).shape() == Shape{3, 1});
  CHECK(numbers(softmax(x, 0)) == numbers(softmax(x, {0})));
  CHECK(numbers(normalize(x, 0)) == numbers(normalize(x, {.axis = 0})));
  CHECK(numbers(cosine_similarity(x, x + 1, 0)) == numbers(cosine_similarity(x, x + 1, {0})));
}

template <class V>
concept MisreadsList =
    requires(V x) { argmax(x, {0, 1}); } || requires(V x) { sort(x, {0, 1}); } ||
    requires(V x) { cumsum(x, {0, 1}); } || requires(V x) { norm(x, {1}); } ||
    requires(V x) { norm(x, {1, 2}); } || requires(V x) { unique(x, {0, 1}); } ||
    requires(V x) { top_k(x, 1, {0, 1}); } || requires(V x) { normalize(x, {1}); } ||
    requires(V x) { cosine_similarity(x, x, {0, 1}); };
template <class V>
concept MisreadsNothing = requires(V x) { softmax(x, {}); } || requires(V x) { dot(x, x, {}); } ||
                          requires(V x) { flatten(x, {}); };
template <class V>
concept MisreadsNumber = requires(V x) { sum(x, true); } || requires(V x) {
  max(x, 0.0);
} || requires(V x) { sum(x, {0, 2, true}); } || requires(V x) { softmax(x, 0.5); };

TEST_CASE("what could be misread as axes, or axes as something else, does not compile") {
  STATIC_REQUIRE_FALSE(MisreadsList<Var>);
  STATIC_REQUIRE_FALSE(MisreadsNothing<Var>);
  STATIC_REQUIRE_FALSE(MisreadsNumber<Var>);
}

}  // namespace axes_test
