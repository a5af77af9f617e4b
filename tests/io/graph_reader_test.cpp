#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>

#include "io/samples.hpp"
#include "pullback/interpreter.hpp"
#include "support/catch.hpp"

using namespace pullback;

namespace {

const std::string input_x = R"("inputs": [{"name": "x", "dtype": "float32", "shape": ["n"]}], )";

Graph with_nodes(const std::string& nodes) {
  register_probe_ops();
  return from_json(graph_text(input_x + R"("nodes": [)" + nodes + "]"));
}

std::string probe_node(const std::string& input, const std::string& output,
                       const std::string& attrs = "") {
  return fmt::format(
      R"({{"op": "test.probe", "inputs": ["{}"], "outputs": ["{}"], "attrs": {{{}}}}})", input,
      output, attrs);
}

Tensor constant_from(const std::string& dtype, const std::string& shape, const std::string& value) {
  const std::string entry = fmt::format(R"({{"name": "c", "dtype": "{}", "shape": {}{}{}}})", dtype,
                                        shape, value.empty() ? "" : ", ", value);
  return from_json(graph_text(R"("constants": [)" + entry + "]"))["c"].value();
}

}  // namespace

TEST_CASE("data is flat or nested") {
  const Tensor expected = Tensor::from<std::int32_t>({2, 1, 2}, {1, 2, 3, 4});
  CHECK(constant_from("int32", "[2, 1, 2]", R"("data": [1, 2, 3, 4])") == expected);
  CHECK(constant_from("int32", "[2, 1, 2]", R"("data": [[[1, 2]], [[3, 4]]])") == expected);
  CHECK(constant_from("int32", "[]", R"("data": 5)") == Tensor::scalar(5));
  CHECK(constant_from("int32", "[]", R"("data": [5])") == Tensor::scalar(5));
  CHECK(constant_from("int32", "[2, 0]", R"("data": [[], []])") == Tensor(int32, {2, 0}));
}

TEST_CASE("numbers and words may be spelled as people spell them") {
  CHECK(constant_from("Int64", "[3.0]", R"("data": [2.0, 1e3, -0])") ==
        Tensor::from<std::int64_t>({3}, {2, 1000, 0}));
  CHECK(constant_from("FLOAT32", "[2]", R"("data": [-0, "-inf"])") ==
        Tensor::from<float>({2}, {-0.0F, -INFINITY}));
  CHECK(constant_from("bool", "[2]", R"("data": [1, false])") ==
        Tensor::from<bool>({2}, {true, false}));
  const Graph graph = with_nodes(
      probe_node("x", "y", R"("integer": 2.0, "layout": "nhwc", "integers": 4, "number": null)"));
  const Node node = graph["y"].producer();
  CHECK(node.integer("integer") == 2);
  CHECK(node.text("layout") == "NHWC");
  CHECK(node.integers("integers") == Ints{4});
  CHECK(node.number("number") == 0);
}

TEST_CASE("a byte order mark, CRLF and a schema reference change nothing") {
  const std::string text =
      "\xef\xbb\xbf{\r\n\"$schema\": \"graph.schema.json\",\r\n\t" + input_x +
      "\r\n\"outputs\": [\"x\"], \"version\": 1.0, \"format\": \"pullback\"}\r\n";
  CHECK(to_json(from_json(text)) ==
        to_json(from_json(graph_text(input_x + R"("outputs": ["x"])"))));
}

TEST_CASE("a value that would not be kept is refused") {
  const std::array<std::string, 4> cases[] = {
      {"uint8", "[2]", R"("data": [1, 256])", "data: element 1: 256 does not fit in uint8"},
      {"uint64", "[]", R"("data": -1)", "-1 does not fit in uint64"},
      {"int64", "[]", R"("data": 9007199254740993.0)", "not exact as int64"},
      {"uint64", "[]", R"("data": 18446744073709551616)", "not exact as uint64"},
      {"int32", "[]", R"("data": 2.5)", "expected an integer, not 2.5"},
      {"float16", "[]", R"("data": 70000)", "70000 does not fit in float16"},
      {"float32", "[]", R"("data": "1,5")", R"(expected a number, not "1,5")"},
      {"float32", "[1]", R"("data": [null])", "expected a number, not null"},
      {"bool", "[]", R"("data": 2)", "expected true or false, not 2"},
      {"int32", "[2, 3]", R"("data": [[1, 2], [3, 4], [5, 6]])", "axis 0 of int32[2, 3] needs"},
      {"int32", "[2, 2]", R"("data": [[1, 2], [3]])", "lists of 2, but there is one of 1"},
      {"int32", "[2]", R"("data": [[1], [2]])", "expected an integer, not a list"},
      {"int8", "[1000000000000000]", R"("data": [1])", "1000000000000000 elements, but 1"},
      {"int8", "[-1]", R"("data": [1])", "negative extent"},
      {"int8", R"(["n"])", R"("data": [1])", R"(shape: expected an integer, not "n")"},
      {"flaot32", "[]", R"("data": 1)", R"(Did you mean "float32"?)"},
      {"int8", "[]", "", "it has no value"},
      {"int8", "[]", R"("data": 1, "init": {"kind": "constant"})", R"(both "data" and "init")"},
      {"int8", "[]", R"("dat": 1)", R"(unknown key "dat". Did you mean "data"?)"},
      {"float32", "[]", R"("init": {"kind": "normal", "sdt": 1})", R"(Did you mean "std"?)"}};
  for (const auto& [dtype, shape, value, cause] : cases) {
    CHECK_THROWS_WITH(constant_from(dtype, shape, value),
                      mentions(R"(constants[0] "c": )") && mentions(cause));
  }
}

