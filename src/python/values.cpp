// Variables, extents, dtypes and attributes from Python's objects.
#include <unordered_map>

#include "python/casters.hpp"

namespace pullback::python {
namespace {

// The GIL guards it. It is never destroyed, since variables may outlive the module.
std::unordered_map<const Graph*, std::weak_ptr<nb::object>>& graph_owners() {
  static auto& all = *new std::unordered_map<const Graph*, std::weak_ptr<nb::object>>;
  return all;
}

[[noreturn]] void refuse_value(const char* expected, nb::handle given) {
  throw Error(std::string("expected ") + expected + ", not " + printable(nb::repr(given).c_str()) +
              ".");
}

// NumPy's scalars, and its arrays without axes, as Python's own numbers; other arrays as lists.
nb::object plain(nb::handle value) {
  return nb::hasattr(value, "tolist") && !value.is_type() ? value.attr("tolist")()
                                                          : nb::borrow(value);
}

std::int64_t integer_value(nb::handle value) {
  std::int64_t integer = 0;
  if (nb::isinstance<nb::bool_>(value) || !nb::try_cast(value, integer, false))
    refuse_value("an integer of 64 bits", value);
  return integer;
}

Attr list_attr(const nb::list& items) {
  if (std::ranges::none_of(
          items, [](nb::handle item) { return nb::isinstance<nb::float_>(plain(item)); })) {
    Shape extents;
    for (const nb::handle item : items) extents.push_back(to_dim(item));
    return extents;
  }
  std::vector<double> numbers;
  if (!nb::try_cast(items, numbers)) refuse_value("a list of numbers", items);
  return numbers;
}

}  // namespace

nb::object to_python(Var variable, nb::handle owner) {
  if (!variable.exists()) return nb::none();
  const Graph* const key = &variable.graph();
  const auto known = graph_owners().find(key);
  std::shared_ptr<nb::object> shared =
      known == graph_owners().end() ? nullptr : known->second.lock();
  if (!shared && owner) {
    shared = {new nb::object(nb::borrow(owner)), [key](const nb::object* last) {
                graph_owners().erase(key);
                delete last;
              }};
    graph_owners()[key] = shared;
  }
  return nb::cast(Variable{variable, shared});
}

nb::list to_python(const Vars& variables, nb::handle owner) {
  nb::list all;
  for (const Var variable : variables) all.append(to_python(variable, owner));
  return all;
}

Dim to_dim(nb::handle value) {
  if (nb::isinstance<Dim>(value)) return nb::cast<Dim>(value);
  if (nb::isinstance<nb::str>(value)) return nb::cast<std::string>(value);
  if (value.is_none()) refuse_value("an extent, or a name such as \"batch\"", value);
  return integer_value(plain(value));
}

std::variant<std::int64_t, Dim> from_dim_value(const Dim& dim) {
  if (dim.is_constant()) return dim.value();
  return dim;
}

DType to_dtype(nb::handle value) {
  if (nb::isinstance<nb::str>(value)) return parse_dtype(nb::cast<std::string>(value));
  return parse_dtype(
      nb::cast<std::string>(nb::module_::import_("numpy").attr("dtype")(value).attr("name")));
}

Attr to_attr(nb::handle given) {
  const nb::object value = plain(given);
  if (value.is_none()) return {};
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
  if (nb::isinstance<nb::int_>(value)) return integer_value(value);
  if (nb::isinstance<nb::float_>(value)) return nb::cast<double>(value);
  if (nb::isinstance<nb::str>(value)) return nb::cast<std::string>(value);
  if (nb::isinstance<Dim>(value)) return nb::cast<Dim>(value);
  if (value.is_type() || nb::hasattr(value, "newbyteorder")) return to_dtype(value);
  if (nb::isinstance<Variable>(value) || !nb::isinstance<nb::sequence>(value))
    refuse_value("a number, a text or a list as an option", value);
  return list_attr(nb::list(value));
}

Attrs to_attrs(const nb::dict& values) {
  Attrs attrs;
  for (const auto [name, value] : values) attrs.emplace_back(nb::str(name).c_str(), to_attr(value));
  return attrs;
}

Operand to_operand(nb::handle value, Graph& graph) {
  if (Var variable; nb::try_cast(value, variable)) return variable;
  if (nb::isinstance<nb::bool_>(value))
    throw Error(
        "a bool is no operand. `==` tells whether two variables are the same one; `equal` compares "
        "elements.");
  if (nb::isinstance<nb::float_>(value)) return nb::cast<double>(value);
  if (nb::isinstance<nb::int_>(value)) return integer_value(value);
  return graph.constant(ArrayLike{nb::borrow(value)}.copy());
}

}  // namespace pullback::python
