// The training run whose checkpoints are fuzzed.
#pragma once

#include "pullback/io.hpp"
#include "pullback/train/trainer.hpp"

namespace pullback::fuzz {

struct Trainee {
  void take_step() {
    trainer.fit(data, {.batch_size = 2,
                       .epochs = 4,
                       .validation = data,
                       .patience = 3,
                       .keep_best = true,
                       .should_stop = [](const Progress&) { return true; }});
  }

  Graph model = from_json(R"({"format": "pullback", "version": 1, "outputs": ["y"],
      "inputs": [{"name": "x", "dtype": "float32", "shape": ["n", 2]}],
      "parameters": [{"name": "w", "dtype": "float32", "shape": [2], "data": [1, 2]}],
      "nodes": [{"op": "mul", "inputs": ["x", "w"], "outputs": ["y"]}]})");
  Dataset data = {{"x", Tensor::full(float32, {4, 2}, 1)}, {"target", Tensor(int64, {4})}};
  Trainer trainer{model, Loss::cross_entropy(), {.threads = 1}};
};

}  // namespace pullback::fuzz
