// From the bytes of a model to its structs.
#include "core/limits.hpp"
#include "io/onnx/element_type.hpp"
#include "io/onnx/message.hpp"
#include "io/onnx/proto.hpp"
#include "io/onnx/tensor_reader.hpp"

namespace pullback::onnx {
namespace {

std::string read_domain(Message& message) {
  const std::string_view domain = message.bytes();
  return std::string(domain == "ai.onnx" ? "" : domain);
}

std::string with_overload(const std::string& name, std::string_view overload) {
  return overload.empty() ? name : fmt::format("{}:{}", name, overload);
}

void read_opset(std::string_view bytes, Opsets& opsets) {
  std::string domain;
  std::int64_t version = 0;
  for (Message message(bytes); message.next();) {
    if (message.is(field::opset::domain)) domain = read_domain(message);
    if (message.is(field::opset::version)) version = message.integer();
  }
  opsets[domain] = std::max(opsets[domain], version);
}

void read_property(std::string_view bytes, Properties& properties) {
  const auto [key, value] = read_entry(bytes);
  properties[std::string(key)] = value;
}

std::vector<Dimension> read_shape(std::string_view bytes) {
  std::vector<Dimension> shape;
  for (Message list(bytes); list.next();) {
    if (!list.is(field::shape::dim)) continue;
    Dimension& dimension = shape.emplace_back();
    check_rank(shape.size());
    for (Message message(list.bytes()); message.next();) {
      if (message.is(field::dimension::dim_value)) dimension = message.integer();
      if (message.is(field::dimension::dim_param)) dimension = std::string(message.bytes());
    }
  }
  return shape;
}

void read_type(std::string_view bytes, ValueInfo& value) {
  for (Message type(bytes); type.next();) {
    if (type.is(field::type::denotation)) continue;
    value.is_tensor = type.is(field::type::tensor_type);
    if (!value.is_tensor) return;
    for (Message message(type.bytes()); message.next();) {
      if (message.is(field::tensor_type::elem_type)) value.element_type = message.integer();
      if (message.is(field::tensor_type::shape)) value.shape = read_shape(message.bytes());
    }
  }
}

ValueInfo read_value_info(std::string_view bytes) {
  ValueInfo value;
  for (Message message(bytes); message.next();) {
    if (message.is(field::value_info::name)) value.name = message.bytes();
    if (message.is(field::value_info::doc_string)) value.doc = message.bytes();
    if (message.is(field::value_info::type)) read_type(message.bytes(), value);
    if (message.is(field::value_info::metadata_props))
      read_property(message.bytes(), value.metadata);
  }
  return value;
}

// What an attribute holds when its value is left out, as a zero or an empty list may be.
Attribute empty_attribute(std::int64_t type) {
  namespace types = field::attribute_type;
  if (type == types::f) return 0.0;
  if (type == types::i) return std::int64_t{0};
  if (type == types::s) return std::string();
  if (type == types::floats) return std::vector<double>();
  if (type == types::ints) return Ints();
  if (type == types::strings) return std::vector<std::string>();
  return {};
}

template <class List>
List& list_in(Attribute& value) {
  return std::holds_alternative<List>(value) ? std::get<List>(value) : value.emplace<List>();
}

// The last field of that number, which holds a message. Empty if there is none.
std::string_view field_of(std::string_view bytes, field::Number number) {
  std::string_view found;
  for (Message message(bytes); message.next();) {
    if (message.is(number)) found = message.bytes();
  }
  return found;
}

// What a TensorProto says beside its elements.
struct TensorHeader {
  std::string name, doc;
  std::int64_t element_type = 0;
  Properties metadata;
};

TensorHeader read_tensor_header(std::string_view bytes) {
  TensorHeader header;
  for (Message message(bytes); message.next();) {
    if (message.is(field::tensor::name)) header.name = message.bytes();
    if (message.is(field::tensor::doc_string)) header.doc = message.bytes();
    if (message.is(field::tensor::data_type)) header.element_type = message.integer();
    if (message.is(field::tensor::metadata_props)) read_property(message.bytes(), header.metadata);
  }
  header.metadata.erase(std::string(kind_key));
  return header;
}

// NOLINTBEGIN(misc-no-recursion): graphs nest, to a bounded depth.

// Checks the limits on nodes and nesting in one pass over the bytes, which allocates nothing.
class NodeCounter {
 public:
  void add_model(std::string_view bytes) {
    for (Message message(bytes); message.next();) {
      if (message.is(field::model::graph)) add_nodes(message.bytes(), field::graph::node, 0);
      if (message.is(field::model::functions)) add_nodes(message.bytes(), field::function::node, 0);
    }
  }

