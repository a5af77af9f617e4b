// How variables, arrays and attributes pass between Python and C++.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "pullback/pullback.hpp"

namespace pullback::python {

namespace nb = nanobind;
using namespace nb::literals;

/// Python's `Var`. Unlike that of C++, it keeps its graph alive.
struct Variable {
  Var variable;
  std::shared_ptr<nb::object> owner;
};

/// None for none. `owner` is what keeps the graph alive, unless another of its variables knows.
nb::object to_python(Var variable, nb::handle owner = {});
nb::list to_python(const Vars& variables, nb::handle owner);

/// One variable, or a sequence of them. A function's results come in the form of its arguments.
struct OneOrMore {
  Vars variables;
  bool is_one = false;
};

/// Any object that NumPy makes an array of, or that has DLPack.
struct ArrayLike {
  /// It reads the object's own memory, if that is dense, and keeps it alive.
  Tensor shared() const;
  /// The same in a dtype, by `convert_data`, for as long as `keep` lives. Nothing stores it.
  Tensor lent(DType dtype, std::vector<Tensor>& keep) const;
  /// It writes to that memory.
  Tensor writable() const;
  Tensor copy() const;

  nb::object object;
};

/// A NumPy array in the tensor's memory. bfloat16, which NumPy lacks, becomes float32.
nb::object to_numpy(Tensor tensor);

Dim to_dim(nb::handle value);
std::variant<std::int64_t, Dim> from_dim_value(const Dim& dim);
DType to_dtype(nb::handle value);
Attr to_attr(nb::handle given);
Attrs to_attrs(const nb::dict& values);
/// An array becomes a constant of the graph.
Operand to_operand(nb::handle value, Graph& graph);

/// From variables or their names to arrays.
using FeedMap = nb::typed<nb::dict, nb::any, ArrayLike>;
Feeds to_feeds(const Graph& graph, const std::optional<FeedMap>& given, std::vector<Tensor>& keep);

/// A Dataset, or a dict of arrays.
struct DataLike {
  nb::object object;
};
Dataset to_dataset(const DataLike& data);

void bind_graph(nb::module_& module);
void bind_ops(nb::module_& module);
void bind_derivatives(nb::module_& module);
void bind_running(nb::module_& module);
void bind_files(nb::module_& module);
void bind_training(nb::module_& module);
void bind_evaluation(nb::module_& module);

}  // namespace pullback::python

// NOLINTBEGIN(readability-identifier-naming): the names that nanobind asks for
namespace nanobind::detail {

template <>
struct type_caster<pullback::Var> {
  NB_TYPE_CASTER(pullback::Var, const_name<pullback::python::Variable>())

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const pullback::python::Variable* given = nullptr;
    if (!try_cast(source, given, false)) return false;
    value = given == nullptr ? pullback::Var() : given->variable;
    return true;
  }

  // What a method returns belongs to the object that has the method.
  static handle from_cpp(const pullback::Var& variable, rv_policy /*policy*/,
                         cleanup_list* cleanup) {
    return pullback::python::to_python(variable, cleanup == nullptr ? nullptr : cleanup->self())
        .release();
  }
};

template <>
struct type_caster<pullback::python::OneOrMore> {
  NB_TYPE_CASTER(pullback::python::OneOrMore, const_name("typing.Any"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) {
    value.is_one = isinstance<pullback::python::Variable>(source);
    return try_cast(value.is_one ? make_tuple(source) : source, value.variables);
  }

  static handle from_cpp(const pullback::python::OneOrMore& given, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) {
    const bool is_one = given.is_one && given.variables.size() == 1;
    return (is_one ? nanobind::cast(given.variables[0]) : nanobind::cast(given.variables))
        .release();
  }
};

template <>
struct type_caster<pullback::python::ArrayLike> {
  NB_TYPE_CASTER(pullback::python::ArrayLike, const_name("numpy.typing.ArrayLike"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value.object = borrow(source);
    return true;
  }
};

template <>
struct type_caster<pullback::python::DataLike> {
  NB_TYPE_CASTER(pullback::python::DataLike,
                 const_name("Dataset | collections.abc.Mapping[str, numpy.typing.ArrayLike]"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value.object = borrow(source);
    return true;
  }
};

template <>
struct type_caster<pullback::Tensor> {
  NB_TYPE_CASTER(pullback::Tensor, const_name("numpy.typing.NDArray[typing.Any]"))

  static handle from_cpp(pullback::Tensor tensor, rv_policy /*policy*/, cleanup_list* /*cleanup*/) {
    return pullback::python::to_numpy(std::move(tensor)).release();
  }
};

}  // namespace nanobind::detail
// NOLINTEND(readability-identifier-naming)
