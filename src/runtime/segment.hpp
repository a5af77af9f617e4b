// A straight run of bound kernels in one arena.
#pragma once

#include <deque>

#include "runtime/listing.hpp"
#include "runtime/shared_arena.hpp"

namespace pullback {

/// What plans have in common that never run at the same time.
struct PlanContext {
  /// `threads` is not 0.
  InterpreterOptions options;
  std::shared_ptr<detail::DerivedValues> derived;
  std::shared_ptr<SharedArena> arena = std::make_shared<SharedArena>();
  std::shared_ptr<Routines> routines = std::make_shared<Routines>();
};

class Segment {
 public:
  /// The outline and the listing's routines must outlive it.
  Segment(Listing listing, const Outline& outline, const PlanContext& context);

  void run(const void* const* inputs, void* const* outputs);

  /// Whether an output may be given the memory of the input that it replaces.
  bool is_in_place(std::size_t output) const { return in_place_[output]; }
  std::size_t arena_bytes() const { return arena_.bytes(); }
  /// About what it keeps outside the arena.
  std::size_t footprint() const;
  /// Those of each run, without the prologue.
  std::vector<KernelCall> calls() const;
  std::string describe() const;

 private:
  struct Step {
    const Kernel* kernel;
    Buffers buffers;
    Listing::Call call;
  };
  /// What decides whether a step of the prologue has to run.
  struct PrologueStep {
    /// The steps whose results it reads from the arena.
    std::vector<std::size_t> sources;
    bool is_due = false;
  };
  /// An entry of `pointers_` that is set to one of the caller's, or to an offset in the arena.
  struct Patch {
    std::size_t slot, position;
  };
  struct FinalCopy {
    std::size_t slot, position, bytes;
    bool is_in_arena;
  };

  KernelCall description_of(const Step& step) const;
  void add_step(const Listing& listing, const Listing::Call& call, const KernelObserver& observer);
  void add_pointer(const Listing& listing, std::size_t buffer);
  void plan_prologue(const Listing& listing);
  void move_to(std::byte* arena);
  void run_prologue();
  void run_steps(std::size_t begin, std::size_t end);

  const Outline& outline_;
  SharedArena::Claim arena_;
  std::vector<Step> steps_;
  /// The kernels of steps that are observed or guarded.
  std::deque<Kernel> wrapped_;
  /// Once this step has begun, stored values change, so the run must go on to its end.
  std::size_t first_overwriting_;
  std::vector<bool> in_place_;
  std::shared_ptr<detail::DerivedValues> derived_;
  std::vector<PrologueStep> prologue_;
  Weights prologue_weights_;
  std::optional<std::uint64_t> prologue_version_;
  /// The inputs and outputs of all steps, then the sources of the final copies.
  std::vector<void*> pointers_;
  std::vector<Patch> input_patches_, output_patches_, arena_patches_;
  std::vector<FinalCopy> final_copies_;
  /// Where the arena was in the last run.
  std::byte* base_ = nullptr;
};

}  // namespace pullback
