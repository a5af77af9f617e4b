// When OpenBLAS is loaded it starts a thread for each processor. Each maps 128 MiB, and tries for
// ever if the address space is limited. We use none of them, and only the environment can say so.
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include <string_view>
#include <vector>

namespace pullback::cli {
namespace {

void restart_without_blas_threads(int /*argc*/, char** argv, char** environment) {
  rlimit address_space{};
  if (getrlimit(RLIMIT_AS, &address_space) != 0 || address_space.rlim_cur == RLIM_INFINITY) return;
  char setting[] = "OPENBLAS_NUM_THREADS=1";
  if (*environment != nullptr && std::string_view(*environment) == setting) return;
  // The first of two settings counts.
  std::vector<char*> changed = {setting};
  do {
    changed.push_back(*environment);
  } while (*environment++ != nullptr);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  execve(reinterpret_cast<const char*>(getauxval(AT_EXECFN)), argv, changed.data());
}

// These functions run before any library's initialisers.
[[gnu::used, gnu::section(".preinit_array")]] auto* const before_libraries =
    &restart_without_blas_threads;

}  // namespace
}  // namespace pullback::cli
