#include <sys/resource.h>

#include <csignal>

#include "io/files/file.hpp"
#include "io/scratch.hpp"
#include "pullback/pullback.hpp"
#include "support/catch.hpp"
#include "train/small_network.hpp"

using namespace pullback;

namespace {

// A run of 12 steps in three epochs, whose last batches are short.
struct Resumable : Scratch {
  Resumable() {
    options.batch_size = 5;
    options.steps = 12;
    options.seed = 3;
    options.validation = random_dataset(6, 1);
    options.keep_best = true;
  }

  // As a new process would: on a new model, with a new trainer.
  Progress run(const std::string& directory,
               const std::function<void(FitOptions&)>& change = nullptr) {
    FitOptions changed = options;
    changed.checkpoints = {.directory = *this / directory, .resume = true};
    if (change) change(changed);
    model = make_model();
    return Trainer(model, Loss::cross_entropy(), settings).fit(data, changed);
  }
  std::string bytes(const std::string& directory) const {
    return read(directory + "/checkpoint.safetensors");
  }

  std::function<Graph()> make_model = [] { return noisy_classifier(); };
  Graph model;
  Dataset data = random_dataset(18);
  TrainerOptions settings = {.optimizer = nadam({0.1}), .schedule = schedule::cosine(12)};
  FitOptions options;
};

std::function<void(FitOptions&)> stopping_after(std::int64_t step) {
  return [step](FitOptions& options) {
    options.should_stop = [step](const Progress& now) { return now.step == step; };
  };
}

}  // namespace

TEST_CASE_METHOD(Resumable, "stopping and resuming gives the bits of an unbroken run") {
  SECTION("with single batches") {}
  SECTION("with accumulated batches") { options.accumulate = 3; }
  SECTION("with L-BFGS") { settings = {lbfgs({.history = 3})}; }
  SECTION("with a model that draws when it is validated") {
    make_model = [] {
      Graph graph = noisy_classifier();
      const Var logits = graph.outputs().front();
      graph.set_outputs({logits + random_normal(graph, logits.shape())});
      return graph;
    };
  }
  const Progress unbroken = run("unbroken");
  const NamedTensors expected = stored_values(model);

  CHECK(run("broken", stopping_after(2)).step == 2);
  run("broken", stopping_after(4));
  run("broken", [](FitOptions& shorter) { shorter.steps = 7; });
  for (int again = 0; again < 2; ++again) {
    const Progress last = run("broken");
    CHECK(stored_values(model) == expected);
    CHECK(last.mean_loss == unbroken.mean_loss);
    CHECK(last.validation->loss == unbroken.validation->loss);
    CHECK(last.best->step == unbroken.best->step);
    CHECK((bytes("broken") == bytes("unbroken")));
  }
}

TEST_CASE_METHOD(Resumable, "a run that dies goes on from its latest periodic checkpoint") {
  run("unbroken");
  const auto dying = [](FitOptions& changed) {
    changed.checkpoints.every_steps = 3;
    changed.on_step = [](const Progress& now) {
      if (now.step == 8) throw Error("died");
    };
  };
  CHECK_THROWS_WITH(run("broken", dying), "died");
  std::vector<std::int64_t> steps;
  run("broken", [&](FitOptions& changed) {
    changed.on_step = [&](const Progress& now) { steps.push_back(now.step); };
  });
  CHECK(steps == std::vector<std::int64_t>{7, 8, 9, 10, 11, 12});
  CHECK((bytes("broken") == bytes("unbroken")));
}

TEST_CASE_METHOD(Resumable, "a loop of one's own saves and loads, with notes") {
  const NamedTensors examples = random_examples(6);
  const std::vector<Tensor> batch = {examples.at("x"), examples.at("target")};
  const Graph first = noisy_classifier(), second = noisy_classifier();
  Trainer saving(first, Loss::cross_entropy()), loading(second, Loss::cross_entropy());
  saving.step(batch);
  saving.scale_learning_rate(0.5);
  saving.save_checkpoint(*this / "own.safetensors", {{"shard", "7"}});
  CHECK(stored_values(load_model(*this / "own.safetensors")) == stored_values(first));

  loading.step(batch);
  loading.step(batch);
  CHECK(loading.load_checkpoint(*this / "own.safetensors") == Metadata{{"shard", "7"}});
  CHECK(loading.step(batch) == saving.step(batch));
  CHECK(stored_values(second) == stored_values(first));
  CHECK(loading.steps() == 2);

  saving.accumulate(batch);
  CHECK_THROWS_WITH(saving.save_checkpoint(*this / "own.safetensors"), mentions("accumulated"));
}

TEST_CASE_METHOD(Resumable, "fit continues the call whose checkpoint has been loaded") {
  run("unbroken");
  run("broken", stopping_after(6));
  const Graph other = make_model();
  Trainer trainer(other, Loss::cross_entropy(), settings);
  trainer.load_checkpoint(checkpoint_file(*this / "broken"));
  trainer.fit(data, options);
  CHECK(stored_values(other) != stored_values(model));
  run("unbroken");
  CHECK(stored_values(other) == stored_values(model));
}

TEST_CASE_METHOD(Resumable, "after a checkpoint from between two calls, fit is a new call") {
  const Graph first = make_model(), second = make_model();
  Trainer unbroken(first, Loss::cross_entropy()), resumed(second, Loss::cross_entropy());
  unbroken.fit(data, {.batch_size = 6, .epochs = 2});
  unbroken.save_checkpoint(*this / "between.safetensors");
  resumed.load_checkpoint(*this / "between.safetensors");
  for (Trainer* trainer : {&unbroken, &resumed}) trainer->fit(data, {.batch_size = 9});
  CHECK(resumed.steps() == 8);
  CHECK(stored_values(second) == stored_values(first));
}

