// Compares every op with the values in expected/, which the scripts in oracle/ took from PyTorch,
// NumPy and SciPy.
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "ops/selection.hpp"
#include "pullback/autodiff.hpp"
#include "pullback/io.hpp"
#include "pullback/op_def.hpp"
#include "support/run.hpp"

namespace expected_values {

using namespace pullback;
using namespace pullback::testing;
using Json = nlohmann::json;

Tensor decode(const Json& json) {
  const DType dtype = parse_dtype(json["dtype"].get<std::string>());
  if (is_integer(dtype))
    return Tensor::from<std::int64_t>(json["shape"], json["data"].get<Ints>()).cast(dtype);
  Numbers values;
  for (const Json& value : json["data"]) {
    values.push_back(value.is_string()    ? std::stod(value.get<std::string>())
                     : value.is_boolean() ? value.get<bool>()
                                          : value.get<double>());
  }
  return tensor(json["shape"], values, dtype);
}

// A graph file with the one node, so that attributes are read as a user's would be.
Graph graph_of(const Json& test) {
  Json node = {{"op", test["op"]}, {"inputs", Json::array()}, {"attrs", test["attrs"]}};
  Json file = {{"format", "pullback"}, {"version", 1}, {"inputs", Json::array()}};
  for (const Json& input : test["inputs"]) {
    const std::string name = "x" + std::to_string(node["inputs"].size());
    node["inputs"].push_back(input.is_null() ? Json() : Json(name));
    if (!input.is_null())
      file["inputs"].push_back(
          {{"name", name}, {"dtype", input["dtype"]}, {"shape", input["shape"]}});
  }
  for (std::size_t i = 0; i < test["outputs"].size(); ++i)
    node["outputs"].push_back("y" + std::to_string(i));
  file["outputs"] = node["outputs"];
  file["nodes"] = Json::array({node});
  return from_json(file.dump());
}

void check_case(const Json& test) {
  Graph graph = graph_of(test);
  std::vector<Var> results, ys, cotangents, xs;
  std::vector<Tensor> expected;
  for (std::size_t i = 0; i < test["outputs"].size(); ++i) {
    if (test["outputs"][i].is_null()) continue;
    results.push_back(graph.outputs()[i]);
    expected.push_back(decode(test["outputs"][i]));
    if (!test.contains("cotangents") || test["cotangents"][i].is_null()) continue;
    ys.push_back(graph.outputs()[i]);
    cotangents.push_back(graph.constant(decode(test["cotangents"][i])));
  }
  Feeds feeds;
  for (std::size_t i = 0; i < test["inputs"].size(); ++i) {
    if (test["inputs"][i].is_null()) continue;
    feeds.push_back({graph["x" + std::to_string(i)], decode(test["inputs"][i])});
    if (!test.contains("gradients") || test["gradients"][i].is_null()) continue;
    xs.push_back(feeds.back().input);
    expected.push_back(decode(test["gradients"][i]));
  }
  for (const Var gradient : vjp(ys, xs, cotangents)) results.push_back(gradient);

  const std::vector<Tensor> actual =
      Interpreter(graph, {.poison_memory = true}).run(results, feeds);
  for (std::size_t i = 0; i < actual.size(); ++i) {
    INFO((i + xs.size() < actual.size()
              ? results[i].name()
              : "gradient of " + xs[i + xs.size() - actual.size()].name()));
    const double tolerance = expected[i].dtype() == float64 ? 1e-9 : 1e-6;
    CHECK_THAT(difference(actual[i], expected[i], tolerance), Catch::Matchers::Equals(""));
  }
}

TEST_CASE("every op agrees with an independent source", "[expected]") {
  std::set<std::string> covered;
  for (const auto& file :
       std::filesystem::directory_iterator(PULLBACK_SOURCE_DIR "/tests/ops/expected")) {
    int line = 1;
    for (const Json& test : Json::parse(std::ifstream(file.path()))) {
      const OpDef& op = find_op(test["op"].get<std::string>());
      covered.insert(op.name);
      INFO(op.name << " " << test["attrs"].dump() << " at " << file.path().filename().string()
                   << ":" << ++line);
      if (is_selected(op.name, op.family)) CHECK_NOTHROW(check_case(test));
    }
  }
  std::string missing;
  for (const OpDef* op : all_ops()) {
    if (op->family != "custom" && is_selected(op->name, op->family) && !covered.contains(op->name))
      missing += " " + op->name;
  }
  INFO("ops without expected values:" << missing);
  CHECK(missing.empty());
}

}  // namespace expected_values
