#include "core/fail.hpp"

#include <algorithm>
#include <new>
#include <numeric>
#include <vector>

namespace pullback {
namespace {

char fold_case(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

// Insertions, deletions, substitutions and swaps of neighbours, ignoring letter case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1), above(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (std::size_t i = 1; i <= a.size(); ++i) {
    std::swap(older, above);
    std::swap(above, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t cost = fold_case(a[i - 1]) == fold_case(b[j - 1]) ? 0 : 1;
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + cost});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

// Messages quote names from files, in which a zero byte would end the message and an escape
// sequence would act on the terminal.
void throw_line(std::string_view message) { throw Error(printable(message)); }

void rethrow_to_user() {
  constexpr const char* out_of_memory = "out of memory.";
  try {
    throw;
  } catch (const std::bad_alloc&) {
    throw LimitError(Limit::system, out_of_memory);
  } catch (const std::length_error&) {
    throw LimitError(Limit::system, out_of_memory);
  }
}

void rethrow_between(std::string_view before, std::string_view after) {
  const auto message = [&](const Error& error) {
    return printable(fmt::format("{}{}{}", before, error.what(), after));
  };
  try {
    rethrow_to_user();
  } catch (const LimitError& error) {
    throw LimitError(error.limit(), message(error));
  } catch (const Error& error) {
    throw Error(message(error));
  }
}

std::string list_in_words(std::span<const std::string> items, std::string_view conjunction) {
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += i + 1 == items.size() ? fmt::format(" {} ", conjunction) : ", ";
    text += items[i];
  }
  return text;
}

std::string suggest(std::string_view given, std::span<const std::string> known) {
  constexpr std::size_t longest_compared = 256;
  constexpr std::size_t most_listed = 13;
  const std::string* nearest = nullptr;
  std::size_t best = (given.size() + 1) / 3 + 1;
  for (const std::string& name : known) {
    if (std::max(given.size(), name.size()) > longest_compared) continue;
    if (const std::size_t distance = edit_distance(given, name); distance < best) {
      best = distance;
      nearest = &name;
    }
  }
  if (nearest != nullptr) return fmt::format(" Did you mean \"{}\"?", *nearest);
  if (known.empty() || known.size() > most_listed) return "";
  return fmt::format(" Use {}.", list_in_words(known));
}

bool same_word(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, fold_case, fold_case);
}

}  // namespace pullback
