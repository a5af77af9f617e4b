#include "onnx/model_builder.hpp"

namespace pullback::testing {

TEST_CASE("QuantizeLinear rounds to even before it adds the zero point, and saturates") {
  check_onnx({"QuantizeLinear",
              {tensor({4}, {1, 3, 1000, -1000}), tensor({}, {2}), tensor({}, {1}, int8)}},
             {tensor({4}, {1, 3, 127, -128}, int8)});
  check_onnx({"QuantizeLinear", {tensor({2, 1}, {4, 4}), tensor({2}, {1, 2})}, {{"axis", 0}}},
             {tensor({2, 1}, {4, 2}, uint8)});
}

TEST_CASE("DequantizeLinear takes a scale per block, of which the last may be short") {
  OnnxCall call{
      "DequantizeLinear",
      {tensor({1, 3}, {0, 2, 3}, uint8), tensor({1, 2}, {1, 10}), tensor({1, 2}, {1, 2}, uint8)},
      {{"block_size", 2}}};
  check_onnx(call, {tensor({1, 3}, {-1, 1, 10})});
  call.attributes["block_size"] = 3;
  CHECK_THROWS_WITH(run_onnx(call, true), mentions("must have shape [1, 1]"));
}

TEST_CASE("DynamicQuantizeLinear's range includes 0, and is never empty") {
  check_onnx({"DynamicQuantizeLinear", {tensor({2}, {-510, -100})}},
             {tensor({2}, {0, 205}, uint8), tensor({}, {2}), tensor({}, {255}, uint8)});
  check_onnx({"DynamicQuantizeLinear", {tensor({1}, {0})}},
             {tensor({1}, {0}, uint8), tensor({}, {1}), tensor({}, {0}, uint8)});
}

TEST_CASE("quantised products have zero points per row, column or filter, and pad with them") {
  const Tensor a = tensor({2, 1}, {5, 9}, uint8), b = tensor({1, 2}, {3, -4}, int8);
  const Tensor rows = tensor({2}, {1, 10}, uint8), columns = tensor({2}, {1, 0}, int8);
  const Tensor one = tensor({}, {1}), zero = tensor({}, {10}, uint8);
  check_onnx({"MatMulInteger", {a, b, rows, columns}}, {tensor({2, 2}, {8, -16, -2, 4}, int32)});
  check_onnx({"QLinearMatMul", {a, tensor({2}, {1, 2}), rows, b, one, columns, one, zero}},
             {tensor({2, 2}, {18, 0, 6, 18}, uint8)});
  const Tensor x = tensor({1, 1, 1}, {12}, uint8), w = b.reshape({2, 1, 1});
  check_onnx({"ConvInteger", {x, w, zero, columns}, {{"pads", Ints{1, 0}}}},
             {tensor({1, 2, 2}, {0, 4, 0, -8}, int32)});
  check_onnx({"QLinearConv",
              {x, one, zero, w, tensor({2}, {2, 1}), columns, tensor({}, {2}), zero,
               tensor({2}, {1, 2}, int32)}},
             {tensor({1, 2, 1}, {15, 7}, uint8)});
}

TEST_CASE("ONNX Runtime's QLinear operators compute on what the codes stand for") {
  // x stands for -2 and 4. Results have steps of 0.25 from 100.
  const auto result = [](const std::string& op, const Names& inputs,
                         const onnx::Attributes& attributes = {}, const Ints& shape = {1, 2}) {
    const Graph graph = Onnx()
                            .stored("x", tensor(shape, {6, 18}, uint8))
                            .stored("s", tensor({}, {0.5}))
                            .stored("z", tensor({}, {10}, uint8))
                            .stored("ys", tensor({}, {0.25}))
                            .stored("yz", tensor({}, {100}, uint8))
                            .stored("bias", tensor({1}, {4}, int32))
                            .node(op, inputs, {"y"}, attributes, "com.microsoft")
                            .output("y")
                            .import();
    return run(graph["y"]).to_vector<double>();
  };
  const Names one = {"x", "s", "z", "ys", "yz"}, two = {"x", "s", "z", "x", "s", "z", "ys", "yz"};
  CHECK(result("QLinearAdd", two) == Numbers{84, 132});
  CHECK(result("QLinearMul", two) == Numbers{116, 164});
  CHECK(result("QLinearSigmoid", one) == Numbers{100, 104});
  CHECK(result("QLinearLeakyRelu", one, {{"alpha", 0.5}}) == Numbers{96, 116});
  CHECK(result("QLinearSoftmax", one, {{"axis", 0}, {"opset", 13}}) == Numbers{104, 104});
  CHECK(result("QLinearSoftmax", one, {{"axis", 0}, {"opset", 11}}) == Numbers{100, 104});
  CHECK(result("QLinearGlobalAveragePool", one, {}, {1, 1, 2}) == Numbers{104});
  CHECK(result("QLinearAveragePool", one, {{"kernel_shape", Ints{2}}}, {1, 1, 2}) == Numbers{104});
  CHECK(result("QLinearConcat", {"ys", "yz", "x", "s", "z", "x", "ys", "z"}, {{"axis", 1}}) ==
        Numbers{92, 116, 96, 108});
  Names product = {"x", "s", "z", "x", "s", "z", "bias"};
  CHECK(result("QGemm", product, {{"transB", 1}, {"alpha", 2.0}}) == Numbers{42});
  product.insert(product.end(), {"ys", "yz"});
  CHECK(result("QGemm", product, {{"transA", 1}}) == Numbers{120, 72, 72, 168});
}

TEST_CASE("MatMulNBits reads the low code first, and names what is wrong with a damaged node") {
  const auto model = [](const onnx::Attributes& changes, const Ints& codes = {2, 2, 1},
                        DType zeros = uint8) {
    onnx::Attributes attributes = {{"K", 3}, {"N", 2}, {"block_size", 2}};
    for (const auto& [name, value] : changes) attributes[name] = value;
    return Onnx()
        .input("x", {1, 3})
        .stored("b",
                tensor({4}, {0xf0, 0x03, 0x21, 0x0f}, uint8).rows(0, codes[0] * 2).reshape(codes))
        .stored("scales", tensor({4}, {1, 2, 3, 4}))
        .stored("zeros", tensor({2}, {0x18, 0xf0}, zeros))
        .node("MatMulNBits", {"x", "b", "scales", "zeros"}, {"y"}, attributes, "com.microsoft")
        .output("y")
        .import();
  };
  const Graph graph = model({});
  CHECK(run(graph["y"], {{graph["x"], tensor({1, 3}, {1, 10, 100})}}) == tensor({1, 2}, {462, 63}));
  CHECK_THROWS_WITH(model({{"bits", 3}}), mentions("only 4 and 8"));
  CHECK_THROWS_WITH(model({{"block_size", 0}}), mentions("block_size = 0"));
  CHECK_THROWS_WITH(model({{"N", -2}}), mentions("N = -2"));
  CHECK_THROWS_WITH(model({{"K", std::int64_t{1} << 40}}), mentions("K, N and block_size need"));
  CHECK_THROWS_WITH(model({}, {1, 2, 1}), mentions("B is uint8[1, 2, 1]"));
  CHECK_THROWS_WITH(model({}, {2, 2, 1}, float32), mentions("only uint8"));
}

}  // namespace pullback::testing
