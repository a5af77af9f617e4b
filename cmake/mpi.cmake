# pullback::mpi, for training on several machines. It is a library of its own so that the core does
# not link MPI.
if(PULLBACK_WITH_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
if(NOT PULLBACK_WITH_MPI OR NOT MPI_CXX_FOUND)
  message(STATUS "Building without MPI: no pullback::mpi and no `train --distributed`")
  return()
endif()

pullback_glob(mpi_sources src/mpi/*.cpp)
add_library(pullback_mpi ${mpi_sources})
add_library(pullback::mpi ALIAS pullback_mpi)
set_target_properties(pullback_mpi PROPERTIES EXPORT_NAME mpi)
pullback_configure_library(pullback_mpi)
target_link_libraries(pullback_mpi PUBLIC pullback PRIVATE MPI::MPI_CXX)
