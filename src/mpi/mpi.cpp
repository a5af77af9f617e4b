#include "pullback/mpi.hpp"

#include <mpi.h>

#include <algorithm>
#include <array>
#include <exception>
#include <string>

#include "pullback/error.hpp"

namespace pullback {
namespace {

void require_success(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw Error("MPI: " + std::string(text.data(), length) + ".");
}

bool holds(int (*query)(int*)) {
  int flag = 0;
  query(&flag);
  return flag != 0;
}

// Calls `send(data, count)` for pieces whose counts fit MPI's int.
template <class T, class Send>
void in_pieces(std::span<T> values, const Send& send) {
  while (!values.empty()) {
    const std::size_t count = std::min<std::size_t>(values.size(), 1 << 27);
    require_success(send(values.data(), static_cast<int>(count)));
    values = values.subspan(count);
  }
}

// The group of `mpi_world`, whose end may finalise MPI.
std::weak_ptr<ProcessGroup>& live_world() {
  static std::weak_ptr<ProcessGroup> world;
  return world;
}

class MpiGroup final : public ProcessGroup {
 public:
  MpiGroup(MPI_Comm original, bool finalizes) : world_(live_world().lock()), finalizes_(finalizes) {
    require_success(MPI_Comm_dup(original, &communicator_));
    require_success(MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_RETURN));
    require_success(MPI_Comm_size(communicator_, &size_));
    require_success(MPI_Comm_rank(communicator_, &rank_));
  }
  MpiGroup(const MpiGroup&) = delete;
  MpiGroup& operator=(const MpiGroup&) = delete;

  // Both calls wait for the other processes, which an exception in this one does not reach.
  ~MpiGroup() override {
    if (std::uncaught_exceptions() > 0 || holds(MPI_Finalized)) return;
    MPI_Comm_free(&communicator_);
    if (finalizes_) MPI_Finalize();
  }

  int size() const override { return size_; }
  int rank() const override { return rank_; }
  void all_reduce(std::span<float> values) override { add_up(values, MPI_FLOAT); }
  void all_reduce(std::span<double> values) override { add_up(values, MPI_DOUBLE); }

  void broadcast(std::span<std::byte> bytes) override {
    in_pieces(bytes, [&](void* data, int count) {
      return MPI_Bcast(data, count, MPI_BYTE, 0, communicator_);
    });
  }

 private:
  template <class T>
  void add_up(std::span<T> values, MPI_Datatype type) {
    in_pieces(values, [&](void* data, int count) {
      return MPI_Allreduce(MPI_IN_PLACE, data, count, type, MPI_SUM, communicator_);
    });
  }

  // Keeps MPI running for as long as this group needs it.
  std::shared_ptr<ProcessGroup> world_;
  MPI_Comm communicator_ = MPI_COMM_NULL;
  bool finalizes_;
  int size_ = 0, rank_ = 0;
};

}  // namespace

std::shared_ptr<ProcessGroup> mpi_world() {
  if (holds(MPI_Finalized)) throw Error("MPI has been finalised, and cannot start again.");
  if (std::shared_ptr<ProcessGroup> world = live_world().lock()) return world;
  const bool starts = !holds(MPI_Initialized);
  int level = 0;
  // The pool's threads compute, and never call MPI.
  if (starts) require_success(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &level));
  std::shared_ptr<ProcessGroup> world = std::make_shared<MpiGroup>(MPI_COMM_WORLD, starts);
  live_world() = world;
  return world;
}

std::shared_ptr<ProcessGroup> mpi_group(int communicator) {
  if (!holds(MPI_Initialized) || holds(MPI_Finalized)) {
    throw Error("MPI is not running. Call MPI_Init first, or use mpi_world.");
  }
  return std::make_shared<MpiGroup>(MPI_Comm_f2c(communicator), false);
}

}  // namespace pullback
