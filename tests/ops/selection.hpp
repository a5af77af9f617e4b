#pragma once

#include <cstdlib>
#include <string>

namespace pullback::testing {

/// Whether to test this op. PULLBACK_OPS may list op names and families, with commas between them.
inline bool is_selected(const std::string& name, const std::string& family) {
  const char* const list = std::getenv("PULLBACK_OPS");
  if (list == nullptr) return true;
  const std::string names = "," + std::string(list) + ",";
  return names.find("," + name + ",") != std::string::npos ||
         names.find("," + family + ",") != std::string::npos;
}

}  // namespace pullback::testing
