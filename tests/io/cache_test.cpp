// Models in Hugging Face's cache, whose files are links to shared blobs.
#include "io/samples.hpp"
#include "io/scratch.hpp"

namespace cache_test {

using namespace pullback;
namespace fs = std::filesystem;

class Cache : public Scratch {
 public:
  Cache() {
    for (const fs::path& directory : {snapshot / "onnx", repository / "blobs"})
      fs::create_directories(directory);
  }

  /// Moves a file of the snapshot into the repository's blobs, or into those of the whole cache.
  fs::path store(const fs::path& file, bool is_shared) {
    const std::string hash = std::to_string(10 + count_++);
    const fs::path entry = repository / "blobs" / hash;
    fs::path blob = is_shared ? *this / "hub/blobs" / hash / hash : entry;
    fs::create_directories(blob.parent_path());
    fs::rename(file, blob);
    fs::permissions(blob, fs::perms::owner_read);
    if (is_shared) fs::create_symlink(blob.lexically_relative(entry.parent_path()), entry);
    fs::create_symlink(entry.lexically_relative(file.parent_path()), file);
    return blob;
  }

  fs::path repository = *this / "hub/models--a--b", snapshot = repository / "snapshots/0f";

 private:
  int count_ = 0;
};

Tensor weight_in(const fs::path& model) { return load_model(model)["w"].value(); }

TEST_CASE_METHOD(Cache, "a cached model loads, and a save replaces its links and not its blobs") {
  const fs::path model = snapshot / GENERATE("m.json", "onnx/m.onnx");
  const fs::path weights = model.parent_path() / "w.safetensors";
  const std::string place = GENERATE("file", "repository", "cache");
  const bool are_weights_shared = GENERATE(false, true);
  const std::string saved_weights = GENERATE("", "w.safetensors");
  CAPTURE(model, place, are_weights_shared, saved_weights);
  save_model(graph_of_size(300, 1), model, {.weights = weights.filename()});
  std::map<fs::path, std::string> blobs = {{store(weights, are_weights_shared), ""}};
  if (place != "file") blobs[store(model, place == "cache")];
  for (auto& [blob, bytes] : blobs) bytes = read(blob);
  CHECK(weight_in(model) == Tensor::full(float32, {300}, 1));

  save_model(graph_of_size(300, 2), model, {.weights = saved_weights});
  CHECK(weight_in(model) == Tensor::full(float32, {300}, 2));
  CHECK_FALSE(fs::is_symlink(model));
  CHECK((fs::status(model).permissions() & fs::perms::owner_write) != fs::perms::none);
  CHECK(fs::is_symlink(weights) == saved_weights.empty());
  for (const auto& [blob, bytes] : blobs) CHECK(read(blob) == bytes);
}

TEST_CASE_METHOD(Cache, "cached shards load, and saving tensors over one leaves its blob alone") {
  const NamedTensors tensors = {{"w", Tensor::scalar(1.0F)}};
  const fs::path shard = snapshot / "1.safetensors", index = snapshot / "m.safetensors.index.json";
  save_tensors(tensors, shard);
  save_bytes(R"({"weight_map": {"w": "1.safetensors"}})", index);
  const fs::path blob = store(shard, true);
  store(index, false);
  CHECK(load_tensors(index) == tensors);
  save_bytes(graph_text(R"("weights": "m.safetensors.index.json",
                           "constants": [{"name": "w", "dtype": "float32", "shape": []}])"),
             snapshot / "m.json");
  CHECK(weight_in(snapshot / "m.json").item() == 1);
  save_tensors({}, shard);
  CHECK(load_tensors(blob) == tensors);
}

TEST_CASE_METHOD(Cache, "a link from a cache to anywhere but its blobs is refused") {
  const fs::path model = snapshot / GENERATE("m.json", "m.onnx");
  const fs::path weights = snapshot / "w.safetensors";
  const fs::path outside = *this / GENERATE("private", "blobs/10", "hub/models--a--b/refs/main",
                                            "hub/models--a--c/blobs/10");
  const bool is_through_blob = GENERATE(false, true);
  save_model(graph_of_size(300), model, {.weights = weights.filename()});
  store(model, false);
  fs::create_directories(outside.parent_path());
  fs::rename(weights, outside);
  if (is_through_blob) fs::create_symlink(outside, repository / "blobs/99");
  fs::create_symlink(is_through_blob ? repository / "blobs/99" : outside, weights);
  CHECK_THROWS_WITH(load_model(model), mentions("lie inside it"));
}

TEST_CASE("an absolute weights path inside the model's directory is saved as a relative one") {
  const Scratch scratch;
  const std::string name = GENERATE("m.json", "m.onnx");
  fs::create_directories(scratch / "model/data");
  fs::create_directory_symlink("model", scratch / "alias");
  const std::string directory = GENERATE("model", "alias", "model/data/..");
  save_model(graph_of_size(300, 2), scratch / "model" / name,
             {.weights = scratch / directory / "data/w.safetensors"});
  const SaveOptions outside = {.weights = scratch / "w.safetensors"};
  CHECK_THROWS_WITH(check_model_path(scratch / "model" / name, outside),
                    mentions("outside the model's directory"));
  fs::rename(scratch / "model", scratch / "moved");
  CHECK(weight_in(scratch / "moved" / name) == Tensor::full(float32, {300}, 2));
}

}  // namespace cache_test
