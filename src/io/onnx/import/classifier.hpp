// The labels and the maps that scikit-learn's converter puts around a classifier's arithmetic.
#pragma once

#include <string>
#include <vector>

#include "io/onnx/proto.hpp"

namespace pullback::onnx {

/// Declares a classifier's outputs as tensors: its map of scores as those, and a text label as its
/// number. Returns the labels of the classes, unless they are the numbers from 0.
std::vector<std::string> number_classes(GraphProto& graph);

}  // namespace pullback::onnx
