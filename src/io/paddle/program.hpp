// A program of Paddle 3 as plain structs, and the file of its parameters.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/files/input_file.hpp"
#include "io/json/json.hpp"
#include "pullback/graph.hpp"

namespace pullback::paddle {

/// The number of a value. 0 stands for an input that is left out.
using Id = std::int64_t;

struct Declared {
  Id id = 0;
  /// None for a list or an array of tensors, and for a type that Pullback lacks.
  std::optional<DType> dtype = {};
  /// An extent that is not known is negative.
  Ints shape = {};
};

struct Parameter {
  std::string name;
  Declared value;
  bool is_stored = true, is_trainable = true;
};

struct Operation {
  /// Without the number of its dialect: "conv2d".
  std::string type;
  std::vector<Id> inputs;
  std::vector<Declared> outputs;
  /// They lie in the document, which must outlive the program.
  std::map<std::string, const io::Json*, std::less<>> attributes;
  /// Of a loop.
  std::vector<Operation> body = {};
};

struct Program {
  std::vector<Parameter> parameters;
  std::vector<Operation> operations;
};

bool is_program(const io::Json& document);
Program read_program(const io::Json& document);

/// The values of the stored parameters, by their ids.
std::map<Id, Tensor> read_parameters(const Program& program, const io::InputFile& file);

}  // namespace pullback::paddle
