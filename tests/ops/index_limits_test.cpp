// Indices, labels, lengths, counts and coordinates that are out of range.
#include <cmath>
#include <limits>
#include <set>

#include "gradcheck/sample_call.hpp"
#include "graph/build.hpp"
#include "pullback/pullback.hpp"
#include "selection.hpp"
#include "support/run.hpp"

namespace pullback::testing::index_limits_test {

using namespace op_check;

constexpr std::uint64_t wraps_to_minus_one = std::numeric_limits<std::uint64_t>::max();

// These inputs have a meaning for any integer. For blend_rows, that holds for the negative ones.
const std::set<std::string> unbounded = {"non_max_suppression.max_boxes",
                                         "one_hot.indices",
                                         "polygamma.n",
                                         "sequence_mask.lengths",
                                         "slice.ends",
                                         "slice.starts",
                                         "slice.steps",
                                         "suppress_boxes.max_boxes",
                                         "tril.offset",
                                         "triu.offset"};

template <class T>
Sample with_first_element(Sample sample, std::size_t input, T value) {
  sample.inputs[input] = sample.inputs[input]->cast(dtype_of<T>);
  sample.inputs[input]->template mutable_values<T>()[0] = value;
  return sample;
}

// Without the harness's checks of the results, which would pass for refusals.
void run_sample(const OpDef& op, const Sample& sample, Inputs kind, bool optimize) {
  SampleCall call(op, sample, kind);
  Interpreter(call.apply(op, sample).graph, {.optimize = optimize, .poison_memory = true})
      .run(call.graph.outputs(), call.feeds);
}

void check_extremes(const OpDef& op, const Sample& sample, std::size_t input) {
  const std::string name = op.name + "." + input_spec(op, input).name;
  const Sample lowest = with_first_element(sample, input, to_front);
  for (const Sample& extreme : {lowest, with_first_element(sample, input, to_end),
                                with_first_element(sample, input, std::uint64_t{1} << 63),
                                with_first_element(sample, input, wraps_to_minus_one)}) {
    const bool is_skipped = op.name == "blend_rows" && extreme.inputs == lowest.inputs;
    for (const auto& [kind, optimize] :
         {std::pair{Inputs::fed, false}, {Inputs::fed, true}, {Inputs::constant, true}}) {
      CAPTURE(name, *extreme.inputs[input], kind, optimize);
      if (unbounded.contains(name) || is_skipped) {
        CHECK_NOTHROW(run_sample(op, extreme, kind, optimize));
      } else {
        CHECK_THROWS_AS(run_sample(op, extreme, kind, optimize), Error);
      }
    }
  }
}

TEST_CASE("every index and integer setting of every op is refused at the limits of 64 bits") {
  for (const OpDef* op : all_ops()) {
    if (op->family == "custom" || !is_selected(op->name, op->family)) continue;
    Sampler sampler;
    const Samples samples = op->samples(sampler);
    for (std::size_t i = 0; i < op->inputs.size(); ++i) {
      const InputSpec& spec = op->inputs[i];
      const bool is_index = spec.role == Role::index || spec.name == "labels";
      if (!is_index && spec.role != Role::setting) continue;
      const auto sample = std::ranges::find_if(samples, [&](const Sample& each) {
        return each.error.empty() && i < each.inputs.size() && each.inputs[i] &&
               each.inputs[i]->size() > 0 && is_integer(each.inputs[i]->dtype());
      });
      CAPTURE(op->name, spec.name);
      if (is_index) CHECK(sample != samples.end());
      if (sample != samples.end()) check_extremes(*op, *sample, i);
    }
  }
}

struct Indices {
  Var list(const Ints& values) { return graph.constant(Sampler::list(values)); }
  Var ones(const Shape& shape) { return full(graph, float32, shape, 1); }

  void check_refused(Var y, const std::string& message) const {
    for (const bool optimize : {false, true})
      CHECK_THROWS_WITH(Interpreter(graph, {.optimize = optimize}).run(y, {}), mentions(message));
  }

