#include "io/onnx/tensor_reader.hpp"

#include <charconv>
#include <cstring>

#include "core/format.hpp"
#include "core/memory.hpp"
#include "io/onnx/element_type.hpp"
#include "io/onnx/message.hpp"
#include "io/tensors/raw_tensor.hpp"

namespace pullback::onnx {
namespace {

namespace fs = std::filesystem;

struct TensorFields {
  std::string name;
  Ints shape;
  std::int64_t element_type = 0;
  std::string_view raw;
  Ints integers;
  std::vector<float> floats;
  std::vector<double> doubles;
  bool is_external = false;
  std::map<std::string_view, std::string_view> external, metadata;
};

TensorFields read_tensor_fields(Message message) {
  using namespace field::tensor;
  TensorFields tensor;
  while (message.next()) {
    if (message.is(name)) tensor.name = message.bytes();
    if (message.is(dims)) message.append_integers(tensor.shape);
    if (message.is(data_type)) tensor.element_type = message.integer();
    if (message.is(raw_data)) tensor.raw = message.bytes();
    if (message.is(float_data)) message.append_numbers<float>(tensor.floats);
    if (message.is(double_data)) message.append_numbers<double>(tensor.doubles);
    if (message.is(int32_data) || message.is(int64_data) || message.is(uint64_data))
      message.append_integers(tensor.integers);
    if (message.is(data_location)) tensor.is_external = message.integer() != 0;
    if (message.is(external_data)) tensor.external.insert(read_entry(message.bytes()));
    if (message.is(metadata_props)) tensor.metadata.insert(read_entry(message.bytes()));
    if (message.is(segment)) fail("tensors that are stored in segments are not supported.");
  }
  return tensor;
}

// The typed lists as raw bytes. An integer's low bytes are the element, also for the half types.
std::string listed_bytes(const TensorFields& tensor, DType dtype) {
  const auto bytes_of = []<class T>(const std::vector<T>& list) {
    return std::string(reinterpret_cast<const char*>(list.data()), list.size() * sizeof(T));
  };
  if (dtype == float32) return bytes_of(tensor.floats);
  if (dtype == float64) return bytes_of(tensor.doubles);
  std::string bytes;
  for (const std::int64_t item : tensor.integers)
    bytes += io::encode_unsigned(item, size_of(dtype));
  return bytes;
}

// Two elements lie in each byte, the first in its low bits.
Tensor unpacked(const Tensor& pairs, DType dtype, const Ints& shape) {
  Tensor elements(dtype, shape);
  const int sign = dtype == int8 ? 8 : 0;
  const std::span from = pairs.values<std::uint8_t>();
  auto* const to = static_cast<std::uint8_t*>(elements.mutable_data());
  for (std::int64_t i = 0; i < elements.size(); ++i)
    to[i] = static_cast<std::uint8_t>(((from[i / 2] >> (i % 2 * 4) & 15) ^ sign) - sign);
  return elements;
}

// Row-major positions, from positions or from coordinates.
Ints sparse_positions(const Tensor& indices, std::int64_t count, const Ints& shape,
                      std::int64_t size) {
  const Ints extents = indices.rank() == 2 ? shape : Ints{size};
  if (indices.dtype() != int64 || indices.size() != count * std::ssize(extents)) {
    fail("{}{} cannot hold the indices of {} values in shape {}.", indices.dtype(), indices.shape(),
         count, shape);
  }
  Ints positions(count);
  const std::int64_t* index = indices.values<std::int64_t>().data();
  for (std::int64_t& position : positions) {
    for (const std::int64_t extent : extents) {
      if (*index < 0 || *index >= extent)
        fail("the index {} is out of range for shape {}.", *index, shape);
      position = position * extent + *index++;
    }
  }
  return positions;
}

template <class Decode>
NamedTensor named_tensor(const std::string& name, const Decode& decode) {
  return {name, with_context([&] { return fmt::format("tensor \"{}\"", name); }, decode)};
}

}  // namespace

Tensor TensorReader::external(const Entries& entries, DType dtype, const Ints& shape) {
  const auto count = [&](std::string_view key, std::uint64_t value) {
    const auto entry = entries.find(key);
    if (entry == entries.end()) return value;
    const std::string_view text = entry->second;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size())
      fail("the {} \"{}\" is not a number of bytes.", key, text);
    return value;
  };
  const std::string location(entries.contains("location") ? entries.at("location") : "");
  if (model_.empty())
    fail("its data is in the file {}. Load the model from its own file.", location);
  if (!files_.contains(location)) {
    // A model may have a file for each tensor, and a process only so many descriptors.
    constexpr std::size_t most_open = 64;
    if (files_.size() == most_open) files_.clear();
    const fs::path path = io::file_beside(model_, location);
    io::with_path(location, [&] { files_.try_emplace(location, path); });
  }
  const io::InputFile& file = files_.at(location);
  return io::with_path(location, [&] {
    const std::uint64_t offset = count("offset", 0);
    const std::uint64_t length = count("length", dense_bytes(dtype, shape));
    io::require_bytes(offset, file.size(), "what comes before the tensor");
    io::require_bytes(length, file.size() - offset, "the tensor");
    io::require_size({dtype, shape}, length);
    return io::read_tensor(dtype, shape, file, offset);
  });
}

