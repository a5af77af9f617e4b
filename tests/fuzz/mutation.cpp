#include "fuzz/mutation.hpp"

#include <algorithm>
#include <limits>

#include "fuzz/target.hpp"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace pullback::fuzz {

std::int64_t Dice::integer() {
  if (one_in(2)) return static_cast<std::int64_t>(below(9)) - 2;
  if (one_in(3)) return one_in(3) ? INT64_MIN + one_in(2) : INT64_MAX - one_in(4);
  static constexpr int powers[] = {4, 6, 8, 12, 16, 21, 31, 31, 32, 32, 40, 53, 60, 61, 62, 62};
  const std::int64_t near = (std::int64_t{1} << pick(powers)) - one_in(4) + one_in(4);
  return one_in(5) ? -near : near;
}

Ints Dice::integers() {
  Ints list(below(one_in(4) ? 9 : 5), integer());
  if (one_in(2)) std::ranges::generate(list, [&] { return one_in(2) ? 1 : integer(); });
  return list;
}

double Dice::number() {
  using limits = std::numeric_limits<double>;
  static constexpr double edges[] = {0.5,   1e-30, 1e-320,        1e10,
                                     3e38,  1e19,  limits::max(), limits::infinity(),
                                     0.999, 0,     1.5,           limits::quiet_NaN()};
  if (one_in(3)) return static_cast<double>(integer());
  return one_in(4) ? -pick(edges) : pick(edges);
}

DType Dice::dtype() { return static_cast<DType>(below(static_cast<std::size_t>(float64) + 1)); }

std::size_t mutate(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed,
                   const Mutation& mutation) {
  Dice dice(seed);
  std::string bytes(reinterpret_cast<const char*>(data), size);
  if (dice.one_in(8) || !succeeds([&] { bytes = mutation(bytes, dice); }) || bytes.size() > most)
    return LLVMFuzzerMutate(data, size, most);
  std::ranges::copy(bytes, data);
  return bytes.size();
}

}  // namespace pullback::fuzz
