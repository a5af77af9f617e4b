// Turns a formula into a program: its stages, the shape of its tiles, and their places in memory.
#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "kernels/elementwise/vector_loops.hpp"
#include "kernels/fusion/elementwise_program.hpp"
#include "kernels/tiling/partition.hpp"

namespace pullback::kernels {

class ProgramPlanner {
 public:
  ProgramPlanner(ElementwiseFormula formula, ElementwiseProgram& program)
      : formula_(std::move(formula)), program_(program), uses_(formula_.values.size()) {}

  void plan() {
    collapse_axes();
    sink_multiples();
    find_stages();
    choose_tile_axis();
    list_walks();
    write_stages();
    lay_out_memory();
  }

 private:
  using Program = ElementwiseProgram;
  using Source = Program::Source;
  using Index = Program::Index;
  using Layout = ChainLayout;
  static constexpr std::int64_t cached_bytes = 16 << 10;

  struct Use {
    // Instructions. A store that follows them all counts as one more.
    std::size_t written = 0, last_read = 0;
    bool is_read_by_loop = false;
    // Whether it takes room in the tile memory.
    bool is_temporary = false;
  };
  // The instructions up to `end`.
  struct Run {
    std::size_t end;
    std::optional<DType> chain;
  };

  std::vector<View*> views() {
    std::vector<View*> all = {&formula_.numbering};
    for (auto& value : formula_.values) {
      if (value.source != Source::instruction) all.push_back(&value.view);
    }
    for (auto& store : formula_.stores) all.push_back(&store.view);
    return all;
  }

  // Leaves the fewest axes that tell the views, and at least one.
  void collapse_axes() {
    const std::vector<View*> all = views();
    std::vector<std::int64_t>& extents = formula_.extents;
    for (std::size_t axis = extents.size(); axis-- > 0;) {
      const bool continues =
          axis + 1 < extents.size() && std::ranges::all_of(all, [&](const View* view) {
            return view->strides[axis] == view->strides[axis + 1] * extents[axis + 1];
          });
      if (!continues && extents[axis] > 1) continue;
      if (continues) extents[axis + 1] *= extents[axis];
      extents.erase(extents.begin() + std::ptrdiff_t(axis));
      for (View* view : all) view->strides.erase(view->strides.begin() + std::ptrdiff_t(axis));
    }
    if (extents.empty()) {
      extents = {1};
      for (View* view : all) view->strides = {1};
    }
    program_.first_number_ = program_.last_number_ = formula_.numbering.offset;
    program_.axes_.resize(extents.size());
    for (std::size_t axis = extents.size(); axis-- > 0;) {
      const std::int64_t numbers = formula_.numbering.strides[axis];
      program_.axes_[axis] = {extents[axis], program_.count_, numbers};
      program_.count_ *= extents[axis];
      program_.last_number_ += (extents[axis] - 1) * numbers;
    }
  }

  // Moves each multiple of a value down to its first reader, with which it may be one step of a
  // chain. It passes no stored result, which may overwrite that value.
  void sink_multiples() {
    auto& instructions = formula_.instructions;
    std::vector<bool> is_stored(formula_.values.size());
    for (const auto& store : formula_.stores) is_stored[store.value] = true;
    const auto is_scalar = [&](std::size_t value) {
      return formula_.values[value].source != Source::instruction &&
             is_uniform(formula_.values[value].view, 0);
    };
    for (std::size_t i = instructions.size(); i-- > 0;) {
      const auto& [loop, inputs, output] = instructions[i];
      const std::optional<DType> dtype = chain_dtype(loop);
      if (!dtype || loop != arithmetic_loops(*dtype).mul || is_stored[output] ||
          std::ranges::none_of(inputs, is_scalar) ||
          (i > 0 && std::ranges::count(inputs, instructions[i - 1].output) > 0))
        continue;
      const auto product = instructions.begin() + std::ptrdiff_t(i);
      const auto stop = std::find_if(product + 1, instructions.end(), [&](const auto& later) {
        return is_stored[later.output] || std::ranges::count(later.inputs, product->output) > 0;
      });
      std::rotate(product, product + 1, stop);
    }
  }

  void find_stages() {
    for (std::size_t i = 0; i < formula_.instructions.size(); ++i) {
      const auto& [loop, inputs, output] = formula_.instructions[i];
      if (inputs.size() > ElementwiseFormula::most_inputs) {
        fail("an element-wise loop takes up to {} inputs, not {}. Split it into several ops.",
             ElementwiseFormula::most_inputs, inputs.size());
      }
      const std::optional<DType> chain = chain_dtype(loop);
      if (!chain || runs_.empty() || runs_.back().chain != chain) runs_.push_back({i, chain});
      ++runs_.back().end;
      uses_[output] = {.written = i, .last_read = i, .is_temporary = true};
      for (const std::size_t value : inputs) {
        uses_[value].last_read = i;
        uses_[value].is_read_by_loop |= !chain;
      }
    }
  }

