#include "lowering/fusion/pass.hpp"

#include <algorithm>

#include "core/checked.hpp"
#include "kernels/fusion/elementwise_formula.hpp"

namespace pullback {
namespace {

using TermKind = Region::Term::Kind;

bool is_read_of(const Region::Term& term, std::size_t buffer) {
  return term.buffer == buffer && term.kind == TermKind::read;
}

// The view without the axes of extent 1.
kernels::View squeezed(const kernels::View& view, const Ints& extents) {
  kernels::View result{view.offset};
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] > 1) result.strides.push_back(view.strides[axis]);
  }
  return result;
}

Region whole_box(Ints extents) {
  std::erase(extents, 1);
  return {extents, {kernels::dense_view(extents)}};
}

}  // namespace

Pass::Pass(std::int64_t count) : count_(count), regions_{whole_box({count})} {}

Pass::Pass(std::size_t result, const Movement& stack, std::span<const std::size_t> inputs)
    : count_(checked_product(stack.pieces[0].extents)),
      regions_{whole_box(stack.pieces[0].extents)} {
  Region& region = regions_.front();
  for (const auto& [begin, extents, input, source] : stack.pieces) {
    kernels::View target = kernels::dense_view(stack.shape);
    for (std::size_t axis = 0; axis < begin.size(); ++axis)
      target.offset += begin[axis] * target.strides[axis];
    const std::uint32_t term = region.term(inputs[input], region.view(squeezed(source, extents)));
    region.stores.push_back({result, region.view(squeezed(target, extents)), term});
  }
}

void Pass::store(std::size_t target, std::size_t value) {
  for (Region& region : regions_) region.stores.push_back({target, 0, region.term(value, 0)});
}

bool Pass::fit(std::size_t result, const Movement& movement) {
  // Starting a region costs as much as some dozens of elements.
  const auto most_regions = static_cast<std::size_t>(std::clamp<std::int64_t>(count_ / 32, 3, 128));
  std::vector<Region> rest;
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows on the way.
  for (std::size_t i = 0; i < regions_.size(); ++i) {
    for (const Region::Term& term : regions_[i].terms) {
      if (is_read_of(term, result) && !regions_[i].fit(term.view, movement, rest)) return false;
    }
    if (regions_.size() + rest.size() > most_regions) return false;
    std::ranges::move(rest, std::back_inserter(regions_));
    rest.clear();
  }
  return true;
}

bool Pass::compute(std::size_t result, std::span<const Operand> operands, bool is_lazy) {
  for (const Operand& operand : operands) {
    if (operand.broadcast && !fit(result, *operand.broadcast)) return false;
  }
  for (Region& region : regions_) {
    for (std::uint32_t i = 0; i < region.terms.size(); ++i) {
      if (!is_read_of(region.terms[i], result)) continue;
      const std::uint32_t at = region.terms[i].view;
      region.terms[i] = {result,
                         at,
                         TermKind::computed,
                         is_lazy,
                         static_cast<std::uint32_t>(region.operands.size()),
                         static_cast<std::uint32_t>(operands.size())};
      region.computed.push_back(i);
      for (const auto& [buffer, is_scalar, broadcast] : operands) {
        const std::uint32_t view = is_scalar   ? region.view({0, Ints(region.extents.size())})
                                   : broadcast ? region.view(region.origin(at, *broadcast).source)
                                               : at;
        region.operands.push_back(region.term(buffer, view));
      }
    }
  }
  return true;
}

bool Pass::move(std::size_t result, const Movement& movement, std::span<const std::size_t> inputs) {
  if (!fit(result, movement)) return false;
  for (Region& region : regions_) {
    for (std::size_t i = 0; i < region.terms.size(); ++i) {
      if (!is_read_of(region.terms[i], result)) continue;
      const std::uint32_t at = region.terms[i].view;
      const auto [piece, source] = region.origin(at, movement);
      if (piece == nullptr) {
        region.terms[i] = {result, at, TermKind::filled, false, 0, 0, movement.fill};
        continue;
      }
      const auto first = static_cast<std::uint32_t>(region.operands.size());
      region.terms[i] = {result, at, TermKind::moved, false, first, 1};
      region.operands.push_back(region.term(inputs[piece->input], region.view(source)));
    }
  }
  return true;
}

void Pass::bridge_gaps() {
  if (regions_.size() < 2) return;
  std::iter_swap(regions_.begin(), std::ranges::max_element(regions_, {}, &Region::volume));
  while (regions_.front().bridge_gaps()) is_bridged_ = true;
}

std::int64_t Pass::reads_of(std::size_t buffer) const {
  std::int64_t count = 0;
  for (const Region& region : regions_) {
    const auto matches = [&](const Region::Term& term) { return is_read_of(term, buffer); };
    count += region.volume() * std::ranges::count_if(region.terms, matches);
  }
  return count;
}

bool Pass::reads_in_step(std::size_t buffer) const {
  return std::ranges::all_of(regions_, [&](const Region& region) {
    return std::ranges::none_of(region.terms, [&](const Region::Term& term) {
      return is_read_of(term, buffer) && region.views[term.view] != region.views[0];
    });
  });
}

std::vector<std::size_t> Pass::sources() const {
  std::vector<std::size_t> buffers;
  for (const Region& region : regions_) {
    for (const Region::Term& term : region.terms) {
      if (term.kind == TermKind::read && std::ranges::count(buffers, term.buffer) == 0)
        buffers.push_back(term.buffer);
    }
  }
  return buffers;
}

std::int64_t Pass::scattered_elements() const {
  std::int64_t count = 0;
  for (const Region& region : regions_) {
    std::int64_t views = 0;
    for (const Region::Term& term : region.terms)
      views += term.kind == TermKind::read && region.is_scattered(term.view) ? 1 : 0;
    for (const Region::Store& store : region.stores)
      views += region.is_scattered(store.view) ? 1 : 0;
    count += views * region.volume();
  }
  return count;
}

bool Pass::is_small_enough() const {
  using Formula = kernels::ElementwiseFormula;
  // Operands stay alive until the pass, and each large one is a stream through the cache.
  constexpr std::size_t most_streams = 20, most_terms = 400;
  constexpr std::int64_t few_elements = 4096;
  return std::ranges::all_of(regions_, [&](const Region& region) {
    std::size_t reads = 0;
    std::vector<std::size_t> streams;
    for (const Region::Term& term : region.terms) {
      // All zeros of one size are one value.
      reads += term.kind == TermKind::read || term.fill != 0 ? 1 : 0;
      if (term.kind == TermKind::read && count_ > few_elements &&
          std::ranges::count(region.views[term.view].strides, 0) < std::ssize(region.extents) &&
          std::ranges::count(streams, term.buffer) == 0)
        streams.push_back(term.buffer);
    }
    constexpr std::size_t element_sizes = 4;
    return region.terms.size() <= most_terms && streams.size() <= most_streams &&
           region.computed.size() <= Formula::most_instructions &&
           reads + element_sizes <= Formula::most_reads;
  });
}

}  // namespace pullback
