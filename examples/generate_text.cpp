// Answers a question with SmolLM2-135M-Instruct, one token at a time.
//
//   scripts/smollm2.py export smollm2
//   generate_text smollm2 "Why is the sky blue?"
//   scripts/smollm2.py answer "Why is the sky blue?"     # the same from PyTorch
#include <iostream>
#include <numeric>
#include <pullback/pullback.hpp>

#include "tokenizer.hpp"

using namespace pullback;

namespace {

// A chat with one turn of the user's, after which the model is to speak.
Ints chat(const Tokenizer& tokenizer, const std::string& question) {
  Ints ids = {tokenizer.id_of("<|im_start|>")};
  const auto append = [&](const Ints& more) { ids.insert(ids.end(), more.begin(), more.end()); };
  append(tokenizer.encode("user\n" + question));
  append({tokenizer.id_of("<|im_end|>"), tokenizer.encode("\n")[0], ids[0]});
  append(tokenizer.encode("assistant\n"));
  return ids;
}

// The model takes ids, a mask, positions and then its cache. It gives scores and the longer cache.
void generate(const Graph& model, const Tokenizer& tokenizer, Ints ids, int most_tokens) {
  Interpreter interpreter(model);
  Feeds feeds;
  for (const Var input : model.inputs()) feeds.push_back({input, Tensor()});
  const std::span cache = std::span(feeds).subspan(3);
  for (auto& [input, value] : cache)
    value = Tensor(float32, {1, input.dim(1).value(), 0, input.dim(3).value()});

  for (std::int64_t seen = 0; most_tokens > 0; --most_tokens) {
    Ints positions(ids.size());
    std::iota(positions.begin(), positions.end(), seen);
    seen += std::ssize(ids);
    feeds[0].value = Tensor::from({1, std::ssize(ids)}, ids);
    feeds[1].value = Tensor::full(int64, {1, seen}, 1);
    feeds[2].value = Tensor::from({1, std::ssize(ids)}, positions);
    const std::vector<Tensor> results = interpreter.run(model.outputs(), feeds);
    // Fed back as they are, these grow in place.
    for (std::size_t i = 0; i < cache.size(); ++i) cache[i].value = results[i + 1];

    const std::span scores = results[0].values<float>().last(results[0].shape().back());
    ids = {std::ranges::max_element(scores) - scores.begin()};
    if (ids[0] == tokenizer.id_of("<|im_end|>")) break;
    std::cout << tokenizer.text_of(ids[0]) << std::flush;
  }
  std::cout << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: generate_text FOLDER QUESTION\n";
    return 2;
  }
  const std::string folder = argv[1];
  const Tokenizer tokenizer(folder + "/tokenizer.json");
  generate(load_model(folder + "/model.onnx"), tokenizer, chat(tokenizer, argv[2]), 200);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
