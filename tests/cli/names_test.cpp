#include <nlohmann/json.hpp>

#include "cli/picture.hpp"
#include "cli/workspace.hpp"

using namespace pullback;

namespace {

const std::string restless_name = "größe\x1b[2J\n\u009b\u202e\u202c";
const std::string restless_name_shown = R"(größe\u001b[2J\u000a\u009b\u202e\u202c)";

// As an input, a scope and an output, and as a parameter and a node within that scope.
Graph graph_named(const std::string& name) {
  Graph graph;
  const Var x = graph.input(name, float32, {2, 1});
  const Var w = graph.parameter(name + "s/" + name, Tensor::full(float32, {1}, 2));
  const Var product = (x * w).named(name + "s/" + name + "n");
  graph.set_outputs({log(exp(product).named(name + "s/exp") - 2).named(name + "y")});
  return graph;
}

}  // namespace

TEST_CASE_METHOD(Workspace, "names are drawn as they are written") {
  for (const std::string& name :
       Texts{R"(a"b'];c)", R"(\N\G\l\n\)", R"(\\N)", "<b>&<!--{}|", "&amp;&#65;&lt", "]", "]]",
             "a]]>", "größe 重み", "\xff\xc3", restless_name}) {
    const std::string shown = printable(name);
    const Picture picture(*this, to_dot(graph_named(name)));
    Texts boxes = {shown, shown + "y", "exp",
                   "log", "sub|b = 2", "mul|" + printable(name + "n") + "|" + shown + " [1]"};
    std::ranges::sort(boxes);
    CHECK(picture.boxes == boxes);
    CHECK(picture.frames == Texts{shown + "s"});
  }
}

TEST_CASE_METHOD(Workspace, "an SVG holds names as text, not as markup") {
  save_model(graph_named("<i>&amp;"), path("names.json"));
  pullback("draw names.json -o names.svg");
  CHECK_THAT(read("names.svg"), mentions(">&lt;i&gt;&amp;amp;y<") && !mentions("<i>"));
}

TEST_CASE_METHOD(Workspace, "a very long or deep name is drawn with its two ends") {
  std::string deep;
  for (int i = 0; i < 20'000; ++i) deep += "ü/";
  const Picture picture(*this, to_dot(graph_named("start" + deep + "end")));
  CHECK(std::ranges::any_of(picture.boxes, [](const std::string& text) {
    return text.starts_with("startü") && text.ends_with("ü/endy") && text.size() < 200;
  }));
}

TEST_CASE_METHOD(Workspace, "no subcommand lets a name act on the terminal or a trace") {
  save_model(graph_named(restless_name), path("names.json"));
  save_tensors({{restless_name, Tensor::full(float32, {2, 1}, 1)}}, path("x.safetensors"));
  save_tensors({{restless_name, Tensor(float32, {2, 1})}, {"target", Tensor(float32, {2, 1})}},
               path("nan.safetensors"));
  write("unknown.json", R"({"format": "pullback", "version": 1, "outputs": [)" +
                            nlohmann::json(restless_name).dump() + "]}");
  const std::string argument = " '" + restless_name + "'";
  Texts texts = {pullback("summary names.json").out,
                 pullback("run names.json -i x.safetensors").out,
                 pullback("run line.json -i x.safetensors -i x=x.npy").err,
                 pullback("gradcheck names.json -i x.safetensors").out,
                 pullback("bench names.json --runs 1 --profile --trace trace.json").out,
                 failure("run names.json"),
                 failure("train names.json --data nan.safetensors --loss mse -o out.json"),
                 failure("eval names.json --data x=x.npy"),
                 failure("grad line.json --of y -o out.json --wrt" + argument),
                 failure("convert unknown.json out.json"),
                 failure("draw unknown.json -o out.dot"),
                 failure("ops" + argument),
                 wrong_call(argument)};
  texts.push_back(nlohmann::json::parse(read("trace.json"))["traceEvents"][0]["args"]["node"]);
  for (const std::string& text : texts) {
    CHECK_THAT(text, mentions(R"(größe\u001b[2J\)") && mentions(R"(\u009b\u202e\u202c)") &&
                         !mentions("\x1b") && !mentions("\u009b") && !mentions("\u202c"));
  }
  CHECK_THAT(failure("summary '\x9b.json'"), mentions(R"(\x9b.json)"));
}
