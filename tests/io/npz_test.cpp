// Archives of npy files. Those that NumPy has written are among the fixtures of Paddle and ONNX.
#include <zlib.h>

#include "io/scratch.hpp"
#include "io/tensors/npy.hpp"
#include "io/tensors/raw_tensor.hpp"
#include "pullback/limits.hpp"
#include "support/run.hpp"

namespace npz_files {

using namespace pullback;
using namespace pullback::testing;
using io::encode_unsigned;

// Members are stored as they are. With `claimed`, each says that it is deflated from that size.
std::string archive(const std::vector<std::pair<std::string, std::string>>& members,
                    std::uint64_t claimed = 0) {
  std::string front, directory;
  for (const auto& [name, bytes] : members) {
    const std::string extra =
        claimed > 0 ? encode_unsigned(0x80001, 4) + encode_unsigned(claimed, 8) : "";
    const auto checksum = crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    const std::string fields = encode_unsigned(45, 4) + encode_unsigned(claimed > 0 ? 8 : 0, 6) +
                               encode_unsigned(checksum, 4) + encode_unsigned(bytes.size(), 4) +
                               encode_unsigned(claimed > 0 ? 0xffffffff : bytes.size(), 4) +
                               encode_unsigned(name.size(), 2) + encode_unsigned(extra.size(), 2);
    directory += "PK\1\2" + encode_unsigned(45, 2) + fields + std::string(10, '\0') +
                 encode_unsigned(front.size(), 4) + name + extra;
    front += "PK\3\4" + fields + name + extra + bytes;
  }
  return front + directory + "PK\5\6" + encode_unsigned(0, 4) +
         encode_unsigned(members.size() * 0x10001, 4) + encode_unsigned(directory.size(), 4) +
         encode_unsigned(front.size(), 6);
}

std::string npy(const Tensor& values) {
  return io::npy_header(values) + std::string(io::bytes_of(values));
}

TEST_CASE_METHOD(Scratch,
                 "npz keeps names, dtypes and bits, and the same tensors give the same bytes") {
  const NamedTensors tensors = {{"größe/x", tensor({2, 2}, {1, -2, 3, 0.1})},
                                {"none", Tensor(int8, {0, 3})},
                                {"flag", Tensor::scalar(true)}};
  save_tensors(tensors, *this / "a.NPZ");
  save_tensors(tensors, *this / "b.npz");
  CHECK(load_tensors(*this / "a.NPZ") == tensors);
  CHECK(read("a.NPZ") == read("b.npz"));
  CHECK_THROWS_WITH(load_tensor(*this / "b.npz"),
                    mentions("3 arrays, not one: flag, größe/x and none"));
  CHECK_THROWS_WITH(save_tensors(tensors, *this / "b.npz", {{"a", "b"}}),
                    mentions("no place for metadata"));
  save_tensors({}, *this / "b.npz");
  CHECK(load_tensors(*this / "b.npz").empty());
  save_tensors(tensors, *this / "old.safetensors");
  CHECK(load_tensors(write("old.npz", read("old.safetensors"))) == tensors);
}

TEST_CASE_METHOD(Scratch, "an npz file's arrays of text are left out, with the reason") {
  const Tensor x = tensor({2}, {1, 2});
  std::string names = npy(x);
  names.replace(names.find("<f4"), 3, "<U1");
  const auto path =
      write("a.npz", archive({{"x.npy", npy(x)}, {"names.npy", names}, {"notes.txt", "hello"}}));
  Metadata left_out;
  CHECK(load_tensors(path, &left_out) == NamedTensors{{"x", x}});
  CHECK_THAT(left_out.at("names"), mentions("the elements are '<U1'"));
  CHECK(load_tensor(path) == x);
  CHECK_THROWS_WITH(load_tensors(write("a.npz", archive({{"names.npy", names}}))),
                    mentions("no array of numbers"));
}

TEST_CASE_METHOD(Scratch, "a damaged npz file is refused") {
  const std::string member = npy(tensor({2}, {1, 2}));
  std::string bytes = archive({{"x.npy", member}});
  check_every_cut("cut.npz", bytes, [](const auto& path) { load_tensors(path); });
  bytes[bytes.find(member) + member.size() - 1] ^= 1;
  CHECK_THROWS_WITH(load_tensors(write("a.npz", bytes)), mentions("\"x\": it is damaged"));
  CHECK_THROWS_WITH(load_tensors(write("a.npz", archive({{"x.npy", member}, {"x.npy", member}}))),
                    mentions("twice"));
}

TEST_CASE_METHOD(Scratch,
                 "a small npz file that unpacks to terabytes is refused before it takes memory") {
  const auto path =
      write("a.npz", archive({{"x.npy", "a"}, {"y.npy", "b"}}, std::uint64_t{1} << 42));
  CHECK_THROWS_AS(load_tensors(path), LimitError);
  CHECK_THROWS_WITH(load_tensors(path), mentions("it unpacks to 8796093022208 bytes"));
  CHECK_THROWS_WITH(load_tensors(write("a.npz", archive({{"x.npy", "a"}}, 1 << 28))),
                    mentions("cannot unpack to"));
}

}  // namespace npz_files
