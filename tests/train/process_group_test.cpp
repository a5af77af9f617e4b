// Data-parallel training, with threads for processes. The command's tests do it over MPI.
#include <barrier>

#include <future>
#include <set>

#include "io/scratch.hpp"
#include "pullback/pullback.hpp"
#include "support/catch.hpp"
#include "train/small_network.hpp"

using namespace pullback;

namespace {

struct MeetingPlace {
  explicit MeetingPlace(int size) : barrier(size), buffers(size) {}
  std::barrier<> barrier;
  std::vector<void*> buffers;
};

class ThreadGroup : public ProcessGroup {
 public:
  ThreadGroup(MeetingPlace& place, int rank) : place_(place), rank_(rank) {}
  int size() const override { return int(place_.buffers.size()); }
  int rank() const override { return rank_; }
  void all_reduce(std::span<float> values) override { add_up(values, size()); }
  void all_reduce(std::span<double> values) override { add_up(values, size()); }
  void broadcast(std::span<std::byte> bytes) override {
    add_up(std::span(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size()), 1);
  }

 private:
  template <class T>
  void add_up(std::span<T> values, int ranks) {
    place_.buffers[rank_] = values.data();
    place_.barrier.arrive_and_wait();
    std::vector<T> sums(values.size());
    for (int rank = 0; rank < ranks; ++rank) {
      const T* theirs = static_cast<T*>(place_.buffers[rank]);
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += theirs[i];
    }
    place_.barrier.arrive_and_wait();
    std::ranges::copy(sums, values.begin());
  }

  MeetingPlace& place_;
  int rank_;
};

// What `body` returns in each rank.
template <class Body>
auto in_ranks(int size, const Body& body) {
  using Result = decltype(body(nullptr));
  MeetingPlace place(size);
  std::vector<std::future<Result>> ranks;
  for (int rank = 0; rank < size; ++rank) {
    ranks.push_back(
        std::async(std::launch::async, body, std::make_shared<ThreadGroup>(place, rank)));
  }
  std::vector<Result> results;
  for (auto& rank : ranks) results.push_back(rank.get());
  return results;
}

using Processes = std::shared_ptr<ProcessGroup>;

}  // namespace

TEST_CASE("ranks give the weights of one process, also where a batch has too few rows for all") {
  const auto train = [](const Processes& processes) {
    Graph model = noisy_classifier(8, 0);
    if (processes && processes->rank() > 0) model.set_value(model["v"], Tensor(float32, {8, 3}));
    const Progress last =
        Trainer(model, Loss::cross_entropy(),
                {.optimizer = sgd({0.1, 0.9}),
                 .threads = 1,
                 .freeze = {"mean", "variance"},
                 .clip_norm = 1,
                 .processes = processes})
            .fit(random_dataset(17),
                 {.batch_size = 5, .epochs = 2, .validation = random_dataset(6, 1)});
    return std::pair(std::move(model), last);
  };
  const auto [alone, expected] = train(nullptr);
  const auto ranks = in_ranks(3, train);
  for (const auto& [model, last] : ranks) {
    check_same_values(model, alone, 1e-5);
    CHECK(stored_values(model) == stored_values(ranks.front().first));
    CHECK(last.mean_loss == Approx(expected.mean_loss));
    CHECK(last.validation->loss == Approx(expected.validation->loss));
    CHECK(last.validation->accuracy == expected.validation->accuracy);
  }
}

TEST_CASE("a batch norm goes by each rank's own rows, and its running statistics are averaged") {
  const auto train = [](const Processes& processes) {
    Graph model = noisy_classifier(8, 0);
    Trainer(model, Loss::cross_entropy(), {.threads = 1, .processes = processes})
        .fit(random_dataset(7));
    return stored_values(model);
  };
  const NamedTensors alone = train(nullptr);
  const std::vector<NamedTensors> ranks = in_ranks(2, train);
  CHECK(ranks[0] == ranks[1]);
  CHECK(testing::difference(ranks[0].at("mean"), alone.at("mean"), 1e-6).empty());
  CHECK_FALSE(testing::difference(ranks[0].at("variance"), alone.at("variance"), 1e-6).empty());
}

