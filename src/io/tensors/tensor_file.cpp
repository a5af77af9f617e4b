// The public calls for files of tensors, and of plain bytes.
#include "io/files/file.hpp"
#include "io/tensors/idx.hpp"
#include "io/tensors/npy.hpp"
#include "io/tensors/safetensors.hpp"
#include "io/tensors/shards.hpp"
#include "pullback/io.hpp"

namespace pullback {

Tensor load_tensor(const std::filesystem::path& path) {
  return io::with_path(path, [&] {
    const io::FileBytes file = io::read_file(path);
    if (file.bytes.starts_with(io::npy_magic)) return io::read_npy(file);
    if (file.bytes.starts_with("PK\3\4")) {
      fail("this is a zip archive, such as npz. Save each array as npy, or all as safetensors.");
    }
    if (std::optional<Tensor> tensor = io::read_idx(file.bytes)) return *std::move(tensor);
    fail("this is neither an npy file nor an IDX file, the formats that hold one tensor.");
  });
}

void save_tensor(const Tensor& tensor, const std::filesystem::path& path) {
  io::write_file(path, [&](io::AtomicFile& file) { io::write_npy(tensor, file); });
}

NamedTensors load_tensors(const std::filesystem::path& path, Metadata* metadata) {
  io::Safetensors contents = io::with_path(
      path, [&] { return io::read_listed(io::list_tensors(path, io::Reading::from_snapshot)); });
  if (metadata != nullptr) *metadata = std::move(contents.metadata);
  return std::move(contents.tensors);
}

Metadata load_metadata(const std::filesystem::path& path) {
  return io::with_path(path,
                       [&] { return io::list_tensors(path, io::Reading::on_demand).metadata; });
}

void save_tensors(const NamedTensors& tensors, const std::filesystem::path& path,
                  const Metadata& metadata) {
  io::write_file(path,
                 [&](io::AtomicFile& file) { io::write_safetensors(tensors, metadata, file); });
}

void save_bytes(std::string_view bytes, const std::filesystem::path& path) {
  io::write_file(path, [&](io::AtomicFile& file) { file.write(bytes); });
}

}  // namespace pullback
