// Ops of the user's own.
#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace registry_test {

using namespace pullback;
using namespace pullback::testing;

OpDef successor(const std::string& name) {
  return {.name = name,
          .inputs = {{"x", Role::index}},
          .infer = [](const Inference& op) -> Types { return {op.input().type()}; },
          .no_gradient = "it takes integers",
          .expand = [](const Node& op) -> Results { return {op.input() + 1}; }};
}

TEST_CASE("the names of users' ops have a dot, and those of built-in ops have none") {
  CHECK_THROWS_WITH(register_op(successor("swish")), mentions("\"my.swish\""));
  for (const OpDef* op : all_ops())
    CHECK((op->name.find('.') != std::string::npos) == (op->family == "custom"));
}

TEST_CASE("an op that has its input's type does not have its input's values") {
  register_op(successor("test.successor"));
  Graph graph;
  const Var extents = from_dims(graph, {2, 3});
  CHECK(numbers(apply_op("test.successor", {extents})) == Numbers{3, 4});
}

}  // namespace registry_test
