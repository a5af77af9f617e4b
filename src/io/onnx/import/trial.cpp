#include "io/onnx/import/trial.hpp"

#include "io/onnx/import/control/branches.hpp"
#include "pullback/limits.hpp"

namespace pullback::onnx {

bool Trial::passes(Import& import, const std::function<bool()>& convert) {
  Trial trial(import);
  try {
    if (!convert()) return false;
  } catch (const LimitError&) {
    throw;
  } catch (const Error&) {
    if (import.retrials > Import::most_retrials) throw;
    return false;
  } catch (const RanksDiffer&) {
    return false;
  }
  trial.commit();
  return true;
}

}  // namespace pullback::onnx
