// A directory in which tests run the real programs, as from a shell.
#pragma once

#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "io/scratch.hpp"
#include "pullback/pullback.hpp"
#include "support/catch.hpp"
#include "support/run.hpp"

namespace pullback {

struct Outcome {
  int status;
  std::string out, err;
};

/// It starts with `line.json`, y = x w + b, and with four rows of x.npy and of y.npy = x (2, -3)
/// + 1.
class Workspace : public Scratch {
 public:
  Workspace() {
    write("line.json", R"({
      "format": "pullback", "version": 1,
      "inputs": [{"name": "x", "dtype": "float32", "shape": ["batch", 2]}],
      "parameters": [{"name": "w", "dtype": "float32", "shape": [2, 1], "data": [1, 2]},
                     {"name": "b", "dtype": "float32", "shape": [1], "data": [0.5]}],
      "nodes": [{"op": "matmul", "inputs": ["x", "w"], "outputs": ["product"]},
                {"op": "add", "inputs": ["product", "b"], "outputs": ["y"]}],
      "outputs": ["y"]})");
    save_tensor(Tensor::from<float>({4, 2}, {0, 0, 1, 0, 0, 1, 1, 1}), path("x.npy"));
    save_tensor(Tensor::from<float>({4}, {1, 3, -2, 0}), path("y.npy"));
  }

  std::filesystem::path path(const std::string& name) const { return *this / name; }

  /// The arguments are shell text, and may redirect.
  Outcome launch(const std::string& program, const std::string& arguments) const {
    const std::string line =
        "cd '" + path("").string() + "' && '" + program + "' >stdout 2>stderr " + arguments;
    // NOLINTNEXTLINE(bugprone-command-processor): the tests are of what a shell user sees
    const int result = std::system(line.c_str());
    REQUIRE(WIFEXITED(result));
    return {WEXITSTATUS(result), read("stdout"), read("stderr")};
  }

  /// Runs the command, which must end with that status.
  Outcome pullback(const std::string& arguments, int status = 0) const {
    Outcome outcome = launch(PULLBACK_COMMAND, arguments);
    INFO("pullback " << arguments << "\n" << outcome.out << outcome.err);
    REQUIRE(outcome.status == status);
    return outcome;
  }

  /// The message of a call that must fail.
  std::string failure(const std::string& arguments) const { return pullback(arguments, 1).err; }
  std::string wrong_call(const std::string& arguments) const { return pullback(arguments, 2).err; }
};

}  // namespace pullback
