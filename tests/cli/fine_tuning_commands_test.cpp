#include <nlohmann/json.hpp>

#include "cli/workspace.hpp"

using namespace pullback;

TEST_CASE_METHOD(Workspace, "train --lora changes only adapters, resumes, and merges") {
  const std::string data = " --data x=x.npy --data labels=y.npy --loss mse";
  const std::string train = "train small.json --lora w --lora-rank 2 --lr 0.1 --batch 2" + data;
  const auto loss = [&](const std::string& model) -> double {
    return nlohmann::json::parse(pullback("eval --json " + model + data).out).at("loss");
  };
  pullback("convert line.json small.json --quantize INT8");
  pullback(train + " --epochs 20 -o whole.json --adapters adapter");
  CHECK(loss("whole.json") < loss("small.json") / 2);
  const Graph whole = load_model(path("whole.json"));
  CHECK(whole["b"].value().item() == 0.5);
  CHECK(whole["w"].dtype() == int8);
  CHECK(load_tensors(path("adapter/adapter_model.safetensors")).size() == 2);

  pullback(train + " --epochs 5 -o part.json --checkpoint saved");
  pullback(train + " --epochs 20 -o rest.json --checkpoint saved --resume");
  CHECK(loss("rest.json") == loss("whole.json"));

  pullback("convert whole.json merged.onnx --merge-lora");
  CHECK(loss("merged.onnx") == Approx(loss("whole.json")).epsilon(1e-4));
  CHECK_THAT(failure("convert line.json merged.json --merge-lora"), mentions("no adapters"));
  CHECK_THAT(wrong_call("convert line.json small.json --quantize int3"), mentions("int4"));
}
