// The C API. examples/jacobian.c shows that its header is C.
#include <thread>

#include "io/scratch.hpp"
#include "pullback/pullback.h"
#include "pullback/pullback.hpp"
#include "support/allocations.hpp"

namespace {

using Doubles = std::vector<double>;

void ok(pb_status status) {
  INFO(pb_last_error());
  REQUIRE(status == PB_OK);
}

std::string refusal(pb_status status, pb_status expected = PB_ERROR) {
  CHECK(status == expected);
  return pb_last_error();
}

// y = w * x * x.
struct Parabola : Scratch {
  Parabola() {
    ok(pb_graph_create(0, &graph));
    ok(pb_input(graph, "x", PB_FLOAT64, R"(["n"])", &x));
    const pb_array first = {&weight, PB_FLOAT64, 0, nullptr};
    ok(pb_parameter(graph, "w", &first, &w));
    y = apply("mul", {w, apply("square", {x})});
    ok(pb_var_rename(y, "y"));
    ok(pb_graph_set_outputs(graph, &y, 1));
  }
  ~Parabola() { pb_graph_free(graph); }

  pb_var* apply(const char* op, const std::vector<pb_var*>& inputs,
                const char* attributes = nullptr) const {
    pb_var* result = nullptr;
    ok(pb_apply(graph, op, inputs.data(), static_cast<int>(inputs.size()), attributes, &result, 1));
    return result;
  }

  Doubles compute(pb_var* output) {
    std::int64_t shape[4] = {1, 1, 1, 1};
    int dtype = 0, rank = 0;
    ok(pb_var_type(output, sizes, &dtype, &rank, shape, 4));
    Doubles values(shape[0] * shape[1] * shape[2] * shape[3]);
    const pb_array result = {values.data(), dtype, rank, shape};
    pb_plan* plan = nullptr;
    ok(pb_plan_create(graph, &x, 1, &output, 1, sizes, 1, &plan));
    ok(pb_plan_run(plan, &input, 1, &result, 1));
    pb_plan_free(plan);
    return values;
  }

  pb_graph* graph = nullptr;
  pb_var *x = nullptr, *w = nullptr, *y = nullptr;
  double weight = 3, points[2] = {1, 2};
  const std::int64_t two = 2;
  const char* sizes = R"({"n": 2})";
  const pb_array input = {points, PB_FLOAT64, 1, &two};
};

}  // namespace

TEST_CASE_METHOD(Parabola, "C applies ops by name, and takes every kind of derivative") {
  weight = 100;  // The graph has a copy.
  CHECK(compute(y) == Doubles{3, 12});
  CHECK(compute(apply("pad", {y, nullptr}, R"({"pads": ["n - 1", 0], "value": 0.5})")) ==
        Doubles{0.5, 3, 12});
  pb_var* results[3] = {};
  pb_var* const both[] = {x, w};
  ok(pb_grad(y, both, 2, nullptr, results));
  CHECK(compute(results[0]) == Doubles{6, 12});
  CHECK(compute(results[1]) == Doubles{5});
  ok(pb_jvp(y, &x, &x, 1, results));
  CHECK(compute(results[0]) == Doubles{6, 24});
  ok(pb_jacobian(y, x, results));
  CHECK(compute(results[0]) == Doubles{6, 0, 0, 12});
  ok(pb_hessian(y, x, results));
  CHECK(compute(results[0]) == Doubles{6, 0, 0, 6});

  pb_var* fixed = nullptr;
  ok(pb_constant(graph, nullptr, &input, &fixed));
  ok(pb_sparse_jacobian(apply("reverse", {apply("square", {fixed})}), fixed, results, results + 1,
                        results + 2));
  std::int64_t columns[2] = {};
  const pb_array place = {columns, PB_INT64, 1, &two};
  ok(pb_var_get(results[2], &place));
  CHECK(pullback::Ints(columns, columns + 2) == pullback::Ints{1, 0});
  CHECK(compute(results[0]) == Doubles{4, 2});
}

TEST_CASE_METHOD(Parabola, "C gives a loop its body as a graph file does") {
  const char* body = R"({"carries": 1, "sequences": 1, "body": {
      "inputs": [{"name": "total", "dtype": "float64", "shape": []}, {"name": "item", "dtype": "float64", "shape": []}],
      "nodes": [{"op": "add", "inputs": ["total", "item"], "outputs": ["next"]}], "outputs": ["next"]}})";
  CHECK(compute(apply("scan", {w, y}, body)) == Doubles{18});
}

