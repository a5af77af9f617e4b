// ONNX Runtime's own operators and scikit-learn's models, against what oracle/runtime_cases.py has
// recorded.
#include "io/tensors/raw_tensor.hpp"
#include "onnx/model_builder.hpp"
#include "pullback/pullback.hpp"

namespace pullback::testing {
namespace {

struct RecordedCase {
  explicit RecordedCase(const std::string& case_name) : name(case_name) {
    const std::string_view bytes = io::bytes_of(arrays().at(name + "/model"));
    if (const char* seeds = std::getenv("PULLBACK_ONNX_SEEDS"))
      std::ofstream(seeds + ("/" + name), std::ios::binary) << bytes;
    graph = from_onnx(bytes);
    for (const Var input : graph.inputs())
      feeds.push_back({input, arrays().at(name + "/in/" + input.name())});
  }

  static const NamedTensors& arrays() {
    static const NamedTensors all =
        load_tensors(PULLBACK_SOURCE_DIR "/tests/onnx/runtime_cases.npz");
    return all;
  }

  std::string name;
  Graph graph;
  Feeds feeds;
};

}  // namespace

TEST_CASE("fused and classical operators compute what ONNX Runtime does, and have gradients") {
  int count = 0;
  for (const auto& [key, bytes] : RecordedCase::arrays()) {
    if (!key.ends_with("/model")) continue;
    INFO(key);
    const RecordedCase one(key.substr(0, key.find('/')));
    Vars scores;
    for (std::size_t i = 0; i < one.graph.outputs().size(); ++i) {
      const Var output = one.graph.outputs()[i];
      const Tensor& expected = RecordedCase::arrays().at(one.name + "/out/" + std::to_string(i));
      CHECK_THAT(difference(run(output, one.feeds), expected, 2e-5), Catch::Matchers::Equals(""));
      if (is_floating(output.dtype())) scores.push_back(output);
    }
    ++count;
    if (one.graph.parameters().empty()) continue;
    const GradcheckReport report =
        gradcheck(scores, one.feeds, {.wrt = one.graph.parameters(), .max_elements = 4});
    INFO(to_string(report));
    CHECK(report.passed);
  }
  CHECK(count > 50);
}

TEST_CASE(
    "a scikit-learn classifier keeps its labels, and trains only its weights on its "
    "probabilities") {
  using Labels = std::vector<std::string>;
  for (const auto& [name, labels, weights] : {std::tuple("logistic", Labels{"1", "2", "3"}, 2U),
                                              {"logistic of two", {"fern", "moss"}, 2},
                                              {"one against the rest", {}, 2},
                                              {"network", {"fern", "moss", "oak"}, 4},
                                              {"network of two", {}, 4},
                                              {"unmapped texts", {"fern", "moss", "oak"}, 4},
                                              {"unmapped numbers", {"5", "6", "7"}, 4}}) {
    INFO(name);
    const RecordedCase one(name);
    CHECK(class_labels(one.graph) == labels);
    CHECK(one.graph.parameters().size() == weights);
    const Dataset data{{"X", one.feeds[0].value.rows(0, 1)}, {"target", int64s({1})}};
    const double probability = run(one.graph.outputs()[1], one.feeds).to_vector<double>()[1];
    CHECK(std::abs(evaluate(one.graph, Loss::cross_entropy(), data).loss + std::log(probability)) <
          1e-5);
    Trainer(one.graph, Loss::cross_entropy(), {adam({0.1})}).fit(data, {.epochs = 100});
    CHECK(run(one.graph.outputs()[1], one.feeds).to_vector<double>()[1] > 0.9);
  }
}

TEST_CASE("a generalised linear model trains its line, and not its scaler") {
  const RecordedCase one("counts");
  REQUIRE(one.graph.parameters().size() == 2);
  CHECK(one.graph.parameters()[0].value().size() + one.graph.parameters()[1].value().size() == 4);
}

TEST_CASE("the fused operators that ONNX Runtime has only for GPUs follow their definitions") {
  const auto fused = [](const char* op, const std::vector<Tensor>& inputs,
                        const onnx::Attributes& attributes = {}) {
    Onnx model;
    Names names;
    for (const Tensor& input : inputs)
      model.stored(names.emplace_back("x" + std::to_string(names.size())), input);
    return model.node(op, names, {"y"}, attributes, "com.microsoft").output("y").import();
  };
  const Tensor x = tensor({1, 1, 2}, {1, 2}), v = tensor({2}, {3, -1});
  check_close(run(fused("BiasAdd", {x, v, x})["y"]), {1, 1, 2}, {5, 3});
  check_close(run(fused("BiasSplitGelu", {x, v})["y"]), {1, 1, 1}, {4 * 0.8413447});
  check_close(run(fused("GemmFastGelu", {x, v.reshape({2, 1})})["y"]), {1, 1, 1}, {0.841192});
  // One token attends to itself alone, so packed operands give their value.
  check_close(run(fused("MultiHeadAttention", {tensor({1, 1, 1, 3, 1}, {1, 2, 3})},
                        {{"num_heads", 1}})["y"]),
              {1, 1, 1}, {3});
  CHECK_THROWS_WITH(fused("Attention", {x, wave({2, 6})}, {{"num_heads", 1}, {"do_rotary", 1}}),
                    mentions("do_rotary is not supported"));
}

}  // namespace pullback::testing
