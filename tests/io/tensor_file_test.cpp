#include "io/gzipped.hpp"
#include "io/samples.hpp"
#include "io/scratch.hpp"
#include "io/tensors/raw_tensor.hpp"

using namespace pullback;
using namespace std::string_literals;

namespace {

std::string npy_bytes(const std::string& header, const std::string& data, int major = 1) {
  return "\x93NUMPY" + io::encode_unsigned(major, 2) +
         io::encode_unsigned(header.size(), major == 1 ? 2 : 4) + header + data;
}

std::string npy_header(const std::string& descr, const std::string& shape, bool fortran = false) {
  return "{'descr': " + descr + ", 'fortran_order': " + (fortran ? "True" : "False") +
         ", 'shape': " + shape + ", }\n";
}

std::string safetensors_bytes(const std::string& header, const std::string& data) {
  return io::encode_unsigned(header.size(), 8) + header + data;
}

const std::string small_idx = "\0\0\x0b\2\0\0\0\1\0\0\0\2\1\2\xff\xfe"s;

}  // namespace

TEST_CASE("tensor files keep every dtype and shape bit for bit") {
  const Scratch scratch;
  for (const Ints& shape : {Ints{}, Ints{1}, Ints{0}, Ints{3, 0, 2}, Ints{3, 5}}) {
    const NamedTensors tensors = random_tensors(shape);
    const Metadata metadata = {{"größe", "a \"b\"\n"}, {"", ""}};
    save_tensors(tensors, scratch / "t.safetensors", metadata);
    Metadata loaded;
    CHECK(load_tensors(scratch / "t.safetensors", &loaded) == tensors);
    CHECK(loaded == metadata);
    for (const auto& [name, tensor] : tensors) {
      if (tensor.dtype() == bfloat16) continue;
      save_tensor(tensor, scratch / "t.npy");
      CHECK(load_tensor(scratch / "t.npy") == tensor);
    }
  }
  save_tensors({}, scratch / "none.safetensors");
  CHECK(load_tensors(scratch / "none.safetensors").empty());
}

TEST_CASE("what a format cannot hold is refused, and leaves no file") {
  const Scratch scratch;
  CHECK_THROWS_WITH(save_tensor(Tensor(bfloat16, {1}), scratch / "a"), mentions("no bfloat16"));
  CHECK_THROWS_WITH(save_tensors({{"__metadata__", {}}}, scratch / "a"),
                    mentions("cannot be named"));
  CHECK_THROWS_WITH(save_tensors({{"caf\xe9", {}}}, scratch / "a"), mentions("UTF-8"));
  CHECK(scratch.file_count() == 0);
}

TEST_CASE("npy is written as NumPy writes it") {
  const Scratch scratch;
  save_tensor(Tensor::from<std::int16_t>({2}, {1, -2}), scratch / "t.npy");
  const std::string header = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  CHECK(scratch.read("t.npy") == npy_bytes(header + std::string(60, ' ') + "\n", "\1\0\xfe\xff"s));
}

TEST_CASE("every npy header field is honoured") {
  const Scratch scratch;
  const auto load = [&](const std::string& bytes) {
    return load_tensor(scratch.write("t", bytes));
  };
  const int major = GENERATE(1, 2, 3);
  CHECK(load(npy_bytes(npy_header("'|u1'", "(2, 3)", true), "\1\4\2\5\3\6", major)) ==
        Tensor::from<std::uint8_t>({2, 3}, {1, 2, 3, 4, 5, 6}));
  CHECK(load(npy_bytes(npy_header("'>i2'", "(2, 1, 2)", true), "\0\1\0\3\0\2\1\0"s, major)) ==
        Tensor::from<std::int16_t>({2, 1, 2}, {1, 2, 3, 256}));
  CHECK(load(npy_bytes(npy_header("'>f4'", "()"), "\x3f\xc0\0\0"s, major)) == Tensor::scalar(1.5F));
  CHECK(load(npy_bytes(R"({"shape":(3L,),"fortran_order":False,"descr":"|b1"})", "\0\1\xff"s,
                       major)) == Tensor::from<bool>({3}, {false, true, true}));
}

