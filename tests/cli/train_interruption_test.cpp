// Training that is killed, interrupted, or spread over MPI ranks.
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cmath>
#include <csignal>
#include <thread>

#include "cli/workspace.hpp"
#include "train/small_network.hpp"

using namespace pullback;
using namespace std::chrono_literals;

namespace {

// A shell command that runs beside the test. It should `exec` its program.
class Background {
 public:
  explicit Background(std::string line) {
    std::string shell = "sh", option = "-c";
    const std::array<char*, 4> arguments = {shell.data(), option.data(), line.data(), nullptr};
    // The tests may themselves be a background job, which ignores SIGINT.
    posix_spawnattr_t attributes;
    sigset_t defaults;
    sigemptyset(&defaults);
    sigaddset(&defaults, SIGINT);
    sigaddset(&defaults, SIGTERM);
    sigaddset(&defaults, SIGHUP);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    const int error = posix_spawnp(&id_, "sh", nullptr, &attributes, arguments.data(), environ);
    posix_spawnattr_destroy(&attributes);
    REQUIRE(error == 0);
  }
  ~Background() { end_by(SIGTERM); }

  bool is_running() { return id_ != 0 && !reap(WNOHANG); }
  void send(int signal) const { REQUIRE((id_ != 0 && kill(id_, signal) == 0)); }
  /// Returns the status from waitpid. Signal 0 only waits.
  int end_by(int signal) {
    if (id_ != 0 && kill(id_, signal) == 0) reap(0);
    return status_;
  }

 private:
  bool reap(int options) {
    if (waitpid(id_, &status_, options) == id_) id_ = 0;
    return id_ == 0;
  }

  pid_t id_ = 0;
  int status_ = 0;
};

// A classifier with dropout and batch norm, on shuffled rows of which the last batch is short.
class LongRun : public Workspace {
 public:
  LongRun() {
    save_model(noisy_classifier(), path("net.json"));
    save_tensors(random_examples(23), path("rows.safetensors"));
  }

  const std::string train = "train net.json --data rows.safetensors --batch 6 --threads 1 ";
  const std::string endless = train + "-o out.json --steps 1000000000 ";
  const std::string saving = "--checkpoint run --resume --checkpoint-steps 1 ";

  Background start(const std::string& arguments, const std::string& launcher = "") const {
    return Background("cd '" + path("").string() + "' && exec " + launcher +
                      " '" PULLBACK_COMMAND "' " + arguments + " >stdout 2>stderr </dev/null");
  }

  /// Throws if the checkpoint is not whole.
  std::int64_t saved_step(const std::string& directory = "run") const {
    const std::filesystem::path file = checkpoint_file(path(directory));
    return exists(file) ? load_tensors(file).at("checkpoint:fit/step").item<std::int64_t>() : -1;
  }

  /// Waits on events rather than for a time, so that a slow machine only makes it slower.
  void wait_until(Background& process, const std::function<bool()>& condition) const {
    while (!condition()) {
      if (!process.is_running()) FAIL("the run has ended: " << read("stderr"));
      std::this_thread::sleep_for(200us);
    }
  }

  void check_resumes_exactly(const std::string& directory) const {
    const std::string steps = " --steps " + std::to_string(saved_step(directory) + 3);
    CHECK_THAT(pullback(train + "-o out.json --resume --checkpoint " + directory + steps).err,
               mentions("Resumed after step"));
    pullback(train + "-o unbroken.json" + steps);
    CHECK(read("out.json") == read("unbroken.json"));
  }
};

}  // namespace

