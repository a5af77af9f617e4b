#include "cli/job.hpp"

#include <cstdlib>

#include "cli/arguments.hpp"
#include "cli/errors.hpp"
#include "pullback/mpi.hpp"

namespace pullback::cli {
namespace {

// As told by Open MPI; by MPICH and Intel MPI; by MVAPICH; and by Slurm's srun.
int launched_processes() {
  for (const char* name :
       {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* text = std::getenv(name)) return parse_number<int>(text).value_or(1);
  }
  return 1;
}

std::shared_ptr<ProcessGroup> all_processes() {
#ifdef PULLBACK_HAS_MPI
  return mpi_world();
#else
  fail("--distributed needs MPI, which this build lacks. Install libopenmpi-dev and build again.");
#endif
}

}  // namespace

void JobArguments::declare(CLI::App& app) {
  CLI::Option* distributed =
      app.add_flag("--distributed", is_distributed,
                   "Share each batch among the processes that mpirun has started");
  app.add_flag("--independent", is_independent,
               "Train alone, though mpirun has started others, which have their own outputs")
      ->excludes(distributed);
}

std::shared_ptr<ProcessGroup> JobArguments::join() const {
  const int launched = launched_processes();
  if (!is_distributed) {
    if (launched <= 1 || is_independent) return nullptr;
    throw WrongCall(
        "this is one of {} processes that were started together, and each would train the whole "
        "model. Add --distributed to share the work, or --independent if each has its own output.",
        launched);
  }
  std::shared_ptr<ProcessGroup> processes = all_processes();
  if (processes->size() == 1 && launched > 1) {
    fail(
        "{} processes were started, but MPI finds this one alone. Use the mpirun of the MPI that "
        "Pullback was built with.",
        launched);
  }
  return processes;
}

}  // namespace pullback::cli
