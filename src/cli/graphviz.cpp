#include "cli/graphviz.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "cli/errors.hpp"
#include "cli/terminal.hpp"

namespace pullback::cli {
namespace {

struct CloseStream {
  void operator()(std::FILE* stream) const { std::fclose(stream); }
};
using Stream = std::unique_ptr<std::FILE, CloseStream>;

[[noreturn]] void fail_to_run(int code) { fail("cannot run Graphviz: {}.", std::strerror(code)); }

Stream opened(std::FILE* stream) {
  if (stream == nullptr) fail_to_run(errno);
  return Stream(stream);
}

std::string rest_of(const Stream& stream) {
  std::string bytes;
  std::array<char, 1 << 16> block{};
  while (std::feof(stream.get()) == 0) {
    bytes.append(block.data(), std::fread(block.data(), 1, block.size(), stream.get()));
    if (std::ferror(stream.get()) != 0) fail_to_run(errno);
  }
  return bytes;
}

pid_t start_dot(const std::string& format, const std::array<std::FILE*, 3>& standard_streams) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int number = 0; number < 3; ++number)
    posix_spawn_file_actions_adddup2(&actions, fileno(standard_streams[number]), number);
  std::string program = "dot";
  std::string option = "-T" + format;
  const std::array<char*, 3> arguments = {program.data(), option.data(), nullptr};
  pid_t child = 0;
  const int code =
      posix_spawnp(&child, program.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (code == ENOENT) {
    fail(
        "this format needs Graphviz's `dot`, which is not on the PATH. Install graphviz, or save "
        "a .dot file.");
  }
  if (code != 0) fail_to_run(code);
  return child;
}

}  // namespace

// Only the picture comes through a pipe, so neither process can wait for the other for ever, and a
// full disk cannot cut it short unnoticed.
std::string render(std::string_view dot, const std::string& format) {
  const Stream source = opened(std::tmpfile());
  if (std::fwrite(dot.data(), 1, dot.size(), source.get()) != dot.size() ||
      std::fseek(source.get(), 0, SEEK_SET) != 0) {
    fail("cannot write a temporary file for Graphviz: {}.", std::strerror(errno));
  }
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) fail_to_run(errno);
  const Stream reader = opened(fdopen(ends[0], "r"));
  Stream writer = opened(fdopen(ends[1], "w"));
  const Stream complaints = opened(std::tmpfile());

  const pid_t child = start_dot(format, {source.get(), writer.get(), complaints.get()});
  writer.reset();
  std::string picture = rest_of(reader);
  int status = 0;
  if (waitpid(child, &status, 0) < 0) fail_to_run(errno);

  if (std::fseek(complaints.get(), 0, SEEK_SET) != 0) fail_to_run(errno);
  const std::string said = rest_of(complaints);
  const std::string first_line = said.substr(0, said.find('\n'));
  if (status != 0 || picture.empty()) {
    fail("Graphviz's `dot` {}{}",
         WIFSIGNALED(status) ? fmt::format("was ended by signal {}", WTERMSIG(status))
         : status != 0       ? fmt::format("failed with status {}", WEXITSTATUS(status))
                             : "drew nothing",
         said.empty() ? "." : ": " + first_line);
  }
  if (!said.empty()) note("Graphviz: " + first_line);
  return picture;
}

}  // namespace pullback::cli
