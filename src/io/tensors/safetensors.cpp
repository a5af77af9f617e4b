#include "io/tensors/safetensors.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/limits.hpp"
#include "io/json/json.hpp"
#include "io/json/json_data.hpp"
#include "io/json/json_notes.hpp"
#include "io/tensors/float8.hpp"
#include "io/tensors/raw_tensor.hpp"

namespace pullback::io {
namespace {

// The format's own limit, which other readers enforce too.
constexpr std::uint64_t longest_header = 100'000'000;

// In the order of DType.
constexpr std::array<std::string_view, 13> safetensors_dtypes = {
    "BOOL", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "F16", "BF16", "F32", "F64"};

std::optional<DType> safetensors_dtype(std::string_view name) {
  for (std::size_t i = 0; i < safetensors_dtypes.size(); ++i) {
    if (same_word(name, safetensors_dtypes[i])) return static_cast<DType>(i);
  }
  return {};
}

struct HeaderEntry {
  std::string name, dtype;
  Ints shape;
  std::uint64_t begin, end;
};

// Other keys are ignored, as the format's own library ignores them.
HeaderEntry read_header_entry(const std::string& name, const Json& value) {
  const JsonObject entry(value);
  const auto offsets = entry.get("data_offsets", list_of(read_number<std::uint64_t>));
  if (offsets.size() != 2 || offsets[0] > offsets[1]) {
    fail("data_offsets must be a start and an end that is not before it.");
  }
  return {name, entry.get("dtype", read_text),
          entry.get("shape", list_of(read_number<std::int64_t>)), offsets[0], offsets[1]};
}

// A file's bytes, wherever they are.
struct SafetensorsSource {
  std::uint64_t size;
  std::function<FileBytes(std::uint64_t offset, std::size_t count)> bytes;
  std::function<Tensor(const RawLayout&, std::uint64_t offset, std::size_t count)> tensor;
};

ListedTensor list_entry(const HeaderEntry& entry, const SafetensorsSource& source,
                        std::uint64_t data_start) {
  const std::optional<DType> dtype = safetensors_dtype(entry.dtype);
  ListedTensor listed{dtype, dtype ? std::string(to_string(*dtype)) : entry.dtype, entry.shape, {}};
  if (!dtype && !is_float8(entry.dtype)) return listed;
  const RawLayout layout{dtype.value_or(uint8), entry.shape};
  require_size(layout, entry.end - entry.begin);
  listed.read = [=, tensor = source.tensor] {
    const Tensor stored = tensor(layout, data_start + entry.begin, entry.end - entry.begin);
    return dtype ? stored : widen_float8(stored, entry.dtype);
  };
  return listed;
}

TensorListing list_source(const SafetensorsSource& source) {
  constexpr std::size_t length_size = 8;
  require_bytes(length_size, source.size, "the header's length");
  const std::uint64_t length =
      decode_unsigned(source.bytes(0, length_size).bytes, std::endian::little);
  if (length > longest_header) {
    fail("this is not a safetensors file: its header would take {} bytes, and the limit is {}.",
         length, longest_header);
  }
  require_bytes(length, source.size - length_size, "the header");
  const Json document = with_context(
      [] { return "header"; }, [&] { return parse_json(source.bytes(length_size, length).bytes); });
  const JsonObject header(document);
  TensorListing listing{.metadata = header.find(metadata_key, read_metadata).value_or(Metadata())};
  std::vector<HeaderEntry> entries;
  for (const auto& member : header.members()) {
    if (member.first == metadata_key) continue;
    entries.push_back(with_context([&] { return "tensor " + quote(member.first); },
                                   [&] { return read_header_entry(member.first, member.second); }));
  }

  std::ranges::sort(entries, {}, [](const HeaderEntry& e) { return std::pair(e.begin, e.end); });
  const std::uint64_t data_start = length_size + length, data_size = source.size - data_start;
  std::uint64_t position = 0;
  for (const HeaderEntry& entry : entries) {
    listing.tensors[entry.name] = with_context(
        [&] { return "tensor " + quote(entry.name); },
        [&] {
          if (entry.begin != position) {
            fail("its data starts at {}, not at {}. Tensors may not overlap or leave gaps.",
                 entry.begin, position);
          }
          require_bytes(entry.end - entry.begin, data_size - position, "its data");
          return list_entry(entry, source, data_start);
        });
    position = entry.end;
  }
  if (position < data_size) fail("the last {} bytes belong to no tensor.", data_size - position);
  return listing;
}

}  // namespace

TensorListing list_safetensors(const FileBytes& file) {
  const auto bytes = [file](std::uint64_t offset, std::size_t count) {
    return FileBytes{file.bytes.substr(offset, count), file.owner};
  };
  return list_source({file.bytes.size(), bytes,
                      [bytes](const RawLayout& layout, std::uint64_t offset, std::size_t count) {
                        return decode_tensor(layout, bytes(offset, count));
                      }});
}

TensorListing list_safetensors(const std::shared_ptr<const InputFile>& file) {
  return list_source(
      {file->size(),
       [&](std::uint64_t offset, std::size_t count) { return file->read(offset, count); },
       [file](const RawLayout& layout, std::uint64_t offset, std::size_t) {
         return with_path(file->path().filename(),
                          [&] { return read_tensor(layout.dtype, layout.shape, *file, offset); });
       }});
}

Safetensors read_listed(const TensorListing& listing) {
  Safetensors result{.metadata = listing.metadata};
  for (const auto& member : listing.tensors) {
    if (!member.second.read) continue;
    result.tensors[member.first] =
        with_context([&] { return "tensor " + quote(member.first); }, member.second.read);
  }
  if (result.tensors.empty() && !listing.tensors.empty()) {
    const auto& [name, first] = *listing.tensors.begin();
    const std::vector<std::string> known(safetensors_dtypes.begin(), safetensors_dtypes.end());
    fail("tensor {}: {} is not supported. Use {}.", quote(name), first.dtype_name,
         list_in_words(known));
  }
  return result;
}

Safetensors read_safetensors(const FileBytes& file) {
  const TensorListing listing = list_safetensors(file);
  if (!file.owner) check_memory(file.bytes.size());
  return read_listed(listing);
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