TEST_CASE("a last batch with fewer rows than ranks leaves the running variance alone") {
  const auto variance_after = [](std::int64_t steps) {
    return in_ranks(3, [=](const Processes& processes) {
      const Graph model = noisy_classifier(8, 0);
      Trainer(model, Loss::cross_entropy(), {.threads = 1, .processes = processes})
          .fit(random_dataset(18), {.batch_size = 16, .steps = steps});
      return model["variance"].value();
    });
  };
  CHECK(variance_after(2) == variance_after(1));
}

TEST_CASE("ranks add up a summed loss and its gradient") {
  const auto ranks = in_ranks(2, [](const Processes& processes) {
    Graph graph;
    const Var w = graph.parameter("w", Tensor::scalar(1.0));
    const Dataset data = {{"x", Tensor::from<double>({3}, {1, 2, 4})}};
    const Progress last = Trainer(graph, sum(graph.input("x", float64, {"batch"}) * w),
                                  {.optimizer = sgd({1}), .threads = 1, .processes = processes})
                              .fit(data, {.validation = data});
    return std::vector{last.mean_loss, w.value().item(), last.validation->loss};
  });
  CHECK(ranks == std::vector(2, std::vector<double>{7, -6, -42}));
}

TEST_CASE("a gradient larger than a bucket, and one of another dtype, are averaged too") {
  const auto ranks = in_ranks(2, [](const Processes& processes) {
    Graph graph;
    const Var x = graph.input("x", float64, {"batch"});
    const Var large = graph.parameter("large", Tensor(float64, {600'000}));
    const Var half = graph.parameter("half", Tensor(float16, {}));
    Trainer(graph, x * (sum(large) + half),
            {.optimizer = sgd({1}), .threads = 1, .processes = processes})
        .step({Tensor::full(float64, {1}, processes->rank())});
    return std::pair(large.value().values<double>().back(), half.value().item());
  });
  CHECK(ranks == std::vector(2, std::pair(-0.5, -0.5)));
}

TEST_CASE("each rank drops other elements, in each step") {
  const auto ranks = in_ranks(2, [](const Processes& processes) {
    Graph graph;
    const Var loss = dropout(graph.parameter("w", float64, {64}, init::normal()));
    Trainer trainer(graph, loss, {.optimizer = sgd({0}), .threads = 1, .processes = processes});
    const double first = trainer.accumulate({});
    trainer.update();
    return std::pair(first, trainer.accumulate({}));
  });
  CHECK(std::set{ranks[0].first, ranks[0].second, ranks[1].first, ranks[1].second}.size() == 4);
}

TEST_CASE_METHOD(Scratch,
                 "one rank can stop all, and they resume with the bits of an unbroken run") {
  const auto train = [&](const std::string& directory, std::int64_t last_step) {
    return in_ranks(2, [&](const Processes& processes) {
      const Graph model = noisy_classifier();
      FitOptions options = {.batch_size = 6, .epochs = 2};
      // Only rank 0 needs to see the directory.
      options.checkpoints = {*this / (processes->rank() == 0 ? directory : "absent"), true};
      options.should_stop = [&](const Progress& now) {
        return processes->rank() == 1 && now.step == last_step;
      };
      const Progress last =
          Trainer(model, Loss::cross_entropy(), {.threads = 1, .processes = processes})
              .fit(random_dataset(16), options);
      return std::pair(last.step, stored_values(model));
    });
  };
  CHECK(train("broken", 2).front().first == 2);
  CHECK((train("broken", 0) == train("unbroken", 0)));
  CHECK_FALSE(std::filesystem::exists(*this / "absent"));
}

TEST_CASE("ranks with other models or other data are refused") {
  const auto differing_in = [](std::int64_t width, std::int64_t rows) {
    in_ranks(2, [=](const Processes& processes) {
      return Trainer(noisy_classifier(8 + width * processes->rank()), Loss::cross_entropy(),
                     {.threads = 1, .processes = processes})
          .fit(random_dataset(8 + rows * processes->rank()));
    });
  };
  CHECK_THROWS_WITH(differing_in(1, 0), mentions("the processes differ in their model"));
  CHECK_THROWS_WITH(differing_in(0, 1), mentions("the processes differ in their data"));
}
