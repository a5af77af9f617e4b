#include "train/replicas.hpp"

#include <algorithm>

#include "core/dispatch.hpp"
#include "graph/random.hpp"
#include "kernels/elementwise/vector_loops.hpp"
#include "train/checkpoint/stored.hpp"

namespace pullback {

std::string broadcast_text(ProcessGroup& processes, std::string text) {
  std::uint64_t size = text.size();
  processes.broadcast(std::as_writable_bytes(std::span(&size, 1)));
  text.resize(size);
  processes.broadcast(std::as_writable_bytes(std::span(text)));
  return text;
}

bool holds_anywhere(ProcessGroup& processes, bool condition) {
  double count = condition ? 1 : 0;
  processes.all_reduce(std::span(&count, 1));
  return count > 0;
}

void copy_from_first(ProcessGroup& processes, std::span<const Var> variables) {
  for (const Var variable : variables) {
    Tensor& value = edit_value(variable);
    processes.broadcast({static_cast<std::byte*>(value.mutable_data()), value.byte_size()});
    if (variable.name() != random_key_name) continue;
    // 2^64 over the golden ratio, so that ranks do not land on the seeds 1, 2, 3 of other runs.
    value.mutable_values<std::uint64_t>()[0] +=
        0x9E3779B97F4A7C15U * static_cast<std::uint64_t>(processes.rank());
  }
}

BucketSum::BucketSum(ProcessGroup& processes, const std::vector<Var>& summed,
                     const std::vector<Var>& averaged)
    : processes_(processes) {
  // At 10 Gbit/s, 4 MiB take a hundred times as long as a message takes to arrive.
  constexpr std::size_t bucket_bytes = 4 << 20;
  std::vector<Member> members;
  for (const Var variable : summed) members.push_back({variable, false});
  for (const Var variable : averaged) members.push_back({variable, true});
  for (const Member& member : members) {
    const DType dtype = promote(member.variable.dtype(), float32);
    const std::int64_t size = member.variable.value().size();
    auto bucket = std::ranges::find_if(buckets_, [&](const Bucket& each) {
      return each.dtype == dtype && (each.size + size) * size_of(dtype) <= bucket_bytes;
    });
    if (bucket == buckets_.end()) bucket = buckets_.insert(bucket, {dtype});
    bucket->size += size;
    bucket->members.push_back(member);
  }
  std::size_t bytes = 0;
  for (const Bucket& bucket : buckets_) {
    if (bucket.members.size() == 1 && !bucket.members.front().is_averaged) continue;
    bytes = std::max(bytes, bucket.size * size_of(bucket.dtype));
  }
  memory_ = Tensor(uint8, {static_cast<std::int64_t>(bytes)});
}

template <class T>
void BucketSum::reduce(const Bucket& bucket, double share) {
  if (bucket.members.size() == 1 && !bucket.members.front().is_averaged) {
    return processes_.all_reduce(edit_value(bucket.members.front().variable).mutable_values<T>());
  }
  const std::span<T> packed(static_cast<T*>(memory_.mutable_data()), bucket.size);
  T* position = packed.data();
  for (const auto& [variable, is_averaged] : bucket.members) {
    const Tensor& value = variable.value();
    const void* source = value.data();
    kernels::cast_loop(value.dtype(), bucket.dtype)(&source, position, value.size());
    if (is_averaged) {
      for (T& element : std::span(position, value.size())) element *= static_cast<T>(share);
    }
    position += value.size();
  }
  processes_.all_reduce(packed);
  position = packed.data();
  for (const Member& member : bucket.members) {
    Tensor& value = edit_value(member.variable);
    const void* source = position;
    kernels::cast_loop(bucket.dtype, value.dtype())(&source, value.mutable_data(), value.size());
    position += value.size();
  }
}

void BucketSum::run(double share) {
  for (const Bucket& bucket : buckets_) {
    dispatch_floating(bucket.dtype, [&]<class T>() { reduce<T>(bucket, share); });
  }
}

}  // namespace pullback
