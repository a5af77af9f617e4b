// Fine-tunes a pretrained ResNet-18 on part of Fashion-MNIST, from ONNX to ONNX.
//
//   scripts/resnet18_onnx.py download resnet18.onnx
//   fine_tune_resnet resnet18.onnx /usr/share/datasets/fashion-mnist fashion.onnx
//   scripts/resnet18_onnx.py compare fashion.onnx
#include <cstdio>
#include <filesystem>
#include <pullback/pullback.hpp>
#include <string>

using namespace pullback;
namespace fs = std::filesystem;

namespace {

// The pretrained network without its head, between our images and a head for our ten classes.
Graph adapt(const Graph& resnet) {
  const Var features = resnet["logits"].producer().input();
  const Graph backbone = subgraph(resnet, resnet.inputs(), {features});

  // The backbone knows ImageNet's colour images, normalised. Ours are 28 x 28 and grey.
  Graph model;
  const Var image = model.input("image", float32, {"batch", 1, 28, 28});
  const Var mean = model.constant(Tensor::from<float>({3, 1, 1}, {0.485F, 0.456F, 0.406F}));
  const Var deviation = model.constant(Tensor::from<float>({3, 1, 1}, {0.229F, 0.224F, 0.225F}));
  Var x = resize(image / 255, {.size = Shape{64, 64}, .mode = Interpolation::linear});
  x = splice(model, backbone, {(x - mean) / deviation})[0];

  const Var weight =
      model.parameter("head.weight", float32, {10, 512}, init::normal({.std = 0.01}));
  const Var bias = model.parameter("head.bias", float32, {10}, init::constant(0));
  model.set_outputs({linear(x, weight, bias).named("logits")});

  for (const char* early : {"conv1.*", "bn1.*", "layer1.*", "layer2.*"}) freeze(model, early);
  return model;
}

Tensor first_rows(const Tensor& all, std::int64_t rows) {
  Graph graph;
  const Var part = narrow(graph.constant(all), 0, 0, rows);
  return Interpreter(graph).run(part);
}

Dataset load_split(const fs::path& folder, const std::string& split, std::int64_t rows) {
  return {{"image", first_rows(load_tensor(folder / (split + "-images-idx3-ubyte.gz")), rows)},
          {"target", first_rows(load_tensor(folder / (split + "-labels-idx1-ubyte.gz")), rows)}};
}

void print_accuracy(const char* when, const Graph& model, const Dataset& data) {
  const Evaluation result = evaluate(model, Loss::cross_entropy(), data);
  std::printf("test accuracy %s: %.1f%%\n", when, 100 * *result.accuracy);
}

// Some test images and the model's logits for them, for another runtime to compare with.
void save_logits(const Graph& model, const fs::path& folder, const fs::path& file) {
  const Tensor images = first_rows(load_tensor(folder / "t10k-images-idx3-ubyte.gz"), 100)
                            .cast(float32)
                            .reshape({100, 1, 28, 28});
  const Tensor logits = Interpreter(model).run(model["logits"], {{model["image"], images}});
  save_tensors({{"image", images}, {"logits", logits}}, file);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::fputs("usage: fine_tune_resnet RESNET18.onnx DATA_DIRECTORY TUNED.onnx\n", stderr);
    return 2;
  }
  try {
    check_model_path(argv[3]);
    const Dataset training = load_split(argv[2], "train", 6400);
    const Dataset test = load_split(argv[2], "t10k", 2000);
    const Graph model = adapt(load_model(argv[1]));

    print_accuracy("before", model, test);
    Trainer trainer(model, Loss::cross_entropy(), {.optimizer = adam({.learning_rate = 0.001})});
    trainer.fit(training, {.batch_size = 64});
    print_accuracy("after", model, test);

    save_model(model, argv[3]);
    save_logits(model, argv[2], fs::path(argv[3]).replace_extension(".safetensors"));
  } catch (const Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
