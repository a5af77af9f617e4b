// Paddle's programs, each with a zero byte and its parameters after it.
#include <algorithm>
#include <cstring>
#include <random>

#include "fuzz/target.hpp"

void pullback::fuzz::test_input(std::string_view bytes) {
  const std::size_t end = std::min(bytes.find('\0'), bytes.size());
  file_of(bytes.substr(std::min(end + 1, bytes.size())), "model.pdiparams");
  succeeds([&] { exercise(load_model(file_of(bytes.substr(0, end), "model.json")), bytes); });
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

// Mostly it keeps the JSON valid: it replaces what follows a key by what follows it elsewhere, or a
// number by an awkward one.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  std::mt19937 random(seed);
  if (size == 0 || random() % 8 == 0) return LLVMFuzzerMutate(data, size, most);
  std::string text(reinterpret_cast<const char*>(data), size);
  const std::string keys[] = {R"("D":)",  R"("%":)",  R"("#":"1.)",
                              R"("D":[)", R"("I":[)", R"("O":[)"};
  const std::string numbers[] = {
      "0", "1", "-1", "2", "3", "-5", "64", "9223372036854775807", "-9223372036854775808"};
  const std::string& key = keys[random() % std::size(keys)];
  const auto pick = [&]() -> std::pair<std::size_t, std::size_t> {
    const std::size_t at = text.find(key, random() % size);
    if (at == std::string::npos) return {0, 0};
    std::size_t end = at + key.size();
    for (int depth = 0; end < size && (depth > 0 || std::strchr(",]}", text[end]) == nullptr);
         ++end)
      depth += (text[end] == '[' || text[end] == '{') - (text[end] == ']' || text[end] == '}');
    return {at + key.size(), end - at - key.size()};
  };
  const auto [place, length] = pick();
  const auto [other, other_length] = pick();
  const bool takes_number = key == keys[0] && random() % 2 == 0;
  const std::string replacement =
      takes_number ? numbers[random() % std::size(numbers)] : text.substr(other, other_length);
  text.replace(place, length, key.ends_with('[') && random() % 2 == 0 ? "" : replacement);
  size = std::min(text.size(), most);
  std::copy_n(text.begin(), size, data);
  return size;
}
