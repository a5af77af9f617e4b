// The processes that a launcher such as mpirun has started with this one.
#pragma once

#include <CLI/CLI.hpp>
#include <memory>

#include "pullback/train.hpp"

namespace pullback::cli {

/// --distributed and --independent.
struct JobArguments {
  bool is_distributed = false, is_independent = false;

  void declare(CLI::App& app);
  /// Null for a process that trains alone. Throws if there are others and the call does not say
  /// what they are for, since all would write the same files.
  std::shared_ptr<ProcessGroup> join() const;
};

}  // namespace pullback::cli
