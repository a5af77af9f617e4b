// The element-wise part of one step of one sequence, for each recurrent cell that has a kernel.
#pragma once

#include <array>
#include <cstdint>

namespace pullback::kernels {

/// The plain cell with either activation, the GRU that resets after its product, and the LSTM.
enum class CellKind : std::uint8_t { tanh, relu, gru, lstm };

constexpr std::int64_t gate_count(CellKind cell) {
  return cell == CellKind::lstm ? 4 : cell == CellKind::gru ? 3 : 1;
}

/// Whether the gradient needs one vector per step besides the gates and the previous hidden state:
/// the LSTM's previous cell state, or the GRU's R h + c for its candidate.
constexpr bool keeps_memo(CellKind cell) { return gate_count(cell) > 1; }

/// Vectors of `size` elements, or of that many per gate. What a cell lacks is not touched.
template <class T>
struct CellStep {
  std::int64_t size;
  /// W x + b and R h + c.
  const T *projected, *recurrent;
  /// The state, which is advanced in place.
  T *hidden, *memory;
  /// `gates` gets the arguments of the gates' functions, and may be the memory of `projected`.
  T *gates, *previous, *memo, *output;
  /// How many steps further on in those tensors the next call works, as a hint for the cache.
  std::int64_t ahead;
};

template <class T>
struct CellGradientStep {
  std::int64_t size;
  const T *gates, *previous, *memo;
  /// May be null.
  const T* d_output;
  /// These go back one step in place, except that `d_hidden` still lacks d_recurrent R.
  T *d_hidden, *d_memory;
  /// `d_projected` may be the memory of `gates`.
  T *d_projected, *d_recurrent;
  std::int64_t ahead;
};

template <class T>
struct CellRoutines {
  void (*forward)(const CellStep<T>& step);
  void (*backward)(const CellGradientStep<T>& step);
};

/// By CellKind.
template <class T>
using AllCellRoutines = std::array<CellRoutines<T>, 4>;

/// The routines for float or double on the SIMD target in use. Ask when planning.
template <class T>
const AllCellRoutines<T>& cell_routines();

}  // namespace pullback::kernels
