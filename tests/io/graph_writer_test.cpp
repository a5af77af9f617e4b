#include <bit>
#include <limits>
#include <numeric>

#include "io/samples.hpp"
#include "support/catch.hpp"

using namespace pullback;

namespace {

Graph reloaded(const Graph& graph) {
  const std::string text = to_json(graph);
  Graph loaded = from_json(text);
  CHECK(to_json(loaded) == text);
  return loaded;
}

std::string written_data(const Tensor& tensor) {
  Graph graph;
  graph.constant("c", tensor);
  CHECK(reloaded(graph)["c"].value() == tensor);
  const std::string text = to_json(graph);
  const std::size_t start = text.find("\"data\": ") + 8;
  return text.substr(start, text.find('}', start) - start);
}

template <class T>
Tensor extremes() {
  return Tensor::from<T>({2}, {std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max()});
}

Graph nested_graph(int depth) {
  Graph graph;
  const Var x = graph.input("x", float32, {});
  if (depth > 0) {
    apply_op("test.probe", {x}, {{"body", std::make_shared<const Graph>(nested_graph(depth - 1))}});
  }
  return graph;
}

}  // namespace

TEST_CASE("a graph is written with one variable or node per line, without defaults") {
  register_probe_ops();
  Graph body({.seed = 7});
  body.set_outputs({body.input("i", int64, {})});
  Graph graph({.seed = 7});
  const Var w = graph.parameter("w", Tensor::from<float>({2}, {0.1F, -2}));
  const Var z = graph.input("z", float32, {"2*n", 3});
  graph.input("a", boolean, {});
  const Var y =
      apply_op("test.probe", {z, Var(), w}, {{"integer", 3}, {"layout", "nhwc"}}).named("y");
  const Attrs attrs = {{"body", std::make_shared<const Graph>(std::move(body))}};
  graph.set_outputs({apply_op("test.probe", {y}, attrs).named("out"), w});
  CHECK(to_json(reloaded(graph)) == R"({
  "format": "pullback", "version": 1,
  "seed": 7,
  "inputs": [
    {"name": "z", "dtype": "float32", "shape": ["2*n", 3]},
    {"name": "a", "dtype": "bool", "shape": []}
  ],
  "parameters": [
    {"name": "w", "dtype": "float32", "shape": [2], "data": [0.1, -2]}
  ],
  "nodes": [
    {"op": "test.probe", "inputs": ["z", null, "w"], "outputs": ["y"], "attrs": {"layout": "NHWC"}},
    {"op": "test.probe", "inputs": ["y"], "outputs": ["out"], "attrs": {"body": {
      "inputs": [
        {"name": "i", "dtype": "int64", "shape": []}
      ],
      "outputs": ["i"]
    }}}
  ],
  "outputs": ["out", "w"]
}
)");
}

TEST_CASE("every type of attribute survives, and so does any name") {
  register_probe_ops();
  const double infinity = std::numeric_limits<double>::infinity();
  const std::string name = "größe \"1\"\\\n/重み";
  Graph graph({.seed = std::numeric_limits<std::uint64_t>::max()});
  const Var x = graph.input(name, float32, {"n"});
  graph.apply("test.probe", {x},
              {{"flag", true},
               {"integer", std::numeric_limits<std::int64_t>::min()},
               {"number", -0.0},
               {"text", name},
               {"dtype", bfloat16},
               {"dim", Dim("(n-1)/2+1")},
               {"integers", Ints{}},
               {"numbers", std::vector{0.1, -infinity, std::nan(""), 1e300}},
               {"dims", Shape{"n", -1}}},
              3);
  const Graph loaded = reloaded(graph);
  CHECK(loaded.seed() == graph.seed());
  CHECK(loaded.nodes()[0].input().name() == name);
  CHECK(loaded.nodes()[0].attrs() == graph.nodes()[0].attrs());
  CHECK(loaded.nodes()[0].outputs().size() == 3);
}

TEST_CASE("numbers are written with the fewest digits that keep their bits") {
  using Limits = std::numeric_limits<float>;
  CHECK(written_data(
            Tensor::from<float>({5}, {0.1F, -0.0F, 1e-5F, 16777216, Limits::denorm_min()})) ==
        "[0.1, -0.0, 1e-05, 16777216, 1e-45]");
  CHECK(written_data(
            Tensor::from<float>({5}, {Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN(),
                                      -Limits::quiet_NaN(), std::bit_cast<float>(0x7f800001)})) ==
        R"(["Infinity", "-Infinity", "NaN", "-NaN", "0x7f800001"])");
  CHECK(written_data(extremes<float>()) == "[-3.4028235e+38, 3.4028235e+38]");
  CHECK(written_data(extremes<double>()) == "[-1.7976931348623157e+308, 1.7976931348623157e+308]");
  CHECK(written_data(extremes<std::int64_t>()) == "[-9223372036854775808, 9223372036854775807]");
  CHECK(written_data(extremes<std::uint64_t>()) == "[0, 18446744073709551615]");
  CHECK(written_data(extremes<std::int8_t>()) == "[-128, 127]");
  CHECK(written_data(extremes<bool>()) == "[false, true]");
  CHECK(written_data(Tensor::scalar(Float16(0.1))) == "0.1");
  CHECK(written_data(Tensor::scalar(5e-324)) == "5e-324");
  CHECK(written_data(Tensor(int32, {2, 0})) == "[]");
  // Its shortest digits, 7.038531e-26, round to the neighbouring float by way of a double.
  CHECK(written_data(Tensor::scalar(7.038531e-26F)) == "7.0385307e-26");
}

TEST_CASE("random bits of every dtype, and all half-precision values, survive as text") {
  for (const auto& [name, tensor] : random_tensors({40, 50})) written_data(tensor);
  std::vector<std::uint16_t> all(1 << 16);
  std::iota(all.begin(), all.end(), 0);
  for (const DType dtype : {float16, bfloat16}) {
    written_data(Tensor::borrow(dtype, {1 << 16}, all.data()));
  }
}

TEST_CASE("state keeps its update, also while it is frozen") {
  register_probe_ops();
  Graph graph;
  for (const std::string name : {"live", "frozen"}) {
    const Var state = graph.state(name, Tensor::scalar(1));
    graph.set_update(state, apply_op("test.probe", {state}).named(name + "/next"));
  }
  graph.freeze(graph["frozen"]);
  Graph loaded = reloaded(graph);
  CHECK(loaded.update(loaded["live"]) == loaded["live/next"]);
  CHECK(loaded["frozen"].kind() == VarKind::constant);
  loaded.unfreeze(loaded["frozen"]);
  CHECK(loaded["frozen"].kind() == VarKind::state);
  CHECK(loaded.update(loaded["frozen"]) == loaded["frozen/next"]);
}

TEST_CASE("fresh symbols keep their names, also in a later input") {
  register_probe_ops();
  Graph graph;
  const Var kept = apply_op("test.sieve", {graph.input("x", float32, {"n"})}).named("kept");
  const Var seed = graph.input("seed", float32, kept.shape());
  graph.input("last", float32, {"m"});
  apply_op("test.probe", {seed}, {{"dims", kept.shape()}});
  const Graph loaded = reloaded(graph);
  CHECK(loaded["kept"].shape() == kept.shape());
  CHECK(loaded["seed"].shape() == kept.shape());
}

TEST_CASE("bodies nest as deep for writing as for reading") {
  register_probe_ops();
  reloaded(nested_graph(32));
  CHECK_THROWS_WITH(nested_graph(33), mentions("the limit nesting = 32"));
}
