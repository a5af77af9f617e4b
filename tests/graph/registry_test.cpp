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

TEST_CASE("an expansion that draws by itself or adds a variable is refused") {
  const auto check_refused = [](const std::string& name, Var (*expand)(Var), const char* reason) {
    OpDef op = {.name = name, .inputs = {{"x"}}, .expand = [expand](const Node& node) {
                  return Results{expand(node.input())};
                }};
    register_op(op);
    op.name += "_inferred";
    op.infer = [](const Inference& node) { return Types{node.input().type()}; };
    register_op(op);

    Graph graph;
    const Var x = graph.input("x", float32, {2});
    CHECK_THROWS_WITH(apply_op(name, {x}), mentions(reason));
    const Var y = apply_op(op.name, {x});
    CHECK_THROWS_WITH(grad(y, x), mentions(reason));
    CHECK_THROWS_WITH(run(y, {{x, tensor({2}, {1, 2})}}), mentions(reason));
    CHECK(graph.variables() == Vars{x, y});
  };
  check_refused(
      "test.keyless", [](Var x) { return dropout(x, {.training = true, .stream = 1}); },
      "traits.random");
  check_refused(
      "test.streamless",
      [](Var x) { return dropout(x, {.training = true, .key = cast(x, uint64)}); },
      "traits.random");
  check_refused(
      "test.weighted", [](Var x) { return x * x.graph().parameter("w", tensor({}, {1})); },
      "adds the parameter");
  check_refused(
      "test.stateful", [](Var x) { return x * x.graph().state("s", tensor({}, {1})); },
      "adds the state");
  check_refused(
      "test.fed", [](Var x) { return x * x.graph().input("i", float32, {}); }, "adds the input");

  // The variable's name has the scope in which it was made.
  Graph graph;
  const Var x = graph.input("x", float32, {2});
  CHECK_THROWS_WITH(apply_op("test.weighted", {x}), mentions("the parameter \"w\""));
  CHECK_THROWS_WITH(grad(apply_op("test.weighted_inferred", {x}), x),
                    mentions("the parameter \"backward/w\""));
}

TEST_CASE("an expansion may draw by its op's key and stream, and hold a dropout that is off") {
  register_op(
      {.name = "test.noisy",
       .inputs = {{"x"}, {"key", Role::any, Arity::optional}},
       .attrs = {{"stream", AttrType::integer, Attr()}},
       .traits = {.random = true},
       .expand = [](const Node& op) -> Results {
         return {dropout(dropout(op.input()),
                         {.training = true, .key = op.input(1), .stream = op.integer("stream")})};
       }});
  Graph graph;
  const Var x = graph.constant(Tensor::full(float32, {64}, 1));
  const Var y = apply_op("test.noisy", {x});
  const std::vector<Tensor> results = Interpreter(graph).run({y, grad(y, x)});
  CHECK(results[1] == results[0]);
  CHECK(Interpreter(graph).run(y) != results[0]);
}

TEST_CASE("a view of a constant may have another dtype") {
  register_op({.name = "test.bits",
               .inputs = {{"x"}},
               .traits = {.view = true},
               .infer = [](const Inference& op) { return Types{{int32, op.input().shape()}}; },
               .no_gradient = "it gives integers"});
  Graph graph;
  CHECK(run(apply_op("test.bits", {graph.constant(tensor({2}, {1, 2}))})) ==
        tensor({2}, {0x3F800000, 0x40000000}, int32));
}

TEST_CASE("a kernel that compiles a body of its own runs on constants") {
  register_op({.name = "test.twice",
               .inputs = {{"x"}},
               .infer = [](const Inference& op) { return Types{op.input().type()}; },
               .no_gradient = "none is needed",
               .kernel =
                   [](Binding& op) {
                     Graph body;
                     body.set_outputs({body.input("x", float32, op.input().shape()) * 2});
                     return op.compile(body).kernel;
                   }});
  Graph graph;
  CHECK(numbers(apply_op("test.twice", {graph.constant(tensor({2}, {1, 2}))})) == Numbers{2, 4});
}

}  // namespace registry_test
