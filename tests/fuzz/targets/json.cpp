// Graph files.
#include "fuzz/mutation.hpp"
#include "fuzz/target.hpp"

void pullback::fuzz::test_input(std::string_view bytes) {
  succeeds([&] { exercise(from_json(bytes), bytes); });
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  return pullback::fuzz::mutate(data, size, most, seed, pullback::fuzz::mutate_graph);
}
