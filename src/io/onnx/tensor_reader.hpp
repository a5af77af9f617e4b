// Tensors in each of ONNX's encodings: raw, typed lists, external and sparse.
#pragma once

#include "io/file.hpp"
#include "io/onnx/proto.hpp"

namespace pullback::onnx {

class TensorReader {
 public:
  /// `model` is the model's file, or empty if it has none.
  explicit TensorReader(std::filesystem::path model) : model_(std::move(model)) {}

  /// From the bytes of a TensorProto, and of a SparseTensorProto.
  NamedTensor dense(std::string_view bytes);
  NamedTensor sparse(std::string_view bytes);

 private:
  using Entries = std::map<std::string_view, std::string_view>;

  std::string_view external_bytes(const Entries& entries, std::size_t needed);
  std::filesystem::path external_file(std::string_view location) const;

  std::filesystem::path model_;
  std::map<std::string, io::FileBytes, std::less<>> files_;
};

}  // namespace pullback::onnx
