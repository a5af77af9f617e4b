#include "io/tensors/shards.hpp"

#include <map>
#include <memory>

#include "io/files/snapshot.hpp"
#include "io/tensors/safetensors.hpp"

namespace pullback::io {
namespace {

// Each tensor's shard.
Metadata read_weight_map(const Json& index) {
  const JsonObject object(index);
  if (object.find("weight_map") == nullptr)
    fail(R"(this is not the index of a sharded safetensors file: it has no "weight_map".)");
  return object.get("weight_map", [](const Json& value) {
    const JsonObject map(value);
    Metadata shards;
    for (const auto& member : map.members())
      shards[member.first] = map.get(member.first, read_text);
    return shards;
  });
}

TensorListing list_open_file(const std::shared_ptr<const InputFile>& file, Reading reading) {
  return reading == Reading::on_demand ? list_safetensors(file) : list_safetensors(snapshot(*file));
}

}  // namespace

bool is_shard_index(const std::filesystem::path& path) {
  return same_word(path.extension().string(), ".json");
}

std::set<std::string> shard_names(const Json& index) {
  std::set<std::string> names;
  for (const auto& [tensor, shard] : read_weight_map(index)) names.insert(shard);
  return names;
}

TensorListing list_tensors(const std::filesystem::path& path, Reading reading) {
  const auto file = std::make_shared<const InputFile>(directory_entry_of(path));
  if (!is_shard_index(path)) return list_open_file(file, reading);
  const Json index = parse_json(snapshot(*file).bytes);
  const Metadata shard_of = read_weight_map(index);

  // All are opened before any is read, so that they are the files of one moment.
  std::map<std::string, std::shared_ptr<const InputFile>> shards;
  for (const std::string& name : shard_names(index)) {
    const std::filesystem::path shard = file_beside(file->path(), name);
    shards[name] = with_path(name, [&] { return std::make_shared<const InputFile>(shard); });
  }
  file->require_current();
  for (const auto& shard : shards) with_path(shard.first, [&] { shard.second->require_current(); });

  TensorListing whole;
  for (const auto& shard : shards) {
    TensorListing part =
        with_path(shard.first, [&] { return list_open_file(shard.second, reading); });
    whole.metadata.merge(part.metadata);
    for (auto& [name, tensor] : part.tensors) {
      const auto place = shard_of.find(name);
      if (place != shard_of.end() && place->second != shard.first) continue;
      if (!whole.tensors.emplace(name, std::move(tensor)).second)
        fail(R"(several shards hold {}. Name the one that counts in "weight_map".)", quote(name));
    }
  }
  for (const auto& [name, shard] : shard_of) {
    if (!whole.tensors.contains(name))
      fail("the index puts the tensor {} in {}, which does not hold it.", quote(name), shard);
  }
  return whole;
}

}  // namespace pullback::io
