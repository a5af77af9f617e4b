#include <limits>

#include "onnx/model_builder.hpp"

namespace pullback::testing {

TEST_CASE("Div truncates integers, and Mod follows the divisor or with fmod the dividend") {
  const Tensor a = tensor({2}, {-7, 7}, int32), b = tensor({2}, {2, -2}, int32);
  check_onnx({"Div", {a, b}}, {tensor({2}, {-3, -3}, int32)});
  check_onnx({"Mod", {a, b}}, {tensor({2}, {1, -1}, int32)});
  check_onnx({"Mod", {a, b}, {{"fmod", 1}}}, {tensor({2}, {-1, 1}, int32)});
}

TEST_CASE("Pow has the dtype of its base") {
  check_onnx({"Pow", {tensor({2}, {2, 9}, int32), tensor({2}, {3, 0.5})}},
             {tensor({2}, {8, 3}, int32)});
  check_onnx({"Pow", {tensor({1}, {-2}), tensor({}, {3}, uint64)}}, {tensor({1}, {-8})});
}

TEST_CASE("Clip takes its bounds from attributes before opset 11, and from inputs since") {
  const Tensor x = tensor({3}, {-2, 0, 2});
  check_onnx({"Clip", {x}, {{"min", -1.0}}, 10}, {tensor({3}, {-1, 0, 2})});
  check_onnx({"Clip", {x, {}, tensor({}, {1})}, {}, 11}, {tensor({3}, {-2, 0, 1})});
}

TEST_CASE("IsInf detects the signs that it is asked for") {
  const double inf = std::numeric_limits<double>::infinity();
  check_onnx({"IsInf", {tensor({3}, {-inf, 1, inf})}, {{"detect_positive", 0}}},
             {tensor({3}, {1, 0, 0}, boolean)});
}

}  // namespace pullback::testing
