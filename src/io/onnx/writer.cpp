// From the structs of a model to its bytes.
#include <limits>
#include <protozero/pbf_writer.hpp>

#include "core/fail.hpp"
#include "io/onnx/element_type.hpp"
#include "io/onnx/fields.hpp"
#include "io/onnx/proto.hpp"
#include "io/tensors/raw_tensor.hpp"

namespace pullback::onnx {
namespace {

using protozero::pbf_writer;

// The bytes that `fill` writes. protozero's own nesting would drop a message that is empty, such as
// the shape of a scalar.
template <class Fill>
std::string encode(const Fill& fill) {
  std::string bytes;
  pbf_writer message(bytes);
  fill(message);
  return bytes;
}

void add_strings(pbf_writer& message, field::Number number, const std::vector<std::string>& list) {
  for (const std::string& item : list) message.add_string(number, item);
}

void add_opsets(pbf_writer& message, field::Number number, const Opsets& opsets) {
  for (const auto& [domain, version] : opsets) {
    pbf_writer opset(message, number);
    opset.add_string(field::opset::domain, domain);
    opset.add_int64(field::opset::version, version);
  }
}

void add_entry(pbf_writer& message, field::Number number, std::string_view key,
               std::string_view value) {
  pbf_writer entry(message, number);
  entry.add_string(field::entry::key, key.data(), key.size());
  entry.add_string(field::entry::value, value.data(), value.size());
}

// The doc string and the properties of a part of the model.
template <class Part>
void add_text(pbf_writer& message, field::Number doc, field::Number properties, const Part& part) {
  if (!part.doc.empty()) message.add_string(doc, part.doc);
  for (const auto& [key, value] : part.metadata) add_entry(message, properties, key, value);
}

void require_encodable(std::size_t bytes) {
  if (bytes <= std::numeric_limits<std::int32_t>::max()) return;
  fail(
      "the model needs {} bytes, but ONNX allows 2 GiB in one file. Name a weights file, such as "
      "\"model.onnx.data\".",
      bytes);
}

// Puts the elements of initialisers where they belong.
class DataWriter {
 public:
  explicit DataWriter(const ExternalData* external = nullptr) : external_(external) {}

  bool is_inline(const Tensor& value) const {
    return external_ == nullptr || value.byte_size() < least_external_bytes;
  }

  void add(pbf_writer& tensor, const Tensor& value) {
    const std::string_view bytes = io::bytes_of(value);
    if (is_inline(value)) {
      if (!bytes.empty()) tensor.add_bytes(field::tensor::raw_data, bytes.data(), bytes.size());
      return;
    }
    // Runtimes map each tensor into memory, which needs whole pages.
    constexpr std::size_t page = 4096;
    const std::string padding((page - offset_ % page) % page, '\0');
    external_->append(padding);
    external_->append(bytes);
    offset_ += padding.size();
    add_entry(tensor, field::tensor::external_data, "location", external_->location);
    add_entry(tensor, field::tensor::external_data, "offset", std::to_string(offset_));
    add_entry(tensor, field::tensor::external_data, "length", std::to_string(bytes.size()));
    tensor.add_int64(field::tensor::data_location, 1);
    offset_ += bytes.size();
  }

