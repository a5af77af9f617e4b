#include "lowering/parts/size_checks.hpp"

#include <algorithm>
#include <set>

#include "graph/build.hpp"
#include "graph/copy.hpp"
#include "graph/symbols.hpp"
#include "lowering/parts/likeness.hpp"

namespace pullback {

Graph size_checks(const Graph& model) {
  const GraphData& data = Access::data(model);
  Graph checks = empty_like(model);
  for (const std::string& name : given_symbols(model)) add_symbol(Access::data(checks), name);
  GraphCopier copier(model, checks, {.keep_names = false});
  Likeness likeness;
  std::set<std::vector<std::size_t>> kinds;
  std::unordered_map<std::size_t, Var> stand_ins;
  std::vector<Var> results;
  for (const Node& node : model.nodes()) {
    std::vector<std::size_t> kind = {likeness.of_operation(node)};
    for (std::size_t i = 0; i < node.inputs().size(); ++i) {
      const Var input = node.input(i);
      const bool is_setting = input.exists() && input.kind() == VarKind::constant &&
                              input_spec(node.op(), i).role == Role::setting;
      kind.push_back(!input.exists() ? SIZE_MAX
                     : is_setting    ? likeness.of_constant(input)
                                     : likeness.of_type(input));
    }
    if (!kinds.insert(kind).second) continue;
    const std::vector<std::string> symbols = symbols_of(node);
    const auto is_late = [&](const std::string& name) {
      return data.symbols.at(name) != detail::no_node;
    };
    if (symbols.empty() || std::ranges::any_of(symbols, is_late)) continue;
    for (const Var input : node.inputs()) {
      if (!input.exists() || input.kind() == VarKind::constant || copier[input].exists()) continue;
      Var& stand_in = stand_ins[likeness.of_type(input)];
      if (!stand_in.exists()) {
        stand_in = add_variable(Access::data(checks),
                                {.kind = VarKind::input, .type = input.type()}, "input");
      }
      copier.map(input, stand_in);
    }
    results.push_back(copier.copy(node.outputs())[0]);
  }
  checks.set_outputs(results);
  return checks;
}

void check_sizes(const Graph& checks, const Bindings& dims) {
  Graph bound = empty_like(checks);
  GraphCopier(checks, bound, {.bindings = dims, .keep_names = false}).copy(checks.outputs());
}

}  // namespace pullback
