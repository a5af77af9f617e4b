// Tensors as the bytes that binary formats store.
#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "io/files/input_file.hpp"
#include "pullback/tensor.hpp"

namespace pullback::io {

static_assert(std::endian::native == std::endian::little,
              "tensors are saved as they are in memory");

/// What a header says of the elements after it.
struct RawLayout {
  DType dtype;
  Ints shape;
  std::endian byte_order = std::endian::little;
  bool column_major = false;
};

/// The tensor in these bytes, which must be exactly as many as the layout needs. It shares them if
/// they have an owner and are in order and aligned; else it is a copy.
Tensor decode_tensor(const RawLayout& layout, const FileBytes& data);

/// Throws unless the layout needs exactly that many bytes.
void require_size(const RawLayout& layout, std::uint64_t bytes);

/// The little-endian, row-major tensor at that offset of a file, in memory of its own.
Tensor read_tensor(DType dtype, const Ints& shape, const InputFile& file, std::uint64_t offset);

std::string_view bytes_of(const Tensor& tensor);

/// An unsigned integer of up to eight bytes.
std::uint64_t decode_unsigned(std::string_view bytes, std::endian byte_order);

/// The lowest `size` bytes of `value`, little-endian.
std::string encode_unsigned(std::uint64_t value, std::size_t size);

/// Throws unless `count` bytes are `left`. `what` names them in the error.
void require_bytes(std::uint64_t count, std::uint64_t left, std::string_view what);

/// Removes `count` bytes from the front of `rest` and returns them. `what` names them in an error.
std::string_view take_bytes(std::string_view& rest, std::uint64_t count, std::string_view what);

}  // namespace pullback::io
