#include "io/tensors/npz.hpp"

#include <zip.h>

#include <array>
#include <deque>

#include "core/checked.hpp"
#include "core/limits.hpp"
#include "core/memory.hpp"
#include "io/tensors/npy.hpp"
#include "io/tensors/raw_tensor.hpp"

namespace pullback::io {
namespace {

template <auto Free>
struct ZipDeleter {
  void operator()(auto* handle) const { Free(handle); }
};
using ZipSource = std::unique_ptr<zip_source_t, ZipDeleter<zip_source_free>>;
using ZipArchive = std::unique_ptr<zip_t, ZipDeleter<zip_discard>>;
using ZipMember = std::unique_ptr<zip_file_t, ZipDeleter<zip_fclose>>;

constexpr std::string_view npy_extension = ".npy";

ZipSource source_of(std::string_view bytes) {
  ZipSource source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr));
  if (!source) throw std::bad_alloc();
  return source;
}

ZipArchive open_archive(const ZipSource& source, int flags) {
  zip_error_t error;
  zip_error_init(&error);
  const std::unique_ptr<zip_error_t, ZipDeleter<zip_error_fini>> cleanup(&error);
  ZipArchive archive(zip_open_from_source(source.get(), flags, &error));
  if (!archive) fail("the archive is damaged or cut short: {}.", zip_error_strerror(&error));
  zip_source_keep(source.get());  // The archive has taken one reference.
  return archive;
}

std::vector<zip_stat_t> list_members(zip_t* archive, std::uint64_t archive_bytes) {
  constexpr std::uint64_t most_deflation = 1032;
  std::vector<zip_stat_t> members(zip_get_num_entries(archive, 0));
  std::int64_t total = 0;
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (zip_stat_index(archive, i, 0, &members[i]) != 0) fail("{}.", zip_strerror(archive));
    total = checked_add(total, static_cast<std::int64_t>(std::min(members[i].size, 1UL << 62)));
  }
  with_context([&] { return fmt::format("it unpacks to {} bytes", total); },
               [&] { check_memory(total); });
  if (total / most_deflation > archive_bytes)
    fail("the archive is damaged: {} bytes cannot unpack to {}.", archive_bytes, total);
  return members;
}

FileBytes unpack(zip_t* archive, const zip_stat_t& listed) {
  const ZipMember member(zip_fopen_index(archive, listed.index, 0));
  if (!member) fail("it cannot be unpacked: {}.", zip_strerror(archive));
  const std::shared_ptr<std::byte> buffer = allocate_aligned(listed.size);
  char beyond = 0;  // The checksum is verified by a read at the end.
  if (!std::cmp_equal(zip_fread(member.get(), buffer.get(), listed.size), listed.size) ||
      zip_fread(member.get(), &beyond, 1) != 0)
    fail("it is damaged: its contents do not match their size and checksum.");
  return {{reinterpret_cast<const char*>(buffer.get()), listed.size}, buffer};
}

}  // namespace

bool is_zip(std::string_view start) {
  return start.starts_with("PK\3\4") || start.starts_with("PK\5\6");
}

NamedTensors read_npz(std::string_view bytes, Metadata& left_out) {
  const ZipSource source = source_of(bytes);
  const ZipArchive archive = open_archive(source, ZIP_RDONLY);
  NamedTensors tensors;
  for (const zip_stat_t& member : list_members(archive.get(), bytes.size())) {
    std::string name = member.name;
    if (!name.ends_with(npy_extension) || name.starts_with("__MACOSX/")) {
      left_out[name] = "it is no npy file.";
      continue;
    }
    name.resize(name.size() - npy_extension.size());
    with_context([&] { return fmt::format("\"{}\"", name); },
                 [&] {
                   const FileBytes file = unpack(archive.get(), member);
                   if (!file.bytes.starts_with(npy_magic)) fail("it is no npy file.");
                   try {
                     if (!tensors.emplace(name, read_npy(file)).second)
                       fail("the archive has it twice.");
                   } catch (const ForeignElements& error) {
                     left_out[name] = error.what();
                   }
                 });
  }
  if (tensors.empty() && !left_out.empty()) {
    fail("the archive has no array of numbers. \"{}\": {}", left_out.begin()->first,
         left_out.begin()->second);
  }
  return tensors;
}

void write_npz(const NamedTensors& tensors, AtomicFile& file) {
  // libzip writes nothing for an archive without members.
  if (tensors.empty()) return file.write("PK\5\6" + std::string(18, '\0'));
  std::deque<std::string> headers;
  const ZipSource written = source_of({});
  ZipArchive archive = open_archive(written, ZIP_TRUNCATE);
  const auto require = [&](bool is_done) {
    if (!is_done) fail("cannot make the archive: {}.", zip_strerror(archive.get()));
  };
  for (const auto& [name, tensor] : tensors) {
    const auto fragment = [](std::string_view bytes) {
      return zip_buffer_fragment_t{reinterpret_cast<zip_uint8_t*>(const_cast<char*>(bytes.data())),
                                   bytes.size()};
    };
    const std::array parts = {fragment(headers.emplace_back(npy_header(tensor))),
                              fragment(bytes_of(tensor))};
    ZipSource contents(zip_source_buffer_fragment(archive.get(), parts.data(), parts.size(), 0));
    require(contents != nullptr);
    const zip_int64_t index =
        zip_file_add(archive.get(), (name + ".npy").c_str(), contents.get(), ZIP_FL_ENC_UTF_8);
    require(index >= 0);
    zip_source_keep(contents.get());
    constexpr zip_uint16_t first_day = 0x21;  // The same tensors always give the same bytes.
    require(zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0 &&
            zip_file_set_dostime(archive.get(), index, 0, first_day, 0) == 0);
  }
  require(zip_close(archive.get()) == 0);
  std::ignore = archive.release();
  std::string block(std::size_t{1} << 16, '\0');
  zip_int64_t count = zip_source_open(written.get());
  while (count >= 0 && (count = zip_source_read(written.get(), block.data(), block.size())) > 0)
    file.write(std::string_view(block).substr(0, count));
  if (count < 0)
    fail("cannot make the archive: {}.", zip_error_strerror(zip_source_error(written.get())));
}

}  // namespace pullback::io