TEST_CASE("an npy file that cannot be honoured is refused with the cause") {
  const Scratch scratch;
  const std::pair<std::string, std::string> cases[] = {
      {npy_bytes(npy_header("'<c8'", "()"), "12345678"), "'<c8'"},
      {npy_bytes(npy_header("'|O'", "()"), "1"), "'|O'"},
      {npy_bytes(npy_header("[('a', '<f4')]", "()"), "1234"), "named fields"},
      {npy_bytes(npy_header("'|u1'", "(-1,)"), "1"), "negative extent"},
      {npy_bytes(npy_header("'|u1'", "(1000000000000000,)"), "1"), "cut short"},
      {npy_bytes(npy_header("'<f8'", "(4294967296, 4294967296)"), "1"), "too large"},
      {npy_bytes(npy_header("'|u1'", "(99999999999999999999,)"), "1"), "fits in 64 bits"},
      {npy_bytes(npy_header("'|u1'", "(1,)"), "12"), "more data"},
      {npy_bytes(npy_header("'|u1'", "(1,), 'shape': (1,)"), "1"), "'shape' twice"},
      {npy_bytes(npy_header("'|u1'", "(1,), 'strides': (1,)"), "1"), "unknown field 'strides'"},
      {npy_bytes("{'descr': '|u1', 'shape': ()}", "1"), "lacks 'fortran_order'"},
      {npy_bytes(npy_header("'|u1'", "()"), "1", 4), "version 4.0"},
      {"PK\3\4...", "the archive is damaged"},
      {"1,2,3\n", "neither an npy file nor an IDX file"}};
  for (const auto& [bytes, cause] : cases) {
    CHECK_THROWS_WITH(load_tensor(scratch.write("t.npy", bytes)), mentions(cause));
  }
}

TEST_CASE("IDX reads the same with and without gzip") {
  const Scratch scratch;
  const Tensor expected = Tensor::from<std::int16_t>({1, 2}, {258, -2});
  CHECK(load_tensor(scratch.write("plain.gz", small_idx)) == expected);
  CHECK(load_tensor(scratch.write("packed.idx", gzipped(scratch, small_idx))) == expected);
  const std::string members =
      gzipped(scratch, small_idx.substr(0, 6)) + gzipped(scratch, small_idx.substr(6));
  CHECK(load_tensor(scratch.write("members", members)) == expected);

  const std::string large = "\0\0\x08\1\0\x30\0\0"s + std::string(3 << 20, '\7');
  CHECK(load_tensor(scratch.write("large", gzipped(scratch, large))) ==
        Tensor::full(uint8, {3 << 20}, 7));
}

TEST_CASE("a damaged IDX file is refused with the cause") {
  const Scratch scratch;
  std::string wrong_checksum = gzipped(scratch, small_idx);
  wrong_checksum[wrong_checksum.size() - 6] ^= 1;
  const std::pair<std::string, std::string> cases[] = {
      {wrong_checksum, "damaged"},
      {small_idx + "x", "more data"},
      {gzipped(scratch, small_idx + std::string(1 << 20, 'x')), "more data"},
      {"\0\0\x08\2\x7f\xff\xff\xff\x0f\xff\xff\xffxyz"s, "cut short"},
      {gzipped(scratch, "\0\0\x08\2\x7f\xff\xff\xff\x0f\xff\xff\xffxyz"s), "cut short"}};
  for (const auto& [bytes, cause] : cases) {
    CHECK_THROWS_WITH(load_tensor(scratch.write("t", bytes)), mentions(cause));
  }
}

TEST_CASE("safetensors need not be aligned or listed in order") {
  const Scratch scratch;
  const std::string header = R"({"a":{"dtype":"I16","shape":[],"data_offsets":[1,3]},)"
                             R"("b":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}})";
  const NamedTensors expected = {{"a", Tensor::scalar<std::int16_t>(0x0302)},
                                 {"b", Tensor::from<std::uint8_t>({1}, {1})}};
  for (const char* padding : {"", " "}) {
    CHECK(load_tensors(scratch.write("t", safetensors_bytes(header + padding, "\1\2\3"))) ==
          expected);
  }
}

