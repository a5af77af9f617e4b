// A private copy of a file. A mapping of the file itself would show what others write to it, and
// end the process with SIGBUS if they shortened it.
#pragma once

#include "io/files/input_file.hpp"

namespace pullback::io {

/// All of the file's bytes. From 1 MiB on they do not count against the memory limit: copies take
/// a small share of it at most, and beyond that are nameless files that the system pages in.
FileBytes snapshot(const InputFile& file);

}  // namespace pullback::io
