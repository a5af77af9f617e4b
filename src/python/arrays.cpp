// Tensors in the memory of NumPy's and DLPack's arrays, and the other way round.
#include <nanobind/ndarray.h>

#include "python/casters.hpp"

namespace pullback::python {
namespace {

using DenseArray = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

nb::dlpack::dtype dlpack_type(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  const Code code = dtype == boolean     ? Code::Bool
                    : dtype == bfloat16  ? Code::Bfloat
                    : is_floating(dtype) ? Code::Float
                    : is_unsigned(dtype) ? Code::UInt
                                         : Code::Int;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

std::optional<DType> own_dtype(nb::dlpack::dtype theirs) {
  for (int i = 0; i <= static_cast<int>(float64); ++i) {
    if (dlpack_type(static_cast<DType>(i)) == theirs) return static_cast<DType>(i);
  }
  return {};
}

bool is_usable(const auto& array) {
  return own_dtype(array.dtype()) &&
         reinterpret_cast<std::uintptr_t>(array.data()) % array.itemsize() == 0;
}

Ints extents_of(const auto& array) { return {array.shape_ptr(), array.shape_ptr() + array.ndim()}; }

DenseArray dense_array(nb::handle object) {
  DenseArray array;
  const bool has_mask = nb::hasattr(object, "_mask");
  if (!has_mask && nb::try_cast(object, array, false) && is_usable(array)) return array;
  const nb::module_ numpy = nb::module_::import_("numpy");
  if (has_mask && nb::cast<bool>(numpy.attr("ma").attr("is_masked")(object)))
    throw Error("the array has masked elements. Fill them first.");
  const bool has_only_dlpack =
      nb::hasattr(object, "__dlpack__") && !nb::hasattr(object, "__array__");
  const nb::object plain = numpy.attr(has_only_dlpack ? "from_dlpack" : "asarray")(object);
  const nb::object dense =
      numpy.attr("require")(plain, plain.attr("dtype").attr("newbyteorder")("="), "CA");
  if (nb::try_cast(dense, array, false) && is_usable(array)) return array;
  throw Error("expected an array of numbers, not " + std::string(nb::inst_name(object).c_str()) +
              " of " + nb::cast<std::string>(plain.attr("dtype").attr("name")) + ".");
}

}  // namespace

Tensor ArrayLike::shared() const {
  const auto array = std::make_shared<const DenseArray>(dense_array(object));
  const DType dtype = *own_dtype(array->dtype());
  if (array->size() == 0) return {dtype, extents_of(*array)};
  return Tensor::borrow(dtype, extents_of(*array), array->data(), array);
}

Tensor ArrayLike::lent(DType dtype, std::vector<Tensor>& keep) const {
  const Tensor& values = keep.emplace_back(shared());
  if (values.dtype() != dtype || values.size() == 0) return convert_data(values, dtype);
  return Tensor::borrow(dtype, values.shape(), values.data());
}

Tensor ArrayLike::writable() const {
  nb::ndarray<nb::c_contig, nb::device::cpu> array;
  if (!nb::try_cast(object, array, false) || !is_usable(array))
    throw Error("an output must be a writable, contiguous array of numbers.");
  return Tensor::borrow(*own_dtype(array.dtype()), extents_of(array), array.data());
}

Tensor ArrayLike::copy() const {
  const Tensor values = shared();
  return values.size() == 0 ? values
                            : Tensor::borrow(values.dtype(), values.shape(), values.data()).owned();
}

nb::object to_numpy(Tensor tensor) {
  auto kept = std::make_unique<Tensor>(tensor.dtype() == bfloat16 ? tensor.cast(float32)
                                                                  : std::move(tensor));
  if (kept->is_borrowed()) *kept = kept->owned();
  void* const data = kept->mutable_data();
  const std::vector<std::size_t> shape(kept->shape().begin(), kept->shape().end());
  const nb::dlpack::dtype dtype = dlpack_type(kept->dtype());
  const nb::capsule owner(kept.release(),
                          [](void* own) noexcept { delete static_cast<Tensor*>(own); });
  return nb::ndarray<nb::numpy>(data, shape.size(), shape.data(), owner, nullptr, dtype).cast();
}

Feeds to_feeds(const Graph& graph, const std::optional<FeedMap>& given, std::vector<Tensor>& keep) {
  Feeds feeds;
  if (!given) return feeds;
  for (const auto [key, value] : *given) {
    Var input;
    if (!nb::try_cast(key, input)) input = graph[nb::str(key).c_str()];
    try {
      feeds.push_back({input, ArrayLike{nb::borrow(value)}.lent(input.dtype(), keep)});
    } catch (const LimitError&) {
      throw;
    } catch (const Error& error) {
      throw Error("input \"" + printable(input.name()) + "\": " + error.what());
    }
  }
  return feeds;
}

}  // namespace pullback::python
