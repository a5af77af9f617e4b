#include "core/cgroup.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <string_view>
#include <vector>

namespace pullback {
namespace {

using Words = std::vector<std::string>;

Words split_at(std::string_view text, char separator) {
  Words words;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    words.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return words;
}

bool lists_word(std::string_view list, std::string_view word) {
  return std::ranges::count(split_at(list, ','), word) > 0;
}

Words lines_in(const std::string& path) {
  Words lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

// None for "max" and -1, which stand for no limit.
std::optional<std::int64_t> positive_number(std::string_view text) {
  std::int64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value > 0 ? std::optional(value) : std::nullopt;
}

std::optional<std::int64_t> number_in(const std::string& path, std::size_t position = 0) {
  const Words lines = lines_in(path);
  const Words words = lines.empty() ? Words() : split_at(lines.front(), ' ');
  return position < words.size() ? positive_number(words[position]) : std::nullopt;
}

void tighten(std::optional<std::int64_t>& limit, std::optional<std::int64_t> other) {
  if (other && (!limit || *other < *limit)) limit = other;
}

// The files of one version are absent in a group of the other.
void add_group(const std::string& group, CgroupQuota& quota) {
  const auto add_time = [&](std::optional<std::int64_t> time, std::optional<std::int64_t> period) {
    if (time && period) tighten(quota.processors, (*time - 1) / *period + 1);
  };
  add_time(number_in(group + "/cpu.max"), number_in(group + "/cpu.max", 1));
  add_time(number_in(group + "/cpu.cfs_quota_us"), number_in(group + "/cpu.cfs_period_us"));

  // Version 1 writes no limit as the last page below 2^63.
  const auto add_memory = [&](std::optional<std::int64_t> bytes) {
    if (bytes < std::int64_t{1} << 62) tighten(quota.memory, bytes);
  };
  add_memory(number_in(group + "/memory.max"));
  add_memory(number_in(group + "/memory.limit_in_bytes"));
  // It also tells the limit of ancestors that the container cannot see.
  constexpr std::string_view inherited = "hierarchical_memory_limit ";
  for (const std::string& line : lines_in(group + "/memory.stat")) {
    if (line.starts_with(inherited)) add_memory(positive_number(line.substr(inherited.size())));
  }
}

// The table of mounts writes a space as \040. The root of a hierarchy comes out empty.
std::string mounted_path(std::string text) {
  for (std::size_t at = text.find('\\'); at != text.npos && at + 3 < text.size();
       at = text.find('\\', at + 1)) {
    int code = 0;
    std::from_chars(text.data() + at + 1, text.data() + at + 4, code, 8);
    text.replace(at, 4, 1, static_cast<char>(code));
  }
  return text == "/" ? "" : text;
}

struct CgroupMount {
  /// The group that is mounted, and where.
  std::string top, point;
  /// Version 1's list of them; empty for version 2.
  std::string controllers;
};

// "36 27 0:32 TOP POINT OPTIONS [TAGS...] - TYPE SOURCE CONTROLLERS"
std::vector<CgroupMount> cgroup_mounts(const std::string& root) {
  std::vector<CgroupMount> mounts;
  for (const std::string& line : lines_in(root + "/proc/self/mountinfo")) {
    const Words words = split_at(line, ' ');
    const auto dash = std::ranges::find(words, "-");
    if (dash - words.begin() < 6 || words.end() - dash < 4 || !dash[1].starts_with("cgroup"))
      continue;
    mounts.push_back({mounted_path(words[3]), root + mounted_path(words[4]),
                      dash[1] == "cgroup2" ? "" : dash[3]});
  }
  return mounts;
}

bool is_hierarchy_of(const CgroupMount& mount, std::string_view controllers) {
  if (controllers.empty()) return mount.controllers.empty();
  return std::ranges::any_of(Words{"cpu", "memory"}, [&](const std::string& controller) {
    return lists_word(controllers, controller) && lists_word(mount.controllers, controller);
  });
}

}  // namespace

CgroupQuota read_cgroup_quota(const std::string& root) {
  CgroupQuota quota;
  const std::vector<CgroupMount> mounts = cgroup_mounts(root);
  // "4:CONTROLLERS:GROUP", where the name of the group may have colons too.
  for (const std::string& line : lines_in(root + "/proc/self/cgroup")) {
    const Words fields = split_at(line, ':');
    if (fields.size() < 3) continue;
    const std::string group = line.substr(fields[0].size() + fields[1].size() + 2);
    for (const CgroupMount& mount : mounts) {
      if (!is_hierarchy_of(mount, fields[1]) || !(group + "/").starts_with(mount.top + "/"))
        continue;
      std::string directory = mount.point;
      const Words steps = split_at(group.substr(mount.top.size()), '/');
      // A group outside the process's namespace is not below the mounted one.
      if (std::ranges::count(steps, "..") > 0) continue;
      for (const std::string& step : steps) add_group(directory += "/" + step, quota);
    }
  }
  return quota;
}

const CgroupQuota& cgroup_quota() {
  static const CgroupQuota quota = read_cgroup_quota("");
  return quota;
}

}  // namespace pullback
