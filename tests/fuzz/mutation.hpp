// Mutations that keep a file well formed, so that they reach past its parser.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <random>
#include <string>
#include <string_view>

#include "pullback/dim.hpp"
#include "pullback/dtype.hpp"

namespace pullback::fuzz {

/// Random choices, which lean towards the values at which code goes wrong.
class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  /// 0 if `count` is.
  std::size_t below(std::size_t count) { return count == 0 ? 0 : engine_() % count; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  /// An item of a range that is not empty.
  template <class Range>
  decltype(auto) pick(Range& items) {
    return *std::next(std::begin(items), static_cast<std::ptrdiff_t>(below(std::size(items))));
  }

  std::int64_t integer();
  /// A few integers, which are often all the same.
  Ints integers();
  double number();
  DType dtype();

 private:
  std::mt19937 engine_;
};

/// Rewrites the bytes of a file, and throws Error if they are not well formed.
using Mutation = std::function<std::string(std::string_view, Dice&)>;

/// For LLVMFuzzerCustomMutator: mostly `mutation`, and else libFuzzer's own changes to bytes.
std::size_t mutate(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed,
                   const Mutation& mutation);

/// Changes any value of any JSON text.
std::string mutate_json(std::string_view text, Dice& dice);
/// Changes the attributes, extents, dtypes, ops and edges of a graph file.
std::string mutate_graph(std::string_view text, Dice& dice);
/// The same for an ONNX model.
std::string mutate_onnx(std::string_view bytes, Dice& dice);

}  // namespace pullback::fuzz