TEST_CASE("the caller's seed decides the draws of a graph that was saved with its key") {
  const auto drawing = [](std::uint64_t seed) {
    Graph graph({.seed = seed});
    graph.set_outputs({graph.apply("random_uniform", {}, {{"shape", Ints{3}}})[0]});
    return graph;
  };
  const auto draw = [](const Graph& graph) { return Interpreter(graph).run(graph.outputs()); };
  CHECK(draw(from_json(to_json(drawing(1)), {.seed = 2})) == draw(drawing(2)));
  CHECK(draw(from_json(to_json(drawing(1)))) == draw(drawing(1)));
}

TEST_CASE("initialisers draw as in C++, from the file's seed or the caller's") {
  const std::string text = graph_text(R"("seed": 3, "parameters": [
      {"name": "w", "dtype": "float32", "shape": [4, 3, 3, 2],
       "init": {"kind": "kaiming_normal", "mode": "fan_out", "layout": "NHWC"}}])");
  const auto expected = [](std::uint64_t seed) {
    return initialize(init::kaiming_normal({.mode = init::Fan::fan_out, .layout = Layout::NHWC}),
                      float32, {4, 3, 3, 2}, seed, "w");
  };
  CHECK(from_json(text)["w"].value() == expected(3));
  CHECK(from_json(text, {.seed = 0})["w"].value() == expected(0));
  CHECK(constant_from("float32", "[]", R"("init": {"kind": "constant", "value": "-Infinity"})") ==
        Tensor::scalar(-INFINITY));
}

TEST_CASE("a node comes after the one whose symbol its attributes use") {
  const std::string sieve =
      R"({"op": "test.sieve", "inputs": ["x"], "outputs": ["s"], "symbols": ["k"]})";
  const std::string body =
      R"("body": {"inputs": [{"name": "x", "dtype": "bool", "shape": ["k"]}]})";
  for (const std::string& attrs : {std::string(R"("dims": ["2*k"])"), body}) {
    const Graph graph = with_nodes(probe_node("x", "y", attrs) + "," + sieve);
    CHECK(graph["s"].shape() == Shape{"k"});
    CHECK(graph.nodes()[1] == graph["y"].producer());
  }
}

TEST_CASE("a body may use the symbols of the graph around it") {
  const std::string body = R"("body": {"inputs": [{"name": "i", "dtype": "bool", "shape": []}],
      "nodes": [)" + probe_node("i", "y", R"("dim": "n")") +
                           "]}";
  const Graph graph = with_nodes(probe_node("x", "y", body));
  CHECK(graph["y"].producer().subgraph("body")->nodes()[0].dim("dim") == Dim("n"));
}

TEST_CASE("a faulty node is named with its cause") {
  const std::pair<std::string, std::string> cases[] = {
      {R"({"op": "test.prboe", "outputs": ["y"]})",
       R"(nodes[0] "y": unknown op "test.prboe". Did you mean "test.probe"?)"},
      {probe_node("hiden", "y") + "," + probe_node("x", "hidden"),
       R"(nodes[0] "y": there is no variable "hiden". Did you mean "hidden"?)"},
      {probe_node("a", "y") + "," + probe_node("b", "a") + "," + probe_node("a", "b"),
       R"(cycle: nodes[1] "a" needs nodes[2] "b", which needs nodes[1] "a".)"},
      {probe_node("y", "y"), R"(cycle: nodes[0] "y" needs nodes[0] "y".)"},
      {probe_node("x", "x"), R"(nodes[0] "x": inputs[0] has the name "x" too)"},
      {probe_node("x", "y", R"("flga": true)"),
       R"(nodes[0] "y": test.probe: unknown attribute "flga". Did you mean "flag"?)"},
      {probe_node("x", "y", R"("integer": "two")"),
       R"(test.probe: integer: expected an integer, not "two")"},
      {probe_node("x", "y", R"("dim": "m")"),
       R"(nodes[0] "y": test.probe: no input has the symbol "m")"},
      {probe_node("x", "y", R"("flag": true, "flag": false)"),
       R"(nodes[0]: attrs: the key "flag" is given twice)"},
      {probe_node("x", "y", R"("body": {"outputs": ["x"]})"),
       R"(nodes[0] "y": test.probe: body: outputs: there is no variable "x")"},
      {R"({"op": "test.sieve", "inputs": ["x"], "outputs": ["a", "b"]})", "2 outputs are named"},
      {R"({"op": "test.sieve", "inputs": ["x"], "outputs": ["a"], "symbols": ["n"]})",
       R"(the input "x" is needed before nodes[0] "a" introduces the symbol "n")"},
      {R"({"op": "test.sieve", "inputs": [null], "outputs": ["a"]})", "the input x is missing"},
      {R"({"op": "test.sieve", "inputs": "x", "outputs": ["a"]})", "inputs: expected a list"},
      {R"({"op": "test.sieve", "inputs": ["x"], "outputs": []})", "name at least one"},
      {R"({"op": "test.sieve", "input": ["x"]})",
       R"(nodes[0]: unknown key "input". Did you mean "inputs"?)"},
      {R"({"inputs": ["x"], "outputs": ["a"]})", R"("op" is missing)"},
      {"7", "nodes[0]: expected an object in braces, not 7"}};
  for (const auto& [nodes, cause] : cases) CHECK_THROWS_WITH(with_nodes(nodes), mentions(cause));
}

