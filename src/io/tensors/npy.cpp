#include "io/tensors/npy.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include "core/format.hpp"
#include "io/tensors/raw_tensor.hpp"

namespace pullback::io {
namespace {

// NumPy's name of a dtype without the byte order: "f4".
std::string npy_code(DType dtype) {
  const char kind = dtype == boolean     ? 'b'
                    : is_floating(dtype) ? 'f'
                    : is_unsigned(dtype) ? 'u'
                                         : 'i';
  return fmt::format("{}{}", kind, size_of(dtype));
}

// The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
class NpyHeader {
 public:
  explicit NpyHeader(std::string_view text) : rest_(text), length_(text.size()) {}

  RawLayout parse() {
    std::set<std::string_view> seen;
    sequence("{", "}", [&] {
      const std::string_view key = text();
      if (!seen.insert(key).second) fail("the header has '{}' twice.", key);
      expect(":");
      field(key);
    });
    skip_space();
    if (!rest_.empty()) refuse("nothing more");
    for (const char* key : {"descr", "fortran_order", "shape"}) {
      if (!seen.contains(key)) fail("the header lacks '{}'.", key);
    }
    return layout_;
  }

 private:
  [[noreturn]] void refuse(std::string_view expected) const {
    fail("the header is damaged: expected {} at its character {}.", expected,
         length_ - rest_.size() + 1);
  }

  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool take(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) refuse(token);
  }

  template <class Item>
  void sequence(std::string_view open, std::string_view close, const Item& item) {
    expect(open);
    while (!take(close)) {
      item();
      if (!take(",")) return expect(close);
    }
  }

  std::string_view text() {
    const char mark = take("'") ? '\'' : take("\"") ? '"' : '\0';
    const std::size_t end = rest_.find(mark);
    if (mark == '\0' || end == std::string_view::npos) refuse("quoted text");
    const std::string_view value = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return value;
  }

  std::int64_t extent() {
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc()) refuse("an extent that fits in 64 bits");
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    take("L");  // Python 2 marks long integers.
    return value;
  }

  void element_type() {
    if (take("["))
      throw ForeignElements("the array has named fields. Save each as an array of its own.");
    const std::string_view descr = text();
    const bool has_order = descr.find_first_of("<>|=") == 0;
    if (descr.starts_with('>')) layout_.byte_order = std::endian::big;
    for (int i = 0; i <= static_cast<int>(float64); ++i) {
      layout_.dtype = static_cast<DType>(i);
      if (layout_.dtype != bfloat16 && descr.substr(has_order) == npy_code(layout_.dtype)) return;
    }
    throw ForeignElements(fmt::format(
        "the elements are '{}'. Convert them to bool, an integer type, or float16, 32 or 64.",
        printable(descr)));
  }

  void field(std::string_view key) {
    if (key == "descr") {
      element_type();
    } else if (key == "fortran_order") {
      layout_.column_major = take("True");
      if (!layout_.column_major && !take("False")) refuse("True or False");
    } else if (key == "shape") {
      sequence("(", ")", [&] { layout_.shape.push_back(extent()); });
    } else {
      fail("the header has the unknown field '{}'.", key);
    }
  }

  std::string_view rest_;
  std::size_t length_;
  RawLayout layout_ = {};
};

}  // namespace

Tensor read_npy(const FileBytes& file) {
  std::string_view rest = file.bytes.substr(npy_magic.size());
  const std::string_view version = take_bytes(rest, 2, "the version");
  const int major = static_cast<unsigned char>(version[0]);
  const int minor = static_cast<unsigned char>(version[1]);
  if (major < 1 || major > 3 || minor != 0) {
    fail("this is npy version {}.{}. Versions 1.0, 2.0 and 3.0 can be read.", major, minor);
  }
  const std::uint64_t length = decode_unsigned(
      take_bytes(rest, major == 1 ? 2 : 4, "the header's length"), std::endian::little);
  const RawLayout layout = NpyHeader(take_bytes(rest, length, "the header")).parse();
  return decode_tensor(layout, {rest, file.owner});
}

std::string npy_header(const Tensor& tensor) {
  constexpr std::size_t alignment = 64;
  if (tensor.dtype() == bfloat16) {
    fail("npy has no bfloat16. Cast the tensor to float32, or save it as safetensors.");
  }
  const std::string extents = to_string(tensor.shape());
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  size_of(tensor.dtype()) == 1 ? '|' : '<', npy_code(tensor.dtype()),
                  extents.substr(1, extents.size() - 2), tensor.rank() == 1 ? "," : "");
  const std::size_t major = header.size() + alignment <= 0xffff ? 1 : 2;
  const std::size_t length_size = 2 * major;
  const std::size_t unpadded = npy_magic.size() + 2 + length_size + header.size();
  header += std::string(alignment - 1 - unpadded % alignment, ' ') + '\n';
  return std::string(npy_magic) + encode_unsigned(major, 2) +
         encode_unsigned(header.size(), length_size) + header;
}

}  // namespace pullback::io
