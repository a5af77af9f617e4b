#include "pullback/tensor.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "core/dispatch.hpp"
#include "core/format.hpp"
#include "core/growing_tensor.hpp"
#include "core/memory.hpp"

namespace pullback {
namespace {

void convert_elements(DType from, const void* source, DType to, void* target, std::int64_t count) {
  dispatch(from, [&]<class From>() {
    dispatch(to, [&]<class To>() {
      const auto* first = static_cast<const From*>(source);
      std::transform(first, first + count, static_cast<To*>(target), convert<To, From>);
    });
  });
}

void print_elements(const Tensor& tensor, std::size_t axis, std::int64_t row, std::string& text) {
  constexpr std::int64_t most_elements = 200;
  constexpr std::int64_t edge = 3;
  if (axis == tensor.shape().size()) {
    text += dispatch(tensor.dtype(), [&]<class T>() {
      using Printed = std::conditional_t<is_half(dtype_of<T>), float, T>;
      return fmt::format("{}", convert<Printed>(tensor.values<T>()[row]));
    });
    return;
  }
  const std::int64_t extent = tensor.shape()[axis];
  text += '[';
  for (std::int64_t i = 0; i < extent; ++i) {
    if (i > 0) text += ", ";
    if (i == edge && extent > 2 * edge && tensor.size() > most_elements) {
      text += "..., ";
      i = extent - edge;
    }
    print_elements(tensor, axis + 1, row * extent + i, text);
  }
  text += ']';
}

}  // namespace

Tensor::Tensor(DType dtype, Ints shape, const void* data, std::shared_ptr<const void> owner)
    : dtype_(dtype),
      shape_(std::move(shape)),
      size_(static_cast<std::int64_t>(dense_bytes(dtype, shape_) / size_of(dtype))),
      data_(data),
      owner_(std::move(owner)) {}

Tensor::Tensor(DType dtype, Ints shape) : Tensor(dtype, std::move(shape), nullptr, nullptr) {
  std::memset(allocate(), 0, byte_size());
}

Tensor::Tensor(Tensor&& other) noexcept : shape_() { *this = std::move(other); }

Tensor& Tensor::operator=(Tensor&& other) noexcept {
  dtype_ = other.dtype_;
  writable_ = other.writable_;
  is_growing_ = std::exchange(other.is_growing_, false);
  shape_ = std::exchange(other.shape_, {});
  size_ = std::exchange(other.size_, 0);
  data_ = std::exchange(other.data_, nullptr);
  owner_ = std::exchange(other.owner_, nullptr);
  return *this;
}

Tensor::Tensor(const Tensor& other) = default;
Tensor& Tensor::operator=(const Tensor& other) = default;
Tensor::~Tensor() = default;

void* Tensor::allocate() {
  const std::shared_ptr<std::byte> memory = allocate_aligned(byte_size());
  owner_ = memory;
  data_ = memory.get();
  writable_ = true;
  return memory.get();
}

const void* Tensor::dense_data() const {
  return static_cast<const detail::GrowingTensor*>(owner_.get())->dense(*this);
}

Tensor Tensor::copy_of(DType dtype, Ints shape, const void* values, std::size_t count) {
  Tensor tensor(dtype, std::move(shape), nullptr, nullptr);
  if (static_cast<std::size_t>(tensor.size_) != count) {
    fail("{}{} has {} elements, but {} values were given.", dtype, tensor.shape_, tensor.size_,
         count);
  }
  std::copy_n(static_cast<const std::byte*>(values), tensor.byte_size(),
              static_cast<std::byte*>(tensor.allocate()));
  return tensor;
}

Tensor Tensor::full(DType dtype, Ints shape, double value) {
  Tensor tensor(dtype, std::move(shape), nullptr, nullptr);
  dispatch(dtype, [&]<class T>() {
    std::fill_n(static_cast<T*>(tensor.allocate()), tensor.size_, convert<T>(value));
  });
  return tensor;
}

Tensor Tensor::borrow(DType dtype, Ints shape, void* data) {
  Tensor tensor = borrow(dtype, std::move(shape), data, nullptr);
  tensor.writable_ = true;
  return tensor;
}

Tensor Tensor::borrow(DType dtype, Ints shape, const void* data,
                      std::shared_ptr<const void> owner) {
  Tensor tensor(dtype, std::move(shape), data, std::move(owner));
  tensor.writable_ = false;
  if (data == nullptr && tensor.size_ > 0) fail("cannot borrow a null pointer.");
  if (reinterpret_cast<std::uintptr_t>(data) % size_of(dtype) != 0) {
    fail("memory for {} must be aligned to {} bytes.", dtype, size_of(dtype));
  }
  return tensor;
}

void* Tensor::mutable_data() {
  if (!writable_ || owner_.use_count() > 1) {
    *this = copy_of(dtype_, shape_, data(), static_cast<std::size_t>(size_));
  }
  // Another thread may just have read from the last other copy, and dropped it.
  std::atomic_thread_fence(std::memory_order_acquire);
  return const_cast<void*>(data_);
}

Tensor Tensor::owned() const {
  return owner_ ? *this : copy_of(dtype_, shape_, data_, static_cast<std::size_t>(size_));
}

Tensor Tensor::cast(DType dtype) const {
  if (dtype == dtype_) return *this;
  Tensor result(dtype, shape_, nullptr, nullptr);
  convert_elements(dtype_, data(), dtype, result.allocate(), size_);
  return result;
}

Tensor Tensor::reshape(Ints shape) const {
  Tensor result(dtype_, std::move(shape), data(), owner_);
  result.writable_ = writable_;
  if (result.size_ != size_) {
    fail("cannot reshape {}{} to {}: {} elements are not {}.", dtype_, shape_, result.shape_, size_,
         result.size_);
  }
  return result;
}

Tensor Tensor::rows(std::int64_t begin, std::int64_t end) const {
  if (shape_.empty() || begin < 0 || begin > end || end > shape_[0])
    fail("{}{} has no rows from {} up to {}.", dtype_, shape_, begin, end);
  Ints shape = shape_;
  shape[0] = begin;
  const void* first = static_cast<const std::byte*>(data()) + dense_bytes(dtype_, shape);
  shape[0] = end - begin;
  Tensor result(dtype_, std::move(shape), first, owner_);
  result.writable_ = writable_;
  return result;
}

bool Tensor::operator==(const Tensor& other) const {
  return dtype_ == other.dtype_ && shape_ == other.shape_ && size_ == other.size_ &&
         (size_ == 0 || std::memcmp(data(), other.data(), byte_size()) == 0);
}

// Programs keep half-precision numbers in 16-bit integers.
void Tensor::require_alike(DType dtype, DType pointee) {
  const bool is_same_kind = is_floating(dtype) == is_floating(pointee) || is_half(dtype);
  if (size_of(dtype) == size_of(pointee) && is_same_kind) return;
  fail("cannot borrow memory of {} as {}. Borrow it as {}, and cast the tensor.", pointee, dtype,
       pointee);
}

void Tensor::require_dtype(DType dtype) const {
  if (dtype != dtype_) {
    fail("the elements of {0}{1} are not {2}. Use cast({2}) or to_vector to convert them.", dtype_,
         shape_, dtype);
  }
}

void Tensor::read_item(DType dtype, void* value) const {
  if (size_ != 1) fail("item needs one element, but {}{} has {}.", dtype_, shape_, size_);
  convert_elements(dtype_, data(), dtype, value, 1);
}

std::string to_string(const Tensor& tensor) {
  std::string text = fmt::format("{}{} ", tensor.dtype(), tensor.shape());
  if (tensor.size() == 0) return text + "[]";
  print_elements(tensor, 0, 0, text);
  return text;
}

}  // namespace pullback
