// An event file is a series of records, each of which holds one protocol buffer `Event`.
#include "pullback/train/tensorboard.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <fstream>
#include <protozero/pbf_writer.hpp>

#include "io/tensors/raw_tensor.hpp"

namespace pullback {
namespace {

// CRC-32C, rotated and offset as records have it.
std::string masked_checksum(std::string_view bytes) {
  static constexpr auto table = [] {
    std::array<std::uint32_t, 256> remainders{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t& crc = remainders[byte] = byte;
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * 0x82F63B78U);
    }
    return remainders;
  }();
  std::uint32_t crc = ~0U;
  for (const char byte : bytes)
    crc = table[(crc ^ static_cast<unsigned char>(byte)) & 255] ^ (crc >> 8);
  return io::encode_unsigned(std::rotr(~crc, 15) + 0xA282EAD8U, 4);
}

double unix_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

// Field numbers, from event.proto and summary.proto.
namespace event_field {
constexpr protozero::pbf_tag_type wall_time = 1, step = 2, file_version = 3, summary = 5,
                                  session_log = 7;
constexpr protozero::pbf_tag_type session_status = 1, summary_value = 1, tag = 1, simple_value = 2;
}  // namespace event_field

}  // namespace

struct TensorBoardWriter::Impl {
  /// `fill` adds what kind of event it is.
  template <class Fill>
  void write_event(std::int64_t step, const Fill& fill) {
    const double now = unix_time();
    message.clear();
    protozero::pbf_writer event(message);
    event.add_double(event_field::wall_time, now);
    event.add_int64(event_field::step, step);
    fill(event);
    const std::string length = io::encode_unsigned(message.size(), 8);
    file << length << masked_checksum(length) << message << masked_checksum(message);
    if (!file || std::abs(now - flushed_time) >= 1) flush();
  }

  // The stream writes nothing more after its first failure.
  void flush() {
    if (!file.flush() && failure.empty()) failure = std::generic_category().message(errno);
    flushed_time = unix_time();
  }

  std::filesystem::path path;
  std::ofstream file;
  std::string message, failure;
  double flushed_time = 0;
  bool has_started = false;
};

TensorBoardWriter::TensorBoardWriter(const std::filesystem::path& directory)
    : impl_(std::make_unique<Impl>()) {
  io::with_path(directory, [&] { io::make_directory(directory); });
  // TensorBoard reads a run's files in the order of their names.
  impl_->path = directory / fmt::format("events.out.tfevents.{:.6f}.{}", unix_time(), ::getpid());
  impl_->file.open(impl_->path, std::ios::binary);
  impl_->write_event(0, [](protozero::pbf_writer& event) {
    event.add_string(event_field::file_version, "brain.Event:2");
  });
  flush();
}

TensorBoardWriter::TensorBoardWriter(TensorBoardWriter&&) noexcept = default;
TensorBoardWriter& TensorBoardWriter::operator=(TensorBoardWriter&&) noexcept = default;
TensorBoardWriter::~TensorBoardWriter() = default;

void TensorBoardWriter::add(std::string_view tag, std::int64_t step, double value) {
  if (!std::exchange(impl_->has_started, true)) {
    constexpr int start = 1;
    impl_->write_event(step, [](protozero::pbf_writer& event) {
      protozero::pbf_writer(event, event_field::session_log)
          .add_enum(event_field::session_status, start);
    });
  }
  impl_->write_event(step, [&](protozero::pbf_writer& event) {
    protozero::pbf_writer summary(event, event_field::summary);
    protozero::pbf_writer point(summary, event_field::summary_value);
    point.add_string(event_field::tag, tag.data(), tag.size());
    point.add_float(event_field::simple_value, static_cast<float>(value));
  });
}

void TensorBoardWriter::add(const Progress& progress) {
  const std::int64_t step = progress.earlier_steps + progress.step;
  add("train/loss", step, progress.loss);
  add("train/learning_rate", step, progress.learning_rate);
  if (progress.ends_epoch) add("train/epoch_loss", step, progress.mean_loss);
  if (!progress.validation) return;
  add("validation/loss", step, progress.validation->loss);
  if (const auto accuracy = progress.validation->accuracy) {
    add("validation/accuracy", step, *accuracy);
  }
}

void TensorBoardWriter::flush() {
  impl_->flush();
  if (!impl_->file) fail("{}: cannot write the file: {}.", impl_->path.string(), impl_->failure);
}

}  // namespace pullback