 private:
  void add_nodes(std::string_view bytes, field::Number number, int depth) {
    check_nesting(depth);
    for (Message message(bytes); message.next();) {
      if (message.is(number)) add_node(message.bytes(), depth);
    }
  }

  void add_node(std::string_view bytes, int depth) {
    std::int64_t outputs = 0;
    for (Message message(bytes); message.next();) {
      if (message.is(field::node::output)) ++outputs;
      if (!message.is(field::node::attribute)) continue;
      for (Message attribute(message.bytes()); attribute.next();) {
        if (attribute.is(field::attribute::g))
          add_nodes(attribute.bytes(), field::graph::node, depth + 1);
      }
    }
    check_nodes(count_ += std::max<std::int64_t>(outputs, 1));
  }

  std::int64_t count_ = 0;
};

class ModelReader {
 public:
  explicit ModelReader(TensorReader tensors) : tensors_(std::move(tensors)) {}

  ModelProto model(std::string_view bytes) {
    ModelProto model;
    bool has_graph = false;
    for (Message message(bytes); next(message);) {
      has_graph = has_graph || message.is(field::model::graph);
      if (message.is(field::model::ir_version)) model.ir_version = message.integer();
      if (message.is(field::model::producer_name)) model.producer = message.bytes();
      if (message.is(field::model::producer_version)) model.producer_version = message.bytes();
      if (message.is(field::model::domain)) model.domain = message.bytes();
      if (message.is(field::model::model_version)) model.version = message.integer();
      if (message.is(field::model::doc_string)) model.doc = message.bytes();
      if (message.is(field::model::metadata_props)) read_property(message.bytes(), model.metadata);
      if (message.is(field::model::opset_import)) read_opset(message.bytes(), model.opsets);
      if (message.is(field::model::graph)) model.graph = graph(message.bytes(), 0);
      if (message.is(field::model::functions)) model.functions.push_back(function(message.bytes()));
    }
    if (!has_graph || model.opsets.empty()) {
      fail("this is not an ONNX model, or it is cut short: it has no {}.",
           has_graph ? "opset" : "graph");
    }
    return model;
  }

 private:
  // Two bytes of a file can stand for a struct of a hundred times that.
  bool next(Message& message) {
    constexpr std::size_t typical_struct = 128;
    structs_.add(typical_struct);
    return message.next();
  }

  GraphProto graph(std::string_view bytes, int depth) {
    check_nesting(depth);
    GraphProto graph;
    for (Message message(bytes); next(message);) {
      if (message.is(field::graph::name)) graph.name = message.bytes();
      if (message.is(field::graph::doc_string)) graph.doc = message.bytes();
      if (message.is(field::graph::node)) add_node(message.bytes(), depth, graph);
      if (message.is(field::graph::input)) graph.inputs.push_back(read_value_info(message.bytes()));
      if (message.is(field::graph::output))
        graph.outputs.push_back(read_value_info(message.bytes()));
      if (message.is(field::graph::value_info))
        graph.value_info.push_back(read_value_info(message.bytes()));
      if (message.is(field::graph::metadata_props)) read_property(message.bytes(), graph.metadata);
      if (message.is(field::graph::initializer)) add_initializer(message.bytes(), false, graph);
      if (message.is(field::graph::sparse_initializer))
        add_initializer(message.bytes(), true, graph);
    }
    return graph;
  }

  void add_initializer(std::string_view bytes, bool is_sparse, GraphProto& graph) {
    TensorHeader header =
        read_tensor_header(is_sparse ? field_of(bytes, field::sparse_tensor::values) : bytes);
    if (lacks_dtype(header.element_type) && (is_sparse || !byte_for_4_bits(header.element_type))) {
      Unreadable& tensor = graph.unreadable[header.name] = {header.element_type};
      for (Message message(bytes); next(message);) {
        if (message.is(field::tensor::string_data)) tensor.texts.emplace_back(message.bytes());
      }
      return;
    }
    NamedTensor& stored =
        graph.initializers.emplace_back(is_sparse ? tensors_.sparse(bytes) : tensors_.dense(bytes));
    stored.doc = std::move(header.doc);
    stored.metadata = std::move(header.metadata);
  }

  void add_node(std::string_view bytes, int depth, GraphProto& graph) {
    if (field_of(bytes, field::node::op_type) == "Constant") {
      const TensorHeader header = read_tensor_header(
          field_of(field_of(bytes, field::node::attribute), field::attribute::t));
      if (lacks_dtype(header.element_type)) {
        graph.unreadable.emplace(field_of(bytes, field::node::output),
                                 Unreadable{header.element_type});
        return;
      }
    }
    graph.nodes.push_back(node(bytes, depth));
  }

