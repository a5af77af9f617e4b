// NumPy's format for several arrays: a zip archive of npy files.
#pragma once

#include <string_view>

#include "io/files/file.hpp"
#include "pullback/io.hpp"

namespace pullback::io {

/// Whether a file that starts so is a zip archive.
bool is_zip(std::string_view start);

/// The arrays, by name. Why each other member is left out goes into `left_out`. All that the
/// archive unpacks to must fit the memory limit, which is checked first.
NamedTensors read_npz(std::string_view bytes, Metadata& left_out);

void write_npz(const NamedTensors& tensors, AtomicFile& file);

}  // namespace pullback::io
