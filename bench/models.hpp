// The networks of the training workloads, built with the C++ API.
#pragma once

#include <pullback/pullback.hpp>
#include <string_view>

namespace pullback::bench {

// The network of that name in networks.py, from an input `x` of that shape to `logits`. Images are
// fed as NCHW and held as NHWC, which is the layout of the weights.
Graph build_model(std::string_view network, const Shape& input, const NamedTensors& weights);

}  // namespace pullback::bench
