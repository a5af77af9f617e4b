#include "train/optimizers/master_weights.hpp"

#include "core/dispatch.hpp"
#include "core/format.hpp"
#include "pullback/ops/logic.hpp"
#include "pullback/ops/math.hpp"

namespace pullback {

std::string master_name(Var variable) {
  return fmt::format("optimizer/{}/master", variable.name());
}

Var add_master(Var parameter) {
  if (!is_half(parameter.dtype())) return parameter;
  return parameter.graph().state(master_name(parameter), parameter.value().cast(float32));
}

Var precise_value(Var parameter, Var master) {
  if (master == parameter) return parameter;
  return where(equal(cast(master, parameter.dtype()), parameter), master, cast(parameter, float32));
}

std::vector<double> precise_elements(Var parameter, Var master) {
  std::vector<double> elements = parameter.value().to_vector<double>();
  if (master == parameter) return elements;
  const std::vector<double> rounded = master.value().cast(parameter.dtype()).to_vector<double>();
  const std::span<const float> precise = master.value().values<float>();
  for (std::size_t i = 0; i < elements.size(); ++i) {
    if (elements[i] == rounded[i]) elements[i] = precise[i];
  }
  return elements;
}

}  // namespace pullback
