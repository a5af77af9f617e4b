// Graph, Var and Dim.
#include "python/casters.hpp"

namespace pullback::python {
namespace {

using ShapeLike = nb::typed<nb::sequence, nb::any>;

Shape shape_from(const ShapeLike& extents) {
  if (nb::isinstance<nb::str>(extents)) throw Error("a shape is a list, such as [\"batch\", 3].");
  Shape shape;
  for (const nb::handle extent : extents) shape.push_back(to_dim(extent));
  return shape;
}

void bind_dim(nb::module_& module) {
  nb::class_<Dim> dim(module, "Dim", "An extent with symbols in it, such as batch * 2.");
  dim.def(nb::init<const std::string&>(), "expression"_a)
      .def("__repr__", [](const Dim& self) { return to_string(self); })
      .def("__hash__", [](const Dim& self) { return nb::hash(nb::cast(to_string(self))); })
      .def(
          "__eq__",
          [](const Dim& self, nb::handle other) {
            return to_string(self) == nb::str(other).c_str();
          },
          "other"_a.none())
      .def("__neg__", [](const Dim& self) { return -self; });
  const auto arithmetic = [&](const std::string& name, Dim (*combine)(const Dim&, const Dim&)) {
    dim.def(("__" + name + "__").c_str(),
            [=](const Dim& a, nb::handle b) { return from_dim_value(combine(a, to_dim(b))); });
    dim.def(("__r" + name + "__").c_str(),
            [=](const Dim& b, nb::handle a) { return from_dim_value(combine(to_dim(a), b)); });
  };
  arithmetic("add", [](const Dim& a, const Dim& b) { return a + b; });
  arithmetic("sub", [](const Dim& a, const Dim& b) { return a - b; });
  arithmetic("mul", [](const Dim& a, const Dim& b) { return a * b; });
  arithmetic("floordiv", [](const Dim& a, const Dim& b) { return a / b; });
  arithmetic("mod", [](const Dim& a, const Dim& b) { return a % b; });
}

Subscript subscript_from(nb::handle item, Graph& graph) {
  if (item.is_none()) return newaxis;
  if (item.is(nb::ellipsis())) return ellipsis;
  if (nb::isinstance<Variable>(item)) return nb::cast<Var>(item);
  if (nb::isinstance<nb::slice>(item)) {
    const auto part = [&](const char* name) {
      return item.attr(name).is_none() ? std::nullopt : std::optional(to_dim(item.attr(name)));
    };
    return Slice(part("start"), part("stop"), part("step").value_or(1).value());
  }
  if (nb::hasattr(item, "__len__") && !nb::isinstance<nb::str>(item))
    return graph.constant(ArrayLike{nb::borrow(item)}.copy());
  return to_dim(item);
}

void bind_operators(nb::class_<Variable>& variable) {
  using Row = std::pair<const char*, const char*>;
  const auto binary = [&](const std::string& method, const char* op, bool is_reflected) {
    variable.def(method.c_str(), [=](Var self, nb::handle other) {
      const Operand operand = to_operand(other, self.graph());
      return is_reflected ? apply_op(op, {operand, self}) : apply_op(op, {self, operand});
    });
  };
  for (const auto& [name, op] : {Row{"add", "add"},
                                 {"sub", "sub"},
                                 {"mul", "mul"},
                                 {"truediv", "div"},
                                 {"floordiv", "floor_divide"},
                                 {"mod", "mod"},
                                 {"pow", "pow"},
                                 {"matmul", "matmul"},
                                 {"and", "bitwise_and"},
                                 {"or", "bitwise_or"},
                                 {"xor", "bitwise_xor"},
                                 {"lshift", "left_shift"},
                                 {"rshift", "right_shift"}}) {
    binary(std::string("__") + name + "__", op, false);
    binary(std::string("__r") + name + "__", op, true);
  }
  for (const auto& [method, op] : {Row{"__lt__", "less"},
                                   {"__le__", "less_equal"},
                                   {"__gt__", "greater"},
                                   {"__ge__", "greater_equal"}})
    binary(method, op, false);
  for (const Row& row : {Row{"__neg__", "neg"}, {"__abs__", "abs"}, {"__invert__", "bitwise_not"}})
    variable.def(row.first, [op = row.second](Var self) { return apply_op(op, {self}); });
  variable.def(
      "__getitem__",
      [](Var self, nb::handle key) {
        std::vector<Subscript> all;
        for (const nb::handle item :
             nb::isinstance<nb::tuple>(key) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key))
          all.push_back(subscript_from(item, self.graph()));
        return subscript(self, all);
      },
      "key"_a.none());
  // NumPy then leaves `array * variable` to the variable.
  variable.attr("__array_ufunc__") = nb::none();
}

void bind_variable(nb::class_<Variable>& variable) {
  variable.def_prop_ro("name", [](Var self) { return self.name(); })
      .def_prop_ro("kind", [](Var self) { return to_string(self.kind()); })
      .def_prop_ro("dtype", [](Var self) { return to_string(self.dtype()); })
      .def_prop_ro("rank", [](Var self) { return self.rank(); })
      .def_prop_ro(
          "shape",
          [](Var self) {
            nb::list extents;
            for (const Dim& dim : self.shape()) extents.append(from_dim_value(dim));
            return nb::tuple(extents);
          },
          "Integers, and a Dim for each extent that has symbols.")
      .def_prop_ro(
          "value", [](Var self) { return self.value(); }, "A copy of what a stored variable holds.")
      .def_prop_ro("graph",
                   [](const Variable& self) {
                     if (!self.owner || !nb::isinstance<Graph>(*self.owner))
                       throw Error("its graph is a trainer's own.");
                     return nb::cast<Graph*>(*self.owner);
                   })
      .def(
          "named", [](Var self, std::string_view name) { return self.named(name); }, "name"_a,
          "Renames it, and returns it.")
      .def("__repr__",
           [](Var self) { return printable(self.name()) + ": " + to_string(self.type()); })
      .def("__hash__", [](Var self) { return std::hash<Var>()(self); })
      .def(
          "__eq__",
          [](Var self, nb::handle other) {
            return nb::isinstance<Variable>(other) && nb::cast<Var>(other) == self;
          },
          "other"_a.none(), "Whether it is the same variable. `equal` compares elements.")
      .def("__iter__",
           [](Var self) { return nb::typed<nb::iterator, Var>(nb::iter(nb::cast(unstack(self)))); })
      .def("__bool__", [](Var) -> bool {
        throw Error(
            "a variable has no value while its graph is built. Branch with `cond` or `where`.");
      });
  bind_operators(variable);
}

// A scope is open inside `with`.
struct PendingScope {
  nb::object graph;
  std::string name;
  std::shared_ptr<NameScope> open = {};
};

template <class FromValue, class FromInitializer>
void bind_stored(nb::class_<Graph>& graph, const char* method, FromValue from_value,
                 FromInitializer from_initializer, const char* doc) {
  graph.def(
      method,
      [=](Graph& self, std::string_view name, const ArrayLike& value) {
        return (self.*from_value)(name, value.copy());
      },
      "name"_a, "value"_a, doc);
  graph.def(
      method,
      [=](Graph& self, std::string_view name, nb::handle dtype, const Ints& shape,
          const Initializer& initializer) {
        return (self.*from_initializer)(name, to_dtype(dtype), shape, initializer);
      },
      "name"_a, "dtype"_a, "shape"_a, "init"_a);
}

void bind_building(nb::class_<Graph>& graph) {
  using ByValue = Var (Graph::*)(std::string_view, const Tensor&);
  using ByInitializer = Var (Graph::*)(std::string_view, DType, const Ints&, const Initializer&);
  graph.def(
      "input",
      [](Graph& self, std::string_view name, nb::handle dtype, const ShapeLike& shape) {
        return self.input(name, to_dtype(dtype), shape_from(shape));
      },
      "name"_a, "dtype"_a, "shape"_a,
      "A variable that is fed at each run. Text in its shape is a symbol.");
  bind_stored<ByValue, ByInitializer>(graph, "parameter", &Graph::parameter, &Graph::parameter,
                                      "A stored variable that training changes.");
  bind_stored<ByValue, ByInitializer>(graph, "state", &Graph::state, &Graph::state,
                                      "A stored variable that runs may update.");
  bind_stored<ByValue, ByInitializer>(graph, "constant", &Graph::constant, &Graph::constant,
                                      "A stored variable that never changes.");
  graph
      .def(
          "constant",
          [](Graph& self, const ArrayLike& value, nb::handle dtype) {
            return self.constant(dtype.is_none() ? value.copy()
                                                 : convert_data(value.copy(), to_dtype(dtype)));
          },
          "value"_a, nb::kw_only(), "dtype"_a = nb::none())
      .def(
          "apply",
          [](Graph& self, std::string_view op, const ShapeLike& inputs, const nb::dict& attrs,
             std::size_t outputs) {
            Operands operands = {};
            for (const nb::handle input : inputs) operands.push_back(to_operand(input, self));
            return self.apply(op, operands, to_attrs(attrs), outputs);
          },
          "op"_a, "inputs"_a, "attrs"_a = nb::dict(), "outputs"_a = 0,
          "Applies any op by its name.")
      .def(
          "scope",
          [](Graph& self, const std::string& name) { return PendingScope{nb::find(self), name}; },
          "name"_a, "Inside `with graph.scope(name):`, new names start with that and a slash.")
      .def("set_outputs", &Graph::set_outputs, "outputs"_a)
      .def(
          "set_value",
          [](Graph& self, Var variable, const ArrayLike& value) {
            self.set_value(variable, convert_data(value.copy(), variable.dtype()));
          },
          "variable"_a, "value"_a)
      .def("set_update", &Graph::set_update, "state"_a, "next"_a.none())
      .def("freeze", &Graph::freeze, "variable"_a)
      .def("unfreeze", &Graph::unfreeze, "variable"_a);
}

}  // namespace

