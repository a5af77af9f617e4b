// npy files.
#include "fuzz/target.hpp"

void pullback::fuzz::test_input(std::string_view bytes) {
  // The cast reads every element.
  succeeds([&] { load_tensor(file_of(bytes, "tensor.npy")).cast(float64); });
}
