#include <complex>
#include <numbers>

#include "onnx/model_builder.hpp"

namespace pullback::testing {

TEST_CASE("DFT of a long signal, which is done in stages, equals the defining sum") {
  constexpr int n = 66;
  const Tensor x = wave({n, 2});
  const Numbers parts = x.to_vector<double>();
  Numbers spectrum;
  for (int k = 0; k < n; ++k) {
    std::complex<double> total;
    for (std::size_t j = 0; j < n; ++j) {
      const double angle = -2 * std::numbers::pi * static_cast<double>(j) * k / n;
      total += std::complex(parts[2 * j], parts[2 * j + 1]) * std::polar(1.0, angle);
    }
    spectrum.insert(spectrum.end(), {total.real(), total.imag()});
  }
  check_onnx({"DFT", {x}}, {tensor({n, 2}, spectrum)});
  check_onnx({"DFT", {tensor({n, 2}, spectrum)}, {{"inverse", 1}}}, {x});
}

TEST_CASE("DFT pads to its length, and gives or takes one side of a real signal's spectrum") {
  const Tensor half = tensor({3, 1, 2}, {6, 0, -2, -2, 2, 0});
  const auto scalar = [](std::int64_t value) { return Tensor::scalar(value); };
  check_onnx({"DFT", {tensor({3, 1, 1}, {1, 2, 3}), scalar(4), scalar(-3)}, {{"onesided", 1}}},
             {half});
  check_onnx({"DFT", {half}, {{"onesided", 1}, {"inverse", 1}, {"axis", 0}}, 17},
             {tensor({4, 1, 1}, {1, 2, 3, 0})});
  for (const bool fed : {false, true})
    CHECK_THROWS_AS(run_onnx({"DFT", {half, std::nullopt, scalar(-1)}}, fed), Error);
}

TEST_CASE("STFT transforms windowed frames, of a signal with or without its last axis") {
  for (const Ints& shape : {Ints{1, 5, 1}, Ints{1, 5}}) {
    check_onnx({"STFT", {tensor(shape, {1, 2, 3, 4, 5}), Tensor::scalar(2), tensor({2}, {1, 10})}},
               {tensor({1, 2, 2, 2}, {21, 0, -19, 0, 43, 0, -37, 0})});
  }
}

TEST_CASE("windows are periodic by default, and mel filters are triangles") {
  check_onnx({"HannWindow", {Tensor::scalar(4)}}, {tensor({4}, {0, 0.5, 1, 0.5})});
  check_onnx({"BlackmanWindow", {Tensor::scalar(5)}, {{"periodic", 0}}},
             {tensor({5}, {0, 0.34, 1, 0.34, 0})});
  check_onnx({"HammingWindow", {Tensor::scalar(2)}}, {tensor({2}, {4.0 / 46, 1})});
  // The corners are at 0, 700 and 2100 hertz, which fall in bins 0, 1 and 4.
  check_onnx({"MelWeightMatrix",
              {Tensor::scalar(1), Tensor::scalar(8), Tensor::scalar(4500), tensor({}, {0}),
               tensor({}, {4900})}},
             {tensor({5, 1}, {0, 1, 2.0 / 3, 1.0 / 3, 0})});
}

}  // namespace pullback::testing
