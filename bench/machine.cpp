#include "machine.hpp"

#include <cstring>
#include <future>

#include "timing.hpp"

namespace pullback::bench {
namespace {

// The mean of what `work` returns on each of so many threads, which run at once.
double mean_over_threads(int threads, const std::function<double(int)>& work) {
  std::vector<std::future<double>> results;
  for (int thread = 0; thread < threads; ++thread) {
    results.push_back(std::async(std::launch::async, work, thread));
  }
  double sum = 0;
  for (std::future<double>& result : results) sum += result.get();
  return sum / threads;
}

}  // namespace

double peak_gflops(int threads) {
  return threads * mean_over_threads(threads, [](int) {
           double flops = 0;
           const double ms = median_ms([&] { flops = multiply_add(1'000'000); }, 0.5);
           return flops / ms / 1e6;
         });
}

double copy_ms(std::byte* to, const std::byte* from, std::size_t bytes, int threads,
               double seconds) {
  const std::size_t share = bytes / threads / 64 * 64;
  const auto time_with = [&](auto copy) {
    return mean_over_threads(threads, [&](int thread) {
      const std::size_t start = thread * share;
      return median_ms([&] { copy(to + start, from + start, share); }, seconds / 2);
    });
  };
  return std::min(time_with(std::memcpy), time_with(streaming_copy));
}

}  // namespace pullback::bench
