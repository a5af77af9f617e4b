// Keeping the copies of a model in several processes alike.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "pullback/graph.hpp"
#include "pullback/train/process_group.hpp"

namespace pullback {

/// Rank 0's text.
std::string broadcast_text(ProcessGroup& processes, std::string text);

/// Whether the condition holds in any process.
bool holds_anywhere(ProcessGroup& processes, bool condition);

/// Gives stored variables the values that they have in rank 0. A random key then gets a seed that
/// is this rank's own.
void copy_from_first(ProcessGroup& processes, std::span<const Var> variables);

/// Adds up stored variables over the processes. Small ones share a message.
class BucketSum {
 public:
  /// Both lists are floating-point. The `averaged` are weighted by each process's share.
  BucketSum(ProcessGroup& processes, const std::vector<Var>& summed,
            const std::vector<Var>& averaged);

  void run(double share);

 private:
  struct Member {
    Var variable;
    bool is_averaged;
  };
  struct Bucket {
    DType dtype;
    std::int64_t size = 0;
    std::vector<Member> members;
  };

  template <class T>
  void reduce(const Bucket& bucket, double share);

  ProcessGroup& processes_;
  std::vector<Bucket> buckets_;
  /// Holds any bucket.
  Tensor memory_;
};

}  // namespace pullback
