// The C calls that build, inspect and differentiate graphs.
#include <algorithm>
#include <cstring>

#include "capi/arguments.hpp"
#include "pullback/autodiff.hpp"
#include "pullback/io.hpp"
#include "pullback/version.hpp"

using namespace pullback;
using namespace pullback::capi;

namespace {

// `build` gets the graph, and gives a variable for each place.
template <class Build>
pb_status add_variables(pb_graph* graph, pb_var** results, int count, const Build& build) {
  return guarded([&] {
    const std::span places = items(results, count, "the result");
    const std::vector<Var> made = build(required(graph, "the graph or the variable")->graph);
    if (made.size() != places.size())
      throw Error("there are " + std::to_string(made.size()) + " results, not " +
                  std::to_string(count) + ".");
    std::ranges::transform(made, places.begin(), [&](Var each) { return graph->handle(each); });
  });
}

pb_graph* owner_of(const pb_var* variable) {
  return variable == nullptr ? nullptr : variable->owner;
}

Var variable_of(const pb_var* handle) { return required(handle, "a variable")->variable; }

pb_status add_sparse(SparseMatrix (*build)(Var, Var), pb_var* y, pb_var* x, pb_var** values,
                     pb_var** rows, pb_var** columns) {
  return guarded([&] {
    for (pb_var** place : {values, rows, columns}) required(place, "a result");
    const SparseMatrix matrix = build(variable_of(y), variable_of(x));
    const auto stored = [&](const Ints& list) {
      return y->owner->handle(y->owner->graph.constant(Tensor::from({std::ssize(list)}, list)));
    };
    *rows = stored(matrix.rows);
    *columns = stored(matrix.columns);
    *values = y->owner->handle(matrix.values);
  });
}

}  // namespace

const char* pb_version() { return version().data(); }

pb_status pb_graph_create(uint64_t seed, pb_graph** graph) {
  return guarded([&] {
    required(graph, "the result");
    *graph = new pb_graph{Graph({.seed = seed})};
  });
}

pb_status pb_graph_load(const char* path, pb_graph** graph) {
  return guarded([&] {
    required(graph, "the result");
    *graph = new pb_graph{load_model(required(path, "the path"))};
  });
}

pb_status pb_graph_save(const pb_graph* graph, const char* path) {
  return guarded(
      [&] { save_model(required(graph, "the graph")->graph, required(path, "the path")); });
}

void pb_graph_free(pb_graph* graph) { delete graph; }

pb_status pb_input(pb_graph* graph, const char* name, int dtype, const char* shape,
                   pb_var** result) {
  return add_variables(graph, result, 1, [&](Graph& own) {
    return Vars{own.input(required(name, "the name"), checked_dtype(dtype), parse_shape(shape))};
  });
}

pb_status pb_parameter(pb_graph* graph, const char* name, const pb_array* value, pb_var** result) {
  return add_variables(graph, result, 1, [&](Graph& own) {
    return Vars{own.parameter(required(name, "the name"), borrowed(value).owned())};
  });
}

pb_status pb_constant(pb_graph* graph, const char* name, const pb_array* value, pb_var** result) {
  return add_variables(graph, result, 1, [&](Graph& own) {
    const Tensor copy = borrowed(value).owned();
    return Vars{name == nullptr ? own.constant(copy) : own.constant(name, copy)};
  });
}

pb_status pb_parameter_init(pb_graph* graph, const char* name, int dtype, const char* shape,
                            const char* initializer, const char* options, pb_var** result) {
  return add_variables(graph, result, 1, [&](Graph& own) {
    return Vars{own.parameter(required(name, "the name"), checked_dtype(dtype),
                              to_ints(parse_shape(shape)),
                              {required(initializer, "the initialiser"), parse_attrs(options)})};
  });
}

pb_status pb_graph_find(pb_graph* graph, const char* name, pb_var** result) {
  return add_variables(graph, result, 1,
                       [&](Graph& own) { return Vars{own[required(name, "the name")]}; });
}

pb_status pb_graph_list(pb_graph* graph, int list, pb_var** variables, int room, int* count) {
  return guarded([&] {
    if (list < PB_INPUTS || list > PB_OUTPUTS) throw Error(std::to_string(list) + " is no list.");
    const Graph& own = required(graph, "the graph")->graph;
    const Vars all = list == PB_INPUTS    ? own.inputs()
                     : list == PB_OUTPUTS ? own.outputs()
                                          : own.parameters();
    const std::span places = items(variables, room, "the variables");
    *required(count, "the count") = static_cast<int>(all.size());
    for (std::size_t i = 0; i < std::min(all.size(), places.size()); ++i)
      places[i] = graph->handle(all[i]);
  });
}

