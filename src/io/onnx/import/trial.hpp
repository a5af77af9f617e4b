// Converting nodes in a way that may have to be taken back.
#pragma once

#include "graph/transaction.hpp"
#include "io/onnx/import/scope.hpp"

namespace pullback::onnx {

/// Removes what the import gains during its life, unless it is committed.
class Trial {
 public:
  explicit Trial(Import& import)
      : import_(import),
        transaction_(import.graph),
        heirs_(import.heirs.size()),
        frozen_(import.frozen.size()) {}
  ~Trial() {
    if (is_committed_) return;
    import_.heirs.resize(heirs_);
    import_.frozen.resize(frozen_);
  }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  void commit() {
    transaction_.commit();
    is_committed_ = true;
  }

  /// Keeps what `convert` adds if it returns true. It has not passed if it finds the model invalid.
  static bool passes(Import& import, const std::function<bool()>& convert);

 private:
  Import& import_;
  Transaction transaction_;
  std::size_t heirs_, frozen_;
  bool is_committed_ = false;
};

}  // namespace pullback::onnx