  FunctionProto function(std::string_view bytes) {
    FunctionProto function;
    std::string_view overload;
    for (Message message(bytes); next(message);) {
      if (message.is(field::function::name)) function.name = message.bytes();
      if (message.is(field::function::domain)) function.domain = read_domain(message);
      if (message.is(field::function::overload)) overload = message.bytes();
      if (message.is(field::function::input)) function.inputs.emplace_back(message.bytes());
      if (message.is(field::function::output)) function.outputs.emplace_back(message.bytes());
      if (message.is(field::function::node)) function.nodes.push_back(node(message.bytes(), 0));
      if (message.is(field::function::opset_import)) read_opset(message.bytes(), function.opsets);
      if (message.is(field::function::attribute_proto))
        add_attribute(message.bytes(), 0, function.defaults);
    }
    function.name = with_overload(function.name, overload);
    return function;
  }

  NodeProto node(std::string_view bytes, int depth) {
    NodeProto node;
    std::string_view overload;
    for (Message message(bytes); next(message);) {
      if (message.is(field::node::op_type)) node.op_type = message.bytes();
      if (message.is(field::node::name)) node.name = message.bytes();
      if (message.is(field::node::domain)) node.domain = read_domain(message);
      if (message.is(field::node::overload)) overload = message.bytes();
      if (message.is(field::node::doc_string)) node.doc = message.bytes();
      if (message.is(field::node::metadata_props)) read_property(message.bytes(), node.metadata);
      if (message.is(field::node::input)) node.inputs.emplace_back(message.bytes());
      if (message.is(field::node::output)) node.outputs.emplace_back(message.bytes());
      if (message.is(field::node::attribute))
        add_attribute(message.bytes(), depth, node.attributes);
    }
    node.op_type = with_overload(node.op_type, overload);
    return node;
  }

  void add_attribute(std::string_view bytes, int depth, Attributes& attributes) {
    namespace fields = field::attribute;
    std::string name, reference;
    std::int64_t type = 0;
    Attribute value;
    for (Message message(bytes); message.next();) {
      if (message.is(fields::name)) name = message.bytes();
      if (message.is(fields::type)) type = message.integer();
      if (message.is(fields::ref_attr_name)) reference = message.bytes();
      if (message.is(fields::i)) value = message.integer();
      if (message.is(fields::f)) value = static_cast<double>(message.number());
      if (message.is(fields::s)) value = std::string(message.bytes());
      if (message.is(fields::t)) value = tensors_.dense(message.bytes()).value;
      if (message.is(fields::sparse_tensor)) value = tensors_.sparse(message.bytes()).value;
      if (message.is(fields::g))
        value = std::make_shared<const GraphProto>(graph(message.bytes(), depth + 1));
      if (message.is(fields::ints)) message.append_integers(list_in<Ints>(value));
      if (message.is(fields::floats))
        message.append_numbers<float>(list_in<std::vector<double>>(value));
      if (message.is(fields::strings))
        list_in<std::vector<std::string>>(value).emplace_back(message.bytes());
    }
    if (value.index() == 0) value = empty_attribute(type);
    if (!reference.empty()) value = AttributeReference{reference};
    if (!attributes.emplace(name, std::move(value)).second)
      fail("a node has the attribute {} twice.", name);
  }

  TensorReader tensors_;
  io::SizeTally structs_;
};
// NOLINTEND(misc-no-recursion)

ModelProto decoded_model(std::string_view bytes, TensorReader tensors) {
  try {
    NodeCounter().add_model(bytes);
    return ModelReader(std::move(tensors)).model(bytes);
  } catch (const protozero::end_of_buffer_exception&) {
    fail("this is not an ONNX model, or it is cut short.");
  } catch (const protozero::exception&) {
    fail("this is not an ONNX model, or it is damaged.");
  }
}

}  // namespace

std::set<std::string> survey_tensors(std::string_view bytes) {
  io::SizeTally total;
  std::set<std::string> locations;
  decoded_model(bytes, TensorReader(total, locations));
  return locations;
}

ModelProto read_model(std::string_view bytes, const std::filesystem::path& path) {
  // Sparse and external tensors can be far larger than the file, so all are measured first.
  survey_tensors(bytes);
  return decoded_model(bytes, TensorReader(path));
}

}  // namespace pullback::onnx
