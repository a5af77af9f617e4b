// Adapts SmolLM2-135M-Instruct to a short text with LoRA, from float32 or from 4-bit weights.
// gettysburg.txt is Lincoln's address of 1863, which is in the public domain.
//
//   scripts/smollm2.py export smollm2
//   adapt_to_text smollm2 examples/gettysburg.txt float32
//   scripts/smollm2.py compare smollm2     # the same steps in PEFT
#include <iostream>
#include <iterator>
#include <pullback/pullback.hpp>

#include "tokenizer.hpp"

using namespace pullback;
namespace fs = std::filesystem;

namespace {

// Up to eight rows of 64 tokens.
Tensor rows_of(const fs::path& file, const Tokenizer& tokenizer) {
  std::ifstream text(file);
  Ints ids = tokenizer.encode({std::istreambuf_iterator<char>(text), {}});
  const std::int64_t rows = std::min<std::int64_t>(std::ssize(ids) / 64, 8);
  if (rows == 0) throw Error(file.string() + " is missing, or has fewer than 64 tokens.");
  ids.resize(rows * 64);
  return Tensor::from({rows, 64}, ids);
}

void adapt(const fs::path& folder, const fs::path& text, bool from_int4) {
  const Tensor ids = rows_of(text, Tokenizer(folder / "tokenizer.json"));
  const Tensor mask = Tensor::full(int64, ids.shape(), 1);

  Graph model = load_model(folder / "whole.onnx");
  if (from_int4) model = quantize(model, {.bits = 4});
  model = add_lora(model, "*.[qv]_proj.*", {.rank = 8});
  save_lora(model, folder / "untrained");

  Trainer trainer(model, Loss::next_token(), {.optimizer = adam({.learning_rate = 0.001})});
  std::vector<double> losses;
  for (int step = 1; step <= 20; ++step) {
    losses.push_back(trainer.step({ids, mask, ids}));
    std::cout << "step " << step << ": loss " << losses.back() << '\n' << std::flush;
  }
  save_lora(model, folder / "adapter");

  const Var last = gather(model["logits"], model.constant(Tensor::scalar(-1)), 1);
  const Tensor logits =
      Interpreter(model).run(last, {{model["input_ids"], ids}, {model["attention_mask"], mask}});
  save_tensors({{"ids", ids}, {"losses", Tensor::from({20}, losses)}, {"last_logits", logits}},
               folder / "record.safetensors");
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 3 || (words[2] != "float32" && words[2] != "int4")) {
    std::cerr << "usage: adapt_to_text FOLDER TEXT float32|int4\n";
    return 2;
  }
  adapt(words[0], words[1], words[2] == "int4");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
