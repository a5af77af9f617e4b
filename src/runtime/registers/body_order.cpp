#include "runtime/registers/body_order.hpp"

#include <algorithm>
#include <set>

#include "graph/data.hpp"
#include "graph/liveness.hpp"
#include "graph/op_names.hpp"

namespace pullback::registers {
namespace {

class BodyOrder {
 public:
  explicit BodyOrder(const Graph& body)
      : nodes_(body.nodes()),
        entries_(nodes_.size()),
        unread_(Access::data(body).variables.size()) {
    const std::vector<bool> live = live_variables(body, body.outputs());
    for (std::size_t id = 0; id < nodes_.size(); ++id) {
      if (!live[Access::id(nodes_[id].output())] || nodes_[id].op().traits.view) continue;
      Entry& entry = entries_[id];
      entry.handling = handling_of(nodes_[id]);
      for (const Var input : nodes_[id].inputs()) {
        if (!input.exists()) continue;
        const Var source = behind_views(input);
        ++unread_[Access::id(source)];
        if (!source.producer()) continue;
        entries_[Access::id(source.producer())].readers.push_back(id);
        ++entry.awaited;
      }
    }
    for (std::size_t id = nodes_.size(); id-- > 0;) {
      if (is_read_in_place(id)) entries_[id].handling = Handling::kernel;
      if (entries_[id].handling != Handling::view && entries_[id].awaited == 0) make_ready(id);
    }
  }

  std::vector<Stage> stages() && {
    while (!in_registers_.empty() || !kernels_.empty() || !overwriting_.empty()) {
      if (!in_registers_.empty()) {
        take(in_registers_, in_registers_.begin(), true);
      } else if (!kernels_.empty()) {
        for (bool is_first = true; !kernels_.empty(); is_first = false)
          take(kernels_, kernels_.begin(), is_first);
      } else {
        const auto last_reader = std::ranges::find_if(
            overwriting_, [&](std::size_t id) { return is_last_reader(nodes_[id]); });
        take(overwriting_, last_reader != overwriting_.end() ? last_reader : overwriting_.begin(),
             true);
      }
    }
    return std::move(stages_);
  }

 private:
  using Ready = std::set<std::size_t>;
  struct Entry {
    Handling handling = Handling::view;
    std::size_t awaited = 0;
    std::vector<std::size_t> readers;
  };

  // A thin slice of an array, such as a grid's border, stays with the kernels that read it, so that
  // they fuse through it.
  bool is_read_in_place(std::size_t id) const {
    const auto is_kernel = [&](std::size_t reader) {
      return entries_[reader].handling == Handling::kernel;
    };
    const Entry& entry = entries_[id];
    return entry.handling == Handling::lookup && nodes_[id].is(op::slice) &&
           !entry.readers.empty() && std::ranges::all_of(entry.readers, is_kernel);
  }

  void make_ready(std::size_t id) {
    const Handling handling = entries_[id].handling;
    const bool may_overwrite =
        handling >= Handling::update && !std::ranges::all_of(nodes_[id].outputs(), is_small);
    (may_overwrite                  ? overwriting_
     : handling == Handling::kernel ? kernels_
                                    : in_registers_)
        .insert(id);
  }

  bool is_last_reader(const Node& node) const {
    return std::ranges::all_of(node.inputs(), [&](Var input) {
      return !input.exists() || is_small(input) || unread_[Access::id(behind_views(input))] == 1;
    });
  }

  void take(Ready& ready, Ready::iterator which, bool begins_stage) {
    const std::size_t id = *which;
    ready.erase(which);
    if (begins_stage) stages_.push_back({entries_[id].handling, {}});
    stages_.back().nodes.push_back(nodes_[id]);
    for (const Var input : nodes_[id].inputs()) {
      if (input.exists()) --unread_[Access::id(behind_views(input))];
    }
    for (const std::size_t reader : entries_[id].readers) {
      if (--entries_[reader].awaited == 0) make_ready(reader);
    }
  }

  std::vector<Node> nodes_;
  std::vector<Entry> entries_;
  // By variable: how many reads are still to come.
  std::vector<std::size_t> unread_;
  Ready in_registers_, kernels_, overwriting_;
  std::vector<Stage> stages_;
};

}  // namespace

Var behind_views(Var variable) {
  while (variable.producer() && variable.producer().op().traits.view)
    variable = variable.producer().input();
  return variable;
}

std::vector<Stage> order_body(const Graph& body) { return BodyOrder(body).stages(); }

}  // namespace pullback::registers
