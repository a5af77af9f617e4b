// Weights files from elsewhere: other names, unused tensors, and shards.
#include <fmt/format.h>

#include "io/samples.hpp"
#include "io/scratch.hpp"
#include "io/tensors/raw_tensor.hpp"
#include "support/limits.hpp"

namespace weights_test {

using namespace pullback;
namespace fs = std::filesystem;

const Tensor matrix = Tensor::full(float32, {2, 3}, 1), bias = Tensor::full(float32, {3}, 2);

// A model of "fc.w" and "b", whose initialisers give 7.
fs::path model_with(const Scratch& scratch, const std::string& weights,
                    const std::string& keys_of_w = "") {
  return scratch.write(
      "m.json",
      graph_text(fmt::format(R"("weights": "{0}", "parameters": [
      {{"name": "fc.w", "dtype": "float32", "shape": [2, 3], {1} {2}}},
      {{"name": "b", "dtype": "float32", "shape": [3], {2}}}])",
                             weights, keys_of_w, R"("init": {"kind": "constant", "value": 7})")));
}

Graph load_with(const NamedTensors& tensors, const std::string& keys_of_w = "") {
  const Scratch scratch;
  save_tensors(tensors, scratch / "w.safetensors");
  return load_model(model_with(scratch, "w.safetensors", keys_of_w));
}

TEST_CASE("a tensor under a wrong name is an error that names it") {
  const Tensor other(float32, {5, 5});
  const std::pair<std::string, Tensor> strays[] = {{"model.fc.w", matrix},
                                                   {"module.model.fc.w", other},
                                                   {"w", other},
                                                   {"FC/w", other},
                                                   {"kernel", Tensor(float16, {3, 2})},
                                                   {"conv", Tensor(float32, {2, 3, 1, 1})}};
  for (const auto& [name, value] : strays) {
    const NamedTensors tensors = {{name, value}, {"b", bias}, {"a", Tensor(int64, {})}};
    CHECK_THROWS_WITH(load_with(tensors),
                      mentions(R"(no tensor for "fc.w", while no variable takes their ")" + name +
                               R"(" and "a")") &&
                          mentions(R"("tensor": ")" + name));
  }
  CHECK_THROWS_WITH(load_with({{"unrelated", other}}),
                    mentions(R"(no tensor for "fc.w" and "b")") && mentions(R"("unrelated")"));
}

TEST_CASE("both remedies for a wrong name work") {
  const NamedTensors tensors = {{"model.fc.w", matrix}, {"b", bias}};
  CHECK(load_with(tensors, R"("tensor": "model.fc.w",)")["fc.w"].value() == matrix);
  CHECK(load_with(tensors, R"("tensor": false,)")["fc.w"].value() ==
        Tensor::full(float32, {2, 3}, 7));
}

TEST_CASE("weights may hold more than the model needs, or lack a new layer") {
  CHECK(load_with({{"fc.w", matrix}, {"b", bias}, {"ema.fc.w", matrix}})["b"].value() == bias);
  const Tensor drawn = Tensor::full(float32, {2, 3}, 7);
  CHECK(load_with({{"b", bias}})["fc.w"].value() == drawn);
  CHECK(load_with({{"b", bias}, {"old_head", Tensor(float32, {10, 3})}})["fc.w"].value() == drawn);
}

TEST_CASE("a tensor of a foreign dtype is an error only where a variable takes it") {
  const Scratch scratch;
  const std::string dtype = GENERATE("F8_E4M3", "F8_E5M2", "F4", "F6_E2M3", "SOME_DAY");
  const auto load = [&](const std::string& name) {
    const std::string header =
        fmt::format(R"({{"{}":{{"dtype":"{}","shape":[3],"data_offsets":[0,3]}},)"
                    R"("fc.w":{{"dtype":"F32","shape":[2,3],"data_offsets":[3,27],"extra":1}},)"
                    R"("{}":{{"dtype":"F32","shape":[3],"data_offsets":[27,39]}}}})",
                    name, dtype, name == "b" ? "unused" : "b");
    scratch.write("w.safetensors", fmt::format("{}{}123{}{}", io::encode_unsigned(header.size(), 8),
                                               header, io::bytes_of(matrix), io::bytes_of(bias)));
    return load_model(model_with(scratch, "w.safetensors"));
  };
  const Graph loaded = load("unused");
  CHECK(loaded["fc.w"].value() == matrix);
  CHECK(loaded["b"].value() == bias);
  CHECK_THROWS_WITH(load("b"), mentions(R"("b" as )" + dtype + "[3], which is not supported"));
}

TEST_CASE("only the tensors that a model takes count against the memory limit") {
  const Scratch scratch;
  save_tensors({{"fc.w", matrix}, {"b", bias}, {"unused", Tensor(int8, {500'000})}},
               scratch / "w.safetensors");
  save_model(graph_of_size(100'000), scratch / "large.safetensors");
  const testing::WithLimits limited({.memory = memory_in_use() + 100'000});
  CHECK(load_model(model_with(scratch, "w.safetensors"))["b"].value() == bias);
  CHECK_THAT(testing::refusal([&] { load_model(scratch / "large.safetensors"); }),
             mentions("the weights up to here: 400000 bytes"));
}

TEST_CASE("an index of shards serves wherever a safetensors file of tensors does") {
  const Scratch scratch;
  fs::create_directory(scratch / "parts");
  save_tensors({{"fc.w", matrix}, {"b", matrix}}, scratch / "parts/1.safetensors",
               {{"format", "pt"}});
  save_tensors({{"b", bias}}, scratch / "parts/2.safetensors", {{"format", "pt"}});
  const std::string name = "parts/model.safetensors.index.json";
  const auto index = [&](const std::string& map) {
    return scratch.write(name, R"({"metadata": {"total_size": 36}, "weight_map": {)" + map + "}}");
  };
  const fs::path path = index(R"("fc.w": "1.safetensors", "b": "2.safetensors")");
  Metadata metadata;
  CHECK(load_tensors(path, &metadata) == NamedTensors{{"fc.w", matrix}, {"b", bias}});
  CHECK(metadata == Metadata{{"format", "pt"}});
  CHECK(load_metadata(path) == metadata);
  const fs::path model = model_with(scratch, name);
  CHECK(load_model(model)["fc.w"].value() == matrix);
  CHECK(load_model(model)["b"].value() == bias);
  CHECK(model_files(model) == std::vector{model, canonical(scratch / "parts/1.safetensors"),
                                          canonical(scratch / "parts/2.safetensors"),
                                          canonical(path)});
  CHECK_THROWS_WITH(load_model(path), mentions("tensors but no graph"));

  const std::pair<std::string, std::string> cases[] = {
      {R"("b": "3.safetensors")", "3.safetensors: cannot open"},
      {R"("c": "2.safetensors")",
       R"(puts the tensor "c" in 2.safetensors, which does not hold it)"},
      {R"("fc.w": "1.safetensors", "c": "2.safetensors")", R"(several shards hold "b")"},
      {R"("b": "../m.json")", "lie inside it"},
      {R"("b": 2)", "weight_map: b: expected text"}};
  for (const auto& [map, cause] : cases)
    CHECK_THROWS_WITH(load_tensors(index(map)), mentions(cause));
  CHECK_THROWS_WITH(load_tensors(model), mentions(R"(no "weight_map")"));
}

}  // namespace weights_test
