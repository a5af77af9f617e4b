// Data-parallel training over MPI. Link `pullback::mpi` for these calls.
#pragma once

#include <memory>

#include "pullback/train/process_group.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// All processes of the job. If MPI has not been initialised, this does that, and the group's
/// destructor finalises it, unless an exception is on its way: the other processes may be waiting
/// for this one, and a process that exits without finalising makes the launcher end them.
/// While the group lives, each call returns it again.
std::shared_ptr<ProcessGroup> mpi_world();

/// The processes of a communicator, given as `MPI_Comm_c2f(communicator)`. The group works on a
/// duplicate, so its messages do not mix with yours. MPI is yours to initialise and finalise.
std::shared_ptr<ProcessGroup> mpi_group(int communicator);

}  // namespace pullback
#pragma GCC visibility pop
