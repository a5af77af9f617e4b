// Training steps that are short of memory. Each gives its loss.
#pragma once

#include <functional>
#include <pullback/pullback.hpp>

namespace pullback::bench {

/// Adapters of rank 8 on a language model's queries and values, for 4 rows of 128 tokens.
std::function<double()> lora_step(const Graph& language_model, int threads);

/// An encoder of 12 layers, which may use that share of what its intermediate values would take.
/// It sets the process's memory limit.
std::function<double()> deep_encoder_step(double share, int threads);

}  // namespace pullback::bench
