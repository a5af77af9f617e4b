// From the arguments of a C call to those of the C++ API, and from exceptions to a status.
#pragma once

#include <span>
#include <unordered_map>

#include "pullback/graph.hpp"
#include "pullback/pullback.h"

// NOLINTBEGIN(readability-identifier-naming): the names of pullback.h
struct pb_var {
  pullback::Var variable;
  pb_graph* owner;
};

struct pb_graph {
  /// The same handle each time.
  pb_var* handle(pullback::Var variable) {
    return &handles.try_emplace(variable, pb_var{variable, this}).first->second;
  }

  pullback::Graph graph;
  std::unordered_map<pullback::Var, pb_var> handles = {};
};
// NOLINTEND(readability-identifier-naming)

namespace pullback::capi {

/// In a handler: keeps the exception's message for `pb_last_error`.
pb_status failure() noexcept;

/// Runs `body`, and lets no exception pass.
template <class Body>
pb_status guarded(const Body& body) noexcept {
  try {
    body();
    return PB_OK;
  } catch (...) {
    return failure();
  }
}

/// The pointer, which the call knows as `name`, unless it is null.
template <class T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) throw Error(std::string(name) + " is NULL.");
  return pointer;
}

template <class T>
std::span<T> items(T* first, int count, const char* name) {
  if (count < 0) throw Error("the count of " + std::string(name) + " is negative.");
  return {count == 0 ? first : required(first, name), static_cast<std::size_t>(count)};
}

/// NULL is none.
std::vector<Var> variables_of(pb_var* const* handles, int count, const char* name);
DType checked_dtype(int number);
/// It writes to the array's memory.
Tensor borrowed(const pb_array* array);
/// Borrows the arrays, and keeps the tensors that do so already.
void borrow_all(std::span<const pb_array> arrays, std::vector<Tensor>& tensors);

Shape parse_shape(const char* text);
Attrs parse_attrs(const char* text);
Bindings parse_dims(const char* text);

}  // namespace pullback::capi