 private:
  const ExternalData* external_;
  std::size_t offset_ = 0;
};

void add_tensor(pbf_writer& message, field::Number number, const NamedTensor& stored,
                DataWriter& data) {
  const Tensor& value = stored.value;
  pbf_writer tensor(message, number);
  for (const std::int64_t extent : value.shape()) tensor.add_int64(field::tensor::dims, extent);
  tensor.add_int64(field::tensor::data_type, to_element_type(value.dtype()));
  tensor.add_string(field::tensor::name, stored.name);
  data.add(tensor, value);
  add_text(tensor, field::tensor::doc_string, field::tensor::metadata_props, stored);
  if (stored.kind)
    add_entry(tensor, field::tensor::metadata_props, kind_key,
              fmt::format("{}{}", stored.is_frozen ? frozen_prefix : "", to_string(*stored.kind)));
}

std::string encode_shape(const std::vector<Dimension>& dimensions) {
  return encode([&](pbf_writer& shape) {
    for (const Dimension& each : dimensions) {
      shape.add_message(field::shape::dim, encode([&](pbf_writer& dimension) {
                          const auto* name = std::get_if<std::string>(&each);
                          if (name == nullptr)
                            return dimension.add_int64(field::dimension::dim_value,
                                                       std::get<std::int64_t>(each));
                          if (!name->empty())
                            dimension.add_string(field::dimension::dim_param, *name);
                        }));
    }
  });
}

void add_value_infos(pbf_writer& message, field::Number number,
                     const std::vector<ValueInfo>& values) {
  for (const ValueInfo& value : values) {
    pbf_writer info(message, number);
    info.add_string(field::value_info::name, value.name);
    add_text(info, field::value_info::doc_string, field::value_info::metadata_props, value);
    if (value.element_type == 0) continue;
    pbf_writer type(info, field::value_info::type);
    pbf_writer tensor(type, field::type::tensor_type);
    tensor.add_int64(field::tensor_type::elem_type, value.element_type);
    if (value.shape) tensor.add_message(field::tensor_type::shape, encode_shape(*value.shape));
  }
}

// NOLINTBEGIN(misc-no-recursion): as deep as graphs are nested.
void add_graph(pbf_writer& message, field::Number number, const GraphProto& proto,
               DataWriter data = DataWriter());

// Writes the value, and returns the attribute's type.
std::int64_t add_attribute_value(pbf_writer& message, const Attribute& value) {
  namespace fields = field::attribute;
  namespace types = field::attribute_type;
  if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    message.add_int64(fields::i, *integer);
    return types::i;
  }
  if (const auto* number = std::get_if<double>(&value)) {
    message.add_float(fields::f, static_cast<float>(*number));
    return types::f;
  }
  if (const auto* text = std::get_if<std::string>(&value)) {
    message.add_string(fields::s, *text);
    return types::s;
  }
  if (const auto* tensor = std::get_if<Tensor>(&value)) {
    DataWriter data;
    add_tensor(message, fields::t, {"", *tensor}, data);
    return types::t;
  }
  if (const auto* graph = std::get_if<std::shared_ptr<const GraphProto>>(&value)) {
    add_graph(message, fields::g, **graph);
    return types::g;
  }
  if (const auto* integers = std::get_if<Ints>(&value)) {
    for (const std::int64_t item : *integers) message.add_int64(fields::ints, item);
    return types::ints;
  }
  if (const auto* numbers = std::get_if<std::vector<double>>(&value)) {
    for (const double item : *numbers) message.add_float(fields::floats, static_cast<float>(item));
    return types::floats;
  }
  if (const auto* texts = std::get_if<std::vector<std::string>>(&value)) {
    add_strings(message, fields::strings, *texts);
    return types::strings;
  }
  if (const auto* reference = std::get_if<AttributeReference>(&value))
    message.add_string(fields::ref_attr_name, reference->name);
  return 0;
}

void add_attributes(pbf_writer& message, field::Number number, const Attributes& attributes) {
  for (const auto& [name, value] : attributes) {
    pbf_writer attribute(message, number);
    attribute.add_string(field::attribute::name, name);
    const std::int64_t type = add_attribute_value(attribute, value);
    attribute.add_int64(field::attribute::type, type);
  }
}

void add_nodes(pbf_writer& message, field::Number number, const std::vector<NodeProto>& protos) {
  for (const NodeProto& proto : protos) {
    pbf_writer node(message, number);
    add_strings(node, field::node::input, proto.inputs);
    add_strings(node, field::node::output, proto.outputs);
    if (!proto.name.empty()) node.add_string(field::node::name, proto.name);
    node.add_string(field::node::op_type, proto.op_type);
    add_attributes(node, field::node::attribute, proto.attributes);
    if (!proto.domain.empty()) node.add_string(field::node::domain, proto.domain);
    add_text(node, field::node::doc_string, field::node::metadata_props, proto);
  }
}

void add_graph(pbf_writer& message, field::Number number, const GraphProto& proto,
               DataWriter data) {
  pbf_writer graph(message, number);
  add_nodes(graph, field::graph::node, proto.nodes);
  graph.add_string(field::graph::name, proto.name);
  for (const NamedTensor& stored : proto.initializers)
    add_tensor(graph, field::graph::initializer, stored, data);
  add_value_infos(graph, field::graph::input, proto.inputs);
  add_value_infos(graph, field::graph::output, proto.outputs);
  add_value_infos(graph, field::graph::value_info, proto.value_info);
  add_text(graph, field::graph::doc_string, field::graph::metadata_props, proto);
}
// NOLINTEND(misc-no-recursion)

void add_function(pbf_writer& message, const FunctionProto& proto) {
  pbf_writer function(message, field::model::functions);
  function.add_string(field::function::name, proto.name);
  add_strings(function, field::function::input, proto.inputs);
  add_strings(function, field::function::output, proto.outputs);
  add_nodes(function, field::function::node, proto.nodes);
  add_opsets(function, field::function::opset_import, proto.opsets);
  function.add_string(field::function::domain, proto.domain);
  add_attributes(function, field::function::attribute_proto, proto.defaults);
}

}  // namespace

std::string write_model(const ModelProto& model, const ExternalData* external) {
  const DataWriter data(external);
  // Weights that are too large are refused before they are copied.
  std::size_t inline_bytes = 0;
  for (const NamedTensor& stored : model.graph.initializers)
    inline_bytes += data.is_inline(stored.value) ? stored.value.byte_size() : 0;
  require_encodable(inline_bytes);
  std::string bytes = encode([&](pbf_writer& message) {
    message.add_int64(field::model::ir_version, model.ir_version);
    message.add_string(field::model::producer_name, model.producer);
    message.add_string(field::model::producer_version, model.producer_version);
    if (!model.domain.empty()) message.add_string(field::model::domain, model.domain);
    if (model.version != 0) message.add_int64(field::model::model_version, model.version);
    add_text(message, field::model::doc_string, field::model::metadata_props, model);
    add_graph(message, field::model::graph, model.graph, data);
    add_opsets(message, field::model::opset_import, model.opsets);
    for (const FunctionProto& function : model.functions) add_function(message, function);
  });
  require_encodable(bytes.size());
  return bytes;
}

}  // namespace pullback::onnx