void bind_graph(nb::module_& module) {
  bind_dim(module);
  nb::class_<Initializer>(module, "Initializer",
                          "A recipe for a first value. `pullback.init` makes them.")
      .def(
          "__init__",
          [](Initializer* self, const std::string& kind, const nb::dict& options) {
            new (self) Initializer{kind, to_attrs(options)};
          },
          "kind"_a, "options"_a);
  nb::class_<PendingScope>(module, "Scope")
      .def("__enter__",
           [](PendingScope& self) {
             self.open = std::make_shared<NameScope>(nb::cast<Graph&>(self.graph), self.name);
           })
      .def("__exit__", [](PendingScope& self, const nb::args&) { self.open.reset(); });
  nb::class_<Variable> variable(module, "Var", "A variable of a graph.");
  nb::class_<Graph> graph(module, "Graph",
                          "Variables, the nodes between them, and the stored values.");
  bind_variable(variable);
  bind_building(graph);
  graph
      .def(
          "__init__", [](Graph* self, std::uint64_t seed) { new (self) Graph({seed}); },
          nb::kw_only(), "seed"_a = 0)
      .def("clone", &Graph::clone, "An independent copy.")
      .def("seed", &Graph::seed)
      .def("metadata", &Graph::metadata)
      .def("set_metadata", &Graph::set_metadata, "metadata"_a)
      .def("__getitem__", &Graph::operator[], "name"_a)
      .def("__contains__",
           [](const Graph& self, std::string_view name) { return self.find(name).exists(); })
      .def("variables", [](const Graph& self) { return self.variables(); })
      .def("inputs", &Graph::inputs)
      .def("optional_inputs", &Graph::optional_inputs)
      .def("parameters", &Graph::parameters)
      .def("outputs", &Graph::outputs)
      .def("__str__", [](const Graph& self) { return to_string(self); })
      .def(
          "_repr_svg_",
          [](const Graph& self) {
            return nb::module_::import_("pullback._drawing").attr("svg")(to_dot(self));
          },
          "The picture that a notebook shows, if Graphviz is installed.");
}

}  // namespace pullback::python