pb_status pb_graph_set_outputs(pb_graph* graph, pb_var* const* outputs, int count) {
  return guarded([&] {
    required(graph, "the graph")->graph.set_outputs(variables_of(outputs, count, "the outputs"));
  });
}

pb_status pb_var_name(const pb_var* variable, const char** name) {
  return guarded([&] { *required(name, "the result") = variable_of(variable).name().c_str(); });
}

pb_status pb_var_rename(pb_var* variable, const char* name) {
  return guarded([&] { variable_of(variable).named(required(name, "the name")); });
}

pb_status pb_var_type(const pb_var* variable, const char* dims, int* dtype, int* rank,
                      int64_t* shape, int room) {
  return guarded([&] {
    const Type& type = variable_of(variable).type();
    const Bindings sizes = parse_dims(dims);
    Ints extents;
    for (const Dim& dim : type.shape) {
      const Dim bound = dim.substitute(sizes);
      extents.push_back(bound.is_constant() ? bound.value() : -1);
    }
    const std::span places = items(shape, room, "the shape");
    std::copy_n(extents.begin(), std::min(extents.size(), places.size()), places.begin());
    if (dtype != nullptr) *dtype = static_cast<int>(type.dtype);
    if (rank != nullptr) *rank = static_cast<int>(extents.size());
  });
}

pb_status pb_var_get(const pb_var* variable, const pb_array* value) {
  return guarded([&] {
    const Var stored = variable_of(variable);
    Tensor place = borrowed(value);
    if (place.dtype() != stored.dtype() || place.shape() != stored.value().shape()) {
      throw Error("\"" + printable(stored.name()) + "\" is " + to_string(stored.type()) +
                  ", but the array is " + to_string(Type{place.dtype(), to_shape(place.shape())}) +
                  ".");
    }
    if (place.size() > 0)
      std::memcpy(place.mutable_data(), stored.value().data(), place.byte_size());
  });
}

pb_status pb_var_set(pb_var* variable, const pb_array* value) {
  return guarded([&] {
    variable_of(variable).graph().set_value(variable->variable, borrowed(value).owned());
  });
}

pb_status pb_apply(pb_graph* graph, const char* op, pb_var* const* inputs, int input_count,
                   const char* attributes, pb_var** results, int result_count) {
  return add_variables(graph, results, result_count, [&](Graph& own) {
    if (result_count == 0) throw Error("an op has at least one result.");
    return own.apply(required(op, "the op"), variables_of(inputs, input_count, "the inputs"),
                     parse_attrs(attributes), result_count);
  });
}

pb_status pb_grad(pb_var* y, pb_var* const* xs, int count, pb_var* seed, pb_var** gradients) {
  return add_variables(owner_of(y), gradients, count, [&](Graph&) {
    return grad(y->variable, variables_of(xs, count, "xs"),
                seed == nullptr ? Var() : seed->variable);
  });
}

pb_status pb_jvp(pb_var* y, pb_var* const* xs, pb_var* const* tangents, int count,
                 pb_var** result) {
  return add_variables(owner_of(y), result, 1, [&](Graph&) {
    return jvp({y->variable}, variables_of(xs, count, "xs"),
               variables_of(tangents, count, "tangents"));
  });
}

pb_status pb_jacobian(pb_var* y, pb_var* x, pb_var** result) {
  return add_variables(owner_of(y), result, 1,
                       [&](Graph&) { return Vars{jacobian(y->variable, variable_of(x))}; });
}

pb_status pb_hessian(pb_var* y, pb_var* x, pb_var** result) {
  return add_variables(owner_of(y), result, 1,
                       [&](Graph&) { return Vars{hessian(y->variable, variable_of(x))}; });
}

pb_status pb_sparse_jacobian(pb_var* y, pb_var* x, pb_var** values, pb_var** rows,
                             pb_var** columns) {
  return add_sparse(sparse_jacobian, y, x, values, rows, columns);
}

pb_status pb_sparse_hessian(pb_var* y, pb_var* x, pb_var** values, pb_var** rows,
                            pb_var** columns) {
  return add_sparse(sparse_hessian, y, x, values, rows, columns);
}
