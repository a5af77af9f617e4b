// Ops that only copy elements need no instructions. Their own kernels tell where each element goes:
// they run here on elements that hold their own numbers.
#include <algorithm>

#include "core/dispatch.hpp"
#include "core/memory.hpp"
#include "core/thread_pool.hpp"
#include "graph/build.hpp"
#include "passes/legalize.hpp"
#include "runtime/registers/instructions.hpp"

namespace pullback::registers {
namespace {

// The result when the elements of all values count up from `first`.
template <class Word>
std::vector<Word> try_kernel(const Node& node, const Kernel& kernel, std::byte* scratch,
                             const Values& inputs, Word first) {
  std::vector<std::vector<Word>> numbered(inputs.size());
  std::vector<const void*> operands(std::max(inputs.size(), node.op().inputs.size()));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!node.input(i).exists()) continue;
    if (input_spec(node.op(), i).role != Role::value) {
      operands[i] = node.input(i).value().data();
      continue;
    }
    numbered[i].reserve(inputs[i].elements.size() + 1);
    for (std::size_t k = 0; k < inputs[i].elements.size(); ++k) numbered[i].push_back(first++);
    operands[i] = numbered[i].data();
  }
  std::vector<Word> result(element_count(node.output().shape()).value());
  void* const target = result.data();
  kernel({operands.data(), &target, scratch});
  return result;
}

}  // namespace

std::optional<Value> emit_rearrangement(Assembler& code, const Node& node,
                                        const Values& inputs) try {
  Registers sources;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (input_spec(node.op(), i).role == Role::value)
      sources.insert(sources.end(), inputs[i].elements.begin(), inputs[i].elements.end());
  }
  const ThreadLimit serial(1);
  Binding binding = Access::binding(node, 1, {}, nullptr);
  const Kernel kernel = bind_kernel(binding);
  const auto scratch = allocate_aligned(Access::scratch_bytes(binding));
  const DType dtype = node.output().dtype();
  return dispatch_size(size_of(dtype), [&]<class Word>() {
    const std::vector<Word> from_zero = try_kernel<Word>(node, kernel, scratch.get(), inputs, 0);
    const std::vector<Word> from_one = try_kernel<Word>(node, kernel, scratch.get(), inputs, 1);
    Value result{dtype, from_zero.size() * sizeof(Word)};
    // What does not change with the numbers is the op's own filling.
    for (std::size_t i = 0; i < from_zero.size(); ++i) {
      result.elements.push_back(from_zero[i] == from_one[i]
                                    ? code.constant(&from_zero[i], sizeof(Word))
                                    : sources[from_zero[i]]);
    }
    return result;
  });
} catch (const LimitError&) {
  throw;
} catch (const Error&) {
  return {};
}

}  // namespace pullback::registers
