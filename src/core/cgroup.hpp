// What the control groups of this process, as of a container or a batch job, allow it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace pullback {

/// The tightest limits of a group and its ancestors; none where there is no limit.
struct CgroupQuota {
  /// Processor time, rounded up to whole processors.
  std::optional<std::int64_t> processors;
  /// Bytes.
  std::optional<std::int64_t> memory;
};

/// From /proc/self and the cgroup file systems of either version, all looked for under `root`.
/// What cannot be read is no limit.
CgroupQuota read_cgroup_quota(const std::string& root);

/// This process's quota, as it was at the first call.
const CgroupQuota& cgroup_quota();

}  // namespace pullback
