// The network of maxout_cnn.json, built in C++ and trained for one epoch of Fashion-MNIST. It ends
// with the same bits as `pullback train` does in scripts/demo.
//
//   maxout_cnn /usr/share/datasets/fashion-mnist trained.safetensors
#include <cstdio>
#include <filesystem>
#include <pullback/pullback.hpp>
#include <string>

using namespace pullback;

namespace {

constexpr Layout nhwc = Layout::NHWC;
constexpr init::Nonlinearity linear = init::Nonlinearity::linear;

// Halves the height and the width, and gives `channels` / 2 channels.
Var block(Var x, const std::string& name, std::int64_t channels) {
  Graph& graph = x.graph();
  const NameScope scope = graph.scope(name);
  const Var weight =
      graph.parameter("weight", float32, {channels, 3, 3, x.dim(-1).value()},
                      init::kaiming_normal({.nonlinearity = linear, .layout = nhwc}));
  const Var scale = graph.parameter("scale", float32, {channels}, init::constant(1));
  const Var bias = graph.parameter("bias", float32, {channels}, init::constant(0));
  const Var mean = graph.state("mean", float32, {channels}, init::constant(0));
  const Var variance = graph.state("variance", float32, {channels}, init::constant(1));

  x = conv(x, weight, {.padding = Padding::same, .layout = nhwc});
  x = batch_norm(x, scale, bias, mean, variance, {.layout = nhwc});
  x = maxout(x, {.groups = 2, .axis = -1});
  return max_pool(x, {.kernel = {2, 2}, .layout = nhwc});
}

Graph build_network() {
  Graph graph;
  const Var image = graph.input("image", float32, {"batch", 1, 28, 28});
  Var x = permute(image / 255, {0, 2, 3, 1});
  x = block(x, "block1", 64);
  x = block(x, "block2", 128);

  // Maxima of normalised values lie around 1, so this starts by centring them.
  const Var scale = graph.parameter("affine/scale", float32, {64}, init::constant(0.5));
  const Var shift = graph.parameter("affine/bias", float32, {64}, init::constant(-0.5));
  x = flatten(affine_channel(x, scale, shift, {.layout = nhwc}));

  const Var weight =
      graph.parameter("dense/weight", float32, {x.dim(1).value(), 10},
                      init::kaiming_uniform({.nonlinearity = linear, .transposed = true}));
  const Var bias = graph.parameter("dense/bias", float32, {10}, init::constant(0));
  graph.set_outputs({matmul(x, weight, {.bias = bias}).named("logits")});
  return graph;
}

Dataset load_split(const std::filesystem::path& directory, const std::string& split) {
  return {{"image", load_tensor(directory / (split + "-images-idx3-ubyte.gz"))},
          {"target", load_tensor(directory / (split + "-labels-idx1-ubyte.gz"))}};
}

void print_progress(const Progress& progress) {
  if (progress.step % 100 != 0 && !progress.ends_epoch) return;
  std::printf("step %s: loss %.4f\n", std::to_string(progress.step).c_str(), progress.mean_loss);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("usage: maxout_cnn DATA_DIRECTORY MODEL.safetensors\n", stderr);
    return 2;
  }
  try {
    check_model_path(argv[2]);
    const Dataset training = load_split(argv[1], "train");
    const Dataset test = load_split(argv[1], "t10k");
    const Graph network = build_network();

    Trainer trainer(network, Loss::cross_entropy(), {.optimizer = adam({.learning_rate = 0.001})});
    trainer.fit(training, {.batch_size = 64, .epochs = 1, .on_step = print_progress});
    save_model(network, argv[2]);

    const Evaluation result = evaluate(network, Loss::cross_entropy(), test);
    std::printf("test accuracy %.1f%%\n", 100 * *result.accuracy);
  } catch (const Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
