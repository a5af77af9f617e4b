// A Markdown page of the manual.
#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "support/catch.hpp"

using Lines = std::vector<std::string>;

inline const std::filesystem::path source_directory = PULLBACK_SOURCE_DIR;

inline Lines lines_of(std::istream&& text) {
  Lines lines;
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
}

struct Page {
  struct Block {
    /// What follows the opening fence: "cpp", or "json model.json".
    std::string info;
    Lines lines;
  };

  explicit Page(const std::filesystem::path& path) {
    bool is_in_block = false;
    for (const std::string& line : lines_of(std::ifstream(path))) {
      if (line.starts_with("```")) {
        is_in_block = !is_in_block;
        if (is_in_block) blocks.push_back({line.substr(3), {}});
      } else {
        (is_in_block ? blocks.back().lines : prose).push_back(line);
      }
    }
    REQUIRE(!prose.empty());
  }

  Lines prose;
  std::vector<Block> blocks;
};

/// The C++ blocks of a page, as one function.
struct PageProgram {
  std::filesystem::path page;
  void (*run)();
};

/// extract.cmake writes this. The README and the tutorial come first.
std::vector<PageProgram> page_programs();