  // Whether a view has adjacent elements, or only one, throughout that axis and those after it.
  bool is_adjacent(const View& view, std::size_t axis) const {
    return std::ranges::equal(std::span(view.strides).subspan(axis),
                              std::span(program_.axes_).subspan(axis), {}, {},
                              &Program::Axis::span);
  }
  static bool is_uniform(const View& view, std::size_t axis) {
    return std::ranges::all_of(std::span(view.strides).subspan(axis),
                               [](std::int64_t stride) { return stride == 0; });
  }
  bool is_read_in_place(std::size_t value, std::size_t axis) const {
    const View& view = formula_.values[value].view;
    return is_adjacent(view, axis) || (is_uniform(view, axis) && !uses_[value].is_read_by_loop);
  }

  // A tile takes in another axis if the copies that this needs cost fewer cycles than starting a
  // tile for each step along it.
  void choose_tile_axis() {
    constexpr std::int64_t longest_row = 512;
    const std::int64_t start =
        20 + 3 * std::ssize(formula_.values) + 4 * std::ssize(formula_.instructions);
    std::size_t& axis = program_.tile_axis_ = program_.axes_.size() - 1;
    for (; axis > 0 && program_.axes_[axis - 1].span <= longest_row; --axis) {
      const auto copy_cost = [&](std::size_t value) {
        const auto size = static_cast<std::int64_t>(formula_.values[value].element_size);
        return 4 + program_.axes_[axis - 1].span * size / 32;
      };
      std::int64_t copies = 0;
      for (std::size_t i = 0; i < formula_.values.size(); ++i) {
        const auto& value = formula_.values[i];
        if (value.source == Source::instruction || !is_read_in_place(i, axis) ||
            is_read_in_place(i, axis - 1))
          continue;
        const bool repeats = value.view.strides[axis - 1] == 0;
        copies += copy_cost(i) / (repeats ? 4 : 1);
      }
      for (const auto& store : formula_.stores) {
        if (is_adjacent(store.view, axis) && !is_adjacent(store.view, axis - 1))
          copies += copy_cost(store.value);
      }
      if (copies > start) return;
    }
  }

  Program::Walk walk(std::size_t value, Source source, std::size_t position, const View& view) {
    const std::size_t element_size = formula_.values[value].element_size;
    const auto size = static_cast<std::int64_t>(element_size);
    const std::size_t strides = program_.strides_.size();
    for (const std::int64_t stride : view.strides) program_.strides_.push_back(stride * size);
    return {.value = static_cast<Index>(value),
            .source = source,
            .position = position,
            .element_size = size,
            .offset = view.offset * size,
            .strides = strides,
            .bits = formula_.values[value].bits,
            .copy = box_copy(element_size)};
  }

  void list_walks() {
    const std::size_t axis = program_.tile_axis_;
    layouts_.assign(formula_.values.size(), Layout::stream);
    for (std::size_t i = 0; i < formula_.values.size(); ++i) {
      const auto& value = formula_.values[i];
      if (value.source == Source::instruction) continue;
      const bool in_place = is_read_in_place(i, axis);
      if (in_place && is_uniform(value.view, axis)) layouts_[i] = Layout::scalar;
      (!in_place                   ? program_.gathered_
       : is_uniform(value.view, 0) ? program_.fixed_
                                   : program_.direct_)
          .push_back(walk(i, value.source, value.position, value.view));
    }
    for (const auto& [value, position, view] : formula_.stores) {
      Program::Walk target = walk(value, Source::output, position, view);
      if (uses_[value].is_temporary && is_adjacent(view, axis)) {
        uses_[value].is_temporary = false;
        program_.direct_.push_back(target);
      } else {
        uses_[value].last_read = formula_.instructions.size();
        target.is_scalar = layouts_[value] == Layout::scalar;
        program_.scattered_.push_back(target);
      }
    }
  }