  Graph graph;
};

TEST_CASE_METHOD(Indices, "lengths, ids and the indices of images do not count from the end") {
  const Var back = list({-1});
  check_refused(reverse_sequence(ones({1, 3}), back), "index -1 at position 0");
  check_refused(reverse_sequence(ones({1, 3}), list({4})), "Use 0 to 3");
  check_refused(roi_align(ones({2, 1, 2, 2}), ones({1, 4}), back, {.size = {1}}), "Use 0 to 1");
  check_refused(crop_and_resize(ones({2, 1, 2, 2}), ones({1, 4}), back, {.size = {1}}),
                "Use 0 to 1");
  check_refused(max_unpool(ones({1, 1, 1}), reshape(back, {1, 1, 1}), {.size = {2}}), "Use 0 to 1");
  check_refused(segment_sum(ones({1}), back), "index -1 at position 0");
  check_refused(bincount(back), "index -1 at position 0");
}

TEST_CASE_METHOD(Indices, "a gradient refuses a bad index even if the result is not computed") {
  const Var x = graph.parameter("x", Tensor(float32, {1, 2}));
  const Var bad = list({to_end});
  for (const Var y : {gather(x, bad), take_along_axis(x, unsqueeze(bad, 0)), gather_nd(x, bad),
                      embedding(x, bad), scatter(x, bad, 1), segment_sum(x, bad, 1),
                      dynamic_slice(x, bad, {1}), dynamic_update_slice(x, x, bad),
                      reverse_sequence(x, bad), nll_loss(x, bad), softmax_cross_entropy(x, bad)}) {
    CAPTURE(y);
    check_refused(grad(y, x), std::to_string(to_end));
  }
}

TEST_CASE_METHOD(Indices, "a uint64 beyond int64 is a large index, not one from the end") {
  const Var large = graph.constant(Tensor::from<std::uint64_t>({1}, {wraps_to_minus_one}));
  CHECK(numbers(one_hot(large, 2)) == Numbers{0, 0});
  CHECK(numbers(sequence_mask(large, 2)) == Numbers{1, 1});
  CHECK(numbers(slice(list({1, 2, 3}), list({1}), large)) == Numbers{2, 3});
  check_refused(softmax_cross_entropy(ones({1, 2}), large, {.ignore_index = -1}), "out of range");
  CHECK_THROWS_WITH(range(large, large, large), mentions("must be below 2^63"));
}

TEST_CASE_METHOD(Indices, "counts whose sum wraps around to a small number are refused") {
  CHECK_THROWS_AS(run(repeat(ones({3}), list({to_end, to_end, 3}), 0)), Error);
  const Var x = graph.input("x", float32, {"n"});
  CHECK(repeat(ones({1}), shape_of(x), 0).shape() == x.shape());
}

TEST_CASE_METHOD(Indices, "a box that is not finite is refused, and a far one reads no pixel") {
  const Var image = ones({1, 1, 2, 2});
  const auto box = [&](double corner) { return full(graph, float32, {1, 4}, corner); };
  const auto pooled = [&](double corner) {
    return roi_align(image, box(corner), list({0}), {.size = {1}});
  };
  const auto cropped = [&](double corner) {
    return crop_and_resize(image, box(corner), list({0}), {.size = {1}});
  };
  for (const double bad : {std::nan(""), HUGE_VAL, -HUGE_VAL}) {
    check_refused(pooled(bad), "element 0 is");
    check_refused(cropped(bad), "element 0 is");
    CHECK_THROWS_WITH(resize(image, {.size = Shape{1},
                                     .coordinates = ResizeCoordinates::tf_crop_and_resize,
                                     .roi = {{0, 0, 1, bad}}}),
                      mentions("must be finite"));
  }
  for (const double far : {3e38, -3e38}) {
    CHECK(numbers(pooled(far)) == Numbers{0});
    CHECK(numbers(cropped(far)) == Numbers{0});
  }
  const Var vast = graph.constant(tensor({1, 4}, {0, 0, 1e30, 1e30}));
  CHECK_THROWS_AS(run(roi_align(image, vast, list({0}), {.size = {1}})), Error);
}

TEST_CASE_METHOD(Indices, "a grid point of NaN gives NaN, and no point reads outside the image") {
  const Var image = graph.parameter("image", Tensor::full(float32, {1, 1, 3}, 1));
  const Var grid = graph.constant(tensor({1, 5, 1}, {NAN, 1e30, -1e30, HUGE_VAL, -HUGE_VAL}));
  for (const auto mode : {Interpolation::nearest, Interpolation::linear, Interpolation::cubic}) {
    for (const auto padding : {GridPadding::zeros, GridPadding::border, GridPadding::reflection}) {
      CAPTURE(mode, padding);
      const Var y = grid_sample(image, grid, {.mode = mode, .padding_mode = padding});
      const double outside = padding == GridPadding::zeros ? 0 : 1;
      check_close(run(narrow(y, 2, 0, 3)), {1, 1, 3}, {NAN, outside, outside});
      CHECK_NOTHROW(run(grad(y, image)));
    }
  }
}

}  // namespace pullback::testing::index_limits_test
