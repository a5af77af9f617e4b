// The figures that oracle/expected.py has recorded.
#pragma once

#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/run.hpp"

namespace pullback {

/// The file has one list per line.
inline std::vector<double> recorded(const std::string& name) {
  std::ifstream file(PULLBACK_SOURCE_DIR "/tests/train/expected.json");
  const std::string start = '"' + name + "\":[";
  std::vector<double> values;
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(start)) continue;
    std::istringstream list(line.substr(start.size()));
    for (double value = 0; list >> value; list.ignore()) values.push_back(value);
  }
  REQUIRE_FALSE(values.empty());
  return values;
}

inline void check_recorded(const std::string& name, const std::vector<double>& actual,
                           double tolerance = 1e-10) {
  INFO(name);
  const std::vector<double> expected = recorded(name);
  testing::check_close(testing::tensor({std::ssize(actual)}, actual, float64),
                       {std::ssize(expected)}, expected, tolerance);
}

}  // namespace pullback
