// A directory for one test's files.
#pragma once

#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
#include <string>

#include "pullback/io.hpp"
#include "support/catch.hpp"

class Scratch {
 public:
  Scratch() { std::filesystem::create_directory(root_); }
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  std::filesystem::path operator/(const std::string& name) const { return root_ / name; }

  std::filesystem::path write(const std::string& name, const std::string& bytes) const {
    std::filesystem::remove(root_ / name);
    std::ofstream(root_ / name, std::ios::binary) << bytes;
    return root_ / name;
  }

  std::string read(const std::string& name) const {
    std::ostringstream bytes;
    bytes << std::ifstream(root_ / name, std::ios::binary).rdbuf();
    return bytes.str();
  }

  std::ptrdiff_t file_count() const {
    return std::distance(std::filesystem::directory_iterator(root_), {});
  }

  /// Checks that `load` refuses each proper prefix of the bytes, and names the file.
  template <class Load>
  void check_every_cut(const std::string& name, const std::string& bytes, const Load& load) const {
    for (std::size_t size = 0; size < bytes.size(); ++size) {
      CAPTURE(size);
      const std::filesystem::path path = write(name, bytes.substr(0, size));
      CHECK_THROWS_WITH(load(path), mentions(path.string() + ": "));
    }
  }

 private:
  // Every test also covers a path with a space and a letter beyond ASCII.
  std::filesystem::path root_ = std::filesystem::temp_directory_path() /
                                ("pullback tëst " + std::to_string(std::random_device()()));
};