TEST_CASE("a safetensors header is checked against the data") {
  const Scratch scratch;
  const auto entry = [](const std::string& name, const std::string& shape, const std::string& range,
                        const std::string& dtype = "U8") {
    return '"' + name + R"(":{"dtype":")" + dtype + R"(","shape":)" + shape +
           R"(,"data_offsets":)" + range + "}";
  };
  const std::pair<std::string, std::string> cases[] = {
      {entry("a", "[3]", "[0,3]") + "," + entry("b", "[2]", "[2,4]"),
       "\"b\": its data starts at 2"},
      {entry("a", "[3]", "[1,4]"), "starts at 1, not at 0"},
      {entry("a", "[3]", "[0,3]"), "belong to no tensor"},
      {entry("a", "[4]", "[4,0]"), "data_offsets"},
      {entry("a", "[4]", "[0,18446744073709551615]"), "cut short"},
      {entry("a", "[1000000000000000]", "[0,4]"), "takes 1000000000000000 bytes"},
      {entry("a", "[-4]", "[0,4]"), "negative extent"},
      {entry("a", "[8]", "[0,4]", "F4"), "F4 is not supported"},
      {entry("a", "[5]", "[0,4]", "F8_E4M3"), "cut short"},
      {entry("a", "[4]", "[0,4]") + "," + entry("a", "[4]", "[0,4]"), "\"a\" is given twice"},
      {R"("__metadata__":{"step":1})", "__metadata__: step: expected text"}};
  for (const auto& [members, cause] : cases) {
    const auto path = scratch.write("t", safetensors_bytes("{" + members + "}", "1234"));
    CHECK_THROWS_WITH(load_tensors(path), mentions(cause));
  }
  CHECK_THROWS_WITH(load_tensors(scratch.write("t", "version https://git-lfs")),
                    mentions("not a safetensors file"));
}

TEST_CASE("a tensor file that is cut anywhere is refused") {
  const Scratch scratch;
  const Tensor tensor = Tensor::from<float>({2}, {1, 2});
  save_tensor(tensor, scratch / "npy");
  save_tensors({{"a", tensor}}, scratch / "safetensors");
  for (const std::string& bytes : {scratch.read("npy"), small_idx, gzipped(scratch, small_idx)}) {
    scratch.check_every_cut("cut", bytes, load_tensor);
  }
  scratch.check_every_cut("cut", scratch.read("safetensors"),
                          [](const auto& path) { return load_tensors(path); });
}

TEST_CASE("float8 reads as float32, and neither a foreign dtype nor an extra key spoils a file") {
  const Scratch scratch;
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const std::pair<std::string, std::vector<float>> formats[] = {
      {"F8_E4M3", {0x1p-9, 1.5, 384, nan, -0.0F, -2.25, nan}},
      {"F8_E5M2", {0x1p-16, 1, infinity, nan, -0.0F, -2.5, nan}},
      {"F8_E4M3FNUZ", {0x1p-10, 0.75, 192, 240, nan, -1.125, -240}},
      {"F8_E5M2FNUZ", {0x1p-17, 0.5, 32768, 57344, nan, -1.25, -57344}},
      {"F8_E8M0", {0x1p-126, 0x1p-67, 0x1p-3, 1, 2, 0x1p66, nan}}};
  for (const auto& [format, values] : formats) {
    CAPTURE(format);
    const std::string header = R"({"a":{"dtype":")" + format +
                               R"(","shape":[7],"data_offsets":[0,7],"scale":{"of":[1]}},)"
                               R"("z":{"dtype":"C64","shape":[],"data_offsets":[7,15]}})";
    const auto path = scratch.write("t", safetensors_bytes(header,
                                                           "\x01\x3c\x7c\x7f\x80\xc1\xff"
                                                           "12345678"));
    CHECK(load_tensors(path) == NamedTensors{{"a", Tensor::from<float>({7}, values)}});
  }
}
