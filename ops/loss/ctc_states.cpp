#include <algorithm>

#include "ops/kit/op.hpp"

namespace pullback {

namespace ops::ctc_states_op {
namespace {

enum Input : std::uint8_t { labels, input_lengths, label_lengths };

Types infer(const Inference& op) {
  const Var x = op.input(labels);
  if (x.rank() != 2)
    fail("labels is {}, but must have shape [batch, length]. Pad the shorter sequences.", x);
  require_shape(op.input(input_lengths), "input_lengths", {x.dim(0)});
  require_shape(op.input(label_lengths), "label_lengths", {x.dim(0)});
  const std::int64_t blank = op.integer("blank");
  if (blank < 0 || is_less(blank, op.dim("classes")) == Truth::no) {
    fail("blank = {} is out of range for {} classes.", blank, op.dim("classes"));
  }
  return {{int64, {x.dim(0), 2 * x.dim(1) + 1}}};
}

void check_length(std::string_view name, std::int64_t row, std::int64_t length, std::int64_t most) {
  if (length < 0 || length > most)
    fail("{}[{}] is {}, but must be from 0 to {}.", name, row, length, most);
}

Kernel kernel(Binding& op) {
  return [batch = op.input_shape()[0], length = op.input_shape()[1],
          frames = op.dim("frames").value(), classes = op.dim("classes").value(),
          blank = op.integer("blank")](const Buffers& buffers) {
    for (std::int64_t row = 0; row < batch; ++row) {
      const std::int64_t count = buffers.input<std::int64_t>(label_lengths)[row];
      check_length("label_lengths", row, count, length);
      check_length("input_lengths", row, buffers.input<std::int64_t>(input_lengths)[row], frames);
      std::int64_t* states = buffers.output<std::int64_t>() + row * (2 * length + 1);
      std::fill_n(states, 2 * length + 1, blank);
      for (std::int64_t i = 0; i < count; ++i) {
        const std::int64_t label = buffers.input<std::int64_t>(labels)[row * length + i];
        if (label < 0 || label >= classes || label == blank) {
          fail(
              "the label {} in row {}, at place {}, must be from 0 to {} and not the blank, {}. If "
              "it is padding, leave it out of label_lengths.",
              label, row, i, classes - 1, blank);
        }
        states[2 * i + 1] = label;
      }
    }
  };
}

Samples samples(Sampler& make) {
  const Attrs attrs = {{"frames", 4}, {"classes", 3}};
  const Tensor none = Sampler::list({});
  return {
      {{make.integers({2, 3}, 1, 2), Sampler::list({4, 0}), Sampler::list({3, 1})}, attrs},
      {{make.integers({0, 3}, 1, 2), none, none}, attrs},
      {{none, none, none}, attrs, "[batch, length]"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "ctc_states",
      .summary =
          "The labels with a blank before, between and after them. Checks labels and lengths.",
      .inputs = {{"labels", Role::index},
                 {"input_lengths", Role::index},
                 {"label_lengths", Role::index}},
      .attrs = {{"frames", AttrType::dim},
                {"classes", AttrType::dim},
                {"blank", AttrType::integer, 0}},
      .axes = {Carried::first},
      .infer = infer,
      .no_gradient = "its result is an index",
      .kernel = kernel,
      .samples = samples,
  };
}

}  // namespace ops::ctc_states_op
}  // namespace pullback
