// Small files whose extents and attributes ask for too much.
#include <fmt/ranges.h>

#include "io/samples.hpp"
#include "io/scratch.hpp"
#include "pullback/train/trainer.hpp"
#include "support/limits.hpp"

namespace planning_test {

using namespace pullback;
using namespace pullback::testing;

constexpr std::int64_t vast = std::int64_t{1} << 40;

struct Call {
  std::string op;
  /// Of the inputs, which are fed. Settings and indices are int64.
  std::vector<Ints> shapes;
  std::string attrs = {};
};

Graph graph_of(const Call& call) {
  std::vector<std::string> inputs, names;
  for (const Ints& shape : call.shapes) {
    const std::vector<InputSpec>& specs = find_op(call.op).inputs;
    const Role role = specs[std::min(names.size(), specs.size() - 1)].role;
    names.push_back(fmt::format(R"("x{}")", names.size()));
    inputs.push_back(fmt::format(R"({{"name": {}, "dtype": "{}", "shape": [{}]}})", names.back(),
                                 role == Role::setting || role == Role::index ? "int64" : "float32",
                                 fmt::join(shape, ",")));
  }
  return from_json(graph_text(fmt::format(
      R"("inputs": [{}], "outputs": ["y"],
         "nodes": [{{"op": "{}", "inputs": [{}], "outputs": ["y"], "attrs": {{{}}}}}])",
      fmt::join(inputs, ","), call.op, fmt::join(names, ","), call.attrs)));
}

void plan(const Call& call) {
  const Graph graph = graph_of(call);
  Interpreter(graph).prepare({.inputs = graph.inputs(), .outputs = graph.outputs()});
}

TEST_CASE("a kernel's tables are checked against the memory limit before they are filled") {
  const Call calls[] = {
      {"matmul", {{vast}, {2, vast, 3}}, R"("transpose_a": true)"},
      {"tensordot", {{vast, 0}, {0, 3}}, R"("axes_a": 1, "axes_b": 0)"},
      {"adaptive_average_pool", {{2, 4, 3}}, R"("size": 1099511627775)"},
      {"max_pool", {{1, 1, vast}}, R"("kernel": 2)"},
      {"average_pool", {{1, 1, 4}}, R"("kernel": 2, "pads": 1099511627776)"},
      // Channels last, or the plan is refused earlier, for its permuted copies.
      {"conv", {{1, vast, 3}, {2, 2, 3}}, R"("layout": "NHWC")"},
      {"conv", {{1, vast, 8}, {8, 3, 1}}, R"("groups": 8, "layout": "NHWC")"},
      {"conv_transpose", {{1, 2, 2}, {2, 2, 2}}, R"("strides": 1099511627776, "layout": "NHWC")"}};
  for (const Call& call : calls) {
    CAPTURE(call.op, call.attrs);
    CHECK_THAT(refusal([&] { plan(call); }), mentions("a table of") && mentions("limit memory"));
  }
}

TEST_CASE("a kernel whose offsets or sizes would overflow is refused") {
  const WithLimits unlimited({.memory = INT64_MAX});
  const Call calls[] = {
      {"adaptive_max_pool", {{1, 2, vast << 16, 5}}, R"("size": [2, 3])"},
      {"affine_channel", {{vast << 16, 3, 9}, {9}, {9}}, R"("layout": "NHWC")"},
      {"conv", {{1, 2, 3, 3}, {2, 2, 2, 2}}, R"("strides": 4611686018427387904)"},
      {"max_pool", {{1, 2, 3, 3}}, R"("kernel": 1, "dilations": 4611686018427387904)"},
      {"average_pool", {{1, 1, 1, 1}}, R"("kernel": 4294967296, "pads": 2147483648)"}};
  for (const Call& call : calls) CHECK_THROWS_WITH(plan(call), mentions("too large to address"));
}

TEST_CASE("a value that fusion would not store is refused too if its size could overflow") {
  const WithLimits unlimited({.memory = INT64_MAX});
  Graph graph;
  const Var x = graph.input("x", float32, {vast});
  const Var y = sum(unsqueeze(x, 1) * graph.input("w", float32, {1 << 20}));
  CHECK_THROWS_WITH(Interpreter(graph).prepare({.inputs = graph.inputs(), .outputs = {y}}),
                    mentions("too large to address"));
}

TEST_CASE("the length of a fed list does not size a shape beyond the limit on rank") {
  for (const char* op : {"reshape", "expand", "unsqueeze", "squeeze", "tile", "pad"}) {
    CAPTURE(op);
    CHECK_THAT(refusal([&] { graph_of({op, {{2}, {vast}}}); }),
               mentions("1099511627776 axes are more than the limit rank"));
  }
  CHECK_THAT(refusal([] { graph_of({"dynamic_update_slice", {{4, 5}, {3, 2}, {vast}}}); }),
             mentions("1099511627776 axes are more than the limit rank"));
}

TEST_CASE("a checkpoint's counters must be counts") {
  const std::filesystem::path sound =
      PULLBACK_SOURCE_DIR "/tests/fixtures/v1/checkpoint.safetensors";
  Trainer trainer(load_model(sound), Loss::cross_entropy());
  const Scratch scratch;
  const std::pair<std::string, Tensor> cases[] = {
      {"checkpoint:fit/step", Tensor::scalar(INT64_MAX)},
      {"checkpoint:fit/epoch", Tensor::scalar(1e30)},
      {"checkpoint:state/optimizer/steps", Tensor::scalar(INT64_MAX)},
      {"checkpoint:state/optimizer/pairs", Tensor::scalar<std::int64_t>(-1)}};
  for (const auto& [name, value] : cases) {
    Metadata metadata;
    NamedTensors tensors = load_tensors(sound, &metadata);
    tensors[name] = value;
    save_tensors(tensors, scratch / "c", metadata);
    CHECK_THROWS_WITH(trainer.load_checkpoint(scratch / "c"),
                      mentions(name) && (mentions("must be a count") || mentions("not int64")));
  }
}

}  // namespace planning_test
