// Values: dense, row-major arrays.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "pullback/dim.hpp"
#include "pullback/dtype.hpp"
#include "pullback/error.hpp"

#pragma GCC visibility push(default)
namespace pullback {

namespace detail {
class [[gnu::visibility("hidden")]] GrowingTensor;
}

/// A span that keeps its elements alive.
template <class T>
struct OwningSpan : std::span<const T> {
  std::shared_ptr<const void> owner;
};

/// An array with value semantics. Copies are cheap: they share memory until one is written to.
class Tensor {
 public:
  /// An empty float32[0].
  Tensor() = default;
  /// Zeros.
  Tensor(DType dtype, Ints shape);

  /// A tensor that has been moved from has no elements and no memory.
  Tensor(Tensor&& other) noexcept;
  Tensor& operator=(Tensor&& other) noexcept;
  Tensor(const Tensor& other);
  Tensor& operator=(const Tensor& other);
  ~Tensor();

  /// A copy of `values`, which must be as many as the shape has elements.
  template <class T>
  static Tensor from(Ints shape, std::span<const T> values) {
    return copy_of(dtype_of<T>, std::move(shape), values.data(), values.size());
  }
  template <class T>
  static Tensor from(Ints shape, std::initializer_list<T> values) {
    return copy_of(dtype_of<T>, std::move(shape), values.begin(), values.size());
  }
  template <class T>
  static Tensor from(Ints shape, const std::vector<T>& values) {
    return from(std::move(shape), std::span<const T>(values));
  }
  /// One value, of shape [].
  template <class T>
  static Tensor scalar(T value) {
    return from<T>({}, {value});
  }
  /// `value` in every element.
  static Tensor full(DType dtype, Ints shape, double value);

  /// The caller's own memory, aligned to the element size, which must outlive the tensor and its
  /// copies. Writes to any of them go to that memory.
  static Tensor borrow(DType dtype, Ints shape, void* data);
  /// Read-only memory, which `owner` keeps alive if it is given. Writing makes a copy first.
  static Tensor borrow(DType dtype, Ints shape, const void* data,
                       std::shared_ptr<const void> owner = nullptr);
  /// Either of those for a pointer to numbers, which must be of the dtype's size and kind.
  template <class Number>
    requires(std::is_arithmetic_v<Number> && sizeof(Number) > 1)
  static Tensor borrow(DType dtype, Ints shape, Number* data) {
    require_alike(dtype, dtype_of<std::remove_const_t<Number>>);
    using Memory = std::conditional_t<std::is_const_v<Number>, const void*, void*>;
    return borrow(dtype, std::move(shape), static_cast<Memory>(data));
  }

  /// The element type, the extents and their number.
  DType dtype() const { return dtype_; }
  const Ints& shape() const { return shape_; }
  std::int64_t rank() const { return std::ssize(shape_); }
  /// The number of elements.
  std::int64_t size() const { return size_; }
  /// The bytes of all elements.
  std::size_t byte_size() const { return static_cast<std::size_t>(size_) * size_of(dtype_); }

  /// The elements. T must be the dtype's own type.
  template <class T>
  std::span<const T> values() const& {
    require_dtype(dtype_of<T>);
    return {static_cast<const T*>(data()), static_cast<std::size_t>(size_)};
  }
  /// Those of a temporary, which a loop can then go over.
  template <class T>
  OwningSpan<T> values() const&& {
    return {values<T>(), owner_};
  }
  /// The elements, for writing until the tensor is next copied.
  template <class T>
  std::span<T> mutable_values() {
    require_dtype(dtype_of<T>);
    return {static_cast<T*>(mutable_data()), static_cast<std::size_t>(size_)};
  }
  /// The same without a type.
  const void* data() const { return is_growing_ ? dense_data() : data_; }
  void* mutable_data();

  /// The elements, converted to T as by `cast`.
  template <class T>
  std::vector<T> to_vector() const {
    const Tensor converted = cast(dtype_of<T>);
    const std::span<const T> all = converted.values<T>();
    return {all.begin(), all.end()};
  }
  /// The only element, converted to T as by `cast`.
  template <class T = double>
  T item() const {
    T value{};
    read_item(dtype_of<T>, &value);
    return value;
  }

  /// In another dtype. Integers wrap; floats become integers by truncating and saturating.
  Tensor cast(DType dtype) const;
  /// The same elements in another shape.
  Tensor reshape(Ints shape) const;
  /// Rows `begin` up to `end` of the first axis, in the same memory until one is written to.
  Tensor rows(std::int64_t begin, std::int64_t end) const;
  /// Whether this is the caller's memory, with nothing to keep it alive.
  bool is_borrowed() const { return data_ != nullptr && owner_ == nullptr; }
  /// A tensor that does not depend on borrowed memory: this one if it has an owner, else a copy.
  Tensor owned() const;

  /// The same dtype, shape and bits.
  bool operator==(const Tensor& other) const;

 private:
  friend class detail::GrowingTensor;
  Tensor(DType dtype, Ints shape, const void* data, std::shared_ptr<const void> owner);
  void* allocate();
  const void* dense_data() const;
  static Tensor copy_of(DType dtype, Ints shape, const void* values, std::size_t count);
  static void require_alike(DType dtype, DType pointee);
  void require_dtype(DType dtype) const;
  void read_item(DType dtype, void* value) const;

  DType dtype_ = float32;
  bool writable_ = true;
  /// Its owner is a `GrowingTensor`, which has the elements.
  bool is_growing_ = false;
  Ints shape_ = {0};
  std::int64_t size_ = 0;
  const void* data_ = nullptr;
  std::shared_ptr<const void> owner_;
};

/// "float32[2, 2] [[1, 2], [3, 4]]", with the middle of long axes left out.
std::string to_string(const Tensor& tensor);

}  // namespace pullback
#pragma GCC visibility pop
