#include "train/checkpoint/history.hpp"

#include <array>
#include <charconv>

#include "core/fail.hpp"

namespace pullback {
namespace {

constexpr std::array<std::string_view, 3> history_keys = {
    "pullback.trained_steps", "pullback.trained_epochs", "pullback.trained_draws"};

}  // namespace

History::History(const Graph& model) : model_(Access::shared(model)) {
  for (const Count count : {steps, epochs, draws}) get(count);
}

std::int64_t History::get(Count count) const {
  const auto entry = model_->metadata.find(history_keys[count]);
  if (entry == model_->metadata.end()) return 0;
  const std::string& text = entry->second;
  std::int64_t value = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, value).ptr != end || value < 0 || value > most) {
    fail("the model's metadata has \"{}\" for {}, which must be a count from 0 to {}.", text,
         entry->first, most);
  }
  return value;
}

void History::set(Count count, std::int64_t value) {
  auto entry = model_->metadata.find(history_keys[count]);
  if (entry == model_->metadata.end()) {
    if (value == 0) return;
    reserve();
    entry = model_->metadata.insert(spare_.extract(spare_.find(history_keys[count]))).position;
  }
  entry->second = std::to_string(value);
}

void History::reserve() {
  for (const std::string_view key : history_keys) {
    if (!model_->metadata.contains(key) && !spare_.contains(key)) spare_.emplace(key, "");
  }
}

}  // namespace pullback