TEST_CASE("a faulty document is refused with the place and the cause") {
  const std::pair<std::string, std::string> cases[] = {
      {"{\r\n  \"größe\": 1 2}", "line 2, column 14: not valid JSON: unexpected number"},
      {"\xef\xbb\xbf[1,]", "line 1, column 4"},
      {"[1,\n]", "Remove the comma"},
      {"[NaN]", "in quotation marks"},
      {"// model\n{}", "no comments"},
      {"[1e999]", "too large for float64"},
      {"\xff\xfe{", "Save it as UTF-8"},
      {"[\"caf\xe9\"]", "UTF-8"},
      {std::string("{}\0{}", 5), "column 3: not valid JSON: there is a zero byte"},
      {"", "cut short"},
      {"[]", "expected an object"},
      {"{}", R"(needs "format": "pullback" and "version": 1)"},
      {R"({"format": "pullback"})", R"("version": 1)"},
      {R"({"format": "layers-model"})", R"(the format is "layers-model")"},
      {R"({"format": "pullback", "version": 2, "new": 1})", "version 2, but this Pullback reads"},
      {graph_text(R"("paramters": [])"), R"(Did you mean "parameters"?)"},
      {graph_text(R"("seed": -1)"), "seed: -1 does not fit"},
      {graph_text(input_x + R"("outputs": ["y"])"), R"(outputs: there is no variable "y")"},
      {graph_text(input_x + R"("state": [
           {"name": "s", "dtype": "int32", "shape": [], "data": 0, "update": "x"}])"),
       R"(state[0] "s": cannot store float32[n] in "s")"}};
  for (const auto& [text, cause] : cases) CHECK_THROWS_WITH(from_json(text), mentions(cause));
}

TEST_CASE("a chain of 100,000 nodes in reverse order loads and saves", "[slow]") {
  constexpr int length = 100'000;
  std::string nodes;
  for (int i = length; i > 0; --i) {
    nodes +=
        fmt::format(R"({{"op": "test.relay", "inputs": ["{}"], "outputs": ["{}"]}},)", i - 1, i);
  }
  const Graph graph = with_nodes(nodes + probe_node("x", "0"));
  CHECK(graph.nodes().back().output().name() == "100000");
  CHECK(std::ranges::count(to_json(graph), '\n') == length + 10);
}

TEST_CASE("a cast that promotion inserts never takes a name that the file uses") {
  const auto load = [](const std::string& name) {
    return from_json(graph_text(input_x + fmt::format(R"(
        "constants": [{{"name": "i", "dtype": "int32", "shape": [], "data": 1}}],
        "nodes": [{{"op": "add", "inputs": ["x", "i"], "outputs": ["sum"]}},
                  {{"op": "neg", "inputs": ["sum"], "outputs": ["{}"]}}])",
                                                      name)));
  };
  const std::string cast_name = load("y")["sum"].producer().input(1).name();
  const Graph graph = load(cast_name);
  CHECK(graph[cast_name].producer().is("neg"));
  CHECK(graph["sum"].producer().input(1).producer().is("cast"));
}

TEST_CASE("the manual's example loads, and keeps its shapes when it is saved") {
  std::ostringstream page;
  page << std::ifstream(PULLBACK_SOURCE_DIR "/docs/file-formats.md").rdbuf();
  const std::size_t start = page.str().find("```json") + 7;
  const Graph graph = from_json(page.str().substr(start, page.str().find("```", start) - start));
  const Graph loaded = from_json(to_json(graph));
  CHECK(to_string(loaded.outputs().at(0).type()) == "float32[batch, 8, 8, 2]");
  CHECK(loaded["scale"].value() == Tensor::from<float>({2}, {1, 1}));
  CHECK(to_json(loaded) == to_json(graph));
}

TEST_CASE("control characters in a name stay plain text in a message") {
  CHECK_THROWS_WITH(
      with_nodes(probe_node("x", R"(a\u0000\u001b[2J\n)") + "," + probe_node("b", "y")),
      mentions(R"(Use a\u0000\u001b[2J\u000a, x or y.)"));
}