Tensor TensorReader::measured(DType dtype, const Ints& shape) {
  const std::size_t bytes = dense_bytes(dtype, shape);
  with_context([] { return "the tensors up to here"; }, [&] { total_->add(bytes); });
  return {dtype, {0}};
}

NamedTensor TensorReader::dense(std::string_view bytes) {
  const TensorFields tensor = read_tensor_fields(Message(bytes));
  if (locations_ != nullptr && tensor.is_external && tensor.external.contains("location"))
    locations_->emplace(tensor.external.at("location"));
  const auto read = [&](const io::RawLayout& layout) {
    if (tensor.is_external) return external(tensor.external, layout.dtype, layout.shape);
    if (!tensor.raw.empty()) return io::decode_tensor(layout, {tensor.raw});
    return io::decode_tensor(layout, {listed_bytes(tensor, layout.dtype)});
  };
  const std::optional<DType> byte = byte_for_4_bits(tensor.element_type);
  NamedTensor named = named_tensor(tensor.name, [&] {
    const DType dtype = byte ? *byte : to_dtype(tensor.element_type);
    if (total_ != nullptr) return measured(dtype, tensor.shape);
    if (!byte) return read({dtype, tensor.shape});
    const auto count = static_cast<std::int64_t>(dense_bytes(dtype, tensor.shape));
    return unpacked(read({uint8, {count - count / 2}}), dtype, tensor.shape);
  });
  named.has_4_bits = byte.has_value();
  const auto stated = tensor.metadata.find(kind_key);
  if (stated == tensor.metadata.end()) return named;
  std::string_view word = stated->second;
  named.is_frozen = word.starts_with(frozen_prefix);
  if (named.is_frozen) word.remove_prefix(frozen_prefix.size());
  for (const VarKind kind : {VarKind::parameter, VarKind::constant, VarKind::state}) {
    if (word == to_string(kind)) named.kind = kind;
  }
  return named;
}

NamedTensor TensorReader::sparse(std::string_view bytes) {
  NamedTensor values;
  Tensor indices(int64, {0});
  Ints shape;
  for (Message message(bytes); message.next();) {
    if (message.is(field::sparse_tensor::values)) values = dense(message.bytes());
    if (message.is(field::sparse_tensor::indices)) indices = dense(message.bytes()).value;
    if (message.is(field::sparse_tensor::dims)) message.append_integers(shape);
  }
  return named_tensor(values.name, [&] {
    if (total_ != nullptr) return measured(values.value.dtype(), shape);
    Tensor whole(values.value.dtype(), shape);
    const std::size_t width = size_of(whole.dtype());
    const char* next = static_cast<const char*>(values.value.data());
    for (const std::int64_t position :
         sparse_positions(indices, values.value.size(), shape, whole.size())) {
      std::memcpy(static_cast<char*>(whole.mutable_data()) + position * width, next, width);
      next += width;
    }
    return whole;
  });
}

}  // namespace pullback::onnx
