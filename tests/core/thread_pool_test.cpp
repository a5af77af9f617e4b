#include "core/thread_pool.hpp"

#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "core/fail.hpp"
#include "support/catch.hpp"

using namespace pullback;

TEST_CASE("every task runs once, on a worker within the limit, whoever else uses the pool") {
  reserve_threads(5);
  std::atomic<int> wrong = 0;
  const auto hammer = [&](int threads) {
    const ThreadLimit limit(threads);
    for (int round = 0; round < 300; ++round) {
      std::vector<int> runs(round % 40);
      parallel_tasks(std::ssize(runs), [&](std::int64_t task, int worker) {
        wrong += worker >= threads;
        parallel_tasks(2, [&](std::int64_t, int) { ++runs[task]; });
      });
      for (const int count : runs) wrong += count != 2;
    }
  };
  std::thread other(hammer, 2);
  hammer(5);
  other.join();
  CHECK(wrong == 0);
}

TEST_CASE("callers that run at once each get workers, and no seat is held twice") {
  reserve_threads(5);
  std::atomic<int> wrong = 0, callers_inside = 0;
  // No task ends before both callers have two tasks running, which one thread each could not do.
  const auto call = [&] {
    const ThreadLimit limit(2);
    std::atomic<int> inside = 0, seats = 0;
    parallel_tasks(2, [&](std::int64_t, int worker) {
      wrong += (seats.fetch_or(1 << worker) >> worker) & 1;
      if (++inside == 2) ++callers_inside;
      const auto patience = std::chrono::steady_clock::now() + std::chrono::seconds(60);
      while (callers_inside < 2 && std::chrono::steady_clock::now() < patience)
        std::this_thread::yield();
      wrong += callers_inside < 2;
    });
  };
  std::thread other(call);
  call();
  other.join();
  CHECK(wrong == 0);
}

TEST_CASE("the caller gets the error of the earliest failing task") {
  reserve_threads(3);
  const ThreadLimit limit(3);
  const auto failing = [](std::int64_t task, int) {
    if (task >= 7) fail("task {}", task);
  };
  CHECK_THROWS_WITH(parallel_tasks(50, failing), "task 7");
}
