#include "io/scratch.hpp"
#include "io/tensors/raw_tensor.hpp"
#include "pullback/pullback.hpp"
#include "support/catch.hpp"

using namespace pullback;
using namespace std::string_literals;

namespace {

// CRC-32C from its definition, masked as TFRecord files have it.
std::uint32_t record_checksum(std::string_view bytes) {
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = crc & 1 ? (crc >> 1) ^ 0x82F63B78U : crc >> 1;
  }
  return std::rotr(~crc, 15) + 0xA282EAD8U;
}

// The events of a file, each without its first field, the time.
std::vector<std::string> events_in(std::string_view rest) {
  const auto take_checked = [&](std::uint64_t size) {
    const std::string_view bytes = io::take_bytes(rest, size, "a record");
    CHECK(io::take_bytes(rest, 4, "a checksum") == io::encode_unsigned(record_checksum(bytes), 4));
    return bytes;
  };
  std::vector<std::string> events;
  while (!rest.empty()) {
    events.emplace_back(
        take_checked(io::decode_unsigned(take_checked(8), std::endian::little)).substr(9));
  }
  return events;
}

}  // namespace

// The expected bytes are those of TensorBoard's own Event messages.
TEST_CASE_METHOD(Scratch, "an event file holds a version, a start and the points, with checksums") {
  TensorBoardWriter(*this / "logs/run").add("loss", 300, 0.5);
  const std::string name =
      std::filesystem::directory_iterator(*this / "logs/run")->path().filename();
  CHECK(name.starts_with("events.out.tfevents."));
  CHECK(events_in(read("logs/run/" + name)) ==
        std::vector{"\x10\x00\x1a\rbrain.Event:2"s, "\x10\xac\x02:\x02\x08\x01"s,
                    "\x10\xac\x02*\r\n\x0b\n\x04loss\x15\x00\x00\x00?"s});
  CHECK_THROWS_WITH(TensorBoardWriter(write("file", "") / "logs"),
                    mentions("cannot make the directory"));
}

TEST_CASE_METHOD(Scratch, "a curve goes on after the steps that the model has taken before") {
  TensorBoardWriter(*this / "logs").add(Progress{.step = 1, .earlier_steps = 299});
  const std::string name = std::filesystem::directory_iterator(*this / "logs")->path().filename();
  const std::vector<std::string> events = events_in(read("logs/" + name));
  REQUIRE(events.size() == 4);
  for (const std::string& event : std::span(events).subspan(1))
    CHECK(event.starts_with("\x10\xac\x02"));
}
