// Tensors in each of ONNX's encodings: raw, typed lists, external and sparse.
#pragma once

#include <set>

#include "io/files/input_file.hpp"
#include "io/onnx/proto.hpp"
#include "io/size_tally.hpp"

namespace pullback::onnx {

class TensorReader {
 public:
  /// `model` is the model's file, or empty if it has none.
  explicit TensorReader(std::filesystem::path model) : model_(std::move(model)) {}
  /// A reader that only adds up the sizes of the tensors and notes their files. It gives empty
  /// ones.
  TensorReader(io::SizeTally& total, std::set<std::string>& locations)
      : total_(&total), locations_(&locations) {}

  /// From the bytes of a TensorProto, and of a SparseTensorProto.
  NamedTensor dense(std::string_view bytes);
  NamedTensor sparse(std::string_view bytes);

 private:
  using Entries = std::map<std::string_view, std::string_view>;

  Tensor external(const Entries& entries, DType dtype, const Ints& shape);
  Tensor measured(DType dtype, const Ints& shape);

  std::filesystem::path model_;
  io::SizeTally* total_ = nullptr;
  std::set<std::string>* locations_ = nullptr;
  /// By location. They stay open, so that all tensors come from one version of a file.
  std::map<std::string, io::InputFile> files_;
};

}  // namespace pullback::onnx
