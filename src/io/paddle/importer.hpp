// From a program that `paddle.jit.save` wrote to a graph.
#pragma once

#include "io/paddle/program.hpp"
#include "pullback/io.hpp"

namespace pullback::paddle {

/// The file of a program's parameters. None if it stores none.
std::optional<std::string> parameters_name(const Program& program,
                                           const std::filesystem::path& path);

/// Reads the parameters from beside `path`. One error lists all unsupported ops.
Graph import_program(const Program& program, const std::filesystem::path& path,
                     const LoadOptions& options);

}  // namespace pullback::paddle
