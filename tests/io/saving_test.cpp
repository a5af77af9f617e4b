// Saves that fail or are cut off.
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <functional>

#include "io/samples.hpp"
#include "io/scratch.hpp"

using namespace pullback;

namespace {

// What the files are like before a rename is what a crash at that point leaves.
std::function<bool()> before_rename;
bool has_hard_links = true;

// Writes fail beyond that size, as they do on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &saved_);
    const rlimit limit = {bytes, saved_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &saved_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit saved_ = {};
};

void save_kind(const std::filesystem::path& path, const std::string& weights, const Graph& graph) {
  if (path.extension() == ".npy") return save_tensor(graph["w"].value(), path);
  if (path.extension() == ".tensors") return save_tensors({{"w", graph["w"].value()}}, path);
  save_model(graph, path, {.weights = weights});
}

}  // namespace

// These take the place of the C library's.
extern "C" int watched_rename(const char* from, const char* to) asm("rename");
int watched_rename(const char* from, const char* to) {
  if (!before_rename || before_rename()) return renameat(AT_FDCWD, from, AT_FDCWD, to);
  errno = EIO;
  return -1;
}

extern "C" int link(const char* from, const char* to) noexcept {
  if (has_hard_links) return linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
  errno = EPERM;
  return -1;
}

TEST_CASE("a save of any kind that runs out of room says so, and leaves the old files whole") {
  const std::pair<std::string, std::string> kinds[] = {
      {"m.json", ""},   {"m.json", "w.safetensors"}, {"m.safetensors", ""},
      {"m.onnx", ""},   {"m.onnx", "w.data"},        {"t.npy", ""},
      {"t.tensors", ""}};
  for (const auto& [name, weights] : kinds) {
    // Too little for the model, and too little for its weights.
    for (const rlim_t room : {20, 1000}) {
      CAPTURE(name, weights, room);
      const Scratch scratch;
      save_kind(scratch / name, weights, graph_of_size(300));
      const auto contents = [&] { return scratch.read(name) + scratch.read(weights); };
      const std::string old = contents();
      std::string message;
      try {
        const FileSizeLimit limit(room);
        save_kind(scratch / name, weights, graph_of_size(1000, 3));
      } catch (const Error& error) {
        message = error.what();
      }
      CHECK_THAT(message, mentions(name) && mentions("cannot write the file: File too large"));
      CHECK(contents() == old);
      CHECK(scratch.file_count() == (weights.empty() ? 1 : 2));
    }
  }
}

TEST_CASE("wherever a save with a weights file stops, the model is all old or all new") {
  const std::string name = GENERATE("m.json", "m.onnx");
  const bool links = GENERATE(true, false);
  const int failing = GENERATE(1, 2, 3, 4);
  CAPTURE(name, links, failing);
  // The weights fit either graph, so a mixture would load.
  const auto model = [](const char* op, double value) {
    Graph graph = graph_of_size(300, value);
    graph.set_outputs({apply_op(op, {graph["w"]}).named("y")});
    return graph;
  };
  const Graph older = model("abs", 1), newer = model("neg", 2);
  const Scratch scratch;
  const SaveOptions options = {.weights = "w.safetensors"};
  save_model(older, scratch / name, options);

  std::vector<std::string> stages;
  before_rename = [&] {
    stages.push_back(to_json(load_model(scratch / name)));
    return std::ssize(stages) != failing;
  };
  has_hard_links = links;
  if (failing <= 3) {
    CHECK_THROWS_WITH(save_model(newer, scratch / name, options), mentions("cannot replace"));
  } else {
    CHECK_NOTHROW(save_model(newer, scratch / name, options));
  }
  before_rename = nullptr;
  has_hard_links = true;

  for (std::size_t i = 0; i < stages.size(); ++i)
    CHECK(stages[i] == to_json(i == 0 ? older : newer));
  CHECK(to_json(load_model(scratch / name)) == to_json(failing == 1 ? older : newer));
  CHECK(scratch.file_count() == (failing == 2 || failing == 3 ? 3 : 2));
  // The next save clears up, but keeps a spare name that it is given as the real one.
  save_model(older, scratch / name, {.weights = model_files(scratch / name).back()});
  CHECK(to_json(load_model(scratch / name)) == to_json(older));
  save_model(newer, scratch / name, options);
  CHECK(scratch.file_count() == 2);
}
