#include "io/safetensors.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/limits.hpp"
#include "io/json.hpp"
#include "io/json_data.hpp"
#include "io/json_notes.hpp"
#include "io/raw_tensor.hpp"

namespace pullback::io {
namespace {

// The format's own limit, which other readers enforce too.
constexpr std::uint64_t longest_header = 100'000'000;

// In the order of DType.
constexpr std::array<std::string_view, 13> safetensors_dtypes = {
    "BOOL", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "F16", "BF16", "F32", "F64"};

DType safetensors_dtype(const Json& value) {
  const std::string& name = read_text(value);
  for (std::size_t i = 0; i < safetensors_dtypes.size(); ++i) {
    if (same_word(name, safetensors_dtypes[i])) return static_cast<DType>(i);
  }
  const std::vector<std::string> known(safetensors_dtypes.begin(), safetensors_dtypes.end());
  fail("{} is not supported. Use {}.", name, list_in_words(known));
}

struct HeaderEntry {
  std::string name;
  RawLayout layout;
  std::uint64_t begin, end;
};

HeaderEntry read_header_entry(const std::string& name, const Json& value) {
  const JsonObject entry(value);
  entry.allow({"dtype", "shape", "data_offsets"});
  const auto offsets = entry.get("data_offsets", list_of(read_number<std::uint64_t>));
  if (offsets.size() != 2 || offsets[0] > offsets[1]) {
    fail("data_offsets must be a start and an end that is not before it.");
  }
  return {name,
          {entry.get("dtype", safetensors_dtype),
           entry.get("shape", list_of(read_number<std::int64_t>))},
          offsets[0],
          offsets[1]};
}

JsonDocument take_header(std::string_view& rest) {
  const std::uint64_t length =
      decode_unsigned(take_bytes(rest, 8, "the header's length"), std::endian::little);
  if (length > longest_header) {
    fail("this is not a safetensors file: its header would take {} bytes, and the limit is {}.",
         length, longest_header);
  }
  const std::string_view text = take_bytes(rest, length, "the header");
  return with_context([] { return "header"; }, [&] { return parse_json(text); });
}

}  // namespace

Safetensors read_safetensors(const FileBytes& file) {
  std::string_view rest = file.bytes;
  const JsonDocument document = take_header(rest);
  const JsonObject header(document.root);
  Safetensors result{.metadata = header.find(metadata_key, read_metadata).value_or(Metadata())};
  std::vector<HeaderEntry> entries;
  for (const auto& member : header.members()) {
    if (member.first == metadata_key) continue;
    entries.push_back(with_context([&] { return "tensor " + quote(member.first); },
                                   [&] { return read_header_entry(member.first, member.second); }));
  }

  if (!file.owner) check_memory(rest.size());
  std::ranges::sort(entries, {}, [](const HeaderEntry& e) { return std::pair(e.begin, e.end); });
  std::uint64_t position = 0;
  for (const HeaderEntry& entry : entries) {
    result.tensors[entry.name] = with_context(
        [&] { return "tensor " + quote(entry.name); },
        [&] {
          if (entry.begin != position) {
            fail("its data starts at {}, not at {}. Tensors may not overlap or leave gaps.",
                 entry.begin, position);
          }
          return decode_tensor(entry.layout,
                               {take_bytes(rest, entry.end - entry.begin, "its data"), file.owner});
        });
    position = entry.end;
  }
  if (!rest.empty()) fail("the last {} bytes belong to no tensor.", rest.size());
  return result;
}

void write_safetensors(const NamedTensors& tensors, const Metadata& metadata, AtomicFile& file) {
  constexpr std::size_t alignment = 64;
  if (tensors.contains(metadata_key)) fail("a tensor cannot be named {}.", metadata_key);
  // The format allows no padding, but with wide elements first every tensor is aligned.
  std::vector<const NamedTensors::value_type*> order;
  for (const auto& named : tensors) order.push_back(&named);
  std::ranges::stable_sort(order, std::greater(),
                           [](const auto* named) { return size_of(named->second.dtype()); });

  std::vector<std::string> notes, members;
  for (const auto& [key, text] : metadata) notes.push_back(quote(key) + ":" + quote(text));
  if (!notes.empty())
    members.push_back(fmt::format(R"("{}":{{{}}})", metadata_key, fmt::join(notes, ",")));
  std::size_t position = 0;
  for (const auto* named : order) {
    const Tensor& tensor = named->second;
    members.push_back(fmt::format(
        R"({}:{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})", quote(named->first),
        safetensors_dtypes[static_cast<std::size_t>(tensor.dtype())],
        fmt::join(tensor.shape(), ","), position, position + tensor.byte_size()));
    position += tensor.byte_size();
  }
  std::string text = fmt::format("{{{}}}", fmt::join(members, ","));
  text.append(alignment - 1 - (text.size() + 7) % alignment, ' ');
  if (text.size() > longest_header) {
    fail("the header would take {} bytes, and safetensors allows {}.", text.size(), longest_header);
  }
  file.write(encode_unsigned(text.size(), 8) + text);
  for (const auto* named : order) file.write(bytes_of(named->second));
}

}  // namespace pullback::io