TEST_CASE_METHOD(Resumable, "Adam's four steps have the bits of two, a save, a load and two more") {
  const NamedTensors examples = random_examples(6);
  const auto two_steps = [&](Trainer& trainer) {
    for (int i = 0; i < 2; ++i) trainer.step({examples.at("x"), examples.at("target")});
  };
  const Graph first = make_model(), second = make_model();
  Trainer unbroken(first, Loss::cross_entropy()), resumed(second, Loss::cross_entropy());
  two_steps(unbroken);
  unbroken.save_checkpoint(*this / "two.safetensors");
  resumed.load_checkpoint(*this / "two.safetensors");
  two_steps(unbroken);
  two_steps(resumed);
  CHECK(stored_values(second) == stored_values(first));
}

TEST_CASE_METHOD(Resumable, "a model with bodies is recognised in its checkpoint") {
  make_model = [] {
    Graph graph = noisy_classifier();
    const Var logits = graph.outputs().front();
    const auto halve = [&](const Vars& carry, const Vars& slices) -> ScanResult {
      return {{carry[0] * 0.5 + slices[0] * graph["v"].value().size()}, {}};
    };
    graph.set_outputs(scan({logits}, {graph["scale"]}, halve).carry);
    return graph;
  };
  run("run", stopping_after(1));
  CHECK(run("run", stopping_after(2)).step == 2);
}

TEST_CASE_METHOD(Resumable, "a checkpoint of another run is refused, with the difference") {
  run("run", stopping_after(6));
  const std::string before = bytes("run");
  std::string difference;
  bool can_be_allowed = false;
  SECTION("shapes") {
    make_model = [] { return noisy_classifier(9); };
    difference =
        "it has `parameter w: float32[4, 8]`, and this one has `parameter w: float32[4, 9]`";
  }
  SECTION("attributes") {
    make_model = [] { return noisy_classifier(8, 0.25); };
    difference = "rate = 0.25";
  }
  SECTION("optimiser") {
    settings.optimizer = sgd();
    difference = "another optimiser: optimizer was nadam and is now sgd";
  }
  SECTION("learning rate") {
    settings.optimizer = nadam({0.01});
    difference = "learning_rate was 0.1 and is now 0.01";
    can_be_allowed = true;
  }
  SECTION("batches") {
    options.batch_size = 9;
    difference = "batch_size was 5 and is now 9";
    can_be_allowed = true;
  }
  SECTION("length") {
    options.steps = 5;
    difference = "at step 6 in epoch 2, beyond the 5 steps";
  }
  CHECK_THROWS_WITH(run("run"), mentions("checkpoint.safetensors: ") && mentions(difference));
  CHECK(stored_values(model) == stored_values(make_model()));
  CHECK((bytes("run") == before));

  const auto allowing = [](FitOptions& changed) { changed.checkpoints.allow_changes = true; };
  if (can_be_allowed) {
    CHECK(run("run", allowing).step == 12);
  } else {
    CHECK_THROWS_WITH(run("run", allowing), mentions(difference));
  }
}

TEST_CASE_METHOD(Resumable, "a new run does not overwrite the checkpoint of an old one") {
  run("run", stopping_after(1));
  CHECK_THROWS_WITH(run("run", [](FitOptions& changed) { changed.checkpoints.resume = false; }),
                    mentions("the checkpoint of an earlier run"));
}

TEST_CASE_METHOD(Resumable, "a file that is no checkpoint of this version is refused") {
  run("run", stopping_after(1));
  const std::filesystem::path file = checkpoint_file(*this / "run");
  const std::string whole = bytes("run");
  Metadata metadata;
  const NamedTensors tensors = load_tensors(file, &metadata);
  metadata.at("checkpoint") = "2";
  save_tensors(tensors, file, metadata);
  CHECK_THROWS_WITH(run("run"), mentions("of version 2"));
  save_model(model, file);
  CHECK_THROWS_WITH(run("run"), mentions("not a checkpoint"));
  write("run/checkpoint.safetensors", whole.substr(0, whole.size() - 1));
  CHECK_THROWS_WITH(run("run"), mentions("cut short"));
}

TEST_CASE_METHOD(Resumable, "a write that fails leaves the last checkpoint whole") {
  run("run", stopping_after(6));
  const std::string before = bytes("run");
  rlimit usual{};
  REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
  const rlimit full_disk = {before.size() / 2, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  std::string failure;
  setrlimit(RLIMIT_FSIZE, &full_disk);
  try {
    run("run");
  } catch (const Error& error) {
    failure = error.what();
  }
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  CHECK_THAT(failure, mentions("checkpoint.safetensors: cannot write"));
  CHECK((bytes("run") == before));
}

TEST_CASE_METHOD(Resumable,
                 "what a killed save left behind is removed, and a save under way is not") {
  std::filesystem::create_directory(*this / "run");
  const std::filesystem::path abandoned = write("run/.pullback-0123456789abcdef.tmp", "half");
  io::AtomicFile under_way(*this / "run/other");
  run("run", stopping_after(1));
  CHECK_FALSE(std::filesystem::exists(abandoned));
  CHECK_NOTHROW(under_way.commit());
}
