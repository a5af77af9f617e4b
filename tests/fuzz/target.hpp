// What the fuzz targets share. Anything but a result or a pullback::Error is a finding.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "pullback/io.hpp"

namespace pullback::fuzz {

/// Each target defines this.
void test_input(std::string_view bytes);

/// Whether `body` returned without an Error.
bool succeeds(const std::function<void()>& body);

/// Reports a wrong result as a crash.
[[noreturn]] void report(std::string_view finding);

/// A file with these bytes, in a directory that is this process's own.
std::filesystem::path file_of(std::string_view bytes, const std::string& name);

/// Plans a graph that has loaded, and runs it if that is cheap. Before that it may be saved,
/// differentiated or simplified; the bytes that it came from decide.
void exercise(Graph graph, std::string_view source);

}  // namespace pullback::fuzz
