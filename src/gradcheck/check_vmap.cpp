#include "gradcheck/check_vmap.hpp"

#include <algorithm>
#include <cstring>

#include "gradcheck/check_op.hpp"
#include "graph/build.hpp"
#include "graph/format.hpp"
#include "pullback/autodiff.hpp"

namespace pullback::op_check {
namespace {

constexpr std::int64_t example_count = 3;

// How far the examples are from the sample. An op may refuse those that are further.
enum class Variation : std::uint8_t { rotated, scaled, none };

Tensor varied(const Tensor& given, std::int64_t example, Variation variation) {
  if (variation == Variation::none || given.size() == 0) return given;
  if (given.dtype() == boolean && given.size() == 1)
    return Tensor::full(boolean, given.shape(), given.item<bool>() == (example % 2 == 0) ? 1 : 0);
  Tensor value = given;
  if (is_floating(given.dtype())) {
    std::vector<double> elements = given.to_vector<double>();
    for (double& element : elements) element *= 1 - 0.02 * static_cast<double>(example);
    value = Tensor::from<double>(given.shape(), elements).cast(given.dtype());
  }
  if (variation == Variation::rotated) {
    auto* const bytes = static_cast<std::byte*>(value.mutable_data());
    std::rotate(bytes, bytes + example % value.size() * size_of(value.dtype()),
                bytes + value.byte_size());
  }
  return value;
}

Tensor first_examples(const std::vector<Tensor>& examples, std::int64_t count) {
  Ints shape = examples[0].shape();
  shape.insert(shape.begin(), count);
  Tensor stack(examples[0].dtype(), shape);
  const std::size_t size = examples[0].byte_size();
  for (std::int64_t i = 0; i < count; ++i) {
    if (examples[i].shape() != examples[0].shape())
      throw Mismatch("the examples' results differ in shape, but vmap gives them one");
    if (size == 0) continue;
    std::memcpy(static_cast<std::byte*>(stack.mutable_data()) + i * size, examples[i].data(), size);
  }
  return stack;
}

std::string stack_name(std::size_t input) { return fmt::format("examples{}", input); }

// The examples of each mapped input and of each result.
struct Looped {
  std::vector<std::vector<Tensor>> inputs, results;
};

class VmapCheck {
 public:
  VmapCheck(const OpDef& op, const Sample& sample)
      : op_(op),
        sample_(sample),
        single_(op, sample, Inputs::fed),
        interpreter_(single_.apply(op, sample).graph, {.optimize = false}) {}

  // With a number, the examples are too few to become the last axis. With a symbol they may.
  void check(const Subset& subset, bool is_thorough) {
    const Looped looped = loop(subset);
    compare(subset, looped, Inputs::constant, example_count, {example_count});
    compare(subset, looped, Inputs::fed, "examples",
            is_thorough ? Ints{example_count, 0} : Ints{example_count});
    if (is_thorough) compare(subset, looped, Inputs::symbolic, "examples", {example_count});
  }

 private:
  Looped loop(const Subset& subset) {
    for (const Variation variation : {Variation::rotated, Variation::scaled}) {
      try {
        return loop(subset, variation);
      } catch (const Error&) {
        continue;
      }
    }
    return loop(subset, Variation::none);
  }

  Looped loop(const Subset& subset, Variation variation) {
    Looped looped;
    looped.inputs.resize(subset.size());
    looped.results.resize(single_.graph.outputs().size());
    for (std::int64_t example = 0; example < example_count; ++example) {
      Feeds feeds = single_.feeds;
      for (std::size_t i = 0; i < subset.size(); ++i) {
        looped.inputs[i].push_back(varied(*sample_.inputs[subset[i]], example, variation));
        for (auto& [input, value] : feeds) {
          if (input == single_.inputs[subset[i]]) value = looped.inputs[i].back();
        }
      }
      const std::vector<Tensor> results = interpreter_.run(single_.graph.outputs(), feeds);
      for (std::size_t i = 0; i < results.size(); ++i) looped.results[i].push_back(results[i]);
    }
    return looped;
  }

  void compare(const Subset& subset, const Looped& looped, Inputs kind, const Dim& declared,
               const Ints& counts) const {
    SampleCall call(op_, sample_, kind);
    if (!apply_mapped(call, op_, sample_, subset, declared)) return;
    const Feeds shared = call.feeds;
    for (const std::int64_t count : counts) {
      call.feeds = shared;
      for (std::size_t i = 0; i < subset.size(); ++i)
        call.feeds.push_back(
            {call.graph[stack_name(subset[i])], first_examples(looped.inputs[i], count)});
      const std::vector<Tensor> results = call.run(true, call.graph);
      for (std::size_t i = 0; i < results.size(); ++i) {
        const DType dtype = results[i].dtype();
        const double tolerance = dtype == float64 ? 1e-9 : dtype == float32 ? 1e-5 : 3.2e-2;
        const std::string found =
            difference(results[i], first_examples(looped.results[i], count), tolerance);
        if (!found.empty()) throw Mismatch(fmt::format("result {}: {}", i, found));
      }
    }
  }

  const OpDef& op_;
  const Sample& sample_;
  SampleCall single_;
  Interpreter interpreter_;
};

}  // namespace

std::vector<Subset> mapped_subsets(const OpDef& op, const Sample& sample) {
  Subset all;
  for (std::size_t i = 0; i < sample.inputs.size(); ++i) {
    if (sample.inputs[i] && input_spec(op, i).role != Role::setting) all.push_back(i);
  }
  if (all.empty()) return {};
  std::vector<Subset> subsets = {all};
  for (const std::size_t input : all) {
    if (all.size() > 1) subsets.push_back({input});
    if (all.size() == 3) std::erase(subsets.emplace_back(all), input);
  }
  return subsets;
}

bool apply_mapped(SampleCall& call, const OpDef& op, const Sample& sample, const Subset& subset,
                  const Dim& count) {
  Vars stacks;
  for (const std::size_t input : subset) {
    Shape shape = call.inputs[input].shape();
    shape.insert(shape.begin(), count);
    stacks.push_back(call.graph.input(stack_name(input), call.inputs[input].dtype(), shape));
  }
  bool has_fresh_shape = false;
  const auto one = [&](const Vars& example) {
    Vars inputs = call.inputs;
    for (std::size_t i = 0; i < subset.size(); ++i) inputs[subset[i]] = example[i];
    Vars results = call.graph.apply(op.name, inputs, sample.attrs, sample.outputs);
    has_fresh_shape = !Access::data(results[0].producer()).symbols.empty();
    return results;
  };
  try {
    call.graph.set_outputs(vmap(stacks, one));
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (has_fresh_shape && message.find("must have the same shapes") != message.npos) return false;
    throw;
  }
  return true;
}

void check_vmap(const OpDef& op, const Sample& sample) {
  VmapCheck check(op, sample);
  const std::vector<Subset> subsets = mapped_subsets(op, sample);
  for (const Subset& subset : subsets) {
    try {
      check.check(subset, subset == subsets.front());
    } catch (const std::exception& error) {
      throw Mismatch(
          fmt::format("over the inputs {}: {}", Ints(subset.begin(), subset.end()), error.what()));
    }
  }
}

}  // namespace pullback::op_check
