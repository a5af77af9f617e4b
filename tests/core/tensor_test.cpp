#include "pullback/tensor.hpp"

#include "pullback/limits.hpp"
#include "support/run.hpp"

using namespace pullback;

TEST_CASE("a copy of a tensor shares memory until one is written") {
  const Tensor original = Tensor::from<float>({2}, {1, 2});
  Tensor copy = original;
  CHECK(copy.data() == original.data());
  copy.mutable_values<float>()[0] = 9;
  CHECK(original.values<float>()[0] == 1);
  CHECK(copy.values<float>()[0] == 9);
}

TEST_CASE("borrowed memory is written through only if it is writable") {
  float memory[] = {1, 2};
  Tensor::borrow(float32, {2}, memory).mutable_values<float>()[0] = 5;
  Tensor::borrow(float32, {2}, std::as_const(memory)).mutable_values<float>()[1] = 6;
  CHECK(memory[0] == 5);
  CHECK(memory[1] == 2);
  CHECK(Tensor::borrow(float32, {2}, memory).owned().data() != memory);
}

TEST_CASE("memory is borrowed only as a dtype that its pointer can hold") {
  std::vector<double> doubles = {1, 2};
  const std::vector<std::int32_t> integers = {1, 2};
  CHECK_THROWS_WITH(Tensor::borrow(float32, {2}, doubles.data()), mentions("float64 as float32"));
  CHECK_THROWS_WITH(Tensor::borrow(float32, {2}, integers.data()), mentions("int32 as float32"));
  CHECK_THROWS_WITH(Tensor::borrow(int64, {1}, integers.data()), mentions("int32 as int64"));
  CHECK(Tensor::borrow(float64, {2}, doubles.data()) == Tensor::from({2}, doubles));
  const std::uint16_t one = 0x3c00;
  CHECK(Tensor::borrow(float16, {}, &one).item() == 1);
}

TEST_CASE("the values of a temporary tensor last as long as a loop over them") {
  const std::int64_t before = memory_in_use();
  for (const float value : Tensor::full(float32, {2}, 7).values<float>()) {
    CHECK(memory_in_use() == before + 8);
    CHECK(value == 7);
  }
  CHECK(memory_in_use() == before);
}

TEST_CASE("tensors print nested, and long ones abridged") {
  CHECK(to_string(Tensor::from<std::int8_t>({2, 2}, {1, 2, 3, -4})) ==
        "int8[2, 2] [[1, 2], [3, -4]]");
  CHECK(to_string(Tensor::scalar(0.1F)) == "float32[] 0.1");
  CHECK(to_string(Tensor(int32, {500})) == "int32[500] [0, 0, 0, ..., 0, 0, 0]");
}

TEST_CASE("misuse of a tensor is an error") {
  CHECK_THROWS_WITH(Tensor::from<float>({3}, {1, 2}), mentions("3 elements, but 2 values"));
  CHECK_THROWS_WITH(Tensor(float32, {2}).values<double>(), mentions("not float64"));
  CHECK_THROWS_WITH(Tensor(float32, {2}).item(), mentions("one element"));
  CHECK_THROWS_WITH(Tensor(float32, {-1}), mentions("negative"));
  CHECK_THROWS_WITH(Tensor(float32, {1LL << 40, 1LL << 40}), mentions("too large"));
}

TEST_CASE("rows of a tensor share its memory until one of the two is written to") {
  const Tensor whole = Tensor::from<std::int16_t>({3, 2}, {1, 2, 3, 4, 5, 6});
  Tensor part = whole.rows(1, 3);
  CHECK(part == Tensor::from<std::int16_t>({2, 2}, {3, 4, 5, 6}));
  CHECK(part.data() == &whole.values<std::int16_t>()[2]);
  part.mutable_values<std::int16_t>()[0] = 0;
  CHECK(whole.values<std::int16_t>()[2] == 3);
  CHECK(whole.rows(3, 3).shape() == Ints{0, 2});
  CHECK_THROWS_WITH(whole.rows(2, 4), mentions("int16[3, 2] has no rows from 2 up to 4"));
  CHECK_THROWS_WITH(whole.rows(-1, 1), mentions("no rows"));
  CHECK_THROWS_WITH(Tensor::scalar(1).rows(0, 0), mentions("no rows"));
}
