// The quota of a container, from mock trees of /proc and /sys.
#include "core/cgroup.hpp"

#include <map>

#include "io/scratch.hpp"

namespace cgroup_test {

using namespace pullback;

using Files = std::map<std::string, std::string>;

// Processors and memory, with 0 for no limit.
std::pair<std::int64_t, std::int64_t> quota_of(const std::string& groups, const std::string& mounts,
                                               Files files) {
  const Scratch root;
  files["proc/self/cgroup"] = groups;
  files["proc/self/mountinfo"] = "22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n" + mounts;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    root.write(name, text + "\n");
  }
  const CgroupQuota quota = read_cgroup_quota((root / "").string());
  return {quota.processors.value_or(0), quota.memory.value_or(0)};
}

using Quota = std::pair<std::int64_t, std::int64_t>;
const std::string unified = "30 22 0:26 / /cg rw shared:4 master:1 - cgroup2 cgroup2 rw,nsdelegate";

TEST_CASE("a container of version 2 has its quota, in processors rounded up") {
  const std::pair<std::string, int> cases[] = {
      {"200000 100000", 2}, {"150000 100000", 2}, {"1000 100000", 1}, {"150000 50000", 3},
      {"max 100000", 0},    {"100000 0", 0},      {"100000", 0},      {"", 0}};
  for (const auto& [text, processors] : cases) {
    CHECK(quota_of("0::/", unified, {{"cg/cpu.max", text}, {"cg/memory.max", "5368709120"}}) ==
          Quota(processors, 5368709120));
  }
}

TEST_CASE("the tightest limit among a group and its ancestors counts") {
  const Files files = {
      {"cg/pod/cpu.max", "300000 100000"},      {"cg/pod/memory.max", "9000"},
      {"cg/pod/a:b/cpu.max", "800000 100000"},  {"cg/pod/a:b/memory.max", "4000"},
      {"cg/pod/a:b/job/cpu.max", "max 100000"}, {"cg/pod/a:b/job/memory.max", "max"},
      {"cg/other/cpu.max", "100000 100000"},    {"cg/other/memory.max", "1"}};
  CHECK(quota_of("0::/pod/a:b/job", unified, files) == Quota(3, 4000));
  CHECK(quota_of("0::/pod", unified, files) == Quota(3, 9000));
  CHECK(quota_of("0::/", unified, files) == Quota(0, 0));
}

TEST_CASE("version 1 has a hierarchy for each controller, which may be mounted from its middle") {
  const std::string groups = "5:cpuset:/\n4:memory:/docker/1/job\n3:cpu,cpuacct:/docker/1\n0::/";
  const std::string mounts =
      "31 22 0:27 /docker/1 /cg/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
      "32 22 0:28 /docker/1 /cg/my\\040memory ro - cgroup cgroup rw,memory\n"
      "33 22 0:28 /docker/12 /other ro - cgroup cgroup rw,memory\n" +
      unified;
  Files files = {{"cg/cpu,cpuacct/cpu.cfs_quota_us", "400000"},
                 {"cg/cpu,cpuacct/cpu.cfs_period_us", "100000"},
                 {"cg/my memory/memory.limit_in_bytes", "8000"},
                 {"cg/my memory/job/memory.limit_in_bytes", "9223372036854771712"},
                 {"other/memory.limit_in_bytes", "1"}};
  CHECK(quota_of(groups, mounts, files) == Quota(4, 8000));
  files["cg/cpu,cpuacct/cpu.cfs_quota_us"] = "-1";
  files["cg/my memory/memory.limit_in_bytes"] = "9223372036854771712";
  CHECK(quota_of(groups, mounts, files) == Quota(0, 0));
  files["cg/my memory/memory.stat"] = "cache 1\nhierarchical_memory_limit 6000";
  CHECK(quota_of(groups, mounts, files) == Quota(0, 6000));
}

TEST_CASE("groups that cannot be found set no limit") {
  const Files files = {{"cg/memory.max", "1000"}};
  CHECK(quota_of("", unified, files) == Quota(0, 0));
  CHECK(quota_of("0::/", "damaged - cgroup2", files) == Quota(0, 0));
  CHECK(quota_of("0::/../elsewhere", unified, files) == Quota(0, 0));
  CHECK_FALSE(read_cgroup_quota((Scratch() / "").string()).memory);
}

}  // namespace cgroup_test
