// npz files.
#include "fuzz/target.hpp"

void pullback::fuzz::test_input(std::string_view bytes) {
  succeeds([&] {
    // The cast reads every element.
    for (const auto& [name, tensor] : load_tensors(file_of(bytes, "tensors.npz")))
      tensor.cast(float64);
  });
}
