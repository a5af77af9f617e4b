// What a model's file says about a variable, beside its type and its value. Copies that keep names
// keep it, and so do all model formats.
#pragma once

#include "graph/data.hpp"

namespace pullback {

namespace detail {

struct Notes {
  /// Its author's description.
  std::string doc;
  /// For a stored variable: a run may feed it another value, so nothing may fold it.
  bool is_optional_input = false;
  /// Why training it would not train the model that was exported, and the remedy.
  std::string untrainable;

  bool operator==(const Notes&) const = default;
};

}  // namespace detail

using detail::Notes;

inline const Notes& notes_of(Var variable) {
  static const Notes none;
  const auto& notes = Access::data(variable).notes;
  return notes ? *notes : none;
}

inline void set_notes(Var variable, Notes notes) {
  Access::data(variable).notes =
      notes == Notes() ? nullptr : std::make_shared<const Notes>(std::move(notes));
}

}  // namespace pullback
