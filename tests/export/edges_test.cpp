// The values and dtypes at which ONNX's operators differ from our ops, or are not defined.
#include <limits>

#include "export/round_trip.hpp"
#include "pullback/op_def.hpp"

namespace edges {

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr DType dtypes[] = {boolean, int8,   int16,   int32,    int64,   uint8,  uint16,
                            uint32,  uint64, float16, bfloat16, float32, float64};

// Casts saturate, so the infinities are also the extremes of the integers.
Tensor edge_values(DType dtype) {
  return tensor({16}, {0, 1, -1, 2, -2.5, 7, -7, 33, 0.25, -0.0, 1e-3, 100, inf, -inf, nan, 1},
                dtype);
}

double tolerance_of(DType dtype) {
  return dtype == float64 ? 1e-10 : dtype == float32 ? 1e-4 : dtype == float16 ? 4e-3 : 2e-2;
}

// Exports whatever `build` can make of the edge values in each dtype.
void check_dtypes(const std::string& name, const std::function<Vars(Var)>& build) {
  INFO(name);
  int checked = 0;
  for (const DType dtype : dtypes) {
    Graph graph;
    const Var x = graph.input("x", dtype, {16});
    try {
      graph.set_outputs(build(x));
    } catch (const Error&) {
      continue;
    }
    const bool is_converted = !is_floating(dtype) && is_floating(graph.outputs()[0].dtype());
    if (is_converted) continue;
    CHECK_NOTHROW(check_export(fmt::format("edges-{}-{}", name, to_string(dtype)), graph,
                               {{x, edge_values(dtype)}}, tolerance_of(dtype)));
    ++checked;
  }
  CHECK(checked > 0);
}

TEST_CASE("element-wise ops keep their edge values in every dtype") {
  for (const OpDef* op : all_ops()) {
    if (!op->loop || op->name.ends_with("cast") || op->inputs.size() > 2) continue;
    check_dtypes(op->name, [&](Var x) {
      if (op->name == "polygamma") return Vars{polygamma(unsqueeze(range(x.graph(), 4), 1), x)};
      return x.graph().apply(op->name, op->inputs.size() == 1 ? Vars{x} : Vars{unsqueeze(x, 1), x});
    });
  }
}

TEST_CASE("casts saturate, and take NaN to 0") {
  check_dtypes("cast", [](Var x) {
    Vars all;
    for (const DType dtype : dtypes) all.push_back(apply_op("cast", {x}, {{"dtype", dtype}}));
    return all;
  });
}

TEST_CASE("extremes and orders see NaN and ties as ours do, in every dtype") {
  check_dtypes("extremes", [](Var x) {
    const Var pairs = reshape(x, {8, 2});
    const Var none = narrow(pairs, 1, 0, 0);
    return Vars{max(pairs, {1}),    min(pairs, {1}),    max(none, {1}), min(none, {1}),
                argmax(pairs, {1}), argmin(pairs, {1}), argmax(x),      argmin(x)};
  });
  check_dtypes("orders", [](Var x) {
    return Vars{argsort(x), argsort(x, {.descending = true}), searchsorted(sort(x), x),
                factorize(x), nonzero(x)};
  });
  check_dtypes("maxout", [](Var x) { return Vars{maxout(x, {.groups = 2, .axis = 0})}; });
}

TEST_CASE("elements move in every dtype") {
  check_dtypes("moves", [](Var x) {
    const Var places = mod(range(x.graph(), 16), 5) - 2;
    Vars all = {pad(x, {2, -1}), pad(x, {2, 20}, {.mode = PadMode::reflect}), tile(x, {2}),
                where(places < 0, x, reverse(x)), transpose(reshape(x, {2, 8}))};
    for (const auto reduction :
         {ScatterReduction::none, ScatterReduction::max, ScatterReduction::min})
      all.push_back(scatter(x, places, x, {.reduction = reduction}));
    return all;
  });
}

TEST_CASE("integer sums and products wrap") {
  check_dtypes("wrapping", [](Var x) {
    if (is_floating(x.dtype())) throw Error("only integers wrap");
    const Var odd = x | 1;
    return Vars{sum(x), prod(odd), cumsum(x), cumprod(odd), matmul(x, x)};
  });
}

TEST_CASE("slices clamp as in Python, whatever their bounds and steps") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n"});
  const Var start = graph.input("start", int64, {1});
  const Var end = graph.input("end", int64, {1});
  const Var step = graph.input("step", int64, {1});
  graph.set_outputs(
      {slice(x, start, end, {}, step), slice(x, 0, -9, to_front, -1), slice(x, 0, -1, to_end, -1)});
  int count = 0;
  for (const std::int64_t from : {-9, -1, 9}) {
    for (const std::int64_t to : {to_front, std::int64_t{1}, to_end}) {
      for (const std::int64_t by : {-2, 1}) {
        check_export(fmt::format("edges-slice-{}", count++), graph,
                     {{x, tensor({3}, {1, 2, 3})},
                      {start, Sampler::list({from})},
                      {end, Sampler::list({to})},
                      {step, Sampler::list({by})}},
                     0);
      }
    }
  }
}

TEST_CASE("formulas keep their relative accuracy where the obvious ones cancel") {
  for (const DType dtype : {float32, float64}) {
    Graph graph;
    const Var tiny = graph.input("tiny", dtype, {3});
    const Var far = graph.input("far", dtype, {3});
    graph.set_outputs(
        {expm1(tiny) / tiny, log1p(tiny) / tiny, log(erfc(far)), hypot(1e30 * far, 1e30) / 1e30});
    check_export(fmt::format("edges-accuracy-{}", to_string(dtype)), graph,
                 {{tiny, tensor({3}, {1e-20, -3e-7, 1e-3}, dtype)},
                  {far, tensor({3}, {1.3, 2.1, 8}, dtype)}},
                 dtype == float32 ? 1e-6 : 1e-13);
  }
}

TEST_CASE("the first of equal maxima wins a pooling window, and padding never does") {
  Graph graph;
  const Var x = graph.input("x", float32, {1, 1, 6});
  const Var dy = graph.input("dy", float32, {1, 1, 7});
  graph.set_outputs({grad(max_pool(x, {.kernel = {2}, .strides = {1}, .pads = {1}}), x, dy)});
  check_export("edges-max_pool", graph,
               {{x, tensor({1, 1, 6}, {-inf, -inf, 3, 3, nan, inf})},
                {dy, tensor({1, 1, 7}, {1, 2, 4, 8, 16, 32, 64})}},
               0);
}

}  // namespace edges
