#include <cmath>
#include <limits>

#include "io/scratch.hpp"
#include "pullback/pullback.hpp"
#include "support/catch.hpp"
#include "support/run.hpp"

using namespace pullback;

namespace {

// The mean of the data, as an input of that shape sees it.
double mean_through(const Shape& input, const Tensor& values, std::int64_t batch_size = 0) {
  Graph graph;
  const Var x = graph.input("x", float32, input);
  return evaluate(graph, x, {{"x", values, "x.npy"}}, {batch_size}).loss;
}

}  // namespace

TEST_CASE("data of unequal length is refused, with both files named") {
  CHECK_THROWS_WITH(Dataset({{"x", Tensor(float32, {5, 2}), "x.npy"},
                             {"target", Tensor(int64, {4}), "labels.npy"}}),
                    mentions("labels.npy (\"target\") has 4 rows, but x.npy (\"x\") has 5"));
}

TEST_CASE("a data set needs rows and distinct names") {
  const Tensor rows(float32, {2});
  CHECK_THROWS_WITH(Dataset(std::vector<Dataset::Column>()), mentions("at least one"));
  CHECK_THROWS_WITH(Dataset({{"x", Tensor(float32, {0, 2})}}), mentions("no rows"));
  CHECK_THROWS_WITH(Dataset({{"x", Tensor::scalar(1.0)}}), mentions("no rows"));
  CHECK_THROWS_WITH(Dataset({{"x", rows}, {"x", rows}}), mentions("the same input"));
}

TEST_CASE("rows gain and lose axes of extent 1 to fit their input") {
  const Tensor values =
      Tensor::from<std::uint8_t>({2, 2, 3}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 17});
  CHECK(mean_through({"batch", 1, 2, 3}, values) == 6);
  CHECK(mean_through({"batch", 2, 3, 1}, values) == 6);
  CHECK(mean_through({"batch", 1, "h", "w"}, values) == 6);
  CHECK(mean_through({"batch", 1, 2, 3}, values.reshape({2, 2, 3, 1})) == 6);
  CHECK(mean_through({"batch"}, values.reshape({12, 1})) == 6);
  CHECK(mean_through({"batch", 1}, values.reshape({12}), 1) == 6);
  for (const Shape& other : {Shape{"batch", 3, 2}, Shape{"batch", 6}, Shape{"batch", 2, 3, 4}}) {
    CHECK_THROWS_WITH(mean_through(other, values),
                      mentions("x.npy (\"x\"): the rows of uint8[2, 2, 3] do not fit"));
  }
}

TEST_CASE("a model with a fixed batch size gets that size, or an error") {
  const Tensor values = Tensor::from<float>({4}, {1, 2, 3, 6});
  CHECK(mean_through({2}, values) == 3);
  CHECK_THROWS_WITH(mean_through({2}, values, 4), mentions("every batch must have 2 rows"));
  CHECK_THROWS_WITH(mean_through({3}, values), mentions("every batch must have 3 rows"));
  CHECK_THROWS_WITH(mean_through({}, values), mentions("no first axis"));
}

TEST_CASE("data is converted from float to float, or if no value changes") {
  CHECK(convert_data(Tensor::scalar(0.1), float32) == Tensor::scalar(0.1F));
  CHECK(convert_data(Tensor::scalar(3.0), int64) == Tensor::scalar<std::int64_t>(3));
  CHECK(convert_data(Tensor::scalar(1 << 24), float32) == Tensor::scalar(0x1p24F));
  CHECK(convert_data(Tensor::scalar<std::int64_t>(1), boolean) == Tensor::scalar(true));
}

TEST_CASE("a conversion that would round, wrap or saturate is refused") {
  const std::vector<std::pair<Tensor, DType>> lossy = {
      {Tensor::scalar(0.5), int64},
      {Tensor::scalar(NAN), int32},
      {Tensor::scalar(0x1p63), int64},
      {Tensor::scalar((1 << 24) + 1), float32},
      {Tensor::scalar(std::numeric_limits<std::int64_t>::max()), float64},
      {Tensor::scalar<std::int8_t>(-1), uint64},
      {Tensor::scalar<std::uint8_t>(200), int8},
      {Tensor::scalar<std::int16_t>(257), bfloat16},
      {Tensor::scalar(2), boolean}};
  for (const auto& [value, dtype] : lossy) {
    CHECK_THROWS_WITH(convert_data(value, dtype), mentions("does not hold the value"));
  }
}

TEST_CASE("a value that its input cannot hold is named with its file and row") {
  Tensor values(int32, {400, 2});
  values.mutable_values<std::int32_t>()[601] = (1 << 24) + 1;
  CHECK_THROWS_WITH(mean_through({"batch", 2}, values),
                    mentions("x.npy") && mentions("16777217 in row 300"));
}

TEST_CASE_METHOD(Scratch, "data from files is named after them") {
  save_tensors({{"x", Tensor(float32, {3, 2})}, {"target", Tensor(int64, {3})}},
               *this / "all.safetensors");
  CHECK(load_dataset(*this / "all.safetensors").size() == 3);
  save_tensor(Tensor(float32, {4}), *this / "x.npy");
  CHECK_THROWS_WITH(Dataset({load_column("x", *this / "x.npy"), {"target", Tensor(int64, {3})}}),
                    mentions("x.npy (\"x\") has 4, so row 3 is incomplete"));
}

TEST_CASE("some rows of a data set are a data set, whether they are stored or made") {
  struct Counting : DataSource {
    std::int64_t size() const override { return 10; }
    std::vector<Dataset::Column> read(std::span<const std::int64_t> rows, std::int64_t) override {
      return {{"x", Tensor::from<std::int64_t>({std::ssize(rows)}, rows)}};
    }
  };
  Graph graph;
  const Var x = graph.input("x", float64, {"batch"});
  const Dataset stored = {{"x", Tensor::from<double>({10}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9})}};
  for (const Dataset& data : {stored, Dataset(std::make_shared<Counting>())}) {
    CHECK(evaluate(graph, x, data.rows(2, 9).rows(3, 7)).loss == 6.5);
    CHECK_THROWS_WITH(data.rows(4, 11), mentions("10 rows has none from 4 up to 11"));
    CHECK_THROWS_WITH(data.rows(4, 4), mentions("has none"));
  }
}
