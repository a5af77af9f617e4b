// pullback._core. The package's __init__.py joins it with the functions that are generated.
#include "python/casters.hpp"

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace pullback;
  using namespace pullback::python;
  nb::set_leak_warnings(false);
  const nb::exception<Error> error(module, "Error");
  const nb::exception<LimitError> limit_error(module, "LimitError", error);
  module.def("version", version, "The library's version.");
  bind_graph(module);
  bind_ops(module);
  bind_derivatives(module);
  bind_running(module);
  bind_evaluation(module);
  bind_training(module);
  bind_files(module);
}
