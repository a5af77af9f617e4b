#include "changing_shapes.hpp"

#include <algorithm>
#include <numeric>

namespace pullback::bench {
namespace {

Tensor counting(std::int64_t first, std::int64_t count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return Tensor::from({1, count}, numbers);
}

}  // namespace

std::vector<double> serve_requests(Interpreter& interpreter, const Graph& encoder) {
  std::vector<double> firsts;
  for (std::int64_t request = 0; request < 200; ++request) {
    const std::int64_t length = 5 + request * 37 % 64;
    const Feeds feeds = {{encoder["input_ids"], counting(2000 + request, length)},
                         {encoder["attention_mask"], Tensor::full(int64, {1, length}, 1)},
                         {encoder["token_type_ids"], Tensor::full(int64, {1, length}, 0)}};
    const Tensor states = interpreter.run(encoder.outputs()[0], feeds);
    firsts.push_back(states.values<float>()[0]);
  }
  return firsts;
}

std::vector<double> decode(Interpreter& interpreter, const Graph& decoder) {
  constexpr std::size_t first_cached = 3;
  const std::vector<Var> inputs = decoder.inputs();
  Feeds feeds;
  for (const Var input : inputs) feeds.push_back({input, Tensor()});
  for (Feed& past : std::span(feeds).subspan(first_cached))
    past.value = Tensor(float32, {1, past.input.dim(1).value(), 0, past.input.dim(3).value()});
  feeds[0].value = counting(2000, 32);
  std::vector<double> tokens;
  for (std::int64_t seen = 0; tokens.size() <= 48;) {
    const std::int64_t length = feeds[0].value.size();
    feeds[1].value = Tensor::full(int64, {1, seen + length}, 1);
    feeds[2].value = counting(seen, length);
    const std::vector<Tensor> results = interpreter.run(decoder.outputs(), feeds);
    const auto scores = results[0].values<float>().last(results[0].shape().back());
    const std::int64_t token = std::ranges::max_element(scores) - scores.begin();
    tokens.push_back(static_cast<double>(token));
    feeds[0].value = counting(token, 1);
    for (std::size_t i = 1; i < results.size(); ++i) feeds[first_cached + i - 1].value = results[i];
    seen += length;
  }
  return tokens;
}

}  // namespace pullback::bench
