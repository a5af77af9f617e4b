#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include "support/catch.hpp"

namespace {

namespace fs = std::filesystem;

// A layer may include itself and the layers of a lower level.
const std::map<std::string, int> levels = {
    {"core", 0},     {"graph", 1},   {"kernels", 1}, {"ops", 2}, {"autodiff", 3}, {"passes", 3},
    {"lowering", 4}, {"solvers", 4}, {"runtime", 5}, {"io", 6},  {"sparse", 6},   {"gradcheck", 7},
    {"train", 7},    {"mpi", 8},     {"cli", 9},     {"all", 9}, {"capi", 10},    {"python", 10}};

const std::map<std::string, std::string> public_layers = {{"dim", "core"},
                                                          {"dtype", "core"},
                                                          {"error", "core"},
                                                          {"kernel", "core"},
                                                          {"limits", "core"},
                                                          {"version", "core"},
                                                          {"tensor", "core"},
                                                          {"eigen", "core"},
                                                          {"attr", "graph"},
                                                          {"graph", "graph"},
                                                          {"init", "graph"},
                                                          {"op_def", "graph"},
                                                          {"ops", "ops"},
                                                          {"autodiff", "autodiff"},
                                                          {"solvers", "solvers"},
                                                          {"transform", "passes"},
                                                          {"interpreter", "runtime"},
                                                          {"gradcheck", "gradcheck"},
                                                          {"io", "io"},
                                                          {"train", "train"},
                                                          {"mpi", "mpi"},
                                                          {"pullback", "all"}};

// For a path as it is included: "graph/data.hpp" or "pullback/ops/nn.hpp".
std::string layer_of(const fs::path& path) {
  const std::string first = path.begin()->string();
  return first == "pullback" ? public_layers.at(std::next(path.begin())->stem().string()) : first;
}

}  // namespace

TEST_CASE("includes point one way, and public headers include nothing private or third-party") {
  const fs::path root = PULLBACK_SOURCE_DIR;
  int checked = 0;
  for (const auto& [directory, base] :
       {std::pair{"src", "src"}, {"include", "include"}, {"ops", "."}}) {
    for (const auto& entry : fs::recursive_directory_iterator(root / directory)) {
      if (!entry.is_regular_file()) continue;
      const fs::path file = fs::relative(entry.path(), root / base);
      const bool is_public = file.string().starts_with("pullback/");
      const std::string own = layer_of(file);
      std::ifstream text(entry.path());
      for (std::string line; std::getline(text, line);) {
        INFO(file.string() << ": " << line);
        if (is_public && line.starts_with("#include <"))
          CHECK((line.find('.') == std::string::npos || line == "#include <stdint.h>"));
        if (!line.starts_with("#include \"")) continue;
        const std::string included = line.substr(10, line.find('"', 10) - 10);
        const std::string other = layer_of(included);
        CHECK((other == own || levels.at(other) < levels.at(own) || own == "cli"));
        if (is_public || (levels.at(own) >= 9 && other != own))
          CHECK(included.starts_with("pullback/"));
        ++checked;
      }
    }
  }
  CHECK(checked > 100);
}