  void write_stages() {
    std::size_t begin = 0;
    for (const auto& [end, chain] : runs_) {
      const auto instructions = std::span(formula_.instructions).subspan(begin, end - begin);
      begin = end;
      Program::Stage& stage = program_.stages_.emplace_back();
      if (!chain) {
        const auto& [loop, inputs, output] = instructions.front();
        stage = {.loop = loop, .output = static_cast<Index>(output)};
        stage.inputs.fill(stage.output);
        std::ranges::transform(inputs, stage.inputs.begin(),
                               [](std::size_t value) { return static_cast<Index>(value); });
        continue;
      }
      for (const auto& instruction : instructions) {
        Use& use = uses_[instruction.output];
        if (!use.is_temporary || use.last_read >= end) continue;
        layouts_[instruction.output] = Layout::block;
        use.is_temporary = false;
      }
      stage = {.run_chain = chain_runner(*chain), .chain = as_chain(instructions, layouts_)};
      for (const ChainStep& step : stage.chain) {
        if (step.code == ChainStep::code_of(ChainStep::Operation::store) && step.mask == 0)
          uses_[step.value].is_temporary = true;
      }
    }
  }

  // Numbers as few slots as can hold the temporaries of one layout, and returns how many.
  std::int64_t assign_slots(Layout layout) {
    std::vector<std::size_t> held;
    for (const auto& instruction : formula_.instructions) {
      const std::size_t output = instruction.output;
      if (!uses_[output].is_temporary || layouts_[output] != layout) continue;
      auto slot = std::ranges::find_if(held, [&](std::size_t value) {
        const bool same_size =
            formula_.values[value].element_size == formula_.values[output].element_size;
        return uses_[value].last_read < uses_[output].written + (same_size ? 1 : 0);
      });
      if (slot == held.end()) slot = held.insert(slot, output);
      *slot = output;
      program_.temporaries_.push_back({static_cast<Index>(output), slot - held.begin()});
    }
    return std::ssize(held);
  }

  // The most elements in a tile, of which there are so many in that many bytes.
  std::int64_t tile_length(std::int64_t tiles, std::int64_t widest, std::int64_t room) const {
    constexpr std::int64_t unit = 128, longest = 1 << 20;
    // The bytes that each element keeps in cache. A lone stage is done with its streams at once.
    std::int64_t bytes = tiles * widest;
    if (program_.stages_.size() + program_.scattered_.size() > 1) {
      for (const Program::Walk& each : program_.direct_) bytes += each.element_size;
    }
    if (bytes == 0) return longest;
    // Twice the unit is a whole accumulator of float32.
    const std::int64_t units = cached_bytes / bytes / unit;
    const std::int64_t cached = std::max<std::int64_t>(units / 2 * 2, 1) * unit;
    const std::int64_t length = std::max(cached, program_.axes_[program_.tile_axis_].span);
    return tiles == 0 ? length : std::min(length, room / (tiles * widest) / 16 * 16);
  }

  void lay_out_memory() {
    auto& temporaries = program_.temporaries_;
    std::int64_t blocks_end = assign_slots(Layout::block) * chain_block_bytes;
    if (blocks_end > Program::tile_memory / 3) {
      // So many blocks would crowd the cache, so they become tiles, which can be shorter.
      blocks_end = 0;
      temporaries.clear();
      std::ranges::replace(layouts_, Layout::block, Layout::stream);
      for (Program::Stage& stage : program_.stages_) {
        for (ChainStep& step : stage.chain) step.mask = -1;
      }
    }
    for (Program::Temporary& block : temporaries) block.offset *= chain_block_bytes;
    const std::size_t blocks = temporaries.size();
    std::int64_t tiles = assign_slots(Layout::stream);
    for (const Program::Walk& each : program_.gathered_)
      temporaries.push_back({each.value, tiles++});

    std::int64_t widest = 1;
    for (const Program::Temporary& tile : std::span(temporaries).subspan(blocks))
      widest = std::max(widest, std::int64_t(formula_.values[tile.value].element_size));
    const std::int64_t length = tile_length(tiles, widest, Program::tile_memory - blocks_end);
    for (Program::Temporary& tile : std::span(temporaries).subspan(blocks))
      tile.offset = blocks_end + tile.offset * round_up(length, 16) * widest;

    // What is adjacent or uniform in a tile is so in a part of it, too.
    while (program_.axes_[program_.tile_axis_].span > length) ++program_.tile_axis_;
    const Program::Axis& along = program_.axes_[program_.tile_axis_];
    program_.tile_steps_ = length / along.span;
    if (along.span > 1 && program_.tile_steps_ > 16) program_.tile_steps_ &= ~std::int64_t{15};
  }

  ElementwiseFormula formula_;
  Program& program_;
  std::vector<Use> uses_;
  std::vector<Run> runs_;
  std::vector<Layout> layouts_;
};

ElementwiseProgram::ElementwiseProgram(ElementwiseFormula formula) {
  ProgramPlanner(std::move(formula), *this).plan();
}

}  // namespace pullback::kernels
