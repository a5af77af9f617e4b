// The public calls for files of tensors, and of plain bytes.
#include "io/files/file.hpp"
#include "io/tensors/idx.hpp"
#include "io/tensors/npy.hpp"
#include "io/tensors/npz.hpp"
#include "io/tensors/raw_tensor.hpp"
#include "io/tensors/safetensors.hpp"
#include "io/tensors/shards.hpp"
#include "pullback/io.hpp"

namespace pullback {
namespace {

bool names_npz(const std::filesystem::path& path) {
  return same_word(path.extension().string(), ".npz");
}

// Release 1.0.0 saves safetensors under any name, so the contents decide.
bool holds_npz(const std::filesystem::path& path) {
  if (!names_npz(path)) return false;
  const io::InputFile file(path);
  return io::is_zip(file.read(0, std::min<std::uint64_t>(file.size(), 4)).bytes);
}

Tensor only_array(std::string_view archive) {
  Metadata left_out;
  const NamedTensors arrays = io::read_npz(archive, left_out);
  if (arrays.size() == 1) return arrays.begin()->second;
  std::vector<std::string> names;
  for (const auto& array : arrays) names.push_back(array.first);
  fail("this npz file has {} arrays, not one{}{}. Read it as a file of named tensors.",
       names.size(), names.empty() ? "" : ": ", list_in_words(names, "and"));
}

}  // namespace

Tensor load_tensor(const std::filesystem::path& path) {
  return io::with_path(path, [&] {
    const io::FileBytes file = io::read_file(path);
    if (file.bytes.starts_with(io::npy_magic)) return io::read_npy(file);
    if (io::is_zip(file.bytes)) return only_array(file.bytes);
    if (std::optional<Tensor> tensor = io::read_idx(file.bytes)) return *std::move(tensor);
    fail("this is neither an npy file nor an IDX file, the formats that hold one tensor.");
  });
}

void save_tensor(const Tensor& tensor, const std::filesystem::path& path) {
  io::write_file(path, [&](io::AtomicFile& file) {
    file.write(io::npy_header(tensor));
    file.write(io::bytes_of(tensor));
  });
}

NamedTensors load_tensors(const std::filesystem::path& path, Metadata* metadata) {
  io::Safetensors contents = io::with_path(path, [&] {
    if (!holds_npz(path))
      return io::read_listed(io::list_tensors(path, io::Reading::from_snapshot));
    io::Safetensors arrays;
    arrays.tensors = io::read_npz(io::read_file(path).bytes, arrays.metadata);
    return arrays;
  });
  if (metadata != nullptr) *metadata = std::move(contents.metadata);
  return std::move(contents.tensors);
}

Metadata load_metadata(const std::filesystem::path& path) {
  return io::with_path(path,
                       [&] { return io::list_tensors(path, io::Reading::on_demand).metadata; });
}

void save_tensors(const NamedTensors& tensors, const std::filesystem::path& path,
                  const Metadata& metadata) {
  io::write_file(path, [&](io::AtomicFile& file) {
    if (!names_npz(path)) return io::write_safetensors(tensors, metadata, file);
    if (!metadata.empty()) fail("npz has no place for metadata. Save the tensors as .safetensors.");
    io::write_npz(tensors, file);
  });
}

void save_bytes(std::string_view bytes, const std::filesystem::path& path) {
  io::write_file(path, [&](io::AtomicFile& file) { file.write(bytes); });
}

}  // namespace pullback
