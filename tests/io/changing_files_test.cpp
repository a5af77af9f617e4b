// Files that other programs rewrite or replace while they are in use.
#include <sys/resource.h>

#include <chrono>
#include <future>

#include "io/files/file_pair.hpp"
#include "io/samples.hpp"
#include "io/scratch.hpp"
#include "support/limits.hpp"

namespace changing_files_test {

using namespace pullback;
using namespace pullback::testing;
namespace fs = std::filesystem;

// The weights fit either graph, so a mixture would load.
Graph version_of_model(bool is_new) {
  Graph graph = graph_of_size(300, is_new ? 2 : 1);
  graph.set_outputs({apply_op(is_new ? "neg" : "abs", {graph["w"]}).named("y")});
  return graph;
}

bool is_one_version(const Graph& graph) {
  return graph["w"].value() == version_of_model(graph["y"].producer().is("neg"))["w"].value();
}

TEST_CASE("tensors keep their values when their file is rewritten, shortened or removed") {
  const Scratch scratch;
  const Tensor ones = Tensor::full(float32, {GENERATE(10, 1 << 19)}, 1);
  const bool npy = GENERATE(true, false);
  // The large file does not fit under the second limit.
  const std::int64_t memory = GENERATE(0, 1) * (memory_in_use() + 100'000);
  CAPTURE(ones.size(), npy, memory);
  npy ? save_tensor(ones, scratch / "t") : save_tensors({{"a", ones}}, scratch / "t");
  const Tensor loaded = [&] {
    const WithLimits limited({.memory = memory});
    return npy ? load_tensor(scratch / "t") : load_tensors(scratch / "t").at("a");
  }();
  CHECK(scratch.file_count() == 1);

  Tensor written = loaded;
  written.mutable_values<float>()[0] = 5;
  std::fstream(scratch / "t", std::ios::in | std::ios::out).seekp(-4, std::ios::end) << "1234";
  CHECK(loaded == ones);
  fs::resize_file(scratch / "t", 0);
  CHECK(loaded == ones);
  fs::remove(scratch / "t");
  CHECK(loaded == ones);
}

TEST_CASE("a file with holes that exceeds the memory reads as it is") {
  const Scratch scratch;
  fs::resize_file(scratch.write("t", "start"), 5 << 20);
  std::fstream(scratch / "t", std::ios::in | std::ios::out).seekp(3 << 20) << "middle";
  const WithLimits limited({.memory = memory_in_use() + 100'000});
  CHECK((io::read_file(scratch / "t").bytes == scratch.read("t")));
}

TEST_CASE("a file that fits neither in memory nor on a disk is refused with the remedy") {
  const Scratch scratch;
  save_tensor(Tensor(float32, {1 << 19}), scratch / "t");
  const WithLimits limited({.memory = memory_in_use() + 100'000});
  rlimit saved = {};
  getrlimit(RLIMIT_FSIZE, &saved);
  const rlimit small = {1000, saved.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string message = refusal([&] { load_tensor(scratch / "t"); });
  setrlimit(RLIMIT_FSIZE, &saved);
  CHECK_THAT(message, mentions("the limit memory") && mentions("TMPDIR"));
}

TEST_CASE("a file that is written to while it is being read is an error") {
  const Scratch scratch;
  const fs::path path = scratch.write("t", "12345678");
  fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));
  const io::InputFile file(path);
  CHECK(file.read(2, 2).bytes == "34");
  const bool shortens = GENERATE(true, false);
  std::fstream(path, shortens ? std::ios::out : std::ios::in | std::ios::out) << "ab";
  CHECK_THROWS_WITH(file.read(2, 2), mentions("changed while it was being read"));
}

TEST_CASE("a model that is replaced before its weights are opened is read again") {
  const Scratch scratch;
  const fs::path path = scratch.write("m.json", "old");
  std::vector<std::string> seen;
  io::read_model_files(path, [&](const io::InputFile& model) {
    seen.emplace_back(model.read(0, 3).bytes);
    if (seen.size() == 1) save_bytes("new", path);
    model.require_current();
    return Graph();
  });
  CHECK(seen == std::vector<std::string>{"old", "new"});
}

TEST_CASE("a model that is loaded while two others save it has its own weights") {
  const Scratch scratch;
  const fs::path path = scratch / GENERATE("m.json", "m.onnx");
  const auto save = [&](bool is_new, int times) {
    for (int i = 0; i < times; ++i)
      save_model(version_of_model(is_new), path, {.weights = "w.safetensors"});
  };
  save(false, 1);
  std::future<void> savers[] = {std::async(std::launch::async, save, false, 40),
                                std::async(std::launch::async, save, true, 40)};
  int mixed = 0;
  for (std::future<void>& saver : savers) {
    while (saver.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
      mixed += is_one_version(load_model(path)) ? 0 : 1;
    saver.get();
  }
  CHECK(mixed == 0);
  CHECK(is_one_version(load_model(path)));
  CHECK(scratch.file_count() == 2);
}

TEST_CASE("a weights file may be replaced by one from elsewhere") {
  const Scratch scratch;
  const std::string name = GENERATE("m.json", "m.onnx");
  save_model(version_of_model(false), scratch / name, {.weights = "w.safetensors"});
  save_model(version_of_model(true), scratch / ("other-" + name), {.weights = "o.safetensors"});
  fs::rename(scratch / "o.safetensors", scratch / "w.safetensors");
  const Graph loaded = load_model(scratch / name);
  CHECK(loaded["y"].producer().is("abs"));
  CHECK(loaded["w"].value() == Tensor::full(float32, {300}, 2));
}

TEST_CASE("a save through a link to another directory leaves no mixed pair there") {
  const Scratch scratch;
  const std::string name = GENERATE("m.json", "m.onnx");
  const SaveOptions options = {.weights = "w.safetensors"};
  fs::create_directory(scratch / "run");
  save_model(version_of_model(false), scratch / "run" / name, options);
  fs::create_symlink("run/" + name, scratch / name);
  save_model(version_of_model(true), scratch / name, options);
  CHECK(to_json(load_model(scratch / name)) == to_json(version_of_model(true)));
  CHECK(to_json(load_model(scratch / "run" / name)) == to_json(version_of_model(false)));
}

}  // namespace changing_files_test