// With a checkpoint after every step, most moments are in the middle of a write.
TEST_CASE_METHOD(LongRun,
                 "a run that is killed at 20 moments resumes to the bits of an unbroken one") {
  for (int moment = 0; moment < 20; ++moment) {
    const std::int64_t before = saved_step();
    Background process = start(endless + saving);
    const bool while_starting = moment % 5 == 0;
    if (!while_starting) wait_until(process, [&] { return saved_step() > before; });
    std::this_thread::sleep_for(moment * (while_starting ? 2ms : 173us));
    const int status = process.end_by(SIGKILL);
    REQUIRE((WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
    REQUIRE(saved_step() >= before);
  }
  check_resumes_exactly("run");
  CHECK(std::distance(std::filesystem::directory_iterator(path("run")), {}) == 1);
}

TEST_CASE_METHOD(LongRun,
                 "Ctrl-C, SIGTERM and SIGHUP leave a checkpoint, even if none was asked for") {
  for (const auto& [signal, option, directory] :
       {std::tuple{SIGINT, "", "out.json.checkpoint"},
        {SIGHUP, "", "out.json.checkpoint2"},
        {SIGTERM, "--checkpoint run --checkpoint-seconds 0", "run"}}) {
    write("out.json", "an earlier model");
    write("stderr", "");
    Background process = start(endless + option);
    wait_until(process, [&] { return read("stderr").find("step 1/") != std::string::npos; });
    const int status = process.end_by(signal);
    CHECK((WIFSIGNALED(status) && WTERMSIG(status) == signal));
    CHECK_THAT(read("stderr"),
               mentions("Interrupted after step " + std::to_string(saved_step(directory))));
    CHECK(read("out.json") == "an earlier model");
    check_resumes_exactly(directory);
  }
}

TEST_CASE_METHOD(LongRun, "a signal that the run was started to ignore stays ignored") {
  Background process = start(endless + saving, R"(sh -c 'trap "" INT HUP; exec "$0" "$@"')");
  wait_until(process, [&] { return saved_step() > 0; });
  process.send(SIGINT);
  process.send(SIGHUP);
  const std::int64_t step = saved_step();
  wait_until(process, [&] { return saved_step() > step + 3; });
  const int status = process.end_by(SIGTERM);
  CHECK((WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM));
}

// The first checkpoint is written after the output has been tried.
TEST_CASE_METHOD(LongRun, "a model whose directory has gone by the end is kept elsewhere") {
  const std::string call = train + "--steps 1000 ";
  std::filesystem::create_directory(path("results"));
  Background process = start(call + saving + "-o results/out.onnx");
  wait_until(process, [&] { return saved_step() >= 0; });
  std::filesystem::remove(path("results"));
  CHECK(WEXITSTATUS(process.end_by(0)) == 1);
  CHECK_THAT(read("stderr"), mentions("is kept in out.onnx.rescued/model.safetensors"));
  pullback(call + "-o unbroken.safetensors");
  CHECK((read("out.onnx.rescued/model.safetensors") == read("unbroken.safetensors")));
}

#ifdef PULLBACK_MPIEXEC

namespace {

// Open MPI, on this machine's shared memory and loopback alone, for any user and any processors.
const std::string two_ranks =
    "env OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 "
    "OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none "
    "OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_mpi_yield_when_idle=1 '" PULLBACK_MPIEXEC
    "' --oversubscribe --bind-to none -n 2";

}  // namespace

TEST_CASE_METHOD(LongRun, "two MPI ranks give the weights of one process at the same batch size") {
  save_model(noisy_classifier(8, 0), path("net.json"));
  const std::string call = train + "--epochs 3 --lr 0.05 --freeze mean --freeze variance ";
  const Outcome alone = pullback(call + "-o alone.json");
  const int status = start(call + "-o out.json --distributed", two_ranks).end_by(0);
  INFO(read("stderr"));
  REQUIRE(status == 0);
  CHECK(read("stdout") == alone.out);
  check_same_values(load_model(path("out.json")), load_model(path("alone.json")), 1e-5);
}

TEST_CASE_METHOD(LongRun,
                 "an MPI rank that dies ends the job with an error and a usable checkpoint") {
  Background job =
      start(endless + saving + "--distributed",
            two_ranks + R"( sh -c 'echo $$ >rank$OMPI_COMM_WORLD_RANK; exec "$0" "$@"')");
  wait_until(job, [&] { return saved_step() >= 3; });
  REQUIRE(kill(std::stoi(read("rank1")), SIGKILL) == 0);
  CHECK(job.end_by(0) != 0);
  CHECK_FALSE(exists(path("out.json")));

  const std::int64_t steps = saved_step() + 2;
  pullback(train + saving + "-o out.json --steps " + std::to_string(steps));
  CHECK(saved_step() == steps);
}

TEST_CASE_METHOD(LongRun, "mpirun without --distributed trains nothing") {
  CHECK(start(train + "-o out.json", two_ranks).end_by(0) != 0);
  CHECK_THAT(read("stderr"), mentions("Add --distributed"));
  CHECK_FALSE(exists(path("out.json")));
}

TEST_CASE_METHOD(LongRun, "an error in one MPI rank ends the job, and is reported") {
  NamedTensors examples = random_examples(23);
  examples.at("x").mutable_values<float>()[20] = NAN;
  save_tensors(examples, path("rows.safetensors"));
  CHECK(start(endless + "--no-shuffle --distributed", two_ranks).end_by(0) != 0);
  CHECK_THAT(read("stderr"), mentions("row 5 of rows.safetensors"));
}

#else

TEST_CASE_METHOD(LongRun, "without MPI, --distributed says what is missing") {
  CHECK_THAT(failure(endless + "--distributed"), mentions("needs MPI"));
}

#endif
