// The library leaves the program around it alone, and does not depend on that program's settings.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <clocale>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <locale>
#include <thread>

#include "embedding/model.hpp"
#include "io/scratch.hpp"
#include "support/run.hpp"

namespace host_test {

using namespace pullback;
using namespace pullback::testing;

// Builds, trains, saves, loads and runs, and fails once.
void use_everything() {
  const Scratch scratch;
  const Graph model = varied_model();
  Trainer(model, Loss::cross_entropy(), {.threads = 3})
      .fit({{"x", images(4)}, {"target", tensor({4}, {0, 1, 2, 3}, int64)}},
           {.batch_size = 2, .checkpoints = {.directory = scratch / "checkpoints"}});
  save_model(model, scratch / "model.json");
  predict(load_model(scratch / "model.json"), 2, 3);
  Graph graph;
  const Var a = graph.input("a", float64, {2, 2});
  const Feeds not_a_number = {{a, Tensor::full(float64, {2, 2}, NAN)}};
  Interpreter interpreter(graph);
  for (const Var result : {svd(a).s, eigh(a).values, qr(a).q, cholesky(a), inverse(a)}) {
    try {
      interpreter.run(result, not_a_number);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): LAPACK must not print either way
    }
  }
}

// For each signal: whether it has its default action, is ignored, and is blocked in this thread.
std::vector<bool> signal_settings() {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  std::vector<bool> settings;
  for (int signal = 1; signal < 32; ++signal) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    settings.insert(settings.end(), {action.sa_handler == SIG_DFL, action.sa_handler == SIG_IGN,
                                     sigismember(&blocked, signal) == 1});
  }
  return settings;
}

TEST_CASE("the library prints nothing, and keeps signals, the locale and the directory") {
  const auto settings = [] {
    return std::tuple(signal_settings(), std::string(std::setlocale(LC_ALL, nullptr)),
                      std::locale().name(), std::filesystem::current_path().string());
  };
  const auto before = settings();
  std::FILE* printed = std::tmpfile();
  std::fflush(nullptr);
  const int out = dup(STDOUT_FILENO), err = dup(STDERR_FILENO);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(fileno(printed), stream);
  std::exception_ptr failure;
  try {
    use_everything();
  } catch (...) {
    failure = std::current_exception();
  }
  std::fflush(nullptr);
  dup2(out, STDOUT_FILENO);
  dup2(err, STDERR_FILENO);
  if (failure) std::rethrow_exception(failure);
  CHECK(lseek(fileno(printed), 0, SEEK_END) == 0);
  CHECK((settings() == before));
  std::fclose(printed);
}

TEST_CASE("the host's floating-point mode neither changes nor reaches the results") {
  const auto compute = [](int threads) {
    Graph graph;
    const Var x = graph.parameter("x", float32, {1 << 17}, init::normal());
    const Var subnormal = x * graph.constant(Tensor::scalar(1e-39F));
    return Interpreter(graph, {.threads = threads})
        .run({exp(x) / 3, subnormal, log(x), 1 / (x - x)});
  };
  const std::vector<Tensor> expected = compute(1);

  std::fenv_t own;
  std::feholdexcept(&own);
  std::fesetround(FE_UPWARD);
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
#ifdef __x86_64__
  constexpr unsigned flush_subnormals = 0x8040;
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | flush_subnormals);
#endif
  const auto mode = [] {
    const volatile float tiny = std::numeric_limits<float>::min();
    const volatile float half = tiny / 2;
    return std::tuple(std::fegetround(), fegetexcept(),
                      std::fetestexcept(FE_INVALID | FE_DIVBYZERO), half == 0);
  };
  const auto before = mode();
  // More threads than any other test has, so that some start under this mode.
  const std::vector<Tensor> results = compute(9);
  const auto after = mode();
  std::fesetenv(&own);
  CHECK((after == before));
  CHECK(results == expected);
}

TEST_CASE("workers take no signal that is meant for the host") {
  std::atomic<int> workers = 0, exposed = 0;
  const auto inspect = [&](Binding&) -> Kernel {
    return [&](const Buffers& buffers) {
      parallel_tasks(2, [&](std::int64_t, int worker) {
        sigset_t blocked;
        pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
        if (worker > 0 && sigismember(&blocked, SIGTERM) == 0) ++exposed;
        if (worker > 0) ++workers;
        while (workers == 0) std::this_thread::yield();
      });
      *buffers.output<float>() = 0;
    };
  };
  register_op({.name = "test.inspect_signals",
               .inputs = {{"x"}},
               .infer = [](const Inference&) -> Types { return {{float32, {}}}; },
               .no_gradient = "it inspects",
               .kernel = inspect});
  Graph graph;
  const Var x = graph.input("x", float32, {});
  Interpreter(graph, {.threads = 2})
      .run(apply_op("test.inspect_signals", {x}), {{x, Tensor(float32, {})}});
  CHECK(workers > 0);
  CHECK(exposed == 0);
}

// ThreadSanitizer cannot start threads after a fork, and sanitizers map terabytes.
#ifndef PULLBACK_SANITIZED
// The exit status of a child process that runs `body`, or minus the signal that ended it.
int status_in_child(const std::function<int()>& body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(300);
    _exit(body());
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

TEST_CASE("the child of a fork runs models on threads of its own, and exits") {
  const Graph model = varied_model();
  const std::vector<Tensor> expected = predict(model, 64, 3);
  CHECK(status_in_child([&]() -> int { std::exit(predict(model, 64, 3) == expected ? 0 : 1); }) ==
        0);
}

TEST_CASE("when address space runs out, tensors and threads give errors") {
  const auto refused = [](const std::function<void()>& body) {
    return status_in_child([&] {
      std::size_t pages = 0;
      std::ifstream("/proc/self/statm") >> pages;
      const rlim_t bytes = pages * sysconf(_SC_PAGESIZE) + (64 << 20);
      const rlimit limit = {bytes, bytes};
      setrlimit(RLIMIT_AS, &limit);
      try {
        body();
      } catch (const LimitError&) {
        return 0;
      }
      return 1;
    });
  };
  CHECK(refused([] { Tensor(uint8, {1 << 30}); }) == 0);
  CHECK(refused([] { Interpreter(Graph(), {.threads = 1000}); }) == 0);
}
#endif

}  // namespace host_test
