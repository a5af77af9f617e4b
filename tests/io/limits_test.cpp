// Files that ask for too much, and memory that runs out.
#include "support/limits.hpp"

#include <fmt/format.h>

#include "io/gzipped.hpp"
#include "io/samples.hpp"
#include "support/allocations.hpp"

namespace limits_test {

using namespace pullback;
using namespace pullback::testing;
using namespace std::string_literals;

// The members of a graph with bodies that deep, and `innermost` among those of the last.
std::string nested_members(int depth, const std::string& innermost = "") {
  register_probe_ops();
  const std::string body =
      depth == 0 ? "" : R"("body": {)" + nested_members(depth - 1, innermost) + "}";
  return (depth == 0 ? innermost : "") +
         R"("inputs": [{"name": "x", "dtype": "float32", "shape": []}], "nodes": [
             {"op": "test.probe", "inputs": ["x"], "outputs": ["y"], "attrs": {)" +
         body + "}}]";
}

std::string initialized(const std::string& name, std::int64_t bytes) {
  return fmt::format(
      R"({{"name": "{}", "dtype": "int8", "shape": [{}], "init": {{"kind": "constant"}}}})", name,
      bytes);
}

TEST_CASE("a file may nest as deep as the limits say") {
  const auto load = [](int depth) { return from_json(graph_text(nested_members(depth))); };
  CHECK_THAT(refusal([&] { load(33); }),
             mentions("33 levels of nesting are more than the limit nesting = 32"));
  CHECK_THAT(refusal([] { from_json(std::string(100'000, '[')); }),
             mentions("nested 200 deep, more than the limits nesting = 32 and rank = 64"));

  const WithLimits raised({.rank = 300, .nesting = 70});
  std::string shape = "1";
  for (int axis = 1; axis < 300; ++axis) shape += ", 1";
  const std::string deepest = fmt::format(
      R"("constants": [{{"name": "c", "dtype": "int8", "shape": [{}], "data": {}7{}}}],)", shape,
      std::string(300, '['), std::string(300, ']'));
  const std::string text = to_json(from_json(graph_text(nested_members(70, deepest))));
  CHECK_THAT(text, mentions(R"("data": [7])"));
  CHECK(to_json(from_json(text)) == text);
}

TEST_CASE("initialisers are added up before any of them is made") {
  // The machine could not give even one of them.
  constexpr std::int64_t part = std::int64_t{1} << 50;
  const WithLimits limited({.memory = 2 * part + part / 2});
  const std::string inner = R"("state": [)" + initialized("c", part) + "],";
  const std::string text = graph_text(R"("constants": [)" + initialized("a", part) + "," +
                                      initialized("b", part) + "]," + nested_members(1, inner));
  CHECK_THAT(refusal([&] { from_json(text); }),
             mentions(fmt::format(R"(body: state[0] "c": the initialisers up to here: {} bytes)",
                                  3 * part)) &&
                 mentions(fmt::format("the limit memory = {}", limits().memory)));
}

TEST_CASE("an initialiser that the weights replace is not counted") {
  const Scratch scratch;
  save_tensors({{"a", Tensor(int8, {100'000})}}, scratch / "w.safetensors");
  const auto path = scratch.write(
      "m.json", graph_text(R"("weights": "w.safetensors", "constants": [)" +
                           initialized("a", 100'000) + "," + initialized("b", 100'000) + "]"));
  const WithLimits limited({.memory = memory_in_use() + 250'000});
  CHECK(load_model(path).variables().size() == 2);
}

TEST_CASE("the outputs of a file's nodes are counted before any node is built") {
  const WithLimits limited({.nodes = 3});
  CHECK_THAT(refusal([] {
               from_json(graph_text(R"("nodes": [{"op": "?", "outputs": ["a", "b"]},
                                                 {"op": "?", "outputs": ["c", "d"]}])"));
             }),
             mentions(R"(nodes[1] "c": 4 nodes are more than the limit nodes = 3)"));
}

TEST_CASE("a long file with too many nodes is refused before its JSON is parsed") {
  // Its parsed form would exceed the memory limit, and it is not even complete.
  std::string text = R"({"metadata": {"a": "\\", "b": "\" \"nodes\": [{}, {}"}, "nodes": [)";
  for (int i = 0; i < 20'000; ++i) {
    text += R"({"op": "if", "outputs": ["a,", "]b"], "attrs": {"body": {)"
            R"("nodes": [{"inputs": ["p", "q"], "outputs": ["c"]}], "outputs": ["c", "c"]}}},)";
  }
  const Scratch scratch;
  const auto json = scratch.write("m.json", text);
  save_tensors({}, scratch / "m.safetensors", {{"pullback", text}});
  const std::function<void()> calls[] = {[&] { from_json(text); }, [&] { load_model(json); },
                                         [&] { model_files(json); },
                                         [&] { load_model(scratch / "m.safetensors"); }};
  for (const std::function<void()>& call : calls) {
    const auto refusal_with = [&](std::int64_t nodes) {
      const WithLimits limited({.nodes = nodes, .memory = memory_in_use() + 5'000'000});
      return refusal(call);
    };
    CHECK_THAT(refusal_with(59'999), mentions("60000 nodes are more than the limit nodes = 59999"));
    CHECK_THAT(refusal_with(60'000), mentions("the limit memory"));
  }
}

TEST_CASE("parsed text and unpacked data count against the memory limit") {
  const Scratch scratch;
  const auto bomb = scratch.write(
      "bomb.gz", gzipped(scratch, "\0\0\x08\1\0\x40\0\0"s + std::string(4 << 20, '\0')));
  std::string lists = "[";
  for (int i = 0; i < 50'000; ++i) lists += "[],";
  const std::int64_t before = memory_in_use();
  {
    const Tensor unpacked = load_tensor(bomb);
    CHECK(memory_in_use() - before >= 4 << 20);
  }
  const WithLimits limited({.memory = before + (1 << 20)});
  CHECK_THAT(refusal([&] { load_tensor(bomb); }),
             mentions("bomb.gz: 4194305 bytes") && mentions("the limit memory"));
  CHECK_THAT(refusal([&] { from_json(lists); }), mentions("the limit memory"));
}

// The JSON library allocates to free a document, and aborts if it cannot.
TEST_CASE("any allocation in reading or writing may fail, except where JSON is read") {
  const Scratch scratch;
  Graph graph = graph_of_size(300);
  graph.set_outputs({apply_op("neg", {graph["w"]})});
  const std::string text = graph_text(nested_members(1)), bytes = to_onnx(graph);
  const Graph nested = from_json(text);
  const NamedTensors tensors = {{"w", graph["w"].value()}};
  const Metadata metadata = {{"key", "value"}};
  const SaveOptions apart = {.weights = "w.safetensors"}, external = {.weights = "w.data"};
  const auto json = scratch / "m.json", onnx = scratch / "m.onnx", npy = scratch / "t.npy";
  const auto safetensors = scratch / "m.safetensors";
  const auto idx = scratch.write("t.gz", gzipped(scratch, "\0\0\x08\1\0\0\0\1a"s));
  const std::function<void()> calls[] = {[&] { to_json(nested); },
                                         [&] { from_onnx(bytes); },
                                         [&] { to_onnx(graph); },
                                         [&] { printable(text); },
                                         [&] { to_dot(graph); },
                                         [&] { save_bytes(text, npy); },
                                         [&] { check_model_path(json); },
                                         [&] { save_model(graph, json, apart); },
                                         [&] { save_model(graph, onnx, external); },
                                         [&] { load_model(onnx); },
                                         [&] { save_model(graph, safetensors); },
                                         [&] { save_tensors(tensors, safetensors, metadata); },
                                         [&] { save_tensor(graph["w"].value(), npy); },
                                         [&] { load_tensor(npy); },
                                         [&] { load_tensor(idx); }};
  for (const std::function<void()>& call : calls) {
    CAPTURE(&call - calls);
    call();
    const std::int64_t count = count_allocations(call);
    std::int64_t refused = 0;
    for (std::int64_t index = 0; index < count; ++index) {
      refused += refusal([&] { with_failing_allocation(index, call); }).find("out of memory") !=
                 std::string::npos;
    }
    // A few may be done without, such as the buffer of a sort.
    CHECK(refused > count * 9 / 10);
  }
}

}  // namespace limits_test
