// A model's metadata and the notes on its variables, in Pullback's own formats.
#include "graph/notes.hpp"

#include "io/samples.hpp"
#include "io/scratch.hpp"

using namespace pullback;

TEST_CASE("each spelling keeps a model's metadata and the notes on its variables") {
  const Metadata metadata = {{"labels", R"(["cat", "dög"])"}, {"licence", "MIT\n"}, {"", ""}};
  const std::map<std::string, Notes> notes = {
      {"x", {.doc = "An \"image\"."}},
      {"w", {.doc = "A weight.", .untrainable = "It was folded."}},
      {"frozen", {.is_optional_input = true}},
      {"scale", {.doc = "A default.", .is_optional_input = true}},
      {"y", {.doc = "Scores."}},
      {"plain", {}}};
  Graph graph;
  graph.set_metadata(metadata);
  const Var x = graph.input("x", float32, {"n"});
  const Var w = graph.parameter("w", Tensor::scalar(2.0F));
  graph.freeze(graph.parameter("frozen", Tensor::scalar(3.0F)));
  const Var scale = graph.constant("scale", Tensor::scalar(4.0F));
  graph.set_outputs({apply_op("mul", {apply_op("mul", {x, w}).named("plain"), scale}).named("y")});
  for (const auto& [name, given] : notes) set_notes(graph[name], given);

  const Scratch scratch;
  for (const auto& [file, weights] :
       {std::pair("m.json", ""), {"m.json", "w.safetensors"}, {"m.safetensors", ""}}) {
    CAPTURE(file, weights);
    save_model(graph, scratch / file, {.weights = weights});
    const Graph loaded = load_model(scratch / file);
    CHECK(loaded.metadata() == metadata);
    for (const auto& [name, given] : notes) CHECK(notes_of(loaded[name]) == given);
    CHECK(loaded.optional_inputs().size() == 2);
  }
}

TEST_CASE("a byte of metadata that is not UTF-8 does not keep a model from being saved") {
  Graph graph = graph_of_size(1);
  graph.set_metadata({{"licence", "\xa9 2020"}});
  CHECK(from_json(to_json(graph)).metadata().at("licence") == "\xef\xbf\xbd 2020");
}

TEST_CASE("notes that are misplaced or of the wrong kind are refused") {
  const std::string input = R"("inputs": [{"name": "x", "dtype": "float32", "shape": [])";
  const std::pair<std::string, std::string> cases[] = {
      {R"("metadata": {"step": 1})", "metadata: step: expected text"},
      {input + R"(, "optional_input": true}])", R"(unknown key "optional_input")"},
      {input + R"(}], "nodes": [{"op": "neg", "inputs": ["x"], "outputs": ["y"],
                                 "notes": {"x": {"doc": ""}}}])",
       R"(nodes[0] "y": notes: unknown key "x")"}};
  for (const auto& [members, cause] : cases)
    CHECK_THROWS_WITH(from_json(graph_text(members)), mentions(cause));
}
