#include "fuzz/target.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "pullback/autodiff.hpp"
#include "pullback/interpreter.hpp"
#include "pullback/limits.hpp"
#include "pullback/op_def.hpp"
#include "pullback/transform.hpp"

namespace pullback::fuzz {
namespace {

// Whatever is saved must load, and save as the same text.
void check_round_trip(const Graph& graph) {
  constexpr std::int64_t most_bytes = 1 << 14;
  std::string text;
  if (memory_in_use() > most_bytes || !succeeds([&] { text = to_json(graph); })) return;
  try {
    if (to_json(from_json(text)) != text) report("saving again changes the text of " + text);
  } catch (const LimitError&) {
    return;
  } catch (const Error& error) {
    report(std::string(error.what()) + "\nwhile loading the saved graph " + text);
  }
}

void add_gradients(Graph& graph) {
  std::vector<Var> xs, ys;
  for (const Var x : graph.variables()) {
    if (x.kind() != VarKind::result && is_floating(x.dtype())) xs.push_back(x);
  }
  for (const Var y : graph.outputs()) {
    if (is_floating(y.dtype())) ys.push_back(y);
  }
  graph.set_outputs(vjp(ys, xs, ys));
}

bool has_body(const Node& node) {
  return std::ranges::count(node.op().attrs, AttrType::graph, &AttrSpec::type) > 0;
}

// A valid model may compute for as long as it likes, so only small ones without loops are run.
void plan_and_run(const Graph& graph, std::int64_t extent, bool optimize) {
  constexpr double most_work = 1e5;
  Signature signature{.inputs = graph.inputs(), .outputs = graph.outputs()};
  for (const Var input : graph.inputs()) {
    for (const Dim& dim : input.shape()) {
      for (const std::string& symbol : dim.symbols()) signature.dims[symbol] = extent;
    }
  }
  Plan plan = Interpreter(graph, {.threads = 1, .optimize = optimize}).prepare(signature);
  double work = 0;
  for (const KernelCall& call : plan.calls()) work += call.flops + static_cast<double>(call.bytes);
  // A fused value has no bytes, however many elements it has.
  for (const Var each : graph.variables()) {
    double elements = 1;
    for (const Dim& dim : each.shape()) {
      const Dim bound = dim.substitute(signature.dims);
      if (bound.is_constant()) elements *= static_cast<double>(bound.value());
    }
    work += elements;
  }
  if (work > most_work || std::ranges::any_of(graph.nodes(), has_body)) return;
  std::vector<Tensor> feeds;
  for (const Var input : graph.inputs()) {
    Ints shape;
    for (const Dim& dim : input.shape()) shape.push_back(dim.substitute(signature.dims).value());
    feeds.push_back(Tensor::full(input.dtype(), shape, 1));
  }
  plan.run(feeds);
}

struct Directory {
  Directory() { std::filesystem::create_directory(path); }
  ~Directory() { std::filesystem::remove_all(path); }
  std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("pullback-fuzz-" + std::to_string(getpid()));
};

}  // namespace

bool succeeds(const std::function<void()>& body) {
  try {
    body();
    return true;
  } catch (const Error&) {
    return false;
  }
}

void report(std::string_view finding) {
  std::fprintf(stderr, "FINDING: %s\n", std::string(finding).c_str());
  std::abort();
}

std::filesystem::path file_of(std::string_view bytes, const std::string& name) {
  static const Directory directory;
  const std::filesystem::path path = directory.path / name;
  // Truncating instead would make some file systems flush.
  std::filesystem::remove(path);
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

void exercise(Graph graph, std::string_view source) {
  const std::size_t hash = std::hash<std::string_view>()(source);
  succeeds([&] {
    switch (hash % 8) {
      case 0: check_round_trip(graph); break;
      case 1: to_onnx(graph); break;
      case 2: graph = simplify(for_training(graph)); break;
      case 3:
      case 4: add_gradients(graph); break;
      default: break;
    }
  });
  const auto extent = static_cast<std::int64_t>(hash / 8 % 5);
  succeeds([&] { plan_and_run(graph, extent, hash / 40 % 4 != 0); });
}

}  // namespace pullback::fuzz

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  pullback::set_limits({.rank = 16, .nesting = 4, .nodes = 1000, .memory = 1 << 20});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  pullback::fuzz::test_input({reinterpret_cast<const char*>(data), size});
  return 0;
}

extern "C" const char* __ubsan_default_options() { return "halt_on_error=1:print_stacktrace=1"; }
extern "C" const char* __asan_default_options() {
  return "malloc_context_size=2:quarantine_size_mb=32";
}
