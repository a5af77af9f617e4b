#include "io/tensors/raw_tensor.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#include "core/format.hpp"
#include "core/memory.hpp"
#include "kernels/movement/strided_copy.hpp"

namespace pullback::io {
namespace {

Tensor from_column_major(const Tensor& stored) {
  const Ints& shape = stored.shape();
  kernels::View source = kernels::dense_view(Ints(shape.rbegin(), shape.rend()));
  std::ranges::reverse(source.strides);
  Tensor tensor(stored.dtype(), shape);
  kernels::strided_copy(shape, source, kernels::dense_view(shape), size_of(stored.dtype()))(
      stored.data(), tensor.mutable_data());
  return tensor;
}

// Any byte but 0 is true in a file, while a C++ bool may only be 0 or 1.
void tighten_bools(std::span<char> bytes) {
  std::ranges::replace_if(bytes, [](char c) { return c != 0; }, '\1');
}

Tensor in_stored_order(const RawLayout& layout, const FileBytes& data) {
  const std::size_t width = size_of(layout.dtype);
  const bool swapped = layout.byte_order != std::endian::native && width > 1;
  const bool aligned = reinterpret_cast<std::uintptr_t>(data.bytes.data()) % width == 0;
  const bool loose_bools = layout.dtype == boolean &&
                           std::ranges::any_of(data.bytes, [](char c) { return (c & ~1) != 0; });
  if (data.owner && aligned && !swapped && !loose_bools) {
    return Tensor::borrow(layout.dtype, layout.shape, data.bytes.data(), data.owner);
  }
  Tensor tensor(layout.dtype, layout.shape);
  const std::span bytes(static_cast<char*>(tensor.mutable_data()), tensor.byte_size());
  std::memcpy(bytes.data(), data.bytes.data(), bytes.size());
  if (loose_bools) tighten_bools(bytes);
  for (std::size_t i = 0; swapped && i < bytes.size(); i += width) {
    std::ranges::reverse(bytes.subspan(i, width));
  }
  return tensor;
}

}  // namespace

void require_size(const RawLayout& layout, std::uint64_t bytes) {
  const std::size_t needed = dense_bytes(layout.dtype, layout.shape);
  if (bytes < needed) {
    fail("the data is cut short: {}{} takes {} bytes, but there are {}.", layout.dtype,
         layout.shape, needed, bytes);
  }
  if (bytes > needed) {
    fail("there is more data than the {} bytes that {}{} takes.", needed, layout.dtype,
         layout.shape);
  }
}

Tensor read_tensor(DType dtype, const Ints& shape, const InputFile& file, std::uint64_t offset) {
  Tensor tensor(dtype, shape);
  const std::span bytes(static_cast<char*>(tensor.mutable_data()), tensor.byte_size());
  file.read(offset, bytes);
  if (dtype == boolean) tighten_bools(bytes);
  return tensor;
}

Tensor decode_tensor(const RawLayout& layout, const FileBytes& data) {
  require_size(layout, data.bytes.size());
  if (data.bytes.empty()) return {layout.dtype, layout.shape};
  const Tensor stored = in_stored_order(layout, data);
  return layout.column_major && stored.rank() > 1 ? from_column_major(stored) : stored;
}

std::string_view bytes_of(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.data()), tensor.byte_size()};
}

std::uint64_t decode_unsigned(std::string_view bytes, std::endian byte_order) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const char byte = bytes[byte_order == std::endian::big ? i : bytes.size() - 1 - i];
    value = value << 8 | static_cast<unsigned char>(byte);
  }
  return value;
}

std::string encode_unsigned(std::uint64_t value, std::size_t size) {
  return {reinterpret_cast<const char*>(&value), size};
}

void require_bytes(std::uint64_t count, std::uint64_t left, std::string_view what) {
  if (count > left)
    fail("the file is cut short: {} takes {} bytes, but {} are left.", what, count, left);
}

std::string_view take_bytes(std::string_view& rest, std::uint64_t count, std::string_view what) {
  require_bytes(count, rest.size(), what);
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

}  // namespace pullback::io
