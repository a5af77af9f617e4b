// Compressed bytes for tests.
#pragma once

#include <zlib.h>

#include "io/scratch.hpp"

inline std::string gzipped(const Scratch& scratch, const std::string& bytes) {
  gzFile file = gzopen((scratch / "packed").c_str(), "wb");
  gzwrite(file, bytes.data(), static_cast<unsigned>(bytes.size()));
  gzclose(file);
  return scratch.read("packed");
}