TEST_CASE_METHOD(Parabola, "C trains, resumes, saves and loads") {
  double targets[2] = {-1, -4}, loss = 0;
  const pb_array batch[] = {input, {targets, PB_FLOAT64, 1, &two}};
  const pb_array place = {&weight, PB_FLOAT64, 0, nullptr};
  const std::string checkpoint = *this / "checkpoint", model = *this / "model.onnx";
  pb_trainer* trainer = nullptr;
  ok(pb_trainer_create(graph, "mse", "sgd", R"({"learning_rate": 0.03125})", 1, &trainer));
  ok(pb_trainer_step(trainer, batch, 2, &loss));
  CHECK(loss == 136);
  ok(pb_trainer_save(trainer, checkpoint.c_str()));
  ok(pb_trainer_fit(trainer, batch, 2, 0, 100, nullptr));
  ok(pb_var_get(w, &place));
  CHECK(std::abs(weight + 1) < 1e-9);
  ok(pb_trainer_load(trainer, checkpoint.c_str()));
  CHECK_THAT(refusal(pb_trainer_fit(trainer, batch, 1, 0, 1, nullptr)), mentions("needs 2 arrays"));
  pb_trainer_free(trainer);

  ok(pb_graph_save(graph, model.c_str()));
  pb_graph_free(graph);
  ok(pb_graph_load(model.c_str(), &graph));
  int count = 0;
  const char* name = nullptr;
  ok(pb_graph_list(graph, PB_INPUTS, &x, 1, &count));
  ok(pb_graph_list(graph, PB_PARAMETERS, &w, 1, &count));
  ok(pb_var_name(w, &name));
  CHECK((count == 1 && name == std::string("w")));
  ok(pb_graph_find(graph, "y", &y));
  CHECK(compute(y) == Doubles{0.875, 3.5});
  weight = 2;
  ok(pb_var_set(w, &place));
  CHECK(compute(y) == Doubles{2, 8});
}

TEST_CASE_METHOD(Parabola,
                 "a plan of C outlives its graph, writes in place, and allocates nothing") {
  double values[2] = {}, others[2] = {};
  pb_array output = {values, PB_FLOAT64, 1, &two};
  pb_plan* plan = nullptr;
  ok(pb_plan_create(graph, &x, 1, &y, 1, sizes, 1, &plan));
  pb_graph_free(std::exchange(graph, nullptr));
  ok(pb_plan_run(plan, &input, 1, &output, 1));
  points[1] = 3;
  CHECK(pullback::testing::count_allocations([&] { pb_plan_run(plan, &input, 1, &output, 1); }) ==
        0);
  output.data = others;
  ok(pb_plan_run(plan, &input, 1, &output, 1));
  CHECK((values[1] == 27 && others[1] == 27));
  const std::int64_t zero = 0, one = 1;
  for (const pb_array& wrong : {pb_array{values, PB_FLOAT32, 1, &two},
                                {values, PB_FLOAT64, 1, &one},
                                {nullptr, PB_FLOAT64, 1, &two},
                                {nullptr, PB_FLOAT64, 1, &zero},
                                {values, 13, 1, &two},
                                {values, PB_FLOAT64, -1, &two},
                                {values, PB_FLOAT64, 1, nullptr}}) {
    CHECK(pb_plan_run(plan, &input, 1, &wrong, 1) == PB_ERROR);
    CHECK(pb_plan_run(plan, &wrong, 1, &output, 1) == PB_ERROR);
  }
  pb_plan_free(plan);
}

TEST_CASE_METHOD(Parabola, "every failure in C is a status, with a message for its own thread") {
  pb_var* result = nullptr;
  pb_trainer* trainer = nullptr;
  CHECK_THAT(refusal(pb_apply(graph, "sqare", &x, 1, nullptr, &result, 1)), mentions("square"));
  CHECK_THAT(refusal(pb_apply(graph, "sum", &x, 1, "{axes: 0}", &result, 1)),
             mentions("expected a JSON object"));
  CHECK_THAT(refusal(pb_apply(graph, "sum", &x, 1, R"({"axes": [[0]]})", &result, 1)),
             mentions("expected an integer"));
  CHECK_THAT(refusal(pb_input(graph, "z", PB_FLOAT32, std::string(9999, '[').c_str(), &result)),
             mentions("nested too deeply"));
  CHECK_THAT(refusal(pb_apply(nullptr, "sum", &x, 1, nullptr, &result, 1)), mentions("NULL"));
  CHECK_THAT(refusal(pb_jacobian(y, nullptr, &result)), mentions("NULL"));
  CHECK_THAT(refusal(pb_var_get(w, &input)), mentions("but the array is float64[2]"));
  CHECK_THAT(refusal(pb_trainer_create(graph, "mse", "adam", R"({"beta3": 1})", 0, &trainer)),
             mentions("adam: unknown attribute"));
  CHECK_THAT(refusal(pb_trainer_create(graph, "mse", "adma", nullptr, 0, &trainer)),
             mentions("unknown optimiser"));
  CHECK_THAT(refusal(pb_parameter_init(graph, "huge", PB_FLOAT32, "[1000000, 1000000]", "normal",
                                       nullptr, &result),
                     PB_LIMIT),
             mentions("memory"));
  CHECK(result == nullptr);
  std::string elsewhere = "unread";
  std::thread([&] { elsewhere = pb_last_error(); }).join();
  CHECK(elsewhere.empty());
  CHECK(pb_version() == pullback::version());
}
