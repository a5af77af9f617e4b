#include <clocale>
#include <locale>

#include "io/samples.hpp"
#include "io/scratch.hpp"

using namespace pullback;

namespace {

struct CommaAndGroups : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\3"; }
};

// The bytes of each kind of file, and what they read as.
std::vector<std::string> saved_and_loaded() {
  const Scratch scratch;
  Graph graph({.seed = 1234567});
  const Var x = graph.input("x", float64, {"n", 1200});
  const Var w = graph.parameter("w", Tensor::full(float64, {1200}, 1234.5));
  const Var y = apply_op("leaky_relu", {apply_op("add", {x, w})}, {{"negative_slope", 1234.25}});
  graph.set_outputs({y, graph.parameter("v", Tensor::full(float32, {1200}, 0.1))});
  std::vector<std::string> all = {to_json(from_json(to_json(graph)))};
  for (const std::string name : {"m.json", "m.onnx"}) {
    save_model(graph, scratch / name, {.weights = "w.safetensors"});
    all.insert(all.end(), {scratch.read(name), scratch.read("w.safetensors"),
                           to_json(load_model(scratch / name))});
  }
  save_tensor(w.value(), scratch / "t.npy");
  all.insert(all.end(), {scratch.read("t.npy"), to_string(load_tensor(scratch / "t.npy"))});
  return all;
}

}  // namespace

TEST_CASE("files are written and read alike in any locale") {
  const std::vector<std::string> expected = saved_and_loaded();
  std::vector<std::locale> locales = {{std::locale::classic(), new CommaAndGroups}};
  // A named locale also becomes the C library's. Pashto has a decimal point of two bytes.
  for (const char* name : {"de_DE.UTF-8", "ps_AF.UTF-8"}) {
    if (std::setlocale(LC_NUMERIC, name) != nullptr) locales.emplace_back(name);
  }
  std::setlocale(LC_NUMERIC, "C");
  for (const std::locale& locale : locales) {
    CAPTURE(locale.name());
    const std::locale previous = std::locale::global(locale);
    const std::string point = std::localeconv()->decimal_point;
    CHECK((saved_and_loaded() == expected));
    CHECK(std::localeconv()->decimal_point == point);
    std::locale::global(previous);
  }
}
