#include "io/onnx/import/recovery/patterns.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "io/tensors/raw_tensor.hpp"

namespace pullback::onnx {
namespace {

Tensor in_float32(const Tensor& value) {
  return value.dtype() == float32 ? value : value.cast(float32);
}

bool is_zero_or_one(float x) { return x == 0 || x == 1; }

std::vector<double> distinct_values(const Tensor& value) {
  std::vector<double> values = value.to_vector<double>();
  std::erase_if(values, [](double x) { return std::isnan(x); });
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  return values;
}

}  // namespace

bool is_uniform(const Tensor& value) {
  const std::string_view bytes = io::bytes_of(value);
  return bytes.empty() || bytes.starts_with(bytes.substr(size_of(value.dtype())));
}

bool is_binary(const Tensor& value) {
  const Tensor single = in_float32(value);
  return std::ranges::all_of(single.values<float>(), is_zero_or_one);
}

// Beside a NaN, an infinity is the mark of a weight whose training has diverged.
bool is_additive_mask(const Tensor& value) {
  const float lowest = value.dtype() == float16 ? -65504.0F : -1e38F;
  const Tensor single = in_float32(value);
  const std::span<const float> elements = single.values<float>();
  return std::ranges::any_of(elements, [&](float x) { return x <= lowest || std::isinf(x); }) &&
         std::ranges::none_of(elements, [](float x) { return std::isnan(x); });
}

// Row 2 has the double angles of row 1: cos 2a = 2 cos²a - 1, and sin²2a = 4 sin²a (1 - sin²a).
bool is_sinusoidal(const Tensor& value) {
  const std::int64_t width = value.rank() < 2 ? 0 : value.shape().back();
  if (width < 2 || value.size() < 3 * width) return false;
  const std::vector<double> x =
      value.reshape({value.size()}).rows(0, 3 * width).to_vector<double>();
  const double tolerance = size_of(value.dtype()) < 4 ? 3e-2 : 1e-4;
  bool turns = false;
  for (std::int64_t i = 0; i < width; ++i) {
    if (x[i] != 0 && x[i] != 1) return false;
    const double square = x[width + i] * x[width + i], twice = x[2 * width + i];
    const double error =
        x[i] == 1 ? twice - (2 * square - 1) : twice * twice - 4 * square * (1 - square);
    if (!(std::abs(error) < tolerance)) return false;
    turns = turns || (square > 0.1 && square < 0.9);
  }
  return turns;
}

// A negative weight times 0 is -0, which otherwise only a rare underflow gives.
bool has_masked_elements(const Tensor& value) {
  const Tensor single = in_float32(value);
  std::int64_t zeros = 0;
  bool is_signed = false;
  for (const float x : single.values<float>()) {
    zeros += x == 0 ? 1 : 0;
    is_signed = is_signed || (x == 0 && std::signbit(x));
  }
  return zeros < value.size() && zeros * (is_signed ? 256 : 20) >= value.size();
}

bool has_masked_tap(const Tensor& filters) {
  if (filters.rank() < 3 || filters.size() == 0) return false;
  std::vector<bool> is_live(filters.size() / (filters.shape()[0] * filters.shape()[1]));
  const Tensor single = in_float32(filters);
  std::size_t place = 0;
  for (const float x : single.values<float>()) {
    if (x != 0) is_live[place % is_live.size()] = true;
    ++place;
  }
  const std::ptrdiff_t live = std::count(is_live.begin(), is_live.end(), true);
  return live > 0 && live < std::ssize(is_live);
}

bool is_spread_table(const Tensor& value) {
  const Ints& shape = value.shape();
  return value.rank() >= 3 && (value.rank() > 3 || shape[0] > 1) && shape.back() > 1 &&
         shape.back() == shape[shape.size() - 2] &&
         2 * std::ssize(distinct_values(value)) <= value.size();
}

bool is_multiple_of(const Tensor& matrix, const Tensor& other) {
  constexpr std::int64_t samples = 16;
  const double tolerance = size_of(matrix.dtype()) < 4 ? 2e-2 : 1e-5;
  const std::int64_t rows = matrix.shape()[0], columns = matrix.shape()[1];
  const auto at = [](const Tensor& value, std::int64_t place) {
    return value.reshape({value.size()}).rows(place, place + 1).item();
  };
  const auto fits = [&](bool is_transposed) {
    if (other.shape() != (is_transposed ? Ints{columns, rows} : matrix.shape())) return false;
    std::vector<double> ratios;
    const std::int64_t step = std::max<std::int64_t>(matrix.size() / samples, 1);
    for (std::int64_t i = matrix.size() - 1; i >= 0; i -= step) {
      const double x = at(other, is_transposed ? i % columns * rows + i / columns : i);
      if (x == 0) continue;
      ratios.push_back(at(matrix, i) / x);
      if (!(std::abs(ratios.back() / ratios.front() - 1) < tolerance)) return false;
    }
    return ratios.size() >= 4 && ratios.front() != 1;
  };
  return !is_uniform(matrix) && (fits(false) || fits(true));
}

bool share_elements(const Tensor& a, const Tensor& b) {
  const std::vector<double> first = distinct_values(a), second = distinct_values(b);
  std::vector<double> common;
  std::ranges::set_intersection(first, second, std::back_inserter(common));
  return common.size() * 16 > std::min(first.size(), second.size());
}

}  // namespace pullback::onnx
