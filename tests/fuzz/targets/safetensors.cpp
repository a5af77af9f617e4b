// safetensors files: as tensors, as a model, and as a checkpoint that training goes on from.
#include <algorithm>

#include "fuzz/mutation.hpp"
#include "fuzz/target.hpp"
#include "fuzz/trainee.hpp"
#include "io/json/json.hpp"
#include "io/tensors/raw_tensor.hpp"

namespace pullback::fuzz {
namespace {

std::string mutate_safetensors(std::string_view rest, Dice& dice) {
  const auto length = io::decode_unsigned(io::take_bytes(rest, 8, "length"), std::endian::little);
  std::string header(io::take_bytes(rest, length, "header"));
  std::string data(rest);
  io::Json document = io::parse_json(header);
  const io::Json::json_pointer graph("/__metadata__/pullback");
  if (document.contains(graph) && dice.one_in(3)) {
    document[graph] = mutate_graph(io::read_text(document[graph]), dice);
    header = io::dump_json(document);
  } else if (data.size() >= 8 && dice.one_in(2)) {
    // The counters of a checkpoint are among the first, widest elements.
    const std::size_t at = 8 * dice.below(std::min<std::size_t>(data.size() / 8, 20));
    data.replace(at, 8, io::encode_unsigned(dice.integer(), 8));
  } else {
    header = mutate_json(header, dice);
  }
  return io::encode_unsigned(header.size(), 8) + header + data;
}

}  // namespace

void test_input(std::string_view bytes) {
  const std::filesystem::path path = file_of(bytes, "model.safetensors");
  Metadata metadata;
  if (!succeeds([&] { load_tensors(path, &metadata); })) return;
  succeeds([&] {
    if (!metadata.contains("checkpoint")) return exercise(load_model(path), bytes);
    static Trainee trainee;
    trainee.trainer.load_checkpoint(path, {.allow_changes = bytes.size() % 2 == 0});
    trainee.take_step();
  });
}

}  // namespace pullback::fuzz

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  return pullback::fuzz::mutate(data, size, most, seed, pullback::fuzz::mutate_safetensors);
}
