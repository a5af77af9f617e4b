// What data-parallel training needs of a network. pullback/mpi.hpp provides it over MPI. Running
// statistics are averaged in each step, shares are weighted by their rows, and ranks whose models,
// settings or numbers of rows differ are refused.
#pragma once

#include <cstddef>
#include <span>

#pragma GCC visibility push(default)
namespace pullback {

/// Processes that train one model together. All of them make the same calls in the same order, with
/// equally many elements, and each call waits for the others.
class ProcessGroup {
 public:
  virtual ~ProcessGroup() = default;

  /// The number of processes, and this one's number among them, from 0.
  virtual int size() const = 0;
  virtual int rank() const = 0;

  /// Replaces each element by its sum over the processes, with the same bits in all of them.
  virtual void all_reduce(std::span<float> values) = 0;
  virtual void all_reduce(std::span<double> values) = 0;
  /// Replaces the bytes by those of rank 0.
  virtual void broadcast(std::span<std::byte> bytes) = 0;
};

}  // namespace pullback
#pragma GCC visibility pop
