// Small models that stand for too much.
#include "support/limits.hpp"

#include <protozero/pbf_writer.hpp>

#include "io/onnx/fields.hpp"
#include "onnx/model_builder.hpp"

namespace pullback::testing {
namespace {

// Each of `depth` functions calls the next one `calls` times, and the last negates.
Onnx chained_functions(int depth, int calls) {
  Onnx model = Onnx().input("x").node("F1", {"x"}, {"y"}, {}, "local").output("y");
  for (int level = 1; level <= depth; ++level) {
    Onnx body;
    for (int i = 0; i < calls; ++i) {
      body.node(level == depth ? "Neg" : "F" + std::to_string(level + 1), {std::to_string(i)},
                {std::to_string(i + 1)}, {}, level == depth ? "" : "local");
    }
    model.model.functions.push_back({"F" + std::to_string(level),
                                     "local",
                                     {"0"},
                                     {std::to_string(calls)},
                                     body.model.graph.nodes});
  }
  return model;
}

}  // namespace

TEST_CASE("subgraphs and functions may nest as deep as the limit says") {
  Onnx branch = Onnx().node("Neg", {"x"}, {"y"}).output("y");
  for (int depth = 0; depth < 70; ++depth) {
    const onnx::Attributes branches = {{"then_branch", branch.body()},
                                       {"else_branch", Onnx().output("x").body()}};
    branch = Onnx().node("If", {"c"}, {"y"}, branches).output("y");
  }
  branch.input("x").stored("c", Tensor::scalar(true));
  for (const Onnx& model : {branch, chained_functions(70, 1)}) {
    CHECK_THAT(refusal([&] { model.import(); }),
               mentions("33 levels of nesting are more than the limit nesting = 32"));
    const WithLimits raised({.nesting = 70});
    CHECK(model.import()["y"].producer().is("neg"));
  }
}

TEST_CASE("functions that expand exponentially are refused before they are inlined") {
  CHECK_THAT(refusal([] { chained_functions(30, 10).import(); }),
             mentions("with its functions inlined: 4444450 nodes are more than the limit nodes"));
  CHECK(chained_functions(3, 2).import().nodes().size() == 8);
}

TEST_CASE("a huge number of results is refused before they are made") {
  const std::int64_t count = std::int64_t{1} << 40;
  const Onnx input = Onnx().input("x", {count});
  for (const Onnx& model :
       {Onnx(input).node("SplitToSequence", {"x"}, {"s"}),
        Onnx(input).node("SplitToSequence", {"x"}, {"s"}, {{"keepdims", std::int64_t{0}}})}) {
    CHECK_THAT(refusal([&] { model.import(); }),
               mentions("1099511627776 nodes are more than the limit nodes = 4000000"));
  }
}

TEST_CASE("attributes and extents at the edges do not overflow a converter, nor keep it busy") {
  const auto ngrams = [](const Ints& counts, std::int64_t skips) {
    return Onnx()
        .input("x", {4}, int64)
        .node("TfIdfVectorizer", {"x"}, {"y"},
              {{"mode", std::string("TF")},
               {"pool_int64s", Ints{1, 2, 3}},
               {"ngram_counts", counts},
               {"ngram_indexes", Ints{0, 1}},
               {"min_gram_length", std::int64_t{1}},
               {"max_gram_length", std::int64_t{2}},
               {"max_skip_count", skips}});
  };
  const std::pair<Onnx, std::string> cases[] = {
      {ngrams({INT64_MIN, 1}, 0), "64 bits"},
      {ngrams({0, 1}, INT64_MAX), "9223372036854775807 nodes"},
      {Onnx().input("x").input("s", {1LL << 40}, int64).node("Reshape", {"x", "s"}, {"y"}),
       "1099511627776 axes"},
      {Onnx().input("x", {4, 1}).stored("a", int64s({})).node("DFT", {"x", "", "a"}, {"y"}),
       "reshape"}};
  for (const auto& [model, cause] : cases) CHECK_THROWS_WITH(model.import(), mentions(cause));

  const Graph vast =
      Onnx().input("x", {1, (1LL << 58) - 27, 2}).node("DFT", {"x"}, {"y"}).output("y").import();
  CHECK_THROWS_AS(Interpreter(vast).prepare({vast.inputs(), {}, vast.outputs()}), LimitError);
}

TEST_CASE("a model's tensors are added up before any of them is made") {
  namespace field = onnx::field;
  // The machine could not give even one of them.
  constexpr std::int64_t part = std::int64_t{1} << 48;
  std::string bytes;
  protozero::pbf_writer model(bytes);
  {
    protozero::pbf_writer graph(model, field::model::graph);
    for (int i = 0; i < 3; ++i) {
      protozero::pbf_writer(graph, field::graph::sparse_initializer)
          .add_int64(field::sparse_tensor::dims, part);
    }
  }
  const WithLimits limited({.memory = 10 * part});
  CHECK_THAT(refusal([&] { from_onnx(bytes); }),
             mentions("the tensors up to here: " + std::to_string(12 * part) + " bytes"));
}

TEST_CASE("too many nodes are refused before any of them is kept in memory") {
  Onnx model;
  model.model.graph.nodes.resize(10'000);
  const std::string bytes = model.bytes();
  const WithLimits limited({.nodes = 9'999, .memory = 1 << 10});
  CHECK_THAT(refusal([&] { from_onnx(bytes); }), mentions("the limit nodes"));
}

TEST_CASE("a model's own structure counts against the limits") {
  Onnx model;
  model.model.graph.nodes.resize(10'000);
  for (const auto& [lowered, name] :
       {std::pair(Limits{.nodes = 9'999}, "nodes"), {Limits{.memory = 1 << 20}, "memory"}}) {
    const WithLimits limited(lowered);
    CHECK_THAT(refusal([&] { model.import(); }), mentions("the limit " + std::string(name)));
  }
}

}  // namespace pullback::testing
