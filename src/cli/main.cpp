// The `pullback` command. Exit status: 0, 1 for a failure, 2 for a wrong call.
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <new>

#include "cli/commands.hpp"
#include "cli/errors.hpp"
#include "cli/limit_arguments.hpp"
#include "pullback/io.hpp"
#include "pullback/version.hpp"

namespace pullback::cli {
namespace {

constexpr int status_failure = 1;
constexpr int status_wrong_call = 2;

int report(int status, const std::string& message) {
  std::fflush(stdout);
  std::fputs(("pullback: " + printable(message) + "\n").c_str(), stderr);
  return status;
}

int report_wrong_call(const CLI::App& program, std::string message) {
  const std::vector<CLI::App*> chosen = program.get_subcommands();
  if (chosen.empty() && !program.remaining().empty()) {
    message = fmt::format("\"{}\" is not a command.", program.remaining().front());
  }
  report(status_wrong_call, message);
  const std::string command = chosen.empty() ? "" : chosen.front()->get_name() + " ";
  std::fputs(("See `pullback " + command + "--help`.\n").c_str(), stderr);
  return status_wrong_call;
}

// A file that got the number of a closed standard stream would get its text too.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

int run_program(int argc, char** argv) {
  occupy_closed_streams();
  CLI::App program("Inspects, runs, differentiates and trains computation graphs.", "pullback");
  program.set_version_flag("--version", fmt::format("pullback {}", version()));
  program.require_subcommand(1);
  for (const auto add : {add_summary, add_run, add_grad, add_gradcheck, add_train, add_eval,
                         add_convert, add_bench, add_draw, add_ops}) {
    add(program);
  }
  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& request) {
    program.exit(request);
  } catch (const CLI::ParseError& error) {
    return report_wrong_call(program, error.what());
  } catch (const WrongCall& error) {
    return report_wrong_call(program, error.what());
  }
  if (std::fflush(stdout) != 0) fail("cannot write to standard output: {}.", std::strerror(errno));
  return 0;
}

}  // namespace
}  // namespace pullback::cli

int main(int argc, char** argv) {
  using namespace pullback::cli;
  try {
    return run_program(argc, argv);
  } catch (const std::bad_alloc&) {
    return report(status_failure, "out of memory.");
  } catch (const pullback::LimitError& error) {
    return report(status_failure, with_hint(error));
  } catch (const std::exception& error) {
    return report(status_failure, error.what());
  }
}
