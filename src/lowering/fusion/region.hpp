// A box of a pass's indices, with all that the pass needs at each of them. A region is split and
// cut until each movement that it reads through is one strided view on it.
#pragma once

#include "lowering/fusion/movement.hpp"

namespace pullback {

struct Region {
  /// A buffer's elements at one of the views.
  struct Term {
    /// From memory, by a loop over other terms, as another term, or as one constant.
    enum class Kind : std::uint8_t { read, computed, moved, filled };
    std::size_t buffer;
    std::uint32_t view;
    Kind kind = Kind::read;
    /// It is computed where it is first used, not where its operation stands.
    bool is_lazy = false;
    /// Its part of `operands`.
    std::uint32_t first_operand = 0, operand_count = 0;
    std::uint64_t fill = 0;
  };
  struct Store {
    std::size_t buffer;
    std::uint32_t view, term;
  };
  /// Where a movement takes the elements at a view from. With no piece, they are its fill.
  struct Origin {
    const Movement::Piece* piece = nullptr;
    kernels::View source = {};
  };

  /// None is 1.
  Ints extents;
  /// The first gives the indices their numbers in the pass.
  std::vector<kernels::View> views;
  std::vector<Term> terms = {};
  std::vector<std::uint32_t> operands = {};
  /// The computed terms, those of later operations first.
  std::vector<std::uint32_t> computed = {};
  std::vector<Store> stores = {};

  std::int64_t volume() const;

  /// The position of a view or a term, which is added unless it is there.
  std::uint32_t view(const kernels::View& wanted);
  std::uint32_t term(std::size_t buffer, std::uint32_t at);

  /// Shrinks the region until a view of the movement's result has one origin. What it loses goes to
  /// `rest`. False if a reshape between them lets no box have that.
  bool fit(std::uint32_t at, const Movement& movement, std::vector<Region>& rest);
  /// For a view that fits.
  Origin origin(std::uint32_t at, const Movement& movement) const;

  /// Takes in the narrow gaps between its rows, if all its views have them alike, and tells whether
  /// it has. What it then stores in the gaps is for other regions to overwrite.
  bool bridge_gaps();

  /// Whether a view has to be copied element by element: it has no long runs of adjacent elements,
  /// nor of one element.
  bool is_scattered(std::uint32_t at) const;
};

}  // namespace pullback
