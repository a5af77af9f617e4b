// Which parameters of the program each initialiser of a dynamo export stands for.
#pragma once

#include "io/onnx/import/recovery/draft.hpp"

namespace pullback::onnx {

struct Origin {
  /// By their names in the state_dict.
  std::set<std::string> parameters, buffers;
  /// The functions of the program that were folded into it, and the last of them if that is known.
  std::multiset<std::string, std::less<>> steps;
  std::string last_step;
  /// Whether the optimiser computed it, and whether numbers other than `buffers` went into it.
  bool is_folded = false, has_literals = false;
};

struct Origins {
  /// By initialiser. Those that the file says nothing about are absent.
  std::unordered_map<std::string, Origin> of;
  /// The parameters that the program computes with, and that no initialiser stands for.
  std::vector<std::string> lost;
};

/// Whether a function of the program takes a part of a tensor.
bool takes_part(std::string_view function);

/// The optimiser merges small initialisers that are equal, and drops biases that are zero. This
/// gives each call of the program its own operands again, and tells where all of them come from.
Origins restore_operands(Draft& draft);

}  // namespace pullback::onnx
