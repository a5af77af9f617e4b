// Doc strings and metadata_props, between a model and a graph.
//
// The model's properties are the graph's metadata, and a variable's doc string is in its notes. All
// else is metadata too, under keys such as "onnx:graph" for a doc string and "onnx:input[x]:unit"
// for a property.
#pragma once

#include "io/onnx/proto.hpp"

namespace pullback::onnx {

/// Gives `graph` the text of the model that it was imported from, but for exporters' own notes.
void read_annotations(const ModelProto& model, Graph& graph);

/// Gives `model` the text of the graph that it was exported from.
void write_annotations(const Graph& graph, ModelProto& model);

}  // namespace pullback::onnx
