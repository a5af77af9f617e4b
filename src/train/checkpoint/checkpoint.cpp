#include "train/checkpoint/checkpoint.hpp"

#include "core/format.hpp"
#include "io/model_file.hpp"
#include "train/replicas.hpp"

namespace pullback {
namespace {

constexpr std::string_view checkpoint_version = "1";
const std::string version_key = "checkpoint";

// The starts of keys in the metadata, and of tensors' names.
const std::string settings_section = "trainer/";
const std::string fit_settings_section = "fit/";
const std::string notes_section = "notes/";
const std::string state_section = "checkpoint:state/";
const std::string fit_section = "checkpoint:fit/";
const std::string best_section = "checkpoint:best/";

template <class Map>
void put_section(Map& file, const std::string& section, const Map& members) {
  for (const auto& [name, value] : members) {
    if (file.emplace(section + name, value).second) continue;
    fail("the model has a variable named \"{}{}\", which a checkpoint needs.", section, name);
  }
}

template <class Map>
Map section_of(const Map& file, const std::string& section) {
  Map members;
  for (const auto& [name, value] : file) {
    if (name.starts_with(section)) members.emplace(name.substr(section.size()), value);
  }
  return members;
}

// Calls `visit` with the name and the place of each number. They are saved as tensors, which keeps
// their bits.
template <class State, class Visit>
void visit_numbers(State& fit, const Visit& visit) {
  visit("epochs_ever", fit.epochs_ever);
  visit("step", fit.step);
  visit("epoch", fit.epoch);
  visit("batch", fit.batch);
  visit("rows", fit.rows);
  visit("loss_sum", fit.loss_sum);
  visit("latest_loss", fit.latest_loss);
  visit("epochs_without_improvement", fit.epochs_without_improvement);
  if (fit.summed_loss) visit("summed_loss", *fit.summed_loss);
  if (fit.has_ended) visit("has_ended", fit.has_ended);
  if (!fit.best) return;
  visit("best_epoch", fit.best->epoch);
  visit("best_step", fit.best->step);
  visit("best_loss", fit.best->validation.loss);
  if (fit.best->validation.accuracy) visit("best_accuracy", *fit.best->validation.accuracy);
}

// Training adds to its counters and indexes by them.
void check_counters(const NamedTensors& tensors) {
  constexpr std::int64_t most = std::int64_t{1} << 53;
  for (const auto& [name, value] : tensors) {
    if (!name.starts_with(fit_section) && !name.starts_with(state_section + "optimizer/")) continue;
    if (value.dtype() != int64 || value.size() != 1) continue;
    if (const auto count = value.item<std::int64_t>(); count < 0 || count > most)
      fail("\"{}\" is {}, but must be a count from 0 to {}.", name, count, most);
  }
}

FitState read_fit_state(const io::Safetensors& file) {
  FitState fit{.settings = section_of(file.metadata, fit_settings_section),
               .best_values = section_of(file.tensors, best_section)};
  const NamedTensors numbers = section_of(file.tensors, fit_section);
  fit.has_ended = numbers.contains("has_ended");
  if (numbers.contains("summed_loss")) fit.summed_loss = 0;
  if (numbers.contains("best_epoch")) fit.best.emplace();
  if (fit.best && numbers.contains("best_accuracy")) fit.best->validation.accuracy = 0;
  visit_numbers(fit, [&]<class T>(const char* name, T& number) {
    const auto found = numbers.find(name);
    if (found == numbers.end()) fail("the tensor \"{}{}\" is missing.", fit_section, name);
    number = with_context([&] { return fit_section + name; },
                          [&] { return found->second.reshape({}).template values<T>()[0]; });
  });
  return fit;
}

Checkpoint parse_checkpoint(std::string_view bytes) {
  const io::Safetensors file = io::read_safetensors({.bytes = bytes});
  const auto version = file.metadata.find(version_key);
  if (version == file.metadata.end()) {
    fail("this is not a checkpoint. To train on from a model, load it as the model.");
  }
  if (version->second != checkpoint_version) {
    fail("the checkpoint is of version {}, and this Pullback reads version {}.", version->second,
         checkpoint_version);
  }
  check_counters(file.tensors);
  return {io::unpack_model(file, {}), section_of(file.metadata, settings_section),
          section_of(file.tensors, state_section), read_fit_state(file),
          section_of(file.metadata, notes_section)};
}

}  // namespace

std::filesystem::path checkpoint_file(const std::filesystem::path& directory) {
  return directory / "checkpoint.safetensors";
}

void write_checkpoint(const Checkpoint& checkpoint, const std::filesystem::path& path) {
  io::write_file(path, [&](io::AtomicFile& file) {
    auto [tensors, metadata] = io::pack_model(checkpoint.model);
    metadata[version_key] = checkpoint_version;
    put_section(metadata, settings_section, checkpoint.settings);
    put_section(metadata, fit_settings_section, checkpoint.fit.settings);
    put_section(metadata, notes_section, checkpoint.notes);
    NamedTensors numbers;
    visit_numbers(checkpoint.fit,
                  [&](const char* name, auto number) { numbers[name] = Tensor::scalar(number); });
    put_section(tensors, fit_section, numbers);
    put_section(tensors, state_section, checkpoint.state);
    put_section(tensors, best_section, checkpoint.fit.best_values);
    io::write_safetensors(tensors, metadata, file);
  });
}

Checkpoint read_checkpoint(const std::filesystem::path& path, ProcessGroup* processes) {
  return io::with_path(path, [&] {
    if (processes == nullptr) return parse_checkpoint(io::read_file(path).bytes);
    std::string bytes;
    if (processes->rank() == 0) bytes = io::read_file(path).bytes;
    return parse_checkpoint(broadcast_text(*processes, std::move(bytes)));
  });
}

}  // namespace pullback
