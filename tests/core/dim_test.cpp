#include "pullback/dim.hpp"

#include "core/philox.hpp"
#include "support/run.hpp"

using namespace pullback;

TEST_CASE("equal extents have one form however they were computed") {
  const Dim n("n");
  const Dim h("h");
  CHECK((n + 1) * (n - 1) == n * n - 1);
  CHECK((h - 1) / 2 + 1 == (h + 1) / 2);
  CHECK(h / 2 / 2 == h / 4);
  CHECK((4 * n + 2) / 2 == 2 * n + 1);
  CHECK((n * h + n) / (h + 1) == n);
  CHECK(6 * n % 3 == 0);
  CHECK(min(n, INT64_MAX) == n);
  CHECK(max(n, n + 1) == n + 1);
  CHECK(broadcast(broadcast(n, h), n) == broadcast(h, n));
  CHECK(broadcast(n, 5) == 5);
  CHECK(broadcast(min(n, 512), n) == n);
  CHECK(broadcast(n, min(n, h)) != n);
  CHECK(to_string(Dim("( h - 1 ) / 2 + 1")) == "(h+1)/2");
}

TEST_CASE("comparisons of dims are yes, no or unknown") {
  CHECK(is_equal("2*n", "n+n") == Truth::yes);
  CHECK(is_equal("n+1", "n") == Truth::no);
  CHECK(is_equal("n+1", 0) == Truth::no);
  CHECK(is_equal("n", "m") == Truth::unknown);
  CHECK(is_less("n", 0) == Truth::no);
  CHECK(is_less("min(n,3)", 4) == Truth::yes);
}

TEST_CASE("random expressions keep their value through simplifying, printing and parsing") {
  std::uint64_t draws = 0;
  const auto below = [&](std::uint64_t limit) {
    return static_cast<int>(philox(1, 0, draws++).first % limit);
  };
  int wrong = 0;
  for (int trial = 0; trial < 400; ++trial) {
    const Bindings values = {{"a", below(9)}, {"b", below(9)}};
    std::vector<std::pair<Dim, Dim>> pool = {
        {"a", values.at("a")}, {"b", values.at("b")}, {3, 3}, {-2, -2}, {1, 1}};
    for (int step = 0; step < 6; ++step) {
      const auto [x, x_value] = pool[below(pool.size())];
      const auto [y, y_value] = pool[below(pool.size())];
      const auto apply = [operation = below(y_value == 0 ? 5 : 7)](const Dim& p, const Dim& q) {
        const std::function<Dim()> results[] = {
            [&] { return p + q; },     [&] { return p - q; },     [&] { return p * q; },
            [&] { return min(p, q); }, [&] { return max(p, q); }, [&] { return p / q; },
            [&] { return p % q; }};
        return results[operation]();
      };
      const auto& [dim, value] = pool.emplace_back(apply(x, y), apply(x_value, y_value));
      wrong += dim.substitute(values) != value || Dim(to_string(dim)) != dim;
      const Truth less = is_less(x, y);
      wrong += less != Truth::unknown && less != is_less(x_value, y_value);
    }
  }
  CHECK(wrong == 0);
}

TEST_CASE("bad dims are errors") {
  CHECK_THROWS_WITH(Dim(INT64_MAX) + 1, mentions("64 bits"));
  CHECK_THROWS_WITH(Dim(INT64_MIN) / -1, mentions("64 bits"));
  CHECK_THROWS_WITH(Dim("n") / 0, mentions("divided by zero"));
  CHECK_THROWS_WITH(Dim("batch size"), mentions("expected an operator at character 7"));
  CHECK_THROWS_WITH(Dim(std::string(100000, '(')), mentions("less nesting"));
  CHECK_THROWS_WITH(Dim("n").value(), mentions("symbolic"));
}

TEST_CASE("Philox gives the published known answers") {
  CHECK(philox(0, 0, 0).first == 0xe169c58d6627e8d5U);
  CHECK(philox(0, 0, 0).second == 0x9b00dbd8bc57ac4cU);
}
