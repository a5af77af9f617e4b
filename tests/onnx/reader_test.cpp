#include <protozero/pbf_writer.hpp>

#include "io/onnx/fields.hpp"
#include "io/onnx/tensor_reader.hpp"
#include "io/scratch.hpp"
#include "onnx/model_builder.hpp"

namespace pullback::testing {
namespace {

namespace tensor_field = onnx::field::tensor;
using protozero::pbf_writer;

// A TensorProto named "w", whose data `fill` writes.
std::string tensor_bytes(DType dtype, const Ints& shape,
                         const std::function<void(pbf_writer&)>& fill) {
  std::string bytes;
  pbf_writer message(bytes);
  message.add_packed_int64(tensor_field::dims, shape.begin(), shape.end());
  message.add_int64(tensor_field::data_type, onnx::to_element_type(dtype));
  message.add_string(tensor_field::name, "w");
  fill(message);
  return bytes;
}

std::string integer_bytes(DType dtype, const Ints& shape, onnx::field::Number number,
                          const Ints& items) {
  return tensor_bytes(dtype, shape, [&](pbf_writer& message) {
    message.add_packed_int64(number, items.begin(), items.end());
  });
}

std::string external_tensor(const std::map<std::string, std::string>& entries) {
  return tensor_bytes(uint8, {2}, [&](pbf_writer& message) {
    message.add_int64(tensor_field::data_location, 1);
    for (const auto& [key, value] : entries) {
      pbf_writer entry(message, tensor_field::external_data);
      entry.add_string(onnx::field::entry::key, key);
      entry.add_string(onnx::field::entry::value, value);
    }
  });
}

Tensor decoded(const std::string& bytes, const std::filesystem::path& model = {}) {
  return onnx::TensorReader(model).dense(bytes).value;
}

}  // namespace

TEST_CASE("tensors are read from typed lists, packed or not") {
  CHECK(decoded(integer_bytes(int8, {2}, tensor_field::int32_data, {-3, 4})) ==
        tensor({2}, {-3, 4}, int8));
  CHECK(decoded(integer_bytes(float16, {}, tensor_field::int32_data, {0xc100})) ==
        tensor({}, {-2.5}, float16));
  CHECK(decoded(integer_bytes(uint32, {1}, tensor_field::uint64_data, {4'000'000'000})) ==
        tensor({1}, {4e9}, uint32));
  const Numbers packed = {0.1, 2};
  CHECK(decoded(tensor_bytes(float64, {2}, [&](pbf_writer& message) {
          message.add_packed_double(tensor_field::double_data, packed.begin(), packed.end());
        })) == tensor({2}, packed, float64));
  CHECK(decoded(tensor_bytes(float32, {2}, [](pbf_writer& message) {
          message.add_float(tensor_field::float_data, 1.5);
          message.add_float(tensor_field::float_data, -1);
        })) == tensor({2}, {1.5, -1}));
}

TEST_CASE("a tensor whose shape its data does not fill is an error") {
  for (const Ints& shape :
       {Ints{3}, Ints{1}, Ints{-2}, Ints{1LL << 40}, Ints{1LL << 40, 1LL << 40}}) {
    CHECK_THROWS_WITH(decoded(integer_bytes(int64, shape, tensor_field::int64_data, {1, 2})),
                      mentions("tensor \"w\": "));
  }
}

TEST_CASE("sparse tensors are made dense, from positions or coordinates") {
  const auto dense = [](const Ints& shape, const Ints& indices) {
    std::string bytes;
    pbf_writer message(bytes);
    message.add_message(onnx::field::sparse_tensor::values,
                        integer_bytes(int32, {2}, tensor_field::int32_data, {7, 8}));
    message.add_message(onnx::field::sparse_tensor::indices,
                        integer_bytes(int64, shape, tensor_field::int64_data, indices));
    for (const int extent : {2, 3}) message.add_int64(onnx::field::sparse_tensor::dims, extent);
    return onnx::TensorReader("").sparse(bytes).value;
  };
  const Tensor expected = tensor({2, 3}, {0, 7, 0, 0, 0, 8}, int32);
  CHECK(dense({2}, {1, 5}) == expected);
  CHECK(dense({2, 2}, {0, 1, 1, 2}) == expected);
  CHECK_THROWS_WITH(dense({2}, {1, 6}), mentions("out of range"));
}

TEST_CASE("external data is read from the model's folder, and from nowhere else") {
  const Scratch scratch;
  std::filesystem::create_directory(scratch / "model");
  const auto model = scratch.write("model/m.onnx", "");
  const auto outside = scratch.write("outside", "ab");
  scratch.write("model/data", "\1\2\3\4");
  std::filesystem::create_symlink(outside, scratch / "model/link");

  CHECK(decoded(external_tensor({{"location", "data"}, {"offset", "1"}, {"length", "2"}}), model) ==
        tensor({2}, {2, 3}, uint8));
  CHECK(decoded(external_tensor({{"location", "./data"}}), model) == tensor({2}, {1, 2}, uint8));
  for (const std::string& location :
       Names{"../outside", "x/../../outside", outside.string(), "link", ""}) {
    CHECK_THROWS_WITH(decoded(external_tensor({{"location", location}}), model),
                      mentions("lie inside it"));
  }
  CHECK_THROWS_WITH(decoded(external_tensor({{"location", "data"}, {"offset", "3"}}), model),
                    mentions("cut short"));
  CHECK_THROWS_WITH(decoded(external_tensor({{"location", "data"}, {"offset", "-1"}}), model),
                    mentions("not a number"));
  CHECK_THROWS_WITH(decoded(external_tensor({{"location", "data"}})),
                    mentions("from its own file"));
}

TEST_CASE("a model file that is cut anywhere is an error, and no damaged byte is a crash") {
  const std::string bytes = Onnx()
                                .input("x", {"n", 2})
                                .stored("w", tensor({2}, {1, 2}))
                                .node("Add", {"x", "w"}, {"y"})
                                .output("y")
                                .bytes();
  const Scratch scratch;
  CHECK(load_model(scratch.write("m.onnx", bytes))["y"].shape() == Shape{"n", 2});
  scratch.check_every_cut("m.onnx", bytes, [](const auto& path) { return load_model(path); });
  std::size_t refused = 0;
  for (std::size_t i = 0; i < bytes.size() * 8; ++i) {
    std::string damaged = bytes;
    damaged[i / 8] = static_cast<char>(damaged[i / 8] ^ 1 << i % 8);
    try {
      from_onnx(damaged);
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > bytes.size());
}

TEST_CASE("an exporter's notes on the graph and its values are read") {
  namespace field = onnx::field;
  const auto add_note = [](pbf_writer& message, field::Number number, const char* text) {
    pbf_writer entry(message, number);
    entry.add_string(field::entry::key, "key");
    entry.add_string(field::entry::value, text);
  };
  std::string bytes;
  pbf_writer model(bytes);
  pbf_writer(model, field::model::opset_import).add_int64(field::opset::version, 18);
  {
    pbf_writer graph(model, field::model::graph);
    add_note(graph, field::graph::metadata_props, "of the graph");
    pbf_writer value(graph, field::graph::value_info);
    add_note(value, field::value_info::metadata_props, "of a value");
  }
  const onnx::GraphProto graph = onnx::read_model(bytes).graph;
  CHECK(graph.metadata.at("key") == "of the graph");
  CHECK(graph.value_info.at(0).metadata.at("key") == "of a value");
}

}  // namespace pullback::testing
